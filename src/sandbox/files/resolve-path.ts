import { closeSync, constants, lstatSync, openSync } from "node:fs";
import { mkdir, readlink } from "node:fs/promises";
import { codeOf, Fault } from "../../core/fault.ts";

const MAX_LINKS = 40;

export interface TreeLocation {
  /** Where commands see the tree. */
  root: string;
  /** Where this process reaches it. */
  hostDir: string;
  shared: Record<string, string>;
}

interface Folder {
  fd: number;
  /** A path to the open folder that stays valid if the folder is renamed or replaced. */
  anchor: string;
}

/**
 * Walks a path one name at a time from folders that are held open, and reads each symlink itself. The kernel never
 * follows a link, so a process that swaps one in meanwhile cannot lead the walk outside. `use` gets a path whose last
 * name was no symlink a moment ago, and must not follow one there either.
 *
 * Names are looked up on this thread: a look-up takes microseconds, and handing it to another thread takes far longer.
 */
export async function atPath<T>(
  location: TreeLocation,
  path: string,
  createFolders: boolean,
  use: (anchored: string) => Promise<T>,
): Promise<T> {
  const pending = namesOf(location, path, path);
  const top = openFolder(location.hostDir, 0);
  const below: Folder[] = [];
  const leave = (count: number): void => {
    for (const { fd } of below.splice(-count)) closeSync(fd);
  };
  try {
    let links = 0;
    for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
      const here = `${(below.at(-1) ?? top).anchor}/${name}`;
      const shared = below.length === 0 && Object.hasOwn(location.shared, name) ? location.shared[name] : undefined;
      if (name === "..") {
        if (below.length === 0) throw outside(path);
        leave(1);
      } else if (shared !== undefined) {
        if (createFolders) await mkdir(shared, { recursive: true });
        below.push(openFolder(shared, 0));
      } else if (isSymlink(here)) {
        if (++links > MAX_LINKS) throw Object.assign(new Error("too many symlinks"), { code: "ELOOP" });
        const target = await readlink(here);
        pending.unshift(...namesOf(location, target, path));
        if (target.startsWith("/")) leave(below.length);
      } else if (pending.length === 0) {
        return await use(here);
      } else {
        if (climbsOut(below.length + 1, pending)) throw outside(path);
        if (createFolders) await mkdir(here).catch(unlessExists);
        below.push(openFolder(here, constants.O_NOFOLLOW));
      }
    }
    return await use(`${(below.at(-1) ?? top).anchor}/.`);
  } finally {
    for (const { fd } of [top, ...below]) closeSync(fd);
  }
}

/** The names that lead from the root to an absolute path, or from the current folder to a relative one. */
export function namesOf(location: Pick<TreeLocation, "root">, path: string, asked: string): string[] {
  if (path.includes("\0")) throw new Fault("path-invalid", "A path holds a NUL character.", "Leave it out.");
  const split = (text: string): string[] => text.split("/").filter((name) => name !== "" && name !== ".");
  const names = split(path);
  if (!path.startsWith("/")) return names;
  const root = split(location.root);
  if (!root.every((name, index) => names[index] === name)) throw outside(asked);
  return names.slice(root.length);
}

/** Checked before descending, so that a path that leaves the tree creates no folders and is not reported as missing. */
function climbsOut(depth: number, names: string[]): boolean {
  let level = depth;
  return names.some((name) => {
    level += name === ".." ? -1 : 1;
    return level < 0;
  });
}

function isSymlink(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
  } catch {
    // Whatever opens the path next reports the error.
    return false;
  }
}

function openFolder(path: string, flags: number): Folder {
  const fd = openSync(path, constants.O_RDONLY | constants.O_DIRECTORY | flags);
  // Node has no openat. Linux's /proc stands in for it. Other systems have no sandbox, so need none.
  return { fd, anchor: process.platform === "linux" ? `/proc/self/fd/${fd}` : path };
}

export function unlessExists(error: unknown): void {
  if (codeOf(error) !== "EEXIST") throw error;
}

function outside(path: string): Fault {
  return new Fault(
    "path-outside",
    `${path} leads outside the repository.`,
    "Use a path inside the repository, relative to its root.",
  );
}
