import picomatch from "picomatch";
import { decodePath } from "./git.ts";
import { ABSENT, type EntryChange, foldersOf, type ObjectStore } from "./object-store.ts";

const LONGEST_LFS_POINTER = 1024;

/** Finds the changes between two trees that must not be committed: protected paths and raw LFS files. */
export async function findWithheld(
  store: ObjectStore,
  from: string,
  to: string,
  globs: readonly string[],
): Promise<EntryChange[]> {
  const changes = await store.compare(from, to);
  const isProtected = protectedBy(globs);
  const held = new Set(await rawLfsFiles(store, [from, to], changes));
  for (const { path } of changes) if (isProtected(decodePath(path))) held.add(path);
  // A file cannot take the place of a folder whose contents have to stay, nor a folder that of such a file.
  const heldFolders = new Set([...held].flatMap(foldersOf));
  return changes.filter(
    ({ path }) => held.has(path) || heldFolders.has(path) || foldersOf(path).some((folder) => held.has(folder)),
  );
}

/** `infra`, `infra/`, `/infra` and `./infra/**` all protect the folder. */
export function protectedBy(globs: readonly string[]): (path: string) => boolean {
  const patterns = globs.map((glob) => glob.trim().replace(/^\.?\/|\/$/g, "")).filter(Boolean);
  // Parentheses in a name, as in `app/(admin)`, would otherwise be read as a group.
  patterns.push(...patterns.map((pattern) => pattern.replace(/[()[\]]/g, "\\$&")));
  const matches = picomatch(
    patterns.flatMap((pattern) => [pattern, `${pattern}/**`]),
    { dot: true },
  );
  return (path) => matches(path);
}

/** Finds LFS-tracked files that are not pointers. Filters never run here, so git would store their whole content. */
async function rawLfsFiles(store: ObjectStore, trees: string[], changes: EntryChange[]): Promise<string[]> {
  const files = changes.filter(({ mode }) => mode !== ABSENT && mode.startsWith("100"));
  const paths = files.map(({ path }) => path);
  const filters = await Promise.all(trees.map((tree) => store.attribute(tree, "filter", paths)));
  const tracked = files.filter((_, index) => filters.some((values) => values[index] === "lfs"));
  const sizes = await store.sizes(tracked.map(({ id }) => id));
  const raw: string[] = [];
  for (const [index, { path, id }] of tracked.entries()) {
    const text = (sizes[index] ?? 0) <= LONGEST_LFS_POINTER ? await store.git.text(["cat-file", "blob", id]) : "";
    if (!/^version \S+git-lfs\S+\noid sha256:[0-9a-f]{64}\nsize \d+$/.test(text)) raw.push(path);
  }
  return raw;
}

/** Remembers what commands left behind, so that their reports, caches and logs can be told from a writer's work. */
export class ByProducts {
  /** For each path, the ids of its successive contents while only such commands changed it. */
  readonly #histories = new Map<string, string[]>();

  record(changes: readonly EntryChange[]): void {
    for (const { path, id, before } of changes) {
      const history = this.#histories.get(path);
      this.#histories.set(path, [...(history?.at(-1) === before.id ? history : [before.id]), id]);
    }
  }

  /** An agent has written the file on purpose. */
  forget(path: string): void {
    this.#histories.delete(path);
  }

  /** True if such commands alone made this change. */
  includes({ path, id, before }: EntryChange): boolean {
    const history = this.#histories.get(path);
    return history !== undefined && history.at(-1) === id && history.includes(before.id);
  }
}
