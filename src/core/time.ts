import { setTimeout as sleep } from "node:timers/promises";

/** Waits that long. An abort rejects with the signal's own reason, which Node would wrap in an error of its own. */
export function wait(ms: number, signal?: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

/** Waits that long, and returns early if the signal aborts. For loops that check the signal themselves. */
export function waitOrAbort(ms: number, signal: AbortSignal): Promise<void> {
  return wait(ms, signal).catch(() => undefined);
}

export interface Timeout {
  ms: number;
  signal?: AbortSignal;
  /** Makes the error for a timeout. */
  error?: () => Error;
}

/**
 * Rejects at the timeout or when the signal aborts, even if the work goes on. Work that is given as a function gets a
 * signal for both. Unlike `AbortSignal.any`, this leaves nothing attached to a long-lived signal.
 */
export async function withTimeout<T>(
  work: Promise<T> | ((signal: AbortSignal) => Promise<T>),
  { ms, signal, error = () => new Error(`timed out after ${ms / 1000} s`) }: Timeout,
): Promise<T> {
  const stop = new AbortController();
  const stopped = new Promise<never>((_, reject) => {
    stop.signal.addEventListener("abort", () => reject(stop.signal.reason));
  });
  const forward = (): void => stop.abort(signal?.reason);
  const timer = setTimeout(() => stop.abort(error()), ms);
  signal?.addEventListener("abort", forward);
  if (signal?.aborted) forward();
  try {
    return await Promise.race([stopped, typeof work === "function" ? work(stop.signal) : work]);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", forward);
  }
}
