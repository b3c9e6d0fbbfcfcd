import { posix } from "node:path";
import { normalizeEncoding } from "@exodus/bytes/encoding-lite.js";
import { z } from "zod";
import { Fault } from "../../core/fault.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import type { Tool } from "../agent.ts";
import { defineTool } from "./define.ts";
import { treePath } from "./files.ts";
import { declaredEncodings } from "./text-file.ts";

const MAX_MATCH_LINES = 200;
const MAX_FILES = 300;
const LONGEST_LINE = 300;
const FILES_PER_SEARCH = 1000;
const TIMEOUT_MS = 60_000;
/** Ripgrep knows these code pages only by the names that browsers use. */
const WEB_NAMES = new Map(
  Object.entries({ cp874: "windows-874", cp932: "sjis", cp936: "gbk", cp949: "euc-kr", cp950: "big5" }),
);
const HAS_UTF8_MARK = [
  "--files-with-matches",
  "--encoding=none",
  "--multiline",
  String.raw`--regexp=(?-u)\A\xEF\xBB\xBF`,
];
const RIPGREP = ["rg", "--no-config", "--no-require-git", "--no-messages", "--hidden", "--color=never", "--sort=path"];

async function ripgrep(tree: Tree, args: string[], paths: string[], signal: AbortSignal): Promise<string[]> {
  const command = [...RIPGREP, ...args, "--glob=!.git", "--", ...paths];
  const result = await tree.run(command, { signal, timeoutMs: TIMEOUT_MS, maxOutputBytes: 16_000_000, readOnly: true });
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

async function existingPath(tree: Tree, given: string): Promise<string> {
  const path = treePath(tree, given);
  if (await tree.stat(path)) return path;
  throw new Fault("no-such-file", `There is no ${path}.`, "Check the path.");
}

const escapeGlob = (name: string): string => name.replace(/[\\*?[\]{}!]/g, "\\$&");

/** Escapes the parts of a glob that occur in the names of these files, such as `[id]` or `{{name}}`. */
function escapeNames(glob: string, files: readonly string[]): string {
  const literal = (part: string): string => (files.some((file) => file.includes(part)) ? escapeGlob(part) : part);
  return glob.replace(/\\.|\[+[^\]/]+\]+|\{+[^}/]+\}+/g, literal);
}

/** The files under `path` that match a glob and are not ignored. */
async function matchingFiles(tree: Tree, glob: string, path: string, signal: AbortSignal): Promise<string[]> {
  const visible = await ripgrep(tree, ["--files"], [path], signal);
  const negation = glob.startsWith("!") ? "!" : "";
  const pattern = treePath(tree, glob.slice(negation.length));
  const isRelative = pattern.includes("/") && path !== "." && !`${pattern}/`.startsWith(`${path}/`);
  const anchored = posix.join(isRelative ? escapeGlob(path) : ".", escapeNames(pattern, visible));
  const skipped = visible.some((file) => file.includes("node_modules/")) ? [] : ["--glob=!node_modules"];
  // A `--glob` overrides .gitignore, so what it finds is checked against the plain listing.
  const matching = new Set(
    await ripgrep(tree, ["--files", `--glob=${negation}${anchored}`, ...skipped], [path], signal),
  );
  return visible.filter((file) => matching.has(file));
}

/** The paths to search, by the encoding that is declared for them. A folder is listed only if some file declares one. */
async function byEncoding(
  tree: Tree,
  paths: string[],
  signal: AbortSignal,
): Promise<Map<string | undefined, string[]>> {
  const declares = ["git", "grep", "--quiet", "--untracked", "encoding=", "--", "*.gitattributes"];
  if (paths.length === 0 || !(await tree.run(declares, { signal, timeoutMs: TIMEOUT_MS, readOnly: true })).ok)
    return new Map([[undefined, paths]]);
  const groups = new Map<string | undefined, string[]>();
  for (const files of batches(paths.length > 1 ? paths : await ripgrep(tree, ["--files"], paths, signal))) {
    const encodings = await declaredEncodings(tree, files, signal);
    for (const [index, file] of files.entries()) {
      const group = groups.get(encodings[index]) ?? [];
      groups.set(encodings[index], group);
      group.push(file);
    }
  }
  return groups;
}

function* batches(paths: string[]): Generator<string[]> {
  for (let from = 0; from < paths.length; from += FILES_PER_SEARCH) yield paths.slice(from, from + FILES_PER_SEARCH);
}

async function searchFiles(tree: Tree, args: string[], paths: string[], signal: AbortSignal): Promise<string> {
  let lines: string[] = [];
  let remarks = "";
  for (const [declared = "utf-8", files] of await byEncoding(tree, paths, signal)) {
    const encoding = normalizeEncoding(WEB_NAMES.get(declared.toLowerCase()) ?? declared);
    if (!encoding && !/^utf-?(8|16)/i.test(declared)) {
      remarks += `\n[In ${declared} files, such as ${files[0]}, a search finds only ASCII text. Read them for the rest.]`;
    }
    for (const batch of batches(files)) {
      if (lines.length > MAX_MATCH_LINES) break;
      // A byte-order mark comes before the declared encoding, which ripgrep knows only of UTF-16's marks.
      const plain = encoding && encoding !== "utf-8" ? await ripgrep(tree, HAS_UTF8_MARK, batch, signal) : batch;
      const encoded = plain === batch ? [] : batch.filter((file) => !plain.includes(file));
      if (plain.length > 0) lines = lines.concat(await ripgrep(tree, args, plain, signal));
      if (encoded.length > 0)
        lines = lines.concat(await ripgrep(tree, [...args, `--encoding=${encoding}`], encoded, signal));
    }
  }
  return capped(lines, MAX_MATCH_LINES, "matches") + remarks;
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
      const folder = input.glob?.match(/^[^*?[{!]*\//)?.[0];
      const path = await existingPath(tree, input.path ?? folder ?? ".");
      const paths = input.glob ? await matchingFiles(tree, input.glob, path, signal) : [path];
      // A pattern that is the name of a file or a folder, such as `app/[id]`, is searched for as it stands.
      const isName = input.pattern.includes("/") && (await tree.stat(input.pattern).catch(() => undefined));
      const args = [
        ...["--line-number", "--with-filename", "--no-heading", "--max-columns-preview"],
        ...[`--max-columns=${LONGEST_LINE}`, `--max-count=${MAX_MATCH_LINES + 1}`, `--context=${input.context ?? 0}`],
        ...(input.literal || isName ? ["--fixed-strings"] : []),
        // The agent sees no line endings, so `$` has to match before a CRLF too.
        ...(input.pattern.includes("$") && !input.pattern.includes("\\r") ? ["--crlf"] : []),
        ...(input.ignore_case ? ["--ignore-case"] : []),
        `--regexp=${input.pattern}`,
      ];
      return { content: await searchFiles(tree, args, paths, signal), path };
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
      const path = await existingPath(
        tree,
        input.path ?? (pattern.startsWith(".agent-memory/") ? ".agent-memory" : "."),
      );
      return capped(await matchingFiles(tree, input.pattern, path, signal), MAX_FILES, "files");
    },
  });
}
