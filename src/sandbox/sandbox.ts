import type { Readable, Writable } from "node:stream";
import type { Environment } from "../core/environment.ts";
import type { Redact } from "../core/redact.ts";

/** What the operator allows one repository's code. */
export interface SandboxPolicy {
  mode: "bubblewrap" | "none";
  /** Hosts reachable through the proxy, as `host`, `host:port` or `*.domain`, beside the package registries. */
  allowedHosts: string[];
  /** TCP services that appear on the sandbox's loopback at `localPort`. */
  services: { localPort: number; host: string; port: number }[];
  /** Variables for every command: granted test secrets. */
  env: Record<string, string>;
  /** Further host folders to mount read-only, with their `bin` on the PATH. */
  toolchains: string[];
  memoryMb: number;
  processes: number;
  /** The operator's environment. Only PATH, registry, proxy and CA settings are read from it. */
  hostEnv: Environment;
}

export interface SandboxOptions {
  policy: SandboxPolicy;
  /** A private folder for this sandbox's own files, removed on close. */
  stateDir: string;
  /** The package managers' cache. The caller keeps repositories, and forks, apart. */
  cacheDir: string;
  /** Applied to all output that is kept. */
  redact: Redact;
}

/** What one project's commands need beyond the operator's policy. */
export interface ProjectEnvironment {
  /** Folders of supplied tools, mounted read-only, with their `bin` first on the PATH. */
  toolchains: string[];
  /** The package registries of the project's languages, which the proxy lets through. */
  registries: URL[];
  /** Folders of the tree that go on the PATH, such as `.venv/bin`. */
  paths: string[];
  env: Record<string, string>;
}

export const NO_PROJECT: ProjectEnvironment = { toolchains: [], registries: [], paths: [], env: {} };

export interface CommandOptions {
  signal: AbortSignal;
  /** Relative to the tree's root. */
  cwd?: string;
  env?: Record<string, string>;
  /** Standard input stays open and silent, for a server that would quit at its end. */
  keepInputOpen?: boolean;
}

export interface RunOptions extends CommandOptions {
  timeoutMs: number;
  maxOutputBytes?: number;
  /** The command only reads the tree. A sandbox then mounts it read-only, and starts the command much faster. */
  readOnly?: boolean;
  /** Called every few seconds while the command runs, with its output so far. */
  onProgress?(output: string): void;
}

export interface CommandResult {
  /** Exit status 0, within its time and limits. */
  ok: boolean;
  exitCode: number | null;
  /** How the command ended, in words: "exited with status 1", "was stopped after 600 s". */
  ending: string;
  timedOut: boolean;
  /** Standard output and error together: head and tail, redacted, without colour codes. */
  output: string;
  truncated: boolean;
  durationMs: number;
}

/** A string is run by the shell; a list is a program and its arguments. */
export type Command = string | readonly string[];

export interface BackgroundProcess {
  /** Resolves when the process ends, for whatever reason. */
  readonly exited: Promise<CommandResult>;
  output(): string;
  stop(): Promise<void>;
}

export interface PipedProcess extends BackgroundProcess {
  readonly stdin: Writable;
  readonly stdout: Readable;
}

export interface FileInfo {
  type: "file" | "directory";
  size: number;
}

/**
 * A folder as agents and commands see it. Paths are relative to its root, or absolute under `root`. A path that leads
 * outside, also by a symlink, throws a `Fault` with code `path-outside`.
 */
export interface Tree {
  /** The tree's path as commands see it. */
  readonly root: string;
  /** Rejects only when the signal aborts or the sandbox itself is broken. */
  run(command: Command, options: RunOptions): Promise<CommandResult>;
  start(command: Command, options: CommandOptions): Promise<BackgroundProcess>;
  /** As `start`, with standard input and output left to the caller; `output()` has standard error. */
  pipe(command: Command, options: CommandOptions): Promise<PipedProcess>;
  stat(path: string): Promise<FileInfo | undefined>;
  /** Undefined when there is no such file. With `maxBytes`, the start of a longer file. */
  readFile(path: string, maxBytes?: number): Promise<Buffer | undefined>;
  /** Creates missing folders, and keeps an existing file's mode. */
  writeFile(path: string, content: Uint8Array | string): Promise<void>;
}

/** A throwaway tree. Changes last across commands until `dispose`, which ends its processes and has its files removed. */
export interface ScratchTree extends Tree {
  dispose(): Promise<void>;
}

export interface TreeSource {
  /** The folder on the host. */
  dir: string;
  /** Host folders that appear inside the tree by name and are really written, also from a scratch tree. */
  shared?: Record<string, string>;
}

/** One network namespace, and everything that runs in it. */
export interface Sandbox {
  /** Applies to every command that starts afterwards, and replaces what an earlier call gave. */
  configure(project: ProjectEnvironment): Promise<void>;
  tree(source: TreeSource): Tree;
  scratch(source: TreeSource): Promise<ScratchTree>;
  /** A program for Playwright's `executablePath` that starts this browser inside, with no tree mounted. */
  browserWrapper(executable: string): Promise<{ executablePath: string; proxy: string | undefined }>;
  /** TCP ports that something inside listens on, the proxy and the granted services aside. */
  listeningPorts(): Promise<number[]>;
  /** Hosts that the proxy refused. */
  blockedHosts(): string[];
  /** Allowed hosts that the proxy could not connect to when it last tried. */
  unreachableHosts(): string[];
  close(): Promise<void>;
}
