import { LIMITS } from "../../core/limits.ts";
import { hasEnded } from "../../core/run-record.ts";
import type { StoredRun, Thread, ThreadRuns } from "../../store/thread-store.ts";
import type { EventContext } from "../events/context.ts";
import { REPLIES } from "../events/replies.ts";

export type Refusal = { kind: "refused"; reason: keyof typeof REPLIES | "archived" };

/** The result of a trigger. `merged` means that an existing run already does what the trigger asks. */
export type Outcome =
  { kind: "queued"; runId: string; behindAnother: boolean } | { kind: "merged"; runId: string } | Refusal;

export type Decision =
  | { kind: "queue"; run: Pick<StoredRun, "id" | "threadId" | "origin">; delayMs?: number; write(): Promise<void> }
  | { kind: "merged"; runId: string }
  | Refusal;

export function refused(reason: Refusal["reason"]): Refusal {
  return { kind: "refused", reason };
}

export function isUnderWay(run: StoredRun): boolean {
  return !hasEnded(run.record.status) && run.cancelReason === undefined;
}

/**
 * The one way into the `runs` queue. `decide` sees the thread and its runs locked, so triggers that arrive together are
 * judged one after the other, and a trigger that was admitted before is not judged again.
 */
export async function admit(
  { services, key }: EventContext,
  threadId: string,
  decide: (thread: Thread, runs: StoredRun[], stored: ThreadRuns) => Promise<Decision> | Decision,
): Promise<Outcome> {
  const { threads, log } = services;
  const outcome = await threads.change(threadId, async (thread, stored): Promise<Outcome> => {
    const earlier = await stored.runOfTrigger(key);
    if (earlier) return { kind: "merged", runId: earlier };
    const runs = await stored.list();
    const decision = await decide(thread, runs, stored);
    if (decision.kind === "merged") await stored.recordTrigger({ key, runId: decision.runId, queued: false });
    if (decision.kind !== "queue") return decision;
    if ((await stored.startsInLastHour()) >= LIMITS.runsPerThreadHour) return refused("tooMany");
    const { run, delayMs } = decision;
    await decision.write();
    await stored.recordTrigger({ key, runId: run.id, queued: true });
    await stored.queue(run, delayMs);
    return { kind: "queued", runId: run.id, behindAnother: runs.some(isUnderWay) };
  });
  if (outcome.kind !== "refused")
    log.info({ event: key, run: outcome.runId }, outcome.kind === "queued" ? "Run queued" : "Trigger merged");
  return outcome;
}

/** Replies to a trigger that was refused or has to wait. A run that starts posts its own status comment. */
export async function answerOutcome(context: EventContext, outcome: Outcome): Promise<void> {
  if (outcome.kind === "queued" && outcome.behindAnother) await context.reply(REPLIES.queued);
  if (outcome.kind !== "refused") return;
  context.services.log.info({ event: context.key, reason: outcome.reason }, "No run was started");
  if (outcome.reason === "archived") return;
  // Reply to the hourly limit once an hour, so that a loop of triggers does not cause a loop of replies.
  const key = outcome.reason === "tooMany" ? `too-many:${context.receivedAt.slice(0, 13)}` : context.key;
  await context.reply(REPLIES[outcome.reason], key);
}
