import { agentFault } from "./faults.ts";

export interface Deadline {
  /** Aborts with the caller's signal, or at the time limit. */
  signal: AbortSignal;
  /** Aborts when it is time to ask for the answer. */
  nearlyUp: AbortSignal;
  clear(): void;
}

/** The time left for the answer: a quarter of the limit, and no more than this. */
const LONGEST_NOTICE_MS = 90_000;

export function startDeadline(agent: string, limitMs: number | undefined, parent: AbortSignal): Deadline {
  const limit = new AbortController();
  const nearlyUp = new AbortController();
  const timers =
    limitMs === undefined
      ? []
      : [
          setTimeout(() => nearlyUp.abort(), limitMs - Math.min(limitMs / 4, LONGEST_NOTICE_MS)),
          setTimeout(
            () => limit.abort(agentFault("agent-timeout", agent, `the limit is ${limitMs / 1000} s`)),
            limitMs,
          ),
        ];
  return {
    signal: AbortSignal.any([parent, limit.signal]),
    nearlyUp: nearlyUp.signal,
    clear: () => timers.forEach(clearTimeout),
  };
}
