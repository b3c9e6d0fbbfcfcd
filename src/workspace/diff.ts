import { decodePath } from "./git.ts";
import { type ObjectStore, objectId } from "./object-store.ts";
import type { FileDiff } from "./workspace.ts";

const LOCK_FILE = /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|[^/]+\.(lockb?|lockfile))$/;
const BUILT_FILE =
  /(^|\/)(dist|node_modules|__generated__)\/|\.min\.(m?js|css)$|\.(m?js|css)\.map$|\.(generated|gen|pb)\.\w+$|_pb2\.py$/;
const MINIFIED_LINE_LENGTH = 500;
const STATUSES: Record<string, FileDiff["status"]> = { A: "added", D: "deleted", R: "renamed" };

export interface FilePatch {
  /** The path in the byte-per-character form of `Git.records`. */
  path: string;
  oldPath: string | undefined;
  status: FileDiff["status"];
  patch: string;
}

export async function diffTrees(store: ObjectStore, from: string, to: string): Promise<FileDiff[]> {
  const patches = await readPatches(store, from, to, []);
  const paths = patches.map(({ path }) => path);
  // Attributes come from the older tree, or a change could mark its own files as generated.
  const marks = await store.attribute(from, "linguist-generated", paths);
  return patches.map(({ path, oldPath, status, patch }, index) => {
    const { additions, deletions } = countLines(patch);
    return {
      path: decodePath(path),
      ...(oldPath === undefined ? {} : { oldPath: decodePath(oldPath) }),
      status,
      additions,
      deletions,
      binary: additions + deletions === 0 && /^Binary files .* differ$/m.test(patch),
      generated: isGenerated(path, marks[index], patch.length / (additions + deletions + 1)),
      patch,
    };
  });
}

/** One patch for each changed file, with renames detected. */
export async function readPatches(store: ObjectStore, from: string, to: string, flags: string[]): Promise<FilePatch[]> {
  if (from === to) return [];
  const args = ["diff-tree", "-r", "-z", "-M", "--raw", "-p", "--no-ext-diff", "--no-textconv", ...flags];
  const output = await store.query([...args, objectId(from), objectId(to)]);
  if (output.length === 0) return [];
  const listEnd = output.indexOf("\0\0");
  const records = output.toString("latin1", 0, listEnd).split("\0").values();
  const sections = output
    .toString("utf8", listEnd + 2)
    .split(/(?<=\n)(?=diff --git )/)
    .values();
  const next = (items: Iterator<string, undefined>): string => items.next().value ?? "";
  const patches: FilePatch[] = [];
  for (const record of records) {
    const letter = record.charAt(record.lastIndexOf(" ") + 1);
    const oldPath = letter === "R" ? next(records) : undefined;
    // Git prints a change of type, such as a file that became a symlink, as a removal and an addition.
    const patch = next(sections) + (letter === "T" ? next(sections) : "");
    patches.push({ path: next(records), oldPath, status: STATUSES[letter] ?? "modified", patch });
  }
  return patches;
}

export interface ChangedLine {
  added: boolean;
  /** The line's number in the newer file. */
  number: number;
  text: string;
}

export function* changedLines(patch: string): Generator<ChangedLine> {
  let number: number | undefined;
  for (const line of patch.split("\n")) {
    if (line.startsWith("diff --git ")) number = undefined;
    else if (line.startsWith("@@")) number = Number(/\+(\d+)/.exec(line)?.[1]);
    else if (number === undefined) continue;
    else if (line.startsWith("+")) yield { added: true, number: number++, text: line.slice(1) };
    else if (line.startsWith("-")) yield { added: false, number, text: line.slice(1) };
    else if (line.startsWith(" ")) number++;
  }
}

function countLines(patch: string): { additions: number; deletions: number } {
  const counts = { additions: 0, deletions: 0 };
  for (const { added } of changedLines(patch)) counts[added ? "additions" : "deletions"]++;
  return counts;
}

function isGenerated(path: string, mark: string | undefined, averageLineLength: number): boolean {
  if (mark === "set" || mark === "true") return true;
  if (mark === "unset" || mark === "false") return false;
  const minified = /\.([cm]?js|css)$/.test(path) && averageLineLength > MINIFIED_LINE_LENGTH;
  return minified || LOCK_FILE.test(path) || BUILT_FILE.test(path);
}
