import { blockingFindings } from "../../core/finding.ts";
import { LIMITS } from "../../core/limits.ts";
import type { ReadonlyRun } from "../../core/run-record.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { CRITERIA_UNPROVED } from "../../core/verdict.ts";
import { SUITE_NOT_RUN } from "../checks/old-failures.ts";
import type { StageContext, StageWork, Uses } from "../context.ts";
import { checkAndFix } from "../findings/fix-round.ts";
import { tooManyPushes } from "../git/branch.ts";
import { setStageStatus } from "./outcome.ts";

/** Reasons for a partial stage that a check on a later commit can take away. */
const CLEARED_BY_RECHECK = ["findings-open", "nothing-checked", "route-failed", SUITE_NOT_RUN, CRITERIA_UNPROVED];

function mayChange({ status, reason }: StageRecord): boolean {
  return status === "passed" || CLEARED_BY_RECHECK.includes(reason?.code ?? "");
}

/** True if an earlier pass of the gate found a fault in this stage, and was stopped before it had dealt with it. */
function wasInterrupted(record: ReadonlyRun, stage: StageRecord): boolean {
  return stage.status === "passed" && blockingFindings(stage.findings, record.blockingSeverity).length > 0;
}

/** Repeats the checks that need no model until all of them have seen the same commit, and the branch has it too. */
export async function passFinalGate(
  { run, tree }: Uses<"run" | "tree">,
  gate: StageRecord,
  stages: readonly { context: StageContext; work: StageWork }[],
): Promise<void> {
  const { record } = run;
  gate.reason = undefined;
  const checked = stages
    .map(({ context, work }) => ({ context, work, stage: context.report.stage }))
    .filter(({ stage, work }) => stage.checks.length > 0 && work.measure);
  for (;;) {
    await tree.write(async (writer) => {
      await writer.push();
      if (record.mayCommit) await writer.pull();
    });
    const stale = checked.filter(({ stage }) => stage.commit !== tree.head() || wasInterrupted(record, stage));
    if (stale.length === 0) break;
    const pushes = record.git.outsidePushes;
    if (pushes >= LIMITS.outsidePushes) {
      throw tooManyPushes(`The branch was pushed to ${pushes} times during the run, so its head is not checked.`);
    }
    for (const { context, work, stage } of stale) {
      gate.activity = `checking ${stage.name} again`;
      run.showProgress();
      if (work.measure) await checkAndFix(context, work.measure, work.fix);
      stage.activity = undefined;
      if (mayChange(stage)) setStageStatus(record, stage, work);
    }
  }

  // A criterion can be proved by one stage after another has ended, and can lose its proof in the same way.
  for (const { stage, work } of checked) if (mayChange(stage)) setStageStatus(record, stage, work);
  gate.commit = tree.head();
  const measured = checked.flatMap(({ stage }) => stage.findings).filter(({ source }) => source !== "model");
  const failing = blockingFindings(measured, record.blockingSeverity).map(({ id }) => id);
  if (failing.length > 0) {
    gate.status = "partial";
    gate.reason = { code: "findings-open", message: `Still failing on the last commit: ${failing.join(", ")}.` };
  } else if (
    checked.some(({ stage }) => stage.commands.length + stage.screenshots.length + stage.criteria.length > 0)
  ) {
    gate.status = "passed";
    gate.summary = "Every check that needs no model has run on the last commit.";
  } else {
    gate.status = "skipped";
    gate.reason = { code: "not-needed", message: "There is no check to repeat." };
  }
}
