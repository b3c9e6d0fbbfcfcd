import { join } from "node:path";
import { z } from "zod";
import { runAgent } from "../../../dist/agent/run-agent.js";
import { freezeConfig } from "../../../dist/config/freeze.js";
import { loadConfig } from "../../../dist/config/load.js";
import { sandboxPolicy } from "../../../dist/config/operator/policy.js";
import { readOperator } from "../../../dist/config/operator/read.js";
import { createRedactor } from "../../../dist/core/redact.js";
import { createModelClient } from "../../../dist/model/client.js";
import "../../../dist/model/connection.js";
import { openSandbox } from "../../../dist/sandbox/open.js";

const ledger = { reserve: async ({ maxTokens }) => ({ maxTokens, usd: 0, charge: async () => {} }) };

/**
 * The built-in implementer with its six tools. Opening and closing the sandbox are part of the time.
 * @param {import("./main.mjs").Job} job
 * @returns {Promise<() => Promise<void>>}
 */
export async function load({ prompt, workDir, conversations, sandboxEach, unconfined }) {
  const operator = await readOperator({ ...process.env, ...(unconfined && { ORCHESTRATE_SANDBOX: "none" }) });
  const frozen = await freezeConfig({ list: async () => [], read: async () => undefined }, operator);
  const profile = loadConfig(frozen, operator).profiles.get("implementer");
  const redact = createRedactor(operator.secrets);
  const policy = sandboxPolicy(operator, "bench/tasks", true);
  const open = (name) =>
    openSandbox({ policy, stateDir: join(workDir, name), cacheDir: join(workDir, "cache"), redact });

  const converse = (sandbox, { folder, baseUrl }) => {
    const transcript = [];
    return runAgent(
      { model: createModelClient({ ...operator.model, baseUrl }), ledger, redact, hostEnv: {}, warn: console.error },
      {
        profile,
        tree: sandbox.tree({ dir: folder }),
        access: "write",
        prompt: [{ type: "text", text: prompt }],
        answer: z.object({ summary: z.string() }),
        onUsage: () => {},
        onTranscript: (entry) => transcript.push(entry),
        signal: new AbortController().signal,
      },
    );
  };
  const groups = sandboxEach ? conversations.map((one) => [one]) : [conversations];
  return async () => {
    await Promise.all(
      groups.map(async (group, index) => {
        const sandbox = await open(`sandbox-${index}`);
        await Promise.all(group.map((one) => converse(sandbox, one))).finally(sandbox.close);
      }),
    );
  };
}
