import { Fault, messageOf, Stop } from "../../core/fault.ts";
import { blockingFindings } from "../../core/finding.ts";
import type { Redact } from "../../core/redact.ts";
import { openBlockingFindings, type RunRecord, type RunStatus, wasReviewed } from "../../core/run-record.ts";
import type { Reason, StageRecord } from "../../core/stage-record.ts";
import { excerpt, namesFailedTests } from "../../toolchain/runner-output.ts";
import { unseenRoutes } from "../stages/ui-review/route-findings.ts";

/** Faults after which the work so far is sound and saved, and a person can take it on. */
const HAND_OFFS = ["push-conflict", "push-refused", "outside-pushes"];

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
export function settle(record: RunRecord, stage: StageRecord): void {
  stage.reason = shortfallOf(record, stage);
  stage.status = stage.reason ? "partial" : "passed";
}

function shortfallOf(record: RunRecord, stage: StageRecord): Reason | undefined {
  const carried = stage.kind === "swarm" ? record.earlierFindings : [];
  const open = blockingFindings([...stage.findings, ...carried], record.blockingSeverity).map(({ id }) => id);
  if (open.length > 0) {
    const rounds =
      stage.roundsUsed === 0 ? "" : ` after ${stage.roundsUsed} fix round${stage.roundsUsed === 1 ? "" : "s"}`;
    return { code: "findings-open", message: `${open.join(", ")} ${open.length === 1 ? "is" : "are"} open${rounds}.` };
  }
  if (stage.leftOut)
    return { code: "findings-left-out", message: `${stage.leftOut} blocking findings were over the limit.` };
  if (stage.kind === "qa" && stage.criteria.every(({ status }) => status === "not-checked")) {
    const remedy = "Check the criteria yourself, or give the app what it needs in .github/orchestrate.yml.";
    return { code: "nothing-checked", message: "QA could not exercise any of the criteria.", remedy };
  }
  if (stage.kind === "tests" && suiteDidNotRun(stage)) {
    const message = "The suite could not run, here or on the base, so the change is not tested.";
    const remedy = "Give it what it needs with `commands` or `app` in .github/orchestrate.yml, then resume.";
    return { code: "suite-not-run", message, remedy, log: stage.findings.at(-1)?.evidence };
  }
  const unread = stage.swarm?.unreadFiles.length;
  if (!unread) return unseenRoutes(stage);
  return {
    code: "files-unread",
    message: `Nobody read ${unread} of the changed files.`,
    remedy: "Resume to have them read.",
  };
}

/** Old failures excuse a suite that ran. They do not excuse one that never got as far as a test. */
function suiteDidNotRun(stage: StageRecord): boolean {
  const latest = stage.commands.filter(({ commit }) => commit === stage.commit);
  if (latest.length === 0) return stage.findings.some(({ status }) => status === "preexisting");
  const suites = new Map(latest.filter(({ purpose }) => purpose === "test").map((run) => [run.command, run]));
  return [...suites.values()].some(
    ({ outcome, counts, output }) => outcome === "preexisting" && !counts && !namesFailedTests(output),
  );
}

export function awaitsPerson(record: RunRecord, approvePlan: boolean): boolean {
  return record.questions.length > 0 || (approvePlan && record.plan !== undefined && !record.planApproved);
}

/** The status of a run whose stages all had their turn. */
export function verdictOf(record: RunRecord): { status: RunStatus; reason?: Reason } {
  for (const status of ["failed", "partial"] as const) {
    const stage = record.stages.find((candidate) => candidate.status === status);
    if (stage) return { status, reason: stage.reason };
  }
  const open = openBlockingFindings(record).map(({ id }) => id);
  if (open.length > 0)
    return { status: "partial", reason: { code: "findings-open", message: `Still open: ${open.join(", ")}.` } };
  if (record.withheld.length > 0) {
    const message = "Part of the change is in files that Orchestrate may not push.";
    return {
      status: "partial",
      reason: { code: "withheld", message, remedy: "Apply the patch yourself, then resume." },
    };
  }
  if (record.commits.length === 0 && !wasReviewed(record)) return { status: "unchanged" };
  const reason = inheritedShortfall(record);
  return reason ? { status: "partial", reason } : { status: "success" };
}

/** What earlier runs on the branch left, which a small change on top must not turn green. */
function inheritedShortfall(record: RunRecord): Reason | undefined {
  const open = blockingFindings(record.earlierFindings, record.blockingSeverity).map(({ id }) => id);
  if (open.length > 0) {
    const remedy = "Fix or dismiss each, then comment `/orchestrate`.";
    return { code: "findings-open", message: `Still open from an earlier run: ${open.join(", ")}.`, remedy };
  }
  if (!record.earlierUnfinished || wasReviewed(record)) return undefined;
  return {
    code: "earlier-unfinished",
    message: "An earlier run on this branch stopped before its last stage, and this one did not review that work.",
    remedy: "Comment `/orchestrate` on the issue to have it finished, or on the pull request to have it reviewed.",
  };
}
