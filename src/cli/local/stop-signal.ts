import { Stop } from "../../core/fault.ts";
import { duration } from "../../report/format.ts";

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** npm passes Ctrl-C on to a child that the terminal has already told, so one press can arrive twice. */
const ECHO_MS = 1000;

const STOP_HANDLER = Symbol("stop handler");

/** True for the listener of a command that stops in good order. Libraries add listeners too, which stop nothing. */
export const isStopHandler = (listener: object): boolean => STOP_HANDLER in listener;

/** Aborts on Ctrl-C, on a request to end, and at the time limit. A second Ctrl-C ends the process at once. */
export function watchForStop(timeLimitMs: number, onStopping: () => void): { signal: AbortSignal; close(): void } {
  const controller = new AbortController();
  let interruptedAt: number | undefined;
  const interrupt = (name: NodeJS.Signals): void => {
    if (interruptedAt === undefined) {
      interruptedAt = Date.now();
      controller.abort(new Stop("cancelled", `The run was stopped by ${name === "SIGINT" ? "Ctrl-C" : name}.`));
      onStopping();
    } else if (name === "SIGINT" && Date.now() - interruptedAt > ECHO_MS) process.exit(1);
  };
  Object.assign(interrupt, { [STOP_HANDLER]: true });
  const timeUp = new Stop("time-limit", `The run reached its time limit of ${duration(timeLimitMs)}.`);
  const timer = setTimeout(() => controller.abort(timeUp), timeLimitMs);
  for (const name of STOP_SIGNALS) process.on(name, interrupt);
  return {
    signal: controller.signal,
    close(): void {
      clearTimeout(timer);
      for (const name of STOP_SIGNALS) process.off(name, interrupt);
    },
  };
}
