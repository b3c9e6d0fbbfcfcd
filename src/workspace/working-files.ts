import { lstat, mkdir, rename } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Fault } from "../core/fault.ts";
import type { SandboxPolicy } from "../sandbox/sandbox.ts";
import { TOOLCHAINS } from "../toolchain/table.ts";
import { decodePath, type GitOptions, gitFault, joinRecords, splitRecords } from "./git.ts";
import { ABSENT, type Entry, type EntryChange, type ObjectStore, parseRaw, SUBMODULE } from "./object-store.ts";
import { MEMORY_FOLDER } from "./workspace.ts";

export const TOOL_FILES = [`/${MEMORY_FOLDER}`, ...TOOLCHAINS.flatMap(({ ignored }) => ignored)];

/** Usually output, but some projects commit them. */
const OUTPUT_FOLDERS = ["dist", "coverage", "target", "test-results", "playwright-report"];

/** Ignore patterns for new files, which hold whatever the repository's own say. */
export async function neverCommitted(store: ObjectStore, commit: string): Promise<string[]> {
  const names = new Set(await store.git.records(["ls-tree", "-z", "--name-only", commit]));
  if (names.has(".gitignore")) return TOOL_FILES;
  return [...TOOL_FILES, ...OUTPUT_FOLDERS.filter((name) => !names.has(name)).map((name) => `/${name}/`)];
}

export function isMemoryPath(path: string): boolean {
  return path === MEMORY_FOLDER || path.startsWith(`${MEMORY_FOLDER}/`);
}

const SYSTEM_FOLDERS = ["/usr", "/bin", "/lib", "/lib64", "/nix/store", "/etc/ld.so.cache"];
const READ_ATTEMPTS = 3;
const CHANGED_DURING_READ = /Unable to process path|short read|unstable object source/i;
const NOT_CONVERTIBLE =
  /^fatal: (?:BOM is (?:required|prohibited) in|failed to encode|encoding) '(.*)' (?:if|from) .*/m;
/** Among more ignored files than this, only new ones are noticed, and not those that changed. */
const MAX_TIMED_FILES = 5000;
/** The kernel's clock for file times moves at least this often. */
export const FILE_CLOCK_MS = 11;

export interface WorkingFilesOptions {
  store: ObjectStore;
  /** The folder that the sandbox can write to. */
  dir: string;
  /** A private folder for git's index. */
  indexDir: string;
  excludes: readonly string[];
  mode: SandboxPolicy["mode"];
}

export async function openWorkingFiles(options: WorkingFilesOptions): Promise<WorkingFiles> {
  const { store, dir, indexDir, mode } = options;
  await mkdir(dir, { recursive: true });
  await mkdir(indexDir, { recursive: true });
  if (mode === "none") return new WorkingFiles(options, undefined);
  const installation = resolve(await store.git.text(["--exec-path"]), "../..");
  const gitFolders = ["bin", "lib", "libexec"].map((name) => join(installation, name));
  const programs = [...SYSTEM_FOLDERS, ...gitFolders.filter((folder) => !folder.startsWith("/usr/"))];
  const readable = [...programs, store.dir, ...(store.borrowed ? [store.borrowed] : [])];
  const jail = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--dev", "/dev"];
  return new WorkingFiles(options, [...jail, ...readable.flatMap((path) => ["--ro-bind-try", path, path])]);
}

/**
 * Moves files between git trees and the folder that the sandbox writes to. Git checks a path and then opens it, and a
 * process inside could put a symlink there in between. So these commands run in a mount namespace that holds nothing
 * of the host's, and none of them can write to both the folder and the objects. Use one method at a time.
 */
export class WorkingFiles {
  /** By path, the files that are not in their `working-tree-encoding` and were stored as they are, with git's words. */
  readonly unconverted = new Map<string, string>();
  readonly #options: WorkingFilesOptions;
  readonly #jail: readonly string[] | undefined;
  readonly #listing: string[];
  /** By path, each file's stamp from just before it was last stored. */
  readonly #stamps = new Map<string, string | undefined>();
  /** The tree that the index holds, or undefined after a write. */
  #indexed: string | undefined;

  constructor(options: WorkingFilesOptions, jail: readonly string[] | undefined) {
    this.#options = options;
    this.#jail = jail;
    this.#listing = ["ls-files", "-z", "--exclude-standard", ...options.excludes.map((glob) => `--exclude=${glob}`)];
  }

  /** Stores the folder's files, and returns their git tree. */
  async read(): Promise<string> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#readOnce();
      } catch (error) {
        // A background process, such as a watcher, can replace a file between its listing and its reading.
        if (attempt === READ_ATTEMPTS || !CHANGED_DURING_READ.test(error instanceof Fault ? (error.log ?? "") : ""))
          throw error;
      }
    }
  }

  /** Reads the changed files again, as `git add` would on top of what they were before. */
  async readAgain(changes: readonly EntryChange[]): Promise<string> {
    for (const { path } of changes) this.#stamps.delete(path);
    await this.#setEntries(changes.map(({ before }) => before));
    this.#indexed = undefined;
    return this.read();
  }

  /** `git add` is avoided because it starts git inside submodules, under their settings. */
  async #readOnce(): Promise<string> {
    const { git } = this.#options.store;
    const access = this.#access("objects");
    const [changed, others] = await Promise.all([
      git.records(["diff-files", "-z", "--ignore-submodules=all"], access).then(parseRaw),
      this.#others(),
    ]);
    if (this.#indexed && changed.length + others.length === 0) return this.#indexed;
    this.#indexed = undefined;
    const isGone = ({ mode }: Entry): boolean => mode === ABSENT || mode === SUBMODULE;
    await this.#update(
      ["--force-remove"],
      changed.filter(isGone).map(({ path }) => path),
    );
    const present = changed.filter((entry) => !isGone(entry)).map(({ path }) => path);
    // A deleted file may have been replaced by a folder of the same name, so untracked files are listed again.
    const added = await this.#newFiles(changed.some(isGone) ? await this.#others() : others);
    for (const path of added) this.#stamps.delete(path);
    await this.#addTouched([...present, ...added]);
    this.#indexed = await git.text(["write-tree"], access);
    return this.#indexed;
  }

  /** Changes these files in the folder. `current` is what `read` has just given. */
  async write(current: string, entries: readonly Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const outsideMemory = entries.filter(({ path }) => !isMemoryPath(path));
    await this.#show(await this.#options.store.edit(current, outsideMemory));
  }

  async fill(commit: string): Promise<void> {
    const { store } = this.#options;
    const notes = splitRecords(await store.query(["ls-tree", "-r", "-z", "--name-only", commit, "--", MEMORY_FOLDER]));
    const tree = await store.treeOf(commit);
    await this.#show(
      await store.edit(
        tree,
        notes.map((path) => ({ path, mode: ABSENT, id: tree })),
      ),
    );
  }

  async #show(tree: string): Promise<void> {
    this.#indexed = undefined;
    const args = ["read-tree", "--reset", "-u", "--no-recurse-submodules", tree];
    await this.#options.store.git.bytes(args, this.#access("folder"));
  }

  /** Files that `read` has seen and that an ignore rule now covers. */
  async ignored(): Promise<Set<string>> {
    const args = [...this.#listing, "--cached", "--ignored"];
    return new Set(await this.#options.store.git.records(args, this.#access("objects")));
  }

  /** The time at which each ignored file last changed, installed packages and tools' caches aside. Call `read` first. */
  async ignoredTimes(): Promise<Map<string, number>> {
    const { store, dir } = this.#options;
    // `read` has put every other file into the index.
    const args = ["ls-files", "-z", "--others", ...TOOL_FILES.map((glob) => `--exclude=${glob}`)];
    const paths = await store.git.records(args, this.#access("objects"));
    const timeOf = async (path: string): Promise<number> =>
      paths.length > MAX_TIMED_FILES
        ? 0
        : ((await lstat(join(dir, decodePath(path))).catch(() => undefined))?.mtimeMs ?? 0);
    return new Map(await Promise.all(paths.map(async (path) => [path, await timeOf(path)] as const)));
  }

  /** Writes an index of that commit, with the file times that spare `git status` from reading every file. */
  async exportIndex(commit: string, destination: string): Promise<void> {
    const draft = join(this.#options.indexDir, "exported");
    await this.#options.store.git.bytes(
      ["read-tree", "--reset", `--index-output=${draft}`, commit],
      this.#access("objects"),
    );
    await rename(draft, destination);
  }

  /**
   * Git lists a folder with a `.git` of its own as one item, unless the index has something under it. A placeholder
   * makes it list the files, so that a project scaffolded in a subfolder is committed like any other.
   */
  async #newFiles(others: string[]): Promise<string[]> {
    const placeholders = new Set<string>();
    for (let paths = others; ; paths = await this.#others()) {
      const nested = paths.filter((path) => path.endsWith("/")).map((path) => `${path}.orchestrate-placeholder`);
      if (nested.every((path) => placeholders.has(path))) {
        await this.#update(["--force-remove"], [...placeholders]);
        return paths.filter((path) => !path.endsWith("/"));
      }
      const id = await this.#options.store.putBlob("");
      await this.#setEntries(nested.map((path) => ({ path, mode: "100644", id })));
      for (const path of nested) placeholders.add(path);
    }
  }

  #others(): Promise<string[]> {
    return this.#options.store.git.records([...this.#listing, "--others"], this.#access("objects"));
  }

  /**
   * Git also lists a file that it stored within the last second, if new attributes would convert it differently. Nobody
   * has touched that file, so it stays as it was stored.
   */
  async #addTouched(paths: string[]): Promise<void> {
    const stamped = await Promise.all(paths.map(async (path) => ({ path, stamp: await this.#stampOf(path) })));
    const touched = stamped.filter(
      ({ path, stamp }) => !stamp || stamp !== this.#stamps.get(path) || this.unconverted.has(path),
    );
    if (touched.length === 0) return;
    // From then on, a write that git does not see is sure to change the stamp.
    await sleep(FILE_CLOCK_MS);
    await this.#add(touched.map(({ path }) => path));
    for (const { path, stamp } of touched) this.#stamps.set(path, stamp);
  }

  /** Undefined if the file is gone, or its file system keeps only whole seconds. */
  async #stampOf(path: string): Promise<string | undefined> {
    const stats = await lstat(join(this.#options.dir, decodePath(path)), { bigint: true }).catch(() => undefined);
    return stats && stats.ctimeNs % 1_000_000_000n !== 0n ? `${stats.ino} ${stats.size} ${stats.ctimeNs}` : undefined;
  }

  /** Git gives up at a file that is not in its declared encoding, which must not keep the others from being read. */
  async #add(paths: string[]): Promise<void> {
    const { git } = this.#options.store;
    const access = this.#access("objects");
    for (const path of paths) this.unconverted.delete(path);
    for (let left = paths; left.length > 0; ) {
      const args = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
      const result = await git.attempt(args, { ...access, input: joinRecords(left) });
      if (result.status === 0) return;
      const [complaint = "", name = ""] = NOT_CONVERTIBLE.exec(result.stderr) ?? [];
      const path = left.find((candidate) => decodePath(candidate) === name);
      if (!path) throw gitFault("update-index", result);
      const id = await git.text(["hash-object", "-w", "--no-filters", "--", name], access);
      const { mode } = await lstat(join(this.#options.dir, name));
      await this.#setEntries([{ path, mode: mode & 0o100 ? "100755" : "100644", id }]);
      this.unconverted.set(path, complaint.replace("fatal: ", ""));
      left = left.filter((other) => other !== path);
    }
  }

  async #setEntries(entries: readonly Entry[]): Promise<void> {
    const input = joinRecords(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
    await this.#options.store.git.bytes(["update-index", "-z", "--index-info"], { ...this.#access("objects"), input });
  }

  async #update(flags: string[], paths: string[]): Promise<void> {
    if (paths.length === 0) return;
    const options = { ...this.#access("objects"), input: joinRecords(paths) };
    await this.#options.store.git.bytes(["update-index", ...flags, "-z", "--stdin"], options);
  }

  #access(writable: "folder" | "objects"): GitOptions {
    const { store, dir, indexDir } = this.#options;
    const objects = join(store.dir, "objects");
    const binds = writable === "folder" ? ["--bind", dir, dir] : ["--ro-bind", dir, dir, "--bind", objects, objects];
    return {
      cwd: dir,
      env: { GIT_WORK_TREE: dir, GIT_INDEX_FILE: join(indexDir, "index") },
      launcher: this.#jail && [...this.#jail, ...binds, "--bind", indexDir, indexDir, "--chdir", dir],
    };
  }
}
