import { mkdir } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";

const QUIET = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  DISABLE_TELEMETRY: "1",
  DISABLE_ERROR_REPORTING: "1",
  DISABLE_AUTOUPDATER: "1",
};

/**
 * The Claude Agent SDK at its lightest: its own short system prompt, no settings files, no saved session, no sandbox.
 * @param {import("./main.mjs").Job} job
 * @returns {Promise<() => Promise<void>>}
 */
export async function load({ prompt, workDir, conversations, peerDir, tools }) {
  const { query } = await import(createRequire(`${peerDir}/`).resolve("@anthropic-ai/claude-agent-sdk"));
  const { PATH, ANTHROPIC_API_KEY } = process.env;

  const converse = async ({ folder, baseUrl }, index) => {
    const HOME = join(workDir, `home-${index}`);
    await mkdir(HOME);
    const options = {
      cwd: folder,
      env: { PATH, HOME, TMPDIR: HOME, ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL: baseUrl, ...QUIET },
      model: "claude-opus-5-5",
      tools,
      allowedTools: ["Read", "Write", "Edit", "Grep", "Glob", "Bash"],
      permissionMode: "dontAsk",
      settingSources: [],
      persistSession: false,
    };
    for await (const message of query({ prompt, options })) {
      if (message.type === "result" && message.is_error) throw new Error(JSON.stringify(message));
    }
  };
  return async () => {
    await Promise.all(conversations.map(converse));
  };
}
