import { mkdir, mkdtemp } from "node:fs/promises";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Environment } from "../core/environment.ts";
import { Fault } from "../core/fault.ts";
import { removeFolder } from "../sandbox/programs.ts";
import { encodePath, Git } from "./git.ts";
import { createObjectStore, type Entry, type ObjectStore } from "./object-store.ts";
import { fetchRef, objectFormatOf, pushRef } from "./transport.ts";
import type { Identity, Remote } from "./workspace.ts";

const ATTEMPTS = 10;

export interface SideRefAccess {
  remote: Remote;
  /** A full ref name. */
  ref: string;
  /** A temporary folder is made in it and removed again. */
  workDir: string;
  author: Identity;
  hostEnv: Environment;
  signal?: AbortSignal;
}

/** By path in the ref's tree. */
type Files = Record<string, Buffer>;
type ReadFile = (path: string) => Promise<Buffer | undefined>;

/** Adds files on top of a side ref, and gives a commit that holds them all. */
export async function pushFiles({ files, ...access }: SideRefAccess & { files: Files }): Promise<string> {
  return (await updateSideRef(access, "Add files", async () => files)) as string;
}

/**
 * Pushes the files that `change` gives, if it gives any, and returns the ref's tip. `read` is absent while there is no
 * such ref. A push that does not build on the tip is refused, and `change` is then asked again, so no update is lost.
 */
export async function updateSideRef(
  options: SideRefAccess,
  message: string,
  change: (read: ReadFile | undefined) => Promise<Files | undefined>,
): Promise<string | undefined> {
  const { remote, ref, author, hostEnv, signal } = options;
  await mkdir(options.workDir, { recursive: true });
  const dir = await mkdtemp(resolve(options.workDir, "side-ref-"));
  try {
    const format = await objectFormatOf(new Git(hostEnv), remote);
    const store = await createObjectStore({ dir, hostEnv, author, format });
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      const tip = await fetchRef(store.git, remote, ref, "refs/side/tip", signal);
      const files = await change(tip ? (path) => readBlob(store, `${tip}:${path}`) : undefined);
      if (!files) return tip;
      const before = tip ? await store.treeOf(tip) : store.emptyTree;
      const tree = await store.edit(before, await storeFiles(store, files));
      if (tip && tree === before) return tip;
      const commit = await store.commit(tree, tip ? [tip] : [], message);
      const result = await pushRef(store.git, remote, commit, ref, signal);
      if (result.kind === "pushed") return commit;
      if (result.kind === "refused") {
        const remedy = "Give the App write access to the repository's contents.";
        throw new Fault("push-refused", `The push to ${ref} was refused: ${result.message}`, remedy);
      }
      await sleep(Math.random() * 100 * attempt);
    }
    throw new Fault("push-contended", `${ref} moved during each of ${ATTEMPTS} tries to add to it.`, "Try again.");
  } finally {
    await removeFolder(dir);
  }
}

async function storeFiles(store: ObjectStore, files: Files): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const [name, input] of Object.entries(files)) {
    // Git would skip such a name with no more than a warning.
    if (name.split("/").some((part) => /^(\.{0,2}|\.git)$|\0/i.test(part))) {
      const message = `${JSON.stringify(name)} cannot be a file's name in git.`;
      throw new Fault("bad-path", message, "Use a plain relative path.");
    }
    entries.push(await storeFile(store, name, input));
  }
  return entries;
}

export async function storeFile(store: ObjectStore, path: string, input: Buffer): Promise<Entry> {
  const id = await store.git.text(["hash-object", "-w", "--no-filters", "--stdin"], { input });
  return { path: encodePath(path), mode: "100644", id };
}

/** The blob with that id, or at `commit:path`. Undefined when there is none. */
export async function readBlob(store: ObjectStore, name: string): Promise<Buffer | undefined> {
  const { status, stdout } = await store.git.attempt(["cat-file", "blob", name]);
  return status === 0 ? stdout : undefined;
}
