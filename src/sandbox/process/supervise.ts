import { constants } from "node:os";
import { stripVTControlCharacters } from "node:util";
import { LIMITS } from "../../core/limits.ts";
import type { Redact } from "../../core/redact.ts";
import type { Launch } from "../backend.ts";
import type { BackgroundProcess, CommandResult } from "../sandbox.ts";
import { type Child, killGroup } from "./spawner.ts";

export const WATCH_INTERVAL_MS = 200;

/** How long a process that escaped its group may hold the output pipe after the command has ended. */
const DRAIN_MS = 500;
const PROGRESS_INTERVAL_MS = 10_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Supervision {
  redact: Redact;
  signal?: AbortSignal;
  timeoutMs?: number;
  maxOutputBytes?: number;
  piped?: boolean;
  onProgress?(output: string): void;
}

/** Keeps a command's output, enforces its limits, and ends all of its processes together. */
export function supervise(launch: Launch, options: Supervision): BackgroundProcess {
  const { child } = launch;
  const startedAt = performance.now();
  const output = new Output(options.maxOutputBytes ?? LIMITS.outputBytes, options.redact);
  let stopped: { ending: string; timedOut: boolean } | undefined;
  const end = (ending: string, timedOut = false): void => {
    if (stopped || child.exitCode !== null || child.signalCode !== null) return;
    stopped = { ending, timedOut };
    killGroup(child);
  };
  const keep = (chunk: Buffer): void => {
    output.add(chunk);
    if (output.bytes > LIMITS.printedBytes) end(`was stopped for printing over ${LIMITS.printedBytes / 2 ** 20} MB`);
  };
  child.stderr?.on("data", keep);
  if (!options.piped) child.stdout?.on("data", keep);
  // Ignore writes to a command that has ended: `exited` reports how it ended.
  child.stdin?.on("error", () => {});
  const stopWatching = watch(launch, options, end);
  const { onProgress } = options;
  const progress = onProgress && setInterval(() => onProgress(output.read().output), PROGRESS_INTERVAL_MS);

  const exited = ending(child).then(async (natural): Promise<CommandResult> => {
    stopWatching();
    clearInterval(progress);
    await launch.waitForExit();
    const exitCode = stopped ? null : natural.exitCode;
    const durationMs = Math.round(performance.now() - startedAt);
    return { ...natural, timedOut: false, ...stopped, ok: exitCode === 0, exitCode, ...output.read(), durationMs };
  });
  return {
    exited,
    output: () => output.read().output,
    stop: async () => {
      end("was stopped");
      await exited;
    },
  };
}

function watch(launch: Launch, options: Supervision, end: (ending: string, timedOut?: boolean) => void): () => void {
  const { signal, timeoutMs } = options;
  const onAbort = (): void => end("was stopped");
  signal?.addEventListener("abort", onAbort, { once: true });
  if (signal?.aborted) onAbort();
  const deadline =
    timeoutMs === undefined
      ? undefined
      : setTimeout(() => end(`was stopped after ${timeoutMs / 1000} s`, true), Math.min(timeoutMs, LONGEST_TIMER_MS));
  const watchdog = setInterval(async () => {
    const exceededLimit = await launch.exceededLimit();
    if (exceededLimit) end(`was stopped for ${exceededLimit}`);
  }, WATCH_INTERVAL_MS);
  return () => {
    signal?.removeEventListener("abort", onAbort);
    clearTimeout(deadline);
    clearInterval(watchdog);
  };
}

function ending(child: Child): Promise<Pick<CommandResult, "exitCode" | "ending">> {
  return new Promise((resolve) => {
    child.on("error", (error) => resolve({ exitCode: null, ending: `could not start: ${error.message}` }));
    child.once("exit", (exitCode, signal) => {
      killGroup(child);
      const finish = (): void => {
        clearTimeout(drain);
        for (const stream of child.stdio) stream?.destroy();
        resolve({ exitCode, ending: exitCode === null ? `was killed by ${signal}` : describeStatus(exitCode) });
      };
      // Timers run before I/O. The extra turn lets a stalled event loop read what is already in the pipe.
      const drain = setTimeout(() => setImmediate(finish), DRAIN_MS);
      child.once("close", finish);
    });
  });
}

/** Shells and bubblewrap report death by a signal as 128 plus its number. */
function describeStatus(status: number): string {
  const signal = Object.entries(constants.signals).find(([, number]) => number === status - 128)?.[0];
  return `exited with status ${status}${signal ? ` (${signal})` : ""}`;
}

/** Extra bytes kept at each cut until redaction, so that no cut leaves half a secret, even a private key. */
const MARGIN = 8192;

/** The head and the tail of a stream, in bounded memory. Bytes are decoded late, so characters may span chunks. */
export class Output {
  bytes = 0;
  readonly #half: number;
  readonly #redact: Redact;
  #head: Buffer = Buffer.alloc(0);
  #tail: Buffer = Buffer.alloc(0);

  constructor(maxBytes: number, redact: Redact) {
    this.#half = Math.ceil(maxBytes / 2);
    this.#redact = redact;
  }

  add(chunk: Buffer): void {
    this.bytes += chunk.length;
    const kept = this.#half + MARGIN;
    const room = kept - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    if (chunk.length > room) this.#tail = Buffer.concat([this.#tail, chunk.subarray(room)]).subarray(-kept);
  }

  read(): { output: string; truncated: boolean } {
    if (this.bytes > this.#head.length + this.#tail.length) {
      const head = this.#clean(this.#head).subarray(0, -MARGIN);
      return this.#cut(head, this.#clean(this.#tail).subarray(MARGIN), this.bytes);
    }
    const whole = this.#clean(Buffer.concat([this.#head, this.#tail]));
    if (whole.length <= 2 * this.#half) return { output: whole.toString(), truncated: false };
    return this.#cut(whole, whole, whole.length);
  }

  #clean(raw: Buffer): Buffer {
    // PostgreSQL cannot store a NUL in text.
    return Buffer.from(this.#redact(stripVTControlCharacters(raw.toString()).replaceAll("\0", "")));
  }

  #cut(start: Buffer, end: Buffer, total: number): { output: string; truncated: boolean } {
    const head = start.subarray(0, this.#half);
    const tail = end.subarray(Math.max(0, end.length - this.#half));
    const gap = `\n[${total - head.length - tail.length} bytes left out]\n`;
    return {
      output: head.toString().replace(/\uFFFD$/, "") + gap + tail.toString().replace(/^\uFFFD{1,3}/, ""),
      truncated: true,
    };
  }
}
