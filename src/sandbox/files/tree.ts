import { lstat, mkdir, readlink, symlink } from "node:fs/promises";
import { join, posix } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { Redact } from "../../core/redact.ts";
import type { Backend, Launch } from "../backend.ts";
import { supervise } from "../process/supervise.ts";
import type {
  BackgroundProcess,
  Command,
  CommandOptions,
  CommandResult,
  FileInfo,
  PipedProcess,
  RunOptions,
  Tree,
  TreeSource,
} from "../sandbox.ts";
import { readIn, statIn, writeIn } from "./access.ts";
import { namesOf, type TreeLocation, unlessExists } from "./resolve-path.ts";

/** Linux takes at most 128 KB in one argument. */
const LONGEST_ARGUMENT = 128 * 1024 - 1;

/** The running commands of a sandbox or a scratch tree, so that they can be ended with it. */
export class ProcessSet {
  readonly #processes = new Set<BackgroundProcess>();
  #closed = false;

  assertOpen(): void {
    if (this.#closed) throw new Fault("sandbox-closed", "This sandbox or scratch tree is closed.", "Open a new one.");
  }

  add(running: BackgroundProcess): void {
    this.#processes.add(running);
    void running.exited.then(() => this.#processes.delete(running));
    // It was closed while the command started.
    if (this.#closed) void running.stop();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#processes].map((running) => running.stop()));
  }
}

export interface TreeParts {
  backend: Backend;
  source: TreeSource;
  hostDir: string;
  owners: ProcessSet[];
  redact: Redact;
}

export class SandboxTree implements Tree {
  readonly root: string;
  readonly #parts: TreeParts;
  readonly #paths: TreeLocation;

  constructor(parts: TreeParts) {
    this.root = parts.backend.rootOf(parts.source.dir);
    this.#parts = parts;
    this.#paths = { root: this.root, hostDir: parts.hostDir, shared: parts.source.shared ?? {} };
  }

  // Arrow functions, so that a tree can be taken apart or spread into another.
  readonly run = async (command: Command, options: RunOptions): Promise<CommandResult> => {
    const result = await (await this.#begin(command, options, false)).running.exited;
    options.signal.throwIfAborted();
    return result;
  };

  readonly start = async (command: Command, options: CommandOptions): Promise<BackgroundProcess> =>
    (await this.#begin(command, options, false)).running;

  readonly pipe = async (command: Command, options: CommandOptions): Promise<PipedProcess> => {
    const { running, launch } = await this.#begin(command, options, true);
    const { stdin, stdout } = launch.child;
    if (!stdin || !stdout) throw broken(await running.exited);
    return { ...running, stdin, stdout };
  };

  readonly stat = async (path: string): Promise<FileInfo | undefined> => statIn(this.#location(), path);

  readonly readFile = async (path: string, maxBytes?: number): Promise<Buffer | undefined> =>
    readIn(this.#location(), path, maxBytes);

  readonly writeFile = async (path: string, content: Uint8Array | string): Promise<void> =>
    writeIn(this.#location(), path, content);

  #location(): TreeLocation {
    for (const owner of this.#parts.owners) owner.assertOpen();
    return this.#paths;
  }

  async #begin(
    command: Command,
    options: CommandOptions & Partial<RunOptions>,
    piped: boolean,
  ): Promise<{ running: BackgroundProcess; launch: Launch }> {
    const { backend, source, hostDir, owners, redact } = this.#parts;
    const argv = typeof command === "string" ? [backend.shell, "-c", command] : command;
    const env = options.env ?? {};
    assertValidCommand(argv, env);
    await placeShared(hostDir, this.#location().shared, backend.sharesBy);
    // Throws for a folder outside the tree. A missing one makes the command fail, as it would in a terminal.
    if (options.cwd) await this.stat(options.cwd);
    const cwd = posix.join(".", ...namesOf(this, options.cwd ?? "", options.cwd ?? ""));

    this.#location();
    options.signal.throwIfAborted();
    const { keepInputOpen, readOnly } = options;
    const launch = await backend.launch({ argv, source, cwd, env, piped, keepInputOpen, readOnly });
    const running = supervise(launch, { ...options, redact, piped });
    for (const owner of owners) owner.add(running);
    if (!(await launch.entered)) {
      const result = await running.exited;
      options.signal.throwIfAborted();
      if (!result.ending.startsWith("was stopped")) throw broken(result);
    }
    return { running, launch };
  }
}

/** bubblewrap's options are separated by NUL, so one inside a value would start an option of the writer's choosing. */
export function assertValidCommand(argv: readonly string[], env: Record<string, string>): void {
  const invalid = (message: string, remedy: string): Fault => new Fault("command-invalid", message, remedy);
  if (argv.length === 0) throw invalid("The command is empty.", "Name a program.");
  const name = Object.keys(env).find((key) => key === "" || /[=\0]/.test(key));
  if (name !== undefined)
    throw invalid(`${JSON.stringify(name)} cannot name a variable.`, "Use letters, digits and _.");
  for (const text of [...argv, ...Object.entries(env).map((entry) => entry.join("="))]) {
    if (text.includes("\0")) throw invalid("The command or a variable holds a NUL character.", "Leave it out.");
    if (Buffer.byteLength(text) > LONGEST_ARGUMENT) {
      throw invalid("The command or a variable is longer than 128 KB.", "Put the text in a file.");
    }
  }
}

function broken(result: CommandResult): Fault {
  return new Fault(
    "sandbox-broken",
    `The sandbox could not start a command: ${result.output.trim() || `it ${result.ending}`}`,
    "Run `orchestrate doctor` on this machine.",
    { reach: "run", log: result.output },
  );
}

/**
 * Gives each shared folder its place in the tree: a mount point, or without a sandbox a symlink. A mount follows
 * symlinks, so a mount point must be a true folder. It stays one, since no command can rename or remove a mount point.
 */
export async function placeShared(
  hostDir: string,
  shared: Record<string, string>,
  as: "mount" | "link",
): Promise<void> {
  for (const [name, folder] of Object.entries(shared)) {
    if (name.includes("/") || ["", ".", ".."].includes(name)) {
      throw new Fault("shared-name-invalid", `"${name}" cannot name a shared folder.`, "Use one name without a slash.");
    }
    await mkdir(folder, { recursive: true });
    const path = join(hostDir, name);
    await (as === "mount" ? mkdir(path) : symlink(folder, path)).catch(unlessExists);
    const stats = await lstat(path);
    const isOurs = as === "mount" ? stats.isDirectory() : stats.isSymbolicLink() && (await readlink(path)) === folder;
    if (!isOurs) throw taken(name, stats.isSymbolicLink() ? "a symlink" : stats.isDirectory() ? "a folder" : "a file");
  }
}

function taken(name: string, what: string): Fault {
  return new Fault(
    "shared-name-taken",
    `The repository has ${what} named ${name}, where Orchestrate keeps a folder of its own.`,
    `Remove or rename ${name} in the repository.`,
    { reach: "run" },
  );
}
