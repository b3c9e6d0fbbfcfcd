import { posix } from "node:path";
import { renderPrompt } from "../config/prompts.ts";
import { Fault } from "../core/fault.ts";
import type { AgentTask } from "./agent.ts";
import { cutText } from "./content.ts";
import { encodingOf, treePath } from "./tools/files.ts";

export interface Conventions {
  path: string;
  text: string;
}

type Source = Pick<AgentTask<unknown>, "tree" | "conventions">;

const FILE_NAMES = ["AGENTS.md", "CLAUDE.md"];
/** Claude Code's import on a line of its own, or a whole file that is a symlink as git writes it where there are none. */
const POINTER = /(?<=^|\n)@(?:\.\/)?(?:AGENTS|CLAUDE)\.md[ \t]*(?=\n|$)|^(?:\.\/)?(?:AGENTS|CLAUDE)\.md$/g;
const LARGEST_FILE_BYTES = 1_000_000;
const LONGEST_TEXT = 32_000;

async function readText({ tree, conventions }: Source, path: string): Promise<string> {
  try {
    const bytes = await (conventions ? conventions.read(path) : tree.readFile(path, LARGEST_FILE_BYTES));
    return bytes?.toString(encodingOf(bytes)).replaceAll("\r\n", "\n").trim() ?? "";
  } catch (error) {
    // A folder of that name, or a symlink that leaves the tree, is no reason to stop the agent.
    if (error instanceof Fault) return "";
    throw error;
  }
}

/** A folder's `AGENTS.md` and `CLAUDE.md`. Teams keep the two in step by a copy, a link or an import: that counts once. */
export async function readConventions(source: Source, folder: string): Promise<Conventions[]> {
  const paths = FILE_NAMES.map((name) => posix.join(folder, name));
  const files = await Promise.all(
    paths.map(async (path) => ({ path, text: (await readText(source, path)).replace(POINTER, "").trim() })),
  );
  const repeats = ({ text }: Conventions, index: number): boolean =>
    files.some((other, at) => (other.text === text ? at < index : `\n${other.text}\n`.includes(`\n${text}\n`)));
  return files
    .filter((file, index) => file.text !== "" && !repeats(file, index))
    .map(({ path, text }) => ({ path, text: cutText(text, LONGEST_TEXT) }));
}

/** The conventions of the folders on the way to `path` that are not yet in `seen`, to which they are added. */
export async function newConventions(source: Source, path: string, seen: string[]): Promise<string[]> {
  const names = treePath(source.tree, path).split("/");
  if (names.includes("node_modules")) return [];
  // The call may have replaced its own folder with something that cannot be looked at.
  const info = await source.tree.stat(path).catch(() => undefined);
  if (info?.type !== "directory") names.pop();
  const folders = names
    .map((_, depth) => names.slice(0, depth + 1).join("/"))
    .filter((folder) => folder !== "." && !seen.includes(folder));
  seen.push(...folders);
  const found = await Promise.all(folders.map((folder) => readConventions(source, folder)));
  return found.flat().map((conventions) => renderPrompt("agent-conventions", conventions));
}
