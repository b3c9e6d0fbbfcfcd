import { Fault } from "../core/fault.ts";
import { wait } from "../core/time.ts";
import type { Failure } from "./failure.ts";

export interface Clock {
  now(): number;
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => performance.now(),
  sleep: wait,
};

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 30_000;
/** Each costs a whole reservation, so a gateway that cuts every stream must not be tried for long. */
const CHARGED_FAILURES = 5;

/** For one call: waits after a failure, or throws when it is time to give up. */
export function createPatience(
  patienceMs: number,
  clock: Clock,
): (failure: Failure, signal: AbortSignal) => Promise<void> {
  let since: number | undefined;
  let failures = 0;
  let charged = 0;
  return async (failure, signal) => {
    if (failure.fault) throw failure.fault;
    since ??= clock.now();
    failures += 1;
    if (failure.charged) charged += 1;
    const waitedMs = clock.now() - since;
    const leftMs = patienceMs - waitedMs;
    if (leftMs <= (failure.retryAfterMs ?? 0) || charged >= CHARGED_FAILURES) {
      const tries = failures === 1 ? "1 attempt" : `${failures} attempts`;
      throw new Fault(
        "model-unavailable",
        `The model API gave no complete reply to ${tries} in ${Math.round(waitedMs / 1000)} s (${failure.cause}).`,
        "Check the provider's status, the account's rate limits and ANTHROPIC_BASE_URL, then resume.",
        { reach: "run" },
      );
    }
    const backoffMs = Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2 ** (failures - 1)) * (1 - Math.random() / 4);
    await clock.sleep(failure.retryAfterMs ?? Math.min(backoffMs, leftMs), signal);
  };
}
