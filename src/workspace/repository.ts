import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, mkdtemp, realpath, rename, rm } from "node:fs/promises";
import { join, posix, resolve } from "node:path";
import { LRUCache } from "lru-cache";
import { sha256 } from "../core/digest.ts";
import type { Environment } from "../core/environment.ts";
import { codeOf, throwFirstFailure } from "../core/fault.ts";
import { decodeText } from "../core/text.ts";
import { removeFolder } from "../sandbox/programs.ts";
import { checkOut } from "./checkout.ts";
import { diffTrees, showNul } from "./diff.ts";
import { decodePath, encodePath, Git, gitFault, splitRecords } from "./git.ts";
import {
  createObjectStore,
  initBare,
  isObjectId,
  type ObjectFormat,
  type ObjectStore,
  objectId,
  SUBMODULE,
} from "./object-store.ts";
import { fillSubmodules } from "./submodules.ts";
import { deleteRemoteRef, fetchRef, objectFormatOf, pushRef } from "./transport.ts";
import type {
  CheckoutOptions,
  FileDiff,
  PushResult,
  Remote,
  Repository,
  RepositoryOptions,
  Workspace,
} from "./workspace.ts";

/**
 * A run's own objects go to a git directory in its folder, which borrows the rest from the cached clone. Only `fetch`
 * and `checkout` heed the signal, so that a cancelled run can still commit and push what it has.
 */
export async function openRepository(options: RepositoryOptions): Promise<Repository> {
  const { hostEnv, author } = options;
  const format = await objectFormatOf(new Git(hostEnv), options.remote);
  const cache = await openCloneCache(options.cacheDir, hostEnv, format);
  await mkdir(options.runDir, { recursive: true, mode: 0o700 });
  const runDir = await realpath(options.runDir);
  const store = await createObjectStore({
    dir: await mkdtemp(join(runDir, "git-")),
    hostEnv,
    author,
    format,
    signingKey: options.signingKey && resolve(options.signingKey),
    borrowed: await realpath(join(cache, "objects")),
  });
  return new GitRepository({ ...options, runDir }, cache, store);
}

class GitRepository implements Repository {
  readonly #options: RepositoryOptions;
  readonly #cacheDir: string;
  readonly #cache: Git;
  readonly #ownRefs = `refs/runs/${Date.now()}-${randomUUID()}/`;
  readonly #seen = new Set<string>();
  /** Many callers list the same commit, which takes a third of a second among 50,000 files. */
  readonly #listings = new LRUCache<string, string[]>({
    max: 8,
    // A listing that is dropped while it is being made still goes to its caller.
    ignoreFetchAbort: true,
    fetchMethod: async (commit) => {
      const records = String(await this.#store.git.bytes(["ls-tree", "-r", "-z", objectId(commit)])).split("\0");
      return records.flatMap((record) =>
        !record || record.startsWith(SUBMODULE) ? [] : record.slice(record.indexOf("\t") + 1),
      );
    },
  });
  readonly #store: ObjectStore;
  readonly #workspaces: Promise<Workspace>[] = [];
  #fetches = 0;
  #isDown = false;
  #closed: Promise<void> | undefined;

  constructor(options: RepositoryOptions, cacheDir: string, store: ObjectStore) {
    this.#options = options;
    this.#cacheDir = cacheDir;
    this.#cache = new Git(options.hostEnv, { GIT_DIR: cacheDir });
    this.#store = store;
  }

  async fetch(ref: string): Promise<string | undefined> {
    // A ref for each fetch keeps its commits from being collected, also after a force-push.
    const commit = await this.#contact((remote, signal) =>
      fetchRef(this.#cache, remote, ref, `${this.#ownRefs}${this.#fetches++}`, signal),
    );
    if (commit && !this.#seen.has(commit) && (ref === "HEAD" || ref.startsWith("refs/heads/"))) {
      this.#seen.add(commit);
      // This ref lets the next run fetch only what is new. Losing this write to another run does no harm.
      await this.#cache.attempt(["update-ref", `refs/seen/${sha256(ref)}`, commit]);
    }
    // This file exists when the remote is itself a shallow clone.
    const shallow = join(this.#cacheDir, "shallow");
    if (existsSync(shallow)) await copyFile(shallow, join(this.#store.dir, "shallow"));
    return commit;
  }

  push(commit: string, ref: string): Promise<PushResult> {
    return this.#contact((remote, signal) => pushRef(this.#store.git, remote, commit, ref, signal));
  }

  deleteRef(ref: string): Promise<void> {
    // A leftover ref does no harm, so an outage is not waited out for it.
    const { remote, signal } = this.#options;
    return deleteRemoteRef(this.#store.git, { ...remote, outageMs: 0 }, ref, signal);
  }

  async has(commit: string): Promise<boolean> {
    return isObjectId(commit) && (await this.#store.git.attempt(["cat-file", "-e", `${commit}^{commit}`])).status === 0;
  }

  async mergeBase(a: string, b: string): Promise<string | undefined> {
    const result = await this.#store.git.attempt(["merge-base", objectId(a), objectId(b)]);
    if (result.status !== 0 && result.status !== 1) throw gitFault("merge-base", result);
    return result.stdout.toString().trim() || undefined;
  }

  isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return this.#store.isAncestor(ancestor, commit);
  }

  diff(from: string, to: string): Promise<FileDiff[]> {
    return diffTrees(this.#store, from, to);
  }

  async listFiles(commit: string): Promise<string[]> {
    return [...(await this.#listings.forceFetch(commit))];
  }

  async readLink(commit: string, path: string): Promise<string> {
    return String(await this.#store.query(["cat-file", "blob", `${objectId(commit)}:${path}`]));
  }

  async readFile(commit: string, path: string): Promise<Buffer | undefined> {
    const inside = posix.normalize(path);
    if (/^(\.\.?(\/|$)|\/)|[\n\0]/.test(inside)) return undefined;
    // Detection asks for many files that are not there, and one cached listing rules them all out.
    const top = await this.#store.query(["ls-tree", "-z", "--name-only", objectId(commit)]).catch(() => undefined);
    if (top && !splitRecords(top).some((name) => decodePath(name) === inside.split("/")[0])) return undefined;
    const input = `${objectId(commit)}:${inside}\n`;
    const output = await this.#store.query(["cat-file", "--batch", "--follow-symlinks"], input);
    const headerEnd = output.indexOf("\n");
    const isFile = /^[0-9a-f]+ blob \d+$/.test(output.toString("latin1", 0, headerEnd));
    return isFile ? output.subarray(headerEnd + 1, -1) : undefined;
  }

  async readText(commit: string, path: string): Promise<string | undefined> {
    const bytes = await this.readFile(commit, path);
    if (!bytes) return undefined;
    const [declared] = await this.#store.encodings(commit, [encodePath(posix.normalize(path))]);
    return showNul(decodeText(bytes, declared));
  }

  async enclose(commit: string, tip: string): Promise<string> {
    return this.#store.commit(await this.#store.treeOf(tip), [tip, objectId(commit)], "Keep a checkpoint");
  }

  pack(head: string, base: string): Promise<Buffer> {
    const input = `${objectId(head)}\n^${objectId(base)}\n`;
    return this.#store.git.bytes(["pack-objects", "--quiet", "--revs", "--stdout"], { input });
  }

  async unpack(pack: Buffer): Promise<void> {
    await this.#store.git.bytes(["index-pack", "--stdin"], { input: pack });
  }

  async subjects(commit: string, count: number): Promise<string[]> {
    const args = ["log", "--no-merges", `--max-count=${count}`, "--format=%s", objectId(commit)];
    return String(await this.#store.query(args))
      .split("\n")
      .filter(Boolean);
  }

  async checkout(commit: string, options: CheckoutOptions): Promise<Workspace> {
    const { remote, runDir, redact, signal } = this.#options;
    signal.throwIfAborted();
    const opening = mkdtemp(join(runDir, "w-")).then((dir) =>
      checkOut({ ...options, store: this.#store, commit, dir, redact }),
    );
    this.#workspaces.push(opening);
    const workspace = await opening;
    const { readsSiblings = false, warn = () => undefined } = options;
    await fillSubmodules({ store: this.#store, remote, tree: workspace.tree, readsSiblings, signal, warn }, commit);
    return workspace;
  }

  close(): Promise<void> {
    this.#closed ??= this.#release();
    return this.#closed;
  }

  /** Once an outage has outlasted the wait, the run is ending, and its last requests do not wait all over again. */
  async #contact<T>(request: (remote: Remote, signal: AbortSignal) => Promise<T>): Promise<T> {
    const { remote, signal } = this.#options;
    try {
      return await request(this.#isDown ? { ...remote, outageMs: 0 } : remote, signal);
    } catch (error) {
      this.#isDown ||= ["remote-unreachable", "github-unavailable"].includes(codeOf(error));
      throw error;
    }
  }

  async #release(): Promise<void> {
    // A failed checkout has already cleaned up and thrown to its caller.
    const opened = await Promise.all(this.#workspaces.map((opening) => opening.catch(() => undefined)));
    const closings = await Promise.allSettled(opened.map((workspace) => workspace?.close()));
    await this.#cleanCache();
    await removeFolder(this.#options.runDir);
    throwFirstFailure(closings);
  }

  /** Deletes this run's refs and collects garbage. A failure is ignored, since a later run cleans up again. */
  async #cleanCache(): Promise<void> {
    const listed = await this.#cache.attempt(["for-each-ref", "--format=%(refname)", "refs/runs/"]);
    const refs = listed.stdout.toString().split("\n").filter(Boolean);
    const done = refs.filter((ref) => {
      const startedAt = Number.parseInt(ref.slice("refs/runs/".length), 10);
      return ref.startsWith(this.#ownRefs) || Date.now() - startedAt > ABANDONED_AFTER_MS;
    });
    await this.#cache.attempt(["update-ref", "--stdin"], { input: done.map((ref) => `delete ${ref}\n`).join("") });
    if (done.length === refs.length) await this.#cache.attempt(["gc", "--auto", "--quiet"]);
  }
}

/** No run lasts this long, so older refs are those of a run that crashed. */
const ABANDONED_AFTER_MS = 7 * 24 * 3_600_000;

/** Returns the folder of the clone that all runs of a repository share. It holds only what came from the remote. */
async function openCloneCache(cacheDir: string, hostEnv: Environment, format: ObjectFormat): Promise<string> {
  const dir = resolve(cacheDir, "clone.git");
  if (!existsSync(dir)) {
    await mkdir(cacheDir, { recursive: true });
    // Two runs may get here at once. The clone appears whole, and the slower one uses the other's.
    const draft = await mkdtemp(`${dir}-`);
    try {
      await initBare(hostEnv, draft, format);
      await rename(draft, dir);
    } catch (error) {
      await rm(draft, { recursive: true, force: true });
      if (!existsSync(dir)) throw error;
    }
  }
  return dir;
}
