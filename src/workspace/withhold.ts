import picomatch from "picomatch";
import { decodePath } from "./git.ts";
import { ABSENT, type EntryChange, foldersOf, type ObjectStore } from "./object-store.ts";

const LONGEST_LFS_POINTER = 1024;

/** Of the changes between two trees, those that must not be committed. */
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
  const matches = picomatch(
    patterns.flatMap((pattern) => [pattern, `${pattern}/**`]),
    { dot: true },
  );
  return (path) => matches(path);
}

/** Filters never run, so such a file would go into git whole instead of as a pointer. */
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
