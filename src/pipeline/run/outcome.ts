import { Fault, messageOf, Stop } from "../../core/fault.ts";
import { blockingFindings } from "../../core/finding.ts";
import type { Redact } from "../../core/redact.ts";
import type { ReadonlyRun, RunRecord } from "../../core/run-record.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import type { Reason, StageRecord } from "../../core/stage-record.ts";
import { verdictOf } from "../../core/verdict.ts";
import { excerpt } from "../../toolchain/runner-output.ts";
import type { StageWork } from "../context.ts";
import { unseenRoutes } from "../findings/routes.ts";

/** Faults after which the work so far is sound and saved, and a person can take it on. */
const HAND_OFFS = ["push-conflict", "push-refused", "outside-pushes"];

const NOT_ADDRESSED = "This was not addressed.";

export interface Ending {
  status: "partial" | "failed" | "cancelled";
  reason: Reason;
}

/** What an error means for the stage or the run that it ends. */
export function endingOf(error: unknown, redact: Redact): Ending {
  const message = redact(messageOf(error));
  if (error instanceof Stop) {
    const status = error.kind === "cancelled" ? "cancelled" : "partial";
    return { status, reason: { code: error.kind, message, remedy: "Resume to go on from here." } };
  }
  if (error instanceof Fault) {
    const status = error.reach === "budget" || HAND_OFFS.includes(error.code) ? "partial" : "failed";
    const log = error.log && redact(excerpt(error.log));
    return { status, reason: { code: error.code, message, remedy: error.remedy, log } };
  }
  const details = Object(error) as { code?: unknown; stack?: string };
  if (details.code === "ENOSPC") {
    return {
      status: "failed",
      reason: { code: "disk-full", message: "The disk is full.", remedy: "Free some space, then resume." },
    };
  }
  const remedy = "This is a fault in Orchestrate or on its machine. Resume to try again.";
  return {
    status: "failed",
    reason: { code: "unexpected", message, remedy, log: details.stack && redact(details.stack) },
  };
}

/** Sets the status of a stage that did its job, from what it leaves open. */
export function setStageStatus(record: ReadonlyRun, stage: StageRecord, work: Pick<StageWork, "whyPartial">): void {
  stage.reason =
    whyFindingsBlock(record, stage) ??
    whySuiteUnfinished(stage) ??
    work.whyPartial?.(stage, record) ??
    unseenRoutes(stage);
  stage.status = stage.reason ? "partial" : "passed";
}

function whySuiteUnfinished({ commands, commit }: StageRecord): Reason | undefined {
  const latest = new Map(commands.filter((run) => run.commit === commit).map((run) => [run.command, run]));
  return [...latest.values()].find(({ unfinished }) => unfinished)?.unfinished;
}

function whyFindingsBlock(record: ReadonlyRun, stage: StageRecord): Reason | undefined {
  const carried = factsOf(stage.kind).rulesOnEarlier ? record.earlierFindings : [];
  const open = blockingFindings([...stage.findings, ...carried], record.blockingSeverity).map(({ id }) => id);
  if (open.length > 0) {
    const rounds =
      stage.roundsUsed === 0 ? "" : ` after ${stage.roundsUsed} fix round${stage.roundsUsed === 1 ? "" : "s"}`;
    return { code: "findings-open", message: `${open.join(", ")} ${open.length === 1 ? "is" : "are"} open${rounds}.` };
  }
  if (stage.leftOut)
    return { code: "findings-left-out", message: `${stage.leftOut} blocking findings were over the limit.` };
  return undefined;
}

/** Ends a run that nothing stopped. A plan whose stage failed is not put up for approval. */
export function conclude(record: RunRecord, awaitsPerson: boolean): void {
  const { status, reasons } = verdictOf(record);
  const waits = status !== "failed" && awaitsPerson;
  Object.assign(record, waits ? { status: "waiting" } : { status, reason: reasons[0] });
  if (!waits && record.commits.length === 0 && record.status !== "failed") record.answer ??= resultOf(record);
}

/** What a pipeline that changed nothing has to say: the summaries of the last agents that ran, or why none did. */
function resultOf({ stages }: RunRecord): string | undefined {
  if (stages.every(({ status }) => status === "skipped")) return stages[0]?.reason?.message;
  const spoke = stages.filter(({ kind, summary }) => factsOf(kind).needsRole && summary);
  const heard = new Set(spoke.flatMap(({ dependsOn }) => dependsOn));
  return spoke.flatMap(({ name, summary }) => (heard.has(name) ? [] : [summary])).join("\n\n") || undefined;
}

/** Replies to the feedback that no agent has replied to. */
export function answerEveryThread(record: RunRecord): void {
  if (record.status === "failed" || record.status === "cancelled") return;
  const commit = record.commits[0]?.sha;
  const summary = record.stages.find(({ name }) => name === record.commits[0]?.stage)?.summary;
  const general =
    summary && `No agent answered this thread, so check that it was dealt with. On the whole run: ${summary}`;
  const text = record.answer ?? general ?? `${NOT_ADDRESSED} ${record.reason?.message ?? ""}`.trim();
  for (const { id } of record.task.feedback) {
    if (!record.replies.some((reply) => reply.id === id)) record.replies.push({ id, text, commit });
  }
}

/** On resume, clears the previous answer and replies. The planner's own answer stays, since it skips all later stages. */
export function clearPreviousAnswer(record: RunRecord): void {
  const { answer, stages, replies } = record;
  if (stages.some(({ kind, summary }) => factsOf(kind).plans && answer !== undefined && summary === answer)) return;
  record.answer = undefined;
  record.replies = replies.filter(({ text }) => text !== answer && !text.startsWith(NOT_ADDRESSED));
}
