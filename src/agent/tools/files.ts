import { posix } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { Tree } from "../../sandbox/sandbox.ts";

const LARGEST_FILE_BYTES = 20 * 1024 * 1024;

/** Normalises a path and makes it relative to the root. The tree itself checks symlinks. */
export function treePath(tree: Tree, path: string): string {
  const relative = posix.relative(tree.root, posix.resolve(tree.root, path));
  if (relative === ".." || relative.startsWith("../")) {
    throw new Fault("path-outside", `${path} is outside the repository.`, `Use a path under ${tree.root}.`);
  }
  return relative || ".";
}

/** Reads a file, or throws a fault that tells the model why it cannot be read. */
export async function existingFile(tree: Tree, path: string): Promise<Buffer> {
  const info = await tree.stat(path);
  if (info?.type === "directory") throw new Fault("not-a-file", `${path} is a folder.`, "Name a file in it.");
  if (info && info.size > LARGEST_FILE_BYTES) {
    throw new Fault("file-too-large", `${path} has ${info.size} bytes, too many to open.`, "Search it instead.");
  }
  const bytes = info && (await tree.readFile(path, LARGEST_FILE_BYTES));
  if (!bytes) throw new Fault("no-such-file", `There is no file ${path}.`, "Check the path.");
  return bytes;
}
