import { randomBytes } from "node:crypto";
import { newRunRecord, type RunRecord } from "../../core/run-record.ts";
import type { Feedback, Task } from "../../core/task.ts";
import { insertRun, type Origin, type StoredRun } from "../../store/sql/runs.ts";
import type { Visit } from "../events/visit.ts";
import { admit, type Decision, isUnderWay, type Outcome, refused } from "./admit.ts";
import { findTarget, type Target } from "./target.ts";
import { composeTask } from "./task.ts";
import { mergeWithTwin } from "./twin.ts";

export interface RunRequest {
  pipeline: string;
  /** Without an id, nobody is credited as co-author. */
  sender: { login: string; id?: number };
  cause: Origin["cause"];
  label?: string;
  /** Findings are reported, and nothing is committed. */
  reportOnly?: boolean;
  text?: string;
  feedback?: Feedback[];
  mayBeTalk?: boolean;
  budgetUsd?: number;
  /** Taken as it is, in place of the thread's text. */
  task?: Task;
  parent?: Pick<StoredRun, "lineage">;
}

const NEED_A_PULL = ["review", "polish", "update", "ci"];
/** People add the label and say what they want in one go, and GitHub delivers the two apart. */
const LABEL_SETTLE_MS = 1500;

export async function startRun(visit: Visit, request: RunRequest): Promise<Outcome> {
  const seen = await visit.thread();
  const target = await findTarget(visit, seen);
  if (target.kind === "refused") return target;
  if (!target.pull && NEED_A_PULL.includes(request.pipeline)) return refused("needsPull");
  if (target.pull?.fromFork && request.pipeline === "update") return refused("forkUpdate");
  const { task, notes } = request.task ? { task: request.task, notes: [] } : await composeTask(visit, seen, request);
  const record = buildRecord(request, target, task, notes);
  const { cause, label, sender } = request;
  const origin = {
    place: visit.place,
    number: visit.subject.number,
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

  return admit(visit, seen.id, async (thread, runs, sql): Promise<Decision> => {
    const twin = await mergeWithTwin(sql, runs, record, visit.receivedAt);
    if (twin) return { kind: "merged", runId: twin };
    if ((cause === "ci" || cause === "ticket") && runs.some(isUnderWay)) return refused("underWay");
    const write = async (): Promise<void> => {
      if (!visit.subject.isPull) {
        // Another process may have named the branch since this one looked.
        if (thread.branch && thread.branch !== seen.branch) record.git.branch = thread.branch;
        else if (thread.branch !== target.branch) thread.pullNumber = undefined;
        thread.branch = record.git.branch;
        thread.pullNumber = target.pull?.number ?? thread.pullNumber;
      }
      thread.ciRounds = cause === "ci" ? thread.ciRounds + 1 : 0;
      await insertRun(sql, run);
    };
    return { kind: "queue", run, write, delayMs: cause === "label" && !runs.some(isUnderWay) ? LABEL_SETTLE_MS : 0 };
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
