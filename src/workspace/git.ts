import type { Environment } from "../core/environment.ts";
import { Fault, messageOf } from "../core/fault.ts";
import { yieldThread } from "../core/yield-thread.ts";
import { killGroup, spawnProgram } from "../sandbox/process/spawner.ts";

export interface GitOptions {
  input?: Buffer | string;
  env?: Environment;
  /** Git settings. They are passed in the environment, because other users can list a process's arguments. */
  config?: Record<string, string>;
  cwd?: string;
  /** A program and its arguments that git is started through. */
  launcher?: readonly string[];
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Stops git once it has printed this much, and counts that as success. */
  maxBytes?: number;
}

export interface GitResult {
  /** The exit status. When git was killed, it is null or above 128. */
  status: number | null;
  stdout: Buffer;
  stderr: string;
}

const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const INHERITED = /^(PATH|TMPDIR|(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH)|CURL_CA_BUNDLE)$/i;

const USER_SETTINGS =
  /^(HOME|XDG_CONFIG_HOME|EMAIL|SUDO_UID|SSH_AUTH_SOCK|GIT_SSH(_COMMAND)?|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|PARAMETERS|COUNT|(KEY|VALUE)_\d+)|GIT_CEILING_DIRECTORIES|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL))$/;

const FIXED_ENV = {
  // Git's messages are matched in places, so they must not be translated.
  LC_ALL: "C",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_ATTR_NOSYSTEM: "1",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ALLOW_PROTOCOL: "file:http:https",
  GIT_NO_REPLACE_OBJECTS: "1",
  GIT_OPTIONAL_LOCKS: "0",
  SSH_ASKPASS_REQUIRE: "never",
};

const FIXED_CONFIG = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "core.quotePath": "false",
  "core.bigFileThreshold": "20m",
  "fetch.fsckObjects": "false",
  "maintenance.auto": "false",
  "gc.autoDetach": "false",
};

/** Runs git with no configuration but ours, and with no terminal to prompt on. */
export class Git {
  /** Lays the user's own git settings over ours. It is only for commands that run in the user's clone. */
  readonly usersEnv: Environment;
  readonly #env: Environment;

  constructor(hostEnv: Environment, env: Environment = {}) {
    const inherited = Object.entries(hostEnv).flatMap(([name, value]) =>
      value !== undefined && INHERITED.test(name) ? [[name, value] as const] : [],
    );
    this.#env = { ...Object.fromEntries(inherited), ...FIXED_ENV, ...env };
    const settings = Object.fromEntries(Object.entries(hostEnv).filter(([name]) => USER_SETTINGS.test(name)));
    this.usersEnv = { GIT_CONFIG_GLOBAL: undefined, GIT_CONFIG_NOSYSTEM: undefined, ...settings };
  }

  /** Runs git and returns its result, whatever the exit status. */
  async attempt(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
    // Starting a process holds this thread until the program has been loaded.
    await yieldThread();
    options.signal?.throwIfAborted();
    const env = { ...this.#env, ...options.env };
    Object.assign(env, configEnv({ ...FIXED_CONFIG, ...options.config }, Number(env.GIT_CONFIG_COUNT) || 0));
    const result = await execute([...(options.launcher ?? []), "git", ...args], env, options);
    options.signal?.throwIfAborted();
    return result;
  }

  async bytes(args: readonly string[], options?: GitOptions): Promise<Buffer> {
    const result = await this.attempt(args, options);
    if (result.status !== 0) throw gitFault(args[0] ?? "", result);
    return result.stdout;
  }

  /** Standard output without its last line break. */
  async text(args: readonly string[], options?: GitOptions): Promise<string> {
    return (await this.bytes(args, options)).toString().replace(/\n$/, "");
  }

  async records(args: readonly string[], options?: GitOptions): Promise<string[]> {
    return splitRecords(await this.bytes(args, options));
  }
}

/** Splits `-z` output. Each byte becomes one character, so that a name that is not UTF-8 goes back to git unchanged. */
export function splitRecords(output: Buffer): string[] {
  return output.toString("latin1").split("\0").slice(0, -1);
}

/** The input for `-z --stdin`. */
export function joinRecords(records: readonly string[]): Buffer {
  return Buffer.from(records.map((record) => `${record}\0`).join(""), "latin1");
}

export function decodePath(record: string): string {
  return Buffer.from(record, "latin1").toString();
}

export function encodePath(path: string): string {
  return Buffer.from(path).toString("latin1");
}

export function gitFault(command: string, { stderr }: GitResult): Fault {
  // In a checkout, git says only "unable to write file" when the disk is full.
  if (/No space left on device|Disk quota exceeded|^error: unable to write file /m.test(stderr)) {
    return new Fault("disk-full", `The disk is full, so git ${command} failed.`, "Free some space, then resume.", {
      reach: "run",
      log: stderr,
    });
  }
  const message = `git ${command} failed: ${stderr.trim().split("\n").at(-1) || "it gave no reason"}`;
  return new Fault("git-failed", message, "Put right what git's message names, then resume.", { log: stderr });
}

/** `first` is the number of settings that the environment already has. */
function configEnv(config: Record<string, string>, first: number): Record<string, string> {
  const entries = Object.entries(config);
  const env: Record<string, string> = { GIT_CONFIG_COUNT: String(first + entries.length) };
  for (const [index, [key, value]] of entries.entries()) {
    env[`GIT_CONFIG_KEY_${first + index}`] = key;
    env[`GIT_CONFIG_VALUE_${first + index}`] = value;
  }
  return env;
}

async function execute(argv: string[], env: Environment, options: GitOptions): Promise<GitResult> {
  const { signal, timeoutMs = TIMEOUT_MS, maxBytes = Infinity } = options;
  const child = await spawnProgram(argv, { env, cwd: options.cwd ?? "/" }).catch((cause: unknown) => {
    const message = `${argv[0]} could not be started: ${messageOf(cause)}`;
    throw new Fault("git-missing", message, "Install git 2.38 or later, and put it on the PATH.", {
      reach: "run",
      cause,
    });
  });
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let stderr = "";
    const stop = (why: string): void => {
      stderr += `\n${why}`;
      killGroup(child);
    };
    const onAbort = (): void => stop("it was cancelled");
    const timer = setTimeout(() => stop(`it was stopped after ${timeoutMs / 1000} s`), timeoutMs);
    signal?.addEventListener("abort", onAbort);
    if (signal?.aborted) onAbort();
    child.stdout?.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_OUTPUT_BYTES) chunks.push(chunk);
      else stop(`its output was over ${MAX_OUTPUT_BYTES / 2 ** 20} MB`);
      if (size >= maxBytes) stop("it had printed enough");
    });
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-8000);
    });
    // Git may exit before it has read its input, and the exit status then tells why.
    child.stdin?.on("error", () => undefined).end(options.input);
    child.on("close", (status) => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
      if (size >= maxBytes) resolve({ status: 0, stdout: Buffer.concat(chunks, maxBytes), stderr });
      else resolve({ status: size > MAX_OUTPUT_BYTES ? null : status, stdout: Buffer.concat(chunks), stderr });
    });
  });
}
