import { posix } from "node:path";
import { renderPrompt } from "../config/prompts.ts";
import { Fault } from "../core/fault.ts";
import type { Tree } from "../sandbox/sandbox.ts";
import { cutText } from "./content.ts";
import { treePath } from "./tools/paths.ts";

export interface Conventions {
  path: string;
  text: string;
}

const FILE_NAMES = ["AGENTS.md", "CLAUDE.md"];
const LARGEST_FILE_BYTES = 1_000_000;
const LONGEST_TEXT = 32_000;

async function readText(tree: Tree, path: string): Promise<string> {
  try {
    const info = await tree.stat(path);
    if (info?.type !== "file" || info.size > LARGEST_FILE_BYTES) return "";
    return (await tree.readFile(path))?.toString().trim() ?? "";
  } catch (error) {
    // A symlink that leaves the tree is the repository's mistake, and no reason to stop the agent.
    if (error instanceof Fault) return "";
    throw error;
  }
}

/** A folder's `AGENTS.md`, or else its `CLAUDE.md`. */
export async function readConventions(tree: Tree, folder: string): Promise<Conventions | undefined> {
  for (const name of FILE_NAMES) {
    const path = posix.join(folder, name);
    const text = await readText(tree, path);
    if (text) return { path, text: cutText(text, LONGEST_TEXT) };
  }
  return undefined;
}

/** The conventions of the folders on the way to `path` that are not yet in `seen`, to which they are added. */
export async function newConventions(tree: Tree, path: string, seen: string[]): Promise<string[]> {
  const names = treePath(tree, path).split("/");
  if (names.includes("node_modules")) return [];
  // The call may have replaced its own folder with something that cannot be looked at.
  const info = await tree.stat(path).catch(() => undefined);
  if (info?.type !== "directory") names.pop();
  const folders = names
    .map((_, depth) => names.slice(0, depth + 1).join("/"))
    .filter((folder) => folder !== "." && !seen.includes(folder));
  seen.push(...folders);
  const found = await Promise.all(folders.map((folder) => readConventions(tree, folder)));
  return found.flatMap((conventions) => (conventions ? [renderPrompt("agent-conventions", conventions)] : []));
}
