import type { Environment } from "../core/environment.ts";
import type { FileSource } from "../core/file-source.ts";
import type { Redact } from "../core/redact.ts";
import type { FileChange } from "../core/run-record.ts";
import type { LeftOutKind } from "../core/stage-record.ts";
import type { Sandbox, SandboxPolicy, ScratchTree, Tree } from "../sandbox/sandbox.ts";

export const MEMORY_FOLDER = ".agent-memory";

export interface Remote {
  /** An HTTP address without credentials, or a folder. */
  url: string;
  /** Called before each fetch and push, since tokens expire. With a name, it reads that repository of the same owner. */
  token?: (sibling?: string) => Promise<string>;
  /** How long an outage of the host is waited out. The default is a minute. */
  outageMs?: number;
}

export interface Identity {
  name: string;
  email: string;
}

export interface RepositoryOptions {
  remote: Remote;
  /** This repository's cache: its objects are reused by later runs. */
  cacheDir: string;
  /** This run's private folder, removed on close. */
  runDir: string;
  author: Identity;
  /** The path of an SSH key for git's own signing. */
  signingKey?: string;
  /** The operator's environment, for PATH, proxy and CA settings. */
  hostEnv: Environment;
  redact: Redact;
  signal: AbortSignal;
}

export interface FileDiff extends FileChange {
  /** The patch cannot show the content: binary data, a submodule or an LFS file. Text in any encoding is not binary. */
  binary: boolean;
  /** The patch is over the limit, so it has only its header. The counts of lines are still true. */
  tooLarge?: boolean;
  /** It looks like a lock file or built code, which is a hint for prompts and no proof. */
  generated: boolean;
  /** Set when the file certainly is of a kind that needs no review. */
  leftOutAs?: LeftOutKind;
  /** The unified diff with its header, decoded to text. */
  patch: string;
}

export type PushResult =
  | { kind: "pushed" }
  /** The ref has commits that ours lacks. */
  | { kind: "behind" }
  /** A branch rule, a missing permission or an archived repository, in the remote's words. */
  | { kind: "refused"; message: string };

/** The real git directory, which no sandbox can reach. A commit is named by its full id. */
export interface Repository {
  /** Fetches a full ref name, and gives its commit, or undefined when the remote has no such ref. */
  fetch(ref: string): Promise<string | undefined>;
  /** Pushes without force. After the run's signal it still makes a few brief attempts, to save a cancelled run's work. */
  push(commit: string, ref: string): Promise<PushResult>;
  deleteRef(ref: string): Promise<void>;
  has(commit: string): Promise<boolean>;
  mergeBase(a: string, b: string): Promise<string | undefined>;
  isAncestor(ancestor: string, commit: string): Promise<boolean>;
  /** Compares two commits or snapshots. */
  diff(from: string, to: string): Promise<FileDiff[]>;
  listFiles(commit: string): Promise<string[]>;
  /** The target of a symlink that the commit lists. */
  readLink(commit: string, path: string): Promise<string>;
  /** Reads a file of a commit or a snapshot. Follows symlinks that stay inside the repository. */
  readFile(commit: string, path: string): Promise<Buffer | undefined>;
  /** The same file as text, in the encoding that its byte-order mark or that commit's attributes name. */
  readText(commit: string, path: string): Promise<string | undefined>;
  /** Makes a commit with the files of `tip` that has `commit` in its history, to get `commit` past a rule on files. */
  enclose(commit: string, tip: string): Promise<string>;
  /** The objects of the commits after `base`, to be kept outside git until `unpack` reads them in. */
  pack(head: string, base: string): Promise<Buffer>;
  unpack(pack: Buffer): Promise<void>;
  /** Lists commit subjects, newest first, without merges. */
  subjects(commit: string, count: number): Promise<string[]>;
  /** A working tree at that commit, with a sandbox of its own. */
  checkout(commit: string, options: CheckoutOptions): Promise<Workspace>;
  /** Closes the repository and its workspaces. */
  close(): Promise<void>;
}

export interface CheckoutOptions {
  policy: SandboxPolicy;
  packageCacheDir: string;
  /** Globs whose changes are never committed. */
  protectedPaths: string[];
  /** Submodules may be fetched from the owner's other repositories. Never set for a fork's code. */
  readsSiblings?: boolean;
  /** Called for each submodule that cannot be fetched. */
  warn?(note: string): void;
}

/** What a writer changed, ready to be committed. */
export interface Changes {
  /** The git tree of the head plus these changes. */
  snapshot: string;
  files: FileDiff[];
  /** Changes to protected paths and LFS files. They have been undone in the tree. */
  withheld: FileDiff[];
}

/** A file that was written and that no commit will hold. `output` is a command's log or a file like it. */
export interface UnheldFile {
  path: string;
  reason: "ignored" | "protected" | "lfs" | "output" | "encoding";
}

/** What is known of a tool call: the file that it wrote, or else these facts about its command. */
export interface WatchedCall {
  written?: string;
  /** Tells the files that are only the command's output. */
  isOutput?(path: string): boolean;
  startedAt?: number;
  /** It may have written into installed packages. */
  namesPackages?: boolean;
}

/** Call it after each tool call. It returns each unheld file once. */
export type WriteWatcher = (call: WatchedCall) => Promise<UnheldFile[]>;

export type ReplayResult = { kind: "replayed"; rewritten: Map<string, string> } | { kind: "conflict"; files: string[] };

export interface Workspace {
  readonly sandbox: Sandbox;
  /** The real tree, for installs and for the writer that holds the lock. */
  readonly tree: Tree;
  /** A throwaway view of the tree as it is now. */
  scratch(): Promise<ScratchTree>;
  head(): string;
  /** The state of every file that is not ignored, as a git tree. Take one before a writer starts. */
  snapshot(): Promise<string>;
  /** What changed since that snapshot, and nothing that an install or an earlier command left behind. */
  changesSince(snapshot: string): Promise<Changes>;
  /** Starts to watch a writer that began at that snapshot. */
  watchWrites(snapshot: string): Promise<WriteWatcher>;
  /** The changes since that snapshot as a patch, to be kept outside git. */
  exportChanges(snapshot: string, changes: Changes): Promise<Buffer>;
  /** Applies such a patch to the tree, and returns the part of it that no longer applies. */
  importChanges(patch: Buffer): Promise<string>;
  /** Such a patch as text, for an agent to read. */
  describeChanges(patch: Buffer): Promise<string>;
  /** Runs tests in the real tree. New files that only such runs have written are no change, unless they are wanted. */
  asTestRun<T>(work: () => Promise<T>, isWanted: (path: string) => boolean): Promise<T>;
  /** Undoes what changed since that snapshot, or only at those paths. */
  restore(snapshot: string, paths?: readonly string[]): Promise<void>;
  /** Throws an `Uncommittable` if these changes are too large, hold a secret or break a declared encoding. */
  vet(changes: Changes): Promise<void>;
  /** Commits the changes, which completes a merge in progress. Throws what `vet` throws. */
  commit(changes: Changes, message: string): Promise<string>;
  /** Moves the head and the tracked files to that commit. Installed packages stay. */
  moveTo(commit: string): Promise<void>;
  /** Puts the commits after `since` on top of `onto`. A conflict changes nothing. */
  replayOnto(onto: string, since: string): Promise<ReplayResult>;
  /** Merges a commit in. After conflicts the next `commit` completes it. One without markers is an `unmarked-conflict`. */
  merge(commit: string, message: string): Promise<{ conflicts: string[] }>;
  /** The agents' notes in `.agent-memory/`, by relative path. */
  readMemory(): Promise<Record<string, string>>;
  /** Writes notes to `.agent-memory/`. Throws a `Fault` with code `memory-unwritable` if it cannot. */
  writeMemory(files: Record<string, string>): Promise<void>;
  close(): Promise<void>;
}

/** The repository's files as that commit has them. */
export function filesAt(repository: Repository, commit: string): FileSource {
  return {
    list: () => repository.listFiles(commit),
    read: (path) => repository.readFile(commit, path),
    readLink: (path) => repository.readLink(commit, path),
  };
}
