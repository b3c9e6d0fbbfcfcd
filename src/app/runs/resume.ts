import { type Resumption, resumeRun } from "../../core/resume.ts";
import { canResume, hasEnded } from "../../core/run-record.ts";
import { rewriteRun, type StoredRun } from "../../store/sql/runs.ts";
import type { Visit } from "../events/visit.ts";
import { admit, type Decision, type Outcome, refused } from "./admit.ts";
import { fetchImages } from "./images.ts";
import { obstacle } from "./target.ts";

/** The run that `resume` is about. Neither a question that was answered nor what may be talk takes its place. */
export function lastRun(runs: readonly StoredRun[]): StoredRun | undefined {
  return runs.findLast(({ record: { status, task, plan, questions } }) => {
    const mayBeTalk = task.mayBeTalk && !plan && questions.length === 0 && status !== "failed";
    return status !== "unchanged" && !mayBeTalk;
  });
}

/** Queues the thread's last run again, or the one given: a resume, an answer, or the approval of its plan. */
export async function resumeLast(visit: Visit, resumption: Resumption, runId?: string): Promise<Outcome> {
  const { id, pullNumber } = await visit.thread();
  const refusal = await obstacle(visit);
  if (refusal) return refusal;
  const pull = pullNumber === undefined || visit.subject.isPull ? undefined : await visit.repo.pulls.get(pullNumber);
  if (pull?.state === "closed") return refused("pullClosed");
  const images = await fetchImages(visit, id, [resumption.text ?? ""]);

  return admit(visit, id, (thread, runs, sql): Decision => {
    const run = runId === undefined ? lastRun(runs) : runs.find((candidate) => candidate.id === runId);
    const isUnfinished = run !== undefined && !hasEnded(run.record.status);
    // The event is tried again shortly, when the worker has let go.
    if (isUnfinished && run.cancelReason) throw new Error("The run to resume is still stopping.");
    if (resumption.approve && run?.record.status !== "waiting") return refused("nothingToApprove");
    if (isUnfinished) return refused("underWay");
    if (!run || !canResume(run.record)) return refused("nothingToResume");
    if (resumption.approve && run.record.questions.length > 0) return refused("questionsFirst");
    const record = resumeRun(run.record, resumption);
    record.task.images.push(...images);
    record.task.mayBeTalk = undefined;
    const write = (): Promise<void> => {
      thread.ciRounds = 0;
      return rewriteRun(sql, record);
    };
    return { kind: "queue", run, write };
  });
}
