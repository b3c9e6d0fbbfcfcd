import { type ChildProcess, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { V8_FLAGS } from "./v8-flags.mjs";

export const projectPath = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Node's arguments for the command line: the build that Jest has just made or, in a benchmark, the sources. */
export const CLI_ENTRY = process.env.TEST_BUILD_MAIN
  ? [...V8_FLAGS, process.env.TEST_BUILD_MAIN]
  : ["--import", projectPath("scripts/typescript.mjs"), projectPath("src/cli/main.ts")];

const OWN_VARIABLES =
  /^(ORCHESTRATE_|ANTHROPIC_|CLAUDE_CODE_|GITHUB_|WEBHOOK_|PRIVATE_KEY|APP_ID$|DATABASE_URL$|PORT$|HOST$|LOG_LEVEL$|NODE_ENV$)/;

/** This process's variables, without the developer's own settings for Orchestrate. */
export const inheritedEnvironment = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !OWN_VARIABLES.test(name)));

export interface LogEntry {
  level?: string;
  msg: string;
  [field: string]: unknown;
}

export interface Launch {
  /** Node's arguments. */
  args: string[];
  /** A command that prepares something, and then replaces itself with the one that follows its own arguments. */
  through?: string[];
  cwd: string;
  env: Record<string, string | undefined>;
  onLog?(entry: LogEntry): void;
}

/** One `orchestrate serve`, with none of the developer's own settings. */
export class ServerProcess {
  url = "";
  /** A line that is not JSON, such as one from standard error, has only `msg`. */
  readonly logs: LogEntry[] = [];
  /** The exit status, or the name of the signal that ended it. */
  readonly exited: Promise<number | string>;
  /** It was ended by `kill` or `stop`. */
  dismissed = false;
  running = true;
  readonly #child: ChildProcess;
  readonly #changes = new EventEmitter().setMaxListeners(0);

  constructor({ args, through = [], cwd, env, onLog }: Launch) {
    const [program, ...rest] = [...through, process.execPath, ...args];
    const child = spawn(program, rest, {
      cwd,
      env: { ...inheritedEnvironment(), ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#child = child;
    const abandon = () => child.kill("SIGKILL");
    process.on("exit", abandon);
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        this.logs.push(parseLine(line));
        onLog?.(this.logs.at(-1));
        this.#changes.emit("change");
      });
    }
    this.exited = once(child, "close").then(([status, signal]) => {
      process.off("exit", abandon);
      this.running = false;
      this.#changes.emit("change");
      return status ?? signal;
    });
  }

  get pid(): number {
    return this.#child.pid;
  }

  get output(): string {
    return this.logs.map((entry) => (entry.level ? JSON.stringify(entry) : entry.msg)).join("\n");
  }

  async listening(): Promise<this> {
    this.url = String((await this.logged("Listening")).url);
    return this;
  }

  /** The first entry, past or future, with that message or that passes the test. */
  async logged(wanted: string | ((entry: LogEntry) => boolean)): Promise<LogEntry> {
    for (;;) {
      const found = this.logs.find(typeof wanted === "string" ? ({ msg }) => msg === wanted : wanted);
      if (found) return found;
      if (!this.running) throw new Error(`The server ended (${await this.exited}):\n${this.output.slice(-6000)}`);
      await once(this.#changes, "change");
    }
  }

  /** For signals that do not end it: `SIGSTOP` and `SIGCONT`. */
  signal(name: NodeJS.Signals): void {
    this.#child.kill(name);
  }

  kill(name: NodeJS.Signals = "SIGKILL"): Promise<number | string> {
    this.dismissed = true;
    this.#child.kill(name);
    this.#child.kill("SIGCONT");
    return this.exited;
  }

  stop = () => this.kill("SIGTERM");
}

function parseLine(line: string): LogEntry {
  try {
    return line.startsWith("{") ? JSON.parse(line) : { msg: line };
  } catch {
    return { msg: line };
  }
}
