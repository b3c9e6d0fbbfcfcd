import { setTimeout } from "node:timers/promises";

/** Rejects with the signal's own reason, which Node would wrap in an error of its own. */
export function wait(ms: number, signal?: AbortSignal): Promise<void> {
  return setTimeout(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}
