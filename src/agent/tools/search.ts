import { posix } from "node:path";
import { z } from "zod";
import { Fault } from "../../core/fault.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import type { Tool } from "../agent.ts";
import { defineTool } from "./define.ts";
import { treePath } from "./files.ts";

const MAX_MATCH_LINES = 200;
const MAX_FILES = 300;
const LONGEST_LINE = 300;
const TIMEOUT_MS = 60_000;
const RIPGREP = ["rg", "--no-config", "--no-require-git", "--no-messages", "--hidden", "--color=never", "--sort=path"];

async function ripgrep(tree: Tree, args: string[], path: string, signal: AbortSignal): Promise<string[]> {
  if (!(await tree.stat(path))) throw new Fault("no-such-file", `There is no ${path}.`, "Check the path.");
  const command = [...RIPGREP, ...args, "--glob=!.git", "--", path];
  const result = await tree.run(command, { signal, timeoutMs: TIMEOUT_MS, maxOutputBytes: 16_000_000 });
  // Status 1 is no match. Status 2 with no complaint is a file that could not be read.
  const searched = result.ok || (result.exitCode === 1 && !result.output.trim());
  if (!searched && (result.exitCode !== 2 || /^(rg: |error: |regex parse error)/.test(result.output))) {
    const remedy = result.exitCode === 2 ? "Check the pattern." : "Narrow it. It needs ripgrep (rg) to be installed.";
    throw new Fault("search-failed", `The search ${result.ending}.`, remedy, { log: result.output.slice(0, 2000) });
  }
  return result.output.split(/\r?\n/).flatMap((line) => (line ? [line.replace(/^\.\//, "")] : []));
}

function capped(lines: string[], limit: number, what: string): string {
  if (lines.length === 0) return `No ${what}.`;
  const rest = lines.length > limit ? [`[The first ${limit} lines of ${lines.length}. Narrow the search.]`] : [];
  return [...lines.slice(0, limit), ...rest].join("\n");
}

export function searchTool(tree: Tree): Tool {
  return defineTool({
    name: "search",
    description: "Searches files for a regular expression with ripgrep, leaving out what .gitignore lists.",
    schema: z.object({
      pattern: z.string().min(1),
      path: z.string().optional().describe("A file or folder"),
      glob: z.string().optional().describe("File names, such as *.{ts,tsx}"),
      literal: z.boolean().optional(),
      ignore_case: z.boolean().optional(),
      context: z.int().min(0).max(10).optional().describe("Lines around each match"),
    }),
    ordered: false,
    async run(input, signal) {
      // A `--glob` would override .gitignore, so the names become a file type, and a leading folder the path.
      const folder = input.glob?.match(/^[^*?[{]*\//)?.[0];
      const path = treePath(tree, input.path ?? folder ?? ".");
      const args = [
        ...["--line-number", "--with-filename", "--no-heading", "--max-columns-preview"],
        ...[`--max-columns=${LONGEST_LINE}`, `--max-count=${MAX_MATCH_LINES + 1}`, `--context=${input.context ?? 0}`],
        ...(input.glob ? [`--type-add=wanted:${posix.basename(input.glob)}`, "--type=wanted"] : []),
        ...(input.literal ? ["--fixed-strings"] : []),
        ...(input.ignore_case ? ["--ignore-case"] : []),
        `--regexp=${input.pattern}`,
      ];
      return { content: capped(await ripgrep(tree, args, path, signal), MAX_MATCH_LINES, "matches"), path };
    },
  });
}

export function globTool(tree: Tree): Tool {
  return defineTool({
    name: "glob",
    description: "Lists the files that match a pattern such as src/**/*.ts, leaving out what .gitignore lists.",
    schema: z.object({
      pattern: z.string().min(1),
      path: z.string().optional().describe("The folder to look in, also an ignored one"),
    }),
    ordered: false,
    async run(input, signal) {
      const pattern = treePath(tree, input.pattern);
      // Git ignores the notes folder, so it is searched only when the pattern names it.
      const path = treePath(tree, input.path ?? (pattern.startsWith(".agent-memory/") ? ".agent-memory" : "."));
      const anchored = pattern.includes("/") && !pattern.startsWith(`${path}/`) ? posix.join(path, pattern) : pattern;
      // A `--glob` overrides .gitignore, so what it finds is checked against a plain listing.
      const visible = new Set(await ripgrep(tree, ["--files"], path, signal));
      const hasPackages = [...visible].some((file) => file.includes("node_modules/"));
      const skipped = hasPackages ? [] : ["--glob=!node_modules"];
      const matching = await ripgrep(tree, ["--files", `--glob=${anchored}`, ...skipped], path, signal);
      const files = matching.filter((file) => visible.has(file));
      return capped(files, MAX_FILES, "files");
    },
  });
}
