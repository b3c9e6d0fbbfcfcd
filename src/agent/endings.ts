import { Fault } from "../core/fault.ts";

const AGAIN = "Resume to try again, or give this agent another model.";
const SPLIT = "Split the task into smaller ones, or resume to try again.";

const ENDINGS = {
  "agent-refused": ["was refused by the model", "Reword the task, or give this agent another model, then resume."],
  "agent-no-answer": ["gave no valid answer", AGAIN],
  "agent-turn-limit": ["ran out of turns", SPLIT],
  "agent-timeout": ["ran out of time", "Raise its time limit, or give it less to do."],
  "agent-cut-off": ["kept writing replies that were too long", SPLIT],
  "agent-stopped": ["stopped for a reason that this version does not know", AGAIN],
  "context-full": ["filled its context", SPLIT],
} as const;

/** The fault for a conversation that ended without an answer. */
export function agentFault(code: keyof typeof ENDINGS, agent: string, detail: string): Fault {
  const [ending, remedy] = ENDINGS[code];
  return new Fault(code, `The ${agent} agent ${ending}${detail ? ` (${detail})` : ""}.`, remedy, { reach: "agent" });
}

export interface Deadline {
  /** Aborts with the caller's signal, or at the time limit. */
  signal: AbortSignal;
  /** Aborts when it is time to ask for the answer. */
  nearlyUp: AbortSignal;
  /** Times a model call. After a slow one the answer is asked for earlier, so that there is time to give it. */
  timeReply<T>(call: () => Promise<T>): Promise<T>;
  clear(): void;
}

/** An agent is asked for its answer when a quarter of its time is left, but no earlier than this before the limit. */
const LONGEST_NOTICE_MS = 90_000;
/** Another ordinary turn is allowed only if there is time for it and for the answer, which takes longer. */
const REPLIES_IN_RESERVE = 2.5;

export function startDeadline(agent: string, limitMs: number | undefined, parent: AbortSignal): Deadline {
  const limit = new AbortController();
  const nearlyUp = new AbortController();
  const endsAt = performance.now() + (limitMs ?? Infinity);
  const timers: NodeJS.Timeout[] = [];
  if (limitMs !== undefined) {
    const expire = (): void => limit.abort(agentFault("agent-timeout", agent, `the limit is ${limitMs / 1000} s`));
    const noticeMs = Math.min(limitMs / 4, LONGEST_NOTICE_MS);
    timers.push(setTimeout(() => nearlyUp.abort(), limitMs - noticeMs));
    timers.push(setTimeout(expire, limitMs));
  }
  return {
    signal: AbortSignal.any([parent, limit.signal]),
    nearlyUp: nearlyUp.signal,
    async timeReply(call) {
      const startedAt = performance.now();
      const reply = await call();
      const now = performance.now();
      if (endsAt - now < REPLIES_IN_RESERVE * (now - startedAt)) nearlyUp.abort();
      return reply;
    },
    clear: () => timers.forEach(clearTimeout),
  };
}
