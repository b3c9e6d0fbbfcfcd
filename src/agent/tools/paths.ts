import { posix } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { Tree } from "../../sandbox/sandbox.ts";

const LARGEST_FILE_BYTES = 20 * 1024 * 1024;

/** The plain form of a path, relative to the root. Symlinks are for the tree to check. */
export function treePath(tree: Tree, path: string): string {
  const relative = posix.relative(tree.root, posix.resolve(tree.root, path));
  if (relative === ".." || relative.startsWith("../")) {
    throw new Fault("path-outside", `${path} is outside the repository.`, `Use a path under ${tree.root}.`);
  }
  return relative || ".";
}

/** The bytes of a file that has to be there. */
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
