import { type Resumption, resumeRun } from "../../core/resume.ts";
import { canResume, hasEnded } from "../../core/run-record.ts";
import type { StoredRun } from "../../store/thread-store.ts";
import type { EventContext } from "../events/context.ts";
import { admit, type Decision, type Outcome, refused } from "./admit.ts";
import { addAttachments } from "./attachments.ts";
import { refuseIfClosed } from "./target.ts";

/** The run that `resume` continues. Skips runs that only answered a question or may be mere discussion. */
export function lastRun(runs: readonly StoredRun[]): StoredRun | undefined {
  return runs.findLast(({ record: { status, task, plan, questions } }) => {
    const mayBeTalk = task.mayBeTalk && !plan && questions.length === 0 && status !== "failed";
    return status !== "unchanged" && !mayBeTalk;
  });
}

/** Queues the thread's last run again, or the one given: a resume, an answer, or the approval of its plan. */
export async function resumeLast(context: EventContext, resumption: Resumption, runId?: string): Promise<Outcome> {
  const { id, pullNumber } = await context.thread();
  const refusal = await refuseIfClosed(context);
  if (refusal) return refusal;
  const pull =
    pullNumber === undefined || context.subject.isPull ? undefined : await context.repo.pulls.get(pullNumber);
  if (pull?.state === "closed") return refused("pullClosed");
  const { images, files = [] } = await addAttachments(context, id, [resumption.text ?? ""], { images: [] });

  return admit(context, id, (thread, runs, stored): Decision => {
    const run = runId === undefined ? lastRun(runs) : runs.find((candidate) => candidate.id === runId);
    const isUnfinished = run !== undefined && !hasEnded(run.record.status);
    // Throwing puts the event back in the queue, until the worker has released the run.
    if (isUnfinished && run.cancelReason) throw new Error("The run to resume is still stopping.");
    if (resumption.approve && run?.record.status !== "waiting") return refused("nothingToApprove");
    if (isUnfinished) return refused("underWay");
    if (!run || !canResume(run.record)) return refused("nothingToResume");
    if (resumption.approve && run.record.questions.length > 0) return refused("questionsFirst");
    const record = resumeRun(run.record, resumption);
    record.task.images.push(...images);
    record.task.files = [...(record.task.files ?? []), ...files];
    record.task.mayBeTalk = undefined;
    const write = (): Promise<void> => {
      thread.ciRounds = 0;
      return stored.rewrite(record);
    };
    return { kind: "queue", run, write };
  });
}
