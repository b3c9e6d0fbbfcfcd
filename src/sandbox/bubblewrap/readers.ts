import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import type { Job, Launch } from "../backend.ts";
import { killGroup, SpawnedChild, shellWords } from "../process/spawner.ts";
import type { TreeSource } from "../sandbox.ts";
import { TREE_ROOT } from "./mounts.ts";

/** Longer than most of a model's turns. */
const IDLE_MS = 30_000;
const STATUS_DIGITS = 3;

interface IdleShell {
  launch: Launch;
  dir: string;
  key: string;
  timer: NodeJS.Timeout;
}

/**
 * Runs commands that only read in shells that are kept between them, since making namespaces and mounts takes several
 * times as long as a search. A shell is a confined command like any other and serves one command at a time, so limits
 * apply to that command alone, and stopping it ends only that shell.
 */
export class Readers {
  readonly #confine: (job: Job) => Promise<Launch>;
  readonly #idle = new Set<IdleShell>();

  constructor(confine: (job: Job) => Promise<Launch>) {
    this.#confine = confine;
  }

  async launch(job: Job): Promise<Launch> {
    const key = keyOf(job.source);
    const launch =
      this.#take(key) ?? (await this.#confine({ ...job, argv: ["/bin/sh"], cwd: ".", keepInputOpen: true }));
    return runIn(launch, job, () => {
      const timer = setTimeout(() => this.#end(shell), IDLE_MS).unref();
      const shell = { launch, dir: job.source.dir, key, timer };
      this.#idle.add(shell);
    });
  }

  /** Ends the idle shells of one tree, or of all. */
  forget(dir?: string): void {
    for (const shell of this.#idle) if (dir === undefined || shell.dir === dir) this.#end(shell);
  }

  #take(key: string): Launch | undefined {
    const shell = [...this.#idle].find((idle) => idle.key === key && idle.launch.child.exitCode === null);
    if (shell) this.#idle.delete(shell);
    clearTimeout(shell?.timer);
    return shell?.launch;
  }

  #end(shell: IdleShell): void {
    this.#idle.delete(shell);
    clearTimeout(shell.timer);
    if (shell.launch.child.exitCode === null) killGroup(shell.launch.child);
  }
}

/** A mount follows a folder and not its path, so a shell is of no use once one of these folders has been made anew. */
function keyOf({ dir, shared = {} }: TreeSource): string {
  const folders = [dir, ...Object.entries(shared).flatMap(([name, folder]) => [folder, join(dir, name)])];
  const stats = folders.map((folder) => statSync(folder, { throwIfNoEntry: false }));
  return JSON.stringify([folders, stats.map((one) => [one?.ino, one?.birthtimeMs])]);
}

/** Shows one command of a shell as a process of its own. Its output ends with a random mark and its status. */
function runIn(shell: Launch, { argv, cwd }: Job, onIdle: () => void): Launch {
  const { stdin, stdout, pid } = shell.child;
  const [child, output, mark] = [new SpawnedChild(), new PassThrough(), randomUUID()];
  Object.assign(child, { pid, stdout: output, stdio: [null, output] });
  let held = Buffer.alloc(0);
  const finish = (status: number): void => {
    stdout?.off("data", onData);
    shell.child.off("close", finish);
    // The group is the shell's, and must outlive the command.
    child.pid = undefined;
    output.end(held);
    void child.end(status);
  };
  const onData = (chunk: Buffer): void => {
    const all = Buffer.concat([held, chunk]);
    const cut = Math.max(0, all.length - mark.length - STATUS_DIGITS);
    output.write(all.subarray(0, cut));
    held = all.subarray(cut);
    if (held.length < mark.length + STATUS_DIGITS || !held.toString().startsWith(mark)) return;
    const status = Number(held.subarray(mark.length).toString());
    held = Buffer.alloc(0);
    // A command can finish just as it is stopped, and its shell is then dying.
    if (!child.wasKilled) onIdle();
    finish(status);
  };
  stdout?.on("data", onData);
  shell.child.on("close", finish);
  const command = `cd ${shellWords([join(TREE_ROOT, cwd)])} && exec ${shellWords(argv)}`;
  // The shell has a PID namespace of its own, so `kill -1` ends just what the command has left behind.
  stdin?.write(`(${command}) </dev/null; set -- $?; kill -9 -1 2>/dev/null; printf ${mark}%0${STATUS_DIGITS}d $1\n`);
  return {
    ...shell,
    child,
    waitForExit: async () => (shell.child.exitCode === null ? undefined : shell.waitForExit()),
  };
}
