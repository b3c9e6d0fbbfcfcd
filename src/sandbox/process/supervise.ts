import type { ChildProcess } from "node:child_process";
import { constants } from "node:os";
import { LIMITS } from "../../core/limits.ts";
import type { Redact } from "../../core/redact.ts";
import type { Launch } from "../enclosure.ts";
import type { BackgroundProcess, CommandResult } from "../sandbox.ts";
import { Output } from "./output.ts";

export const WATCH_INTERVAL_MS = 200;

/** How long a process that escaped its group may hold the output pipe after the command has ended. */
const DRAIN_MS = 500;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Supervision {
  redact: Redact;
  signal?: AbortSignal;
  timeoutMs?: number;
  maxOutputBytes?: number;
  piped?: boolean;
}

/** Keeps a command's output, holds it to its limits, and ends all of its processes together. */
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
  // Writing to a command that has ended is no fault of the writer: `exited` tells of the ending.
  child.stdin?.on("error", () => {});
  const stopWatching = watch(launch, options, end);

  const exited = ending(child).then(async (natural): Promise<CommandResult> => {
    stopWatching();
    await launch.gone();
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
  const deadline =
    timeoutMs === undefined
      ? undefined
      : setTimeout(() => end(`was stopped after ${timeoutMs / 1000} s`, true), Math.min(timeoutMs, LONGEST_TIMER_MS));
  const watchdog = setInterval(async () => {
    const excess = await launch.excess();
    if (excess) end(`was stopped for ${excess}`);
  }, WATCH_INTERVAL_MS);
  return () => {
    signal?.removeEventListener("abort", onAbort);
    clearTimeout(deadline);
    clearInterval(watchdog);
  };
}

function ending(child: ChildProcess): Promise<Pick<CommandResult, "exitCode" | "ending">> {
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

function killGroup(child: ChildProcess): void {
  try {
    if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
  } catch {
    // The group is already empty.
  }
}
