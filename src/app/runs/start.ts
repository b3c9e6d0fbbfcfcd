import { randomBytes } from "node:crypto";
import { newRunRecord, type RunRecord } from "../../core/run-record.ts";
import type { Task } from "../../core/task.ts";
import type { StoredRun, ThreadRuns } from "../../store/thread-store.ts";
import type { EventContext } from "../events/context.ts";
import { admit, type Decision, isUnderWay, type Outcome, refused } from "./admit.ts";
import { findTarget, type Target } from "./target.ts";
import { composeTask, type RunRequest } from "./task.ts";

const NEED_A_PULL = ["review", "polish", "update", "ci"];
/** A labelled run waits this long, since a comment often comes with the label, in a separate delivery. */
const LABEL_DELAY_MS = 1500;
/** The review of a push waits this long, so that a burst of pushes gets one review. */
const PUSH_DELAY_MS = 5000;

export async function startRun(context: EventContext, request: RunRequest): Promise<Outcome> {
  const seen = await context.thread();
  const target = await findTarget(context, seen);
  if (target.kind === "refused") return target;
  if (!target.pull && NEED_A_PULL.includes(request.pipeline)) return refused("needsPull");
  if (target.pull?.fromFork && request.pipeline === "update") return refused("forkUpdate");
  const { task, notes } = request.task ? { task: request.task, notes: [] } : await composeTask(context, seen, request);
  const record = buildRecord(request, target, task, notes);
  const { cause, label, sender } = request;
  const origin = {
    place: context.place,
    number: context.subject.number,
    requester: sender.login,
    cause,
    label,
    trusted: !target.pull?.fromFork,
  };
  const run = {
    id: record.id,
    threadId: seen.id,
    lineage: [...(request.parent?.lineage ?? []), record.id],
    origin,
    record,
  };

  return admit(context, seen.id, async (thread, runs, stored): Promise<Decision> => {
    // A run that has begun may be about the commit before a push.
    const candidates = cause === "push" ? runs.filter(hasNotBegun) : runs;
    const duplicate = await mergeWithDuplicate(stored, candidates, record, context.receivedAt);
    if (duplicate) return { kind: "merged", runId: duplicate };
    if ((cause === "ci" || cause === "ticket") && runs.some(isUnderWay)) return refused("underWay");
    const write = async (): Promise<void> => {
      if (!context.subject.isPull) {
        // Another process may have named the branch since this one looked.
        if (thread.branch && thread.branch !== seen.branch) record.git.branch = thread.branch;
        else if (thread.branch !== target.branch) thread.pullNumber = undefined;
        thread.branch = record.git.branch;
        thread.pullNumber = target.pull?.number ?? thread.pullNumber;
      }
      thread.ciRounds = cause === "ci" ? thread.ciRounds + 1 : 0;
      await stored.insert(run);
    };
    if (cause === "push") return { kind: "queue", run, write, delayMs: PUSH_DELAY_MS };
    return { kind: "queue", run, write, delayMs: cause === "label" && !runs.some(isUnderWay) ? LABEL_DELAY_MS : 0 };
  });
}

function buildRecord(
  request: RunRequest,
  { pull, branch, defaultBranch }: Target,
  task: Task,
  notes: string[],
): RunRecord {
  const fork = pull?.fromFork === true;
  const forkNote = "This pull request comes from a fork, so it is only reviewed: fixes are suggested, not committed.";
  return newRunRecord({
    id: randomBytes(6).toString("hex"),
    pipeline: fork ? "review" : request.pipeline,
    mayCommit: !fork && !request.reportOnly,
    task,
    budgetUsd: request.budgetUsd,
    notes: fork && !request.reportOnly ? [...notes, forkNote] : notes,
    git: {
      defaultBranch,
      baseBranch: pull?.base.ref ?? defaultBranch,
      branch,
      sourceRef: fork ? `refs/pull/${pull.number}/head` : undefined,
    },
  });
}

/** Triggers this close together are one request, such as marking a pull request ready and asking for its review. */
const SAME_REQUEST_MS = 10_000;

/**
 * Gives the id of the run that already does what `wanted` would, if there is one. A trigger with words or a budget of
 * its own can only join a labelled run that has not begun, which takes them over.
 */
async function mergeWithDuplicate(
  stored: ThreadRuns,
  runs: readonly StoredRun[],
  wanted: RunRecord,
  receivedAt: string,
): Promise<string | undefined> {
  const { task, budgetUsd } = wanted;
  if (task.feedback.length > 0 || task.failedChecks.length > 0) return undefined;
  const alike = runs.filter(
    ({ record }) => record.pipeline === wanted.pipeline && record.mayCommit === wanted.mayCommit,
  );
  const labelled = alike.find(
    (run) => hasNotBegun(run) && run.origin.cause === "label" && run.record.task.instructions.length === 0,
  );
  if (labelled && (task.instructions.length > 0 || budgetUsd !== undefined)) {
    await stored.rewrite({ ...labelled.record, task, budgetUsd: budgetUsd ?? labelled.record.budgetUsd });
    return labelled.id;
  }
  return task.instructions.length > 0 ? undefined : alike.find((run) => covers(run, receivedAt))?.id;
}

function hasNotBegun(run: StoredRun): boolean {
  return isUnderWay(run) && run.lease === 0;
}

/** An issue that is being built needs no second build, but a later review or update may be about newer commits. */
function covers(run: StoredRun, receivedAt: string): boolean {
  const { pipeline, status, createdAt, endedAt = "" } = run.record;
  const wasUnderWay = isUnderWay(run) || (status !== "cancelled" && endedAt > receivedAt);
  const isSameRequest = Date.parse(receivedAt) - Date.parse(createdAt) < SAME_REQUEST_MS;
  return hasNotBegun(run) || (wasUnderWay && (pipeline === "feature" || isSameRequest));
}
