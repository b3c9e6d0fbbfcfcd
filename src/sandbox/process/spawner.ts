import { type ChildProcess, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import type { Environment } from "../../core/environment.ts";

/** A process that leads a group of its own. It emits `exit` and then `close`, as Node's own does. */
export interface Child extends EventEmitter, Pick<ChildProcess, "pid" | "exitCode" | "signalCode"> {
  stdin: Writable | null;
  stdout: Readable | null;
  stderr: Readable | null;
  stdio: readonly (Readable | Writable | null | undefined)[];
  wasKilled?: boolean;
}

export interface SpawnOptions {
  env: Environment;
  cwd: string;
}

export function shellWords(words: readonly string[]): string {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
}

/** Shell text that closes the descriptors above `last`. Our parent may have left some open. */
export function closeInherited(last: number): string {
  return `cd /proc/self/fd || exit; for n in *; do ((n > ${last})) && exec {n}>&-; done; cd /`;
}

/**
 * A request is a line: an id, the length of a script, and a letter for each descriptor. A job makes its pipes, from
 * descriptor 20 on, says its process id, and reads the script from descriptor 9. Node opens their other ends in
 * /proc. From bash 5.1, a here-string gives a pipe without a fork.
 */
const SCRIPT = `${closeInherited(2)}
source="<<<''"; ((BASH_VERSINFO * 100 + BASH_VERSINFO[1] > 500)) || source="< <(echo)"
pipe() { eval "exec $1$source"; read -u $1; }
job() {
  exec 8>&-; trap - INT QUIT; moves=
  for ((n = 0, fd = 20; n < \${#3}; n++, fd++)); do
    case \${3:n:1} in
      i) pipe $fd; moves+=" $n<&$fd-" ;;
      o) pipe $fd; eval "exec $fd>/proc/self/fd/$fd"; moves+=" $n>&$fd-" ;;
    esac
  done
  echo "$1 started $BASHPID"
  read -r -N $2 -u 9 script && eval "exec >/dev/null 9<&- $moves || exit 127; $script"
}
watch() {
  trap "echo $1 ended \\$?" EXIT
  pipe 9; exec 8>/proc/self/fd/9
  set -m; job "$@" & set +m
  wait $!
}
while read -r request; do watch $request </dev/null & disown; done
kill -9 0`;

export class SpawnedChild extends EventEmitter implements Child {
  pid: number | undefined;
  exitCode: number | null = null;
  readonly signalCode = null;
  wasKilled = false;
  stdio: (Socket | null)[] = [];
  stdin: Socket | null = null;
  stdout: Socket | null = null;
  stderr: Socket | null = null;

  open(descriptor: number, direction: string): Socket | null {
    if (direction === "-") return null;
    const readable = direction === "o";
    const flags = (readable ? constants.O_RDONLY : constants.O_WRONLY) | constants.O_NONBLOCK;
    const fd = openSync(`/proc/${this.pid}/fd/${descriptor}`, flags);
    // A write fails when the process has ended, which its status reports.
    return new Socket({ fd, readable, writable: !readable }).on("error", () => {});
  }

  async end(status: number): Promise<void> {
    this.exitCode = status;
    this.stdin?.destroy();
    this.emit("exit", status, null);
    const open = this.stdio.flatMap((stream) => (stream?.readable ? [stream] : []));
    for (const stream of open) if (stream.readableFlowing === null) stream.resume();
    await Promise.all(open.map((stream) => new Promise((resolve) => stream.once("close", resolve))));
    this.emit("close", status, null);
  }
}

let current: Spawner | undefined;

/**
 * One bash that starts programs for this process. Node does that by forking itself, which holds its thread for 5 to
 * 20 ms once it is large. The spawner ends with its last program, or with this process. It needs Linux.
 */
export class Spawner {
  readonly #shell = spawn("bash", ["--norc", "-c", SCRIPT], {
    env: { PATH: "/usr/bin:/bin" },
    cwd: "/",
    detached: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  readonly #jobs = new Map<string, SpawnedChild>();
  #lastId = 0;

  static shared(): Spawner {
    current ??= new Spawner();
    return current;
  }

  private constructor() {
    this.#shell.stdin.on("error", () => {});
    createInterface({ input: this.#shell.stdout }).on("line", (line) => {
      const [id = "", event, value] = line.split(" ");
      if (event === "started") this.#jobs.get(id)?.emit("started", Number(value));
      else this.#ended(id, Number(value));
    });
    const lost = (): void => {
      this.#close();
      for (const [id, job] of this.#jobs) {
        killGroup(job);
        this.#ended(id, 137);
      }
    };
    this.#shell.on("error", lost).on("exit", lost);
  }

  /**
   * `stdio` has a letter for each descriptor: `i` or `o` for a pipe in or out, `-` for none. `setUp` is shell
   * text that runs first. As in a shell, a signal gives the status 128 plus its number, and a missing program 127.
   */
  async spawn(argv: readonly string[], options: SpawnOptions & { stdio: string; setUp?: string }): Promise<Child> {
    const { env, cwd, stdio, setUp = ":" } = options;
    const variables = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
    const exports = variables.length > 0 ? `export ${shellWords(variables)};` : "";
    const enter = `cd ${shellWords([cwd])} || exit 127; export -n PATH PWD OLDPWD`;
    const script = Buffer.from(`${setUp}; ${enter}; ${exports} exec -- ${shellWords(argv)}`);
    if (script.includes(0)) throw new TypeError("An argument or a variable holds a NUL character.");
    const [id, job] = [String(++this.#lastId), new SpawnedChild()];
    this.#jobs.set(id, job);
    this.#shell.stdin.write(`${id} ${script.length} ${stdio}\n`);
    job.pid = await new Promise<number>((resolve, reject) => {
      job.once("started", resolve).once("exit", () => reject(new Error("no process could be made")));
    });
    try {
      for (const [descriptor, direction] of [...stdio].entries()) job.stdio.push(job.open(20 + descriptor, direction));
      job.open(9, "i")?.end(script);
    } catch (error) {
      killGroup(job);
      for (const stream of job.stdio) stream?.destroy();
      throw error;
    }
    [job.stdin = null, job.stdout = null, job.stderr = null] = job.stdio;
    return job;
  }

  #ended(id: string, status: number): void {
    void this.#jobs.get(id)?.end(status);
    this.#jobs.delete(id);
    if (this.#jobs.size === 0) this.#close();
  }

  #close(): void {
    if (current === this) current = undefined;
    this.#shell.stdin.destroy();
  }
}

/** Starts a program with three pipes: through the spawner while a sandbox keeps that open, and otherwise directly. */
export async function spawnProgram(argv: readonly string[], options: SpawnOptions): Promise<Child> {
  const fitsShell = Object.keys(options.env).every((name) => /^[a-z_]\w*$/i.test(name));
  if (current && fitsShell) return current.spawn(argv, { ...options, stdio: "ioo" });
  const [program = "", ...args] = argv;
  const child = spawn(program, args, { ...options, detached: true });
  await once(child, "spawn");
  return child;
}

export function killGroup(child: Child): void {
  child.wasKilled = true;
  try {
    if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
  } catch {
    // The group is already empty.
  }
}
