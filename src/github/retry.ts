import { wait } from "../core/time.ts";
import { GitHubFault } from "./fault.ts";

export interface RetryPolicy {
  signal?: AbortSignal;
  /** Waits between attempts. A caller that wants an answer at once passes one that does not wait. */
  wait?: typeof wait;
}

export const BACKOFF_MS = [500, 2000, 5000, 15_000] as const;
/** GitHub asks for at least a minute when it names no time. */
const UNSTATED_LIMIT_MS = 60_000;
const LONGEST_LIMIT_MS = 61 * 60_000;

/** How long a rate limit asks us to wait, or undefined when the answer is not one. */
export function rateLimitDelay(response: Response, body: string): number | undefined {
  if (response.status !== 403 && response.status !== 429) return undefined;
  const bounded = (ms: number): number => Math.min(Math.max(ms, 0), LONGEST_LIMIT_MS);
  const seconds = Number.parseFloat(response.headers.get("retry-after") ?? "");
  if (Number.isFinite(seconds)) return bounded(seconds * 1000);
  const reset = Number.parseFloat(response.headers.get("x-ratelimit-reset") ?? "");
  if (response.headers.get("x-ratelimit-remaining") === "0" && Number.isFinite(reset)) {
    return bounded(Math.max(reset * 1000 - Date.now(), 0) + 1000);
  }
  return response.status === 429 || /rate limit/i.test(body) ? UNSTATED_LIMIT_MS : undefined;
}

export interface Creation<T> {
  find(): Promise<T | undefined>;
  create(): Promise<T>;
}

/** Creates a thing unless it exists. GitHub can fail after it did the work, so every attempt looks first. */
export async function createOnce<T>({ find, create }: Creation<T>, policy: RetryPolicy): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    const existing = await find();
    if (existing !== undefined) return existing;
    try {
      return await create();
    } catch (error) {
      const delay = BACKOFF_MS[attempt];
      if (!(error instanceof GitHubFault) || error.status < 500 || delay === undefined) throw error;
      await (policy.wait ?? wait)(delay, policy.signal);
    }
  }
}
