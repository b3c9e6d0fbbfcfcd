import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import type { Redact } from "../core/redact.ts";
import { openSandbox } from "../sandbox/open.ts";
import { removeFolder } from "../sandbox/programs.ts";
import type { Sandbox, ScratchTree, Tree, TreeSource } from "../sandbox/sandbox.ts";
import { WriterChanges } from "./changes.ts";
import { checkEncodings, checkResolved, checkSecrets, checkSize } from "./commit-checks.ts";
import { decodePath } from "./git.ts";
import { readNotes, writeNotes } from "./memory.ts";
import { mergeCommits, replayCommits, requireMarkers } from "./merging.ts";
import { ABSENT, type ObjectStore, objectId } from "./object-store.ts";
import { ThrowawayGit } from "./throwaway-git.ts";
import { neverCommitted, openWorkingFiles, type WorkingFiles } from "./working-files.ts";
import {
  type Changes,
  type CheckoutOptions,
  MEMORY_FOLDER,
  type ReplayResult,
  type Workspace,
  type WriteWatcher,
} from "./workspace.ts";

export interface CheckoutRequest extends CheckoutOptions {
  store: ObjectStore;
  commit: string;
  /** This workspace's private folder, removed on close. */
  dir: string;
  redact: Redact;
}

interface Parts extends CheckoutRequest {
  sandbox: Sandbox;
  files: WorkingFiles;
  throwaway: ThrowawayGit;
  source: TreeSource;
  memoryDir: string;
  tree: string;
}

export async function checkOut(request: CheckoutRequest): Promise<Workspace> {
  const { store, commit, dir, policy, redact } = request;
  const tree = await store.treeOf(commit);
  const treeDir = join(dir, "tree");
  const memoryDir = join(dir, "memory");
  let sandbox: Sandbox | undefined;
  try {
    await mkdir(memoryDir, { recursive: true });
    // The sandbox opens first, because its error explains a missing bubblewrap best.
    sandbox = await openSandbox({ policy, stateDir: join(dir, "sandbox"), cacheDir: request.packageCacheDir, redact });
    const excludes = await neverCommitted(store, commit);
    const indexDir = join(dir, "index");
    const files = await openWorkingFiles({ store, dir: treeDir, indexDir, excludes, mode: policy.mode });
    await files.fill(commit);
    const throwaway = new ThrowawayGit({ store, files, treeDir, stateDir: join(dir, "throwaway"), excludes });
    await throwaway.show(commit);
    const source = { dir: treeDir, shared: { [MEMORY_FOLDER]: memoryDir } };
    return new Checkout({ ...request, sandbox, files, throwaway, source, memoryDir, tree });
  } catch (error) {
    await sandbox?.close();
    await removeFolder(dir);
    throw error;
  }
}

class Checkout implements Workspace {
  readonly sandbox: Sandbox;
  readonly tree: Tree;
  readonly #parts: Parts;
  /** There is one git index, so operations on the files run one at a time. */
  readonly #exclusive = pLimit(1);
  readonly #changes: WriterChanges;
  #head: string;
  /** What the next commit builds on: the head's tree, or that of the merge under way. */
  #base: string;
  #merging: { commit: string; conflicts: string[] } | undefined;
  /** The base and the snapshot that last passed `vet`, so that a commit does not scan them again. */
  #vetted: string | undefined;
  #closed: Promise<void> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#changes = new WriterChanges(parts);
    this.sandbox = parts.sandbox;
    this.tree = parts.sandbox.tree(parts.source);
    this.#head = parts.commit;
    this.#base = parts.tree;
  }

  scratch(): Promise<ScratchTree> {
    return this.#exclusive(() => this.sandbox.scratch(this.#parts.source));
  }

  head(): string {
    return this.#head;
  }

  snapshot(): Promise<string> {
    return this.#exclusive(() => this.#parts.files.read());
  }

  changesSince(snapshot: string): Promise<Changes> {
    return this.#exclusive(() => this.#changes.collect(this.#base, snapshot));
  }

  async watchWrites(snapshot: string): Promise<WriteWatcher> {
    const watcher = await this.#exclusive(() => this.#changes.watch(this.tree, this.#base, snapshot));
    return (call) => this.#exclusive(() => watcher(call));
  }

  exportChanges(snapshot: string, changes: Changes): Promise<Buffer> {
    return this.#changes.export(this.#base, snapshot, changes);
  }

  importChanges(patch: Buffer): Promise<string> {
    return this.#exclusive(() => this.#changes.import(patch));
  }

  describeChanges(patch: Buffer): Promise<string> {
    return this.#changes.describe(this.#base, patch);
  }

  async asTestRun<T>(work: () => Promise<T>, isWanted: (path: string) => boolean): Promise<T> {
    const before = await this.snapshot();
    const result = await work();
    const changes = await this.#parts.store.compare(before, await this.snapshot());
    this.#changes.byProducts.record(changes.filter(({ path }) => !isWanted(decodePath(path))));
    return result;
  }

  restore(snapshot: string, paths?: readonly string[]): Promise<void> {
    const { store, files } = this.#parts;
    return this.#exclusive(async () => {
      // Putting a .gitignore back can reveal files that its newer rules hid.
      for (let pass = 0; pass < 2; pass++) {
        const now = await files.read();
        const entries = (await store.compare(now, snapshot)).filter(
          ({ path }) => paths?.includes(decodePath(path)) ?? true,
        );
        await files.write(now, entries);
        if (!entries.some(({ path }) => path.endsWith(".gitignore"))) return;
      }
    });
  }

  async vet({ snapshot }: Pick<Changes, "snapshot">): Promise<void> {
    const { store, files, redact } = this.#parts;
    const pair = `${this.#base} ${snapshot}`;
    if (this.#vetted === pair) return;
    await checkSize(store, this.#base, snapshot);
    await checkSecrets(store, this.#base, snapshot, redact);
    checkEncodings(await store.compare(this.#base, snapshot), files.unconverted);
    this.#vetted = pair;
  }

  commit({ snapshot }: Changes, message: string): Promise<string> {
    const { store, redact } = this.#parts;
    return this.#exclusive(async () => {
      const merging = this.#merging;
      if (snapshot === this.#base && !merging) return this.#head;
      await this.vet({ snapshot });
      if (merging) await checkResolved(store, snapshot, merging.conflicts);
      const parents = merging ? [this.#head, merging.commit] : [this.#head];
      await this.#setHead(await store.commit(snapshot, parents, redact(message)), snapshot);
      return this.#head;
    });
  }

  moveTo(commit: string): Promise<void> {
    return this.#exclusive(() => this.#move(commit));
  }

  replayOnto(onto: string, since: string): Promise<ReplayResult> {
    return this.#exclusive(async (): Promise<ReplayResult> => {
      const replay = await replayCommits(this.#parts.store, this.#head, since, onto);
      if ("conflicts" in replay) return { kind: "conflict", files: replay.conflicts };
      await this.#move(replay.head);
      return { kind: "replayed", rewritten: replay.rewritten };
    });
  }

  merge(commit: string, message: string): Promise<{ conflicts: string[] }> {
    const { store, redact } = this.#parts;
    return this.#exclusive(async () => {
      if (await store.isAncestor(commit, this.#head)) return { conflicts: [] };
      const merged = await mergeCommits(store, this.#head, commit);
      await requireMarkers(store, merged);
      const { tree, clean, conflicts } = merged;
      if (clean) await this.#move(await store.commit(tree, [this.#head, commit], redact(message)));
      else {
        await this.#writeTracked(tree);
        this.#base = tree;
        this.#merging = { commit, conflicts };
      }
      return { conflicts };
    });
  }

  readMemory(): Promise<Record<string, string>> {
    return readNotes(this.tree, this.#parts.memoryDir);
  }

  writeMemory(files: Record<string, string>): Promise<void> {
    return writeNotes(this.tree, files);
  }

  close(): Promise<void> {
    this.#closed ??= this.#exclusive(async () => {
      await this.sandbox.close();
      await removeFolder(this.#parts.dir);
    });
    return this.#closed;
  }

  async #move(commit: string): Promise<void> {
    const tree = await this.#parts.store.treeOf(objectId(commit));
    await this.#writeTracked(tree);
    await this.#setHead(commit, tree);
  }

  /** Makes the files match that tree, and keeps those that neither it nor the old one tracks. */
  async #writeTracked(tree: string): Promise<void> {
    const { store, files } = this.#parts;
    const now = await files.read();
    const dropped = new Set((await store.compare(this.#base, tree)).map(({ path }) => path));
    const entries = (await store.compare(now, tree)).filter(({ mode, path }) => mode !== ABSENT || dropped.has(path));
    await files.write(now, entries);
  }

  async #setHead(commit: string, tree: string): Promise<void> {
    await this.#parts.throwaway.show(commit);
    this.#head = commit;
    this.#base = tree;
    this.#merging = undefined;
  }
}
