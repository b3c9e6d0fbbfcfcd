import { z } from "zod";
import { Fault } from "../../core/fault.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import type { Tool } from "../agent.ts";
import { defineTool } from "./define.ts";
import { treePath } from "./files.ts";

const DEFAULT_SECONDS = 120;
const MAX_SECONDS = 900;

/** Matches a command of plain and quoted words, with nothing that chains, redirects, substitutes or escapes. */
const SINGLE_COMMAND = /^(?:'[^']*'|"[^"$`\\]*"|[^'"`$;&|<>()\\#\r\n])*$/;

function checkAllowed(command: string, prefixes: readonly string[]): void {
  const words = `${command.trim().replace(/[ \t]+/g, " ")} `;
  if (SINGLE_COMMAND.test(command.trim()) && prefixes.some((prefix) => words.startsWith(`${prefix.trim()} `))) return;
  throw new Fault("command-not-allowed", "That command is not allowed.", restriction(prefixes));
}

function restriction(prefixes: readonly string[]): string {
  return `Run one command, with no pipe, redirection or substitution, that starts with one of: ${prefixes.join(", ")}.`;
}

export function shellTool(tree: Tree, prefixes: readonly string[] | undefined): Tool {
  return defineTool({
    name: "shell",
    description: [
      "Runs a command in a new shell with no input, and gives the start and the end of its output.",
      "Background processes end with it. The network reaches little more than package registries.",
      ...(prefixes ? [restriction(prefixes)] : []),
    ].join(" "),
    schema: z.object({
      command: z.string().min(1),
      cwd: z.string().optional().describe("The folder to run in. The default is the root"),
      timeout_seconds: z
        .number()
        .positive()
        .optional()
        .describe(`${DEFAULT_SECONDS} by default, ${MAX_SECONDS} at most`),
    }),
    ordered: true,
    async run(input, signal) {
      if (prefixes) checkAllowed(input.command, prefixes);
      const path = treePath(tree, input.cwd ?? ".");
      if ((await tree.stat(path))?.type !== "directory") {
        throw new Fault("no-such-folder", `There is no folder ${path}.`, "Check cwd.");
      }
      const timeoutMs = Math.min(input.timeout_seconds ?? DEFAULT_SECONDS, MAX_SECONDS) * 1000;
      const ran = { cwd: path, at: Date.now() };
      const result = await tree.run(input.command, { signal, timeoutMs, cwd: path });
      const ending = result.ok ? "" : `\n[The command ${result.ending}.]`;
      return {
        content: `${result.output.trimEnd()}${ending}`.replace(/^\n+/, ""),
        isError: !result.ok,
        path,
        changed: { command: input.command, ran },
      };
    },
  });
}
