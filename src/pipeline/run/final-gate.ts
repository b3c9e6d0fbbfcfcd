import { blockingFindings } from "../../core/finding.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import type { Run, StageRun } from "../context.ts";
import { checkAndFix } from "../findings/stage-loop.ts";
import { pushBranch, requireSteadyHead, takeInAndCount } from "../git/branch.ts";
import { STAGE_WORK } from "../stages/index.ts";
import { settle } from "./outcome.ts";

export const FINAL_GATE = "final-gate";

/** Reasons for a partial stage that a check on a later commit can take away. */
const CURABLE = ["findings-open", "nothing-checked", "suite-not-run", "route-failed"];

/** An earlier pass of the gate found a fault in this stage, and was stopped before it had dealt with it. */
function wasInterrupted(record: RunRecord, stage: StageRecord): boolean {
  return stage.status === "passed" && blockingFindings(stage.findings, record.blockingSeverity).length > 0;
}

/** Repeats the checks that need no model until all of them have seen the same commit, and the branch has it too. */
export async function passFinalGate(run: Run, gate: StageRecord, stages: readonly StageRun[]): Promise<void> {
  const { record, workspace } = run;
  const checked = stages.filter(
    ({ stage, definition }) => stage.checks.length > 0 && STAGE_WORK[definition.kind].measure,
  );
  for (;;) {
    await run.lock.write(async () => {
      await pushBranch(run);
      if (record.mayCommit) await takeInAndCount(run);
    });
    const stale = checked.filter(({ stage }) => stage.commit !== workspace.head() || wasInterrupted(record, stage));
    if (stale.length === 0) break;
    requireSteadyHead(record);
    for (const at of stale) {
      const { measure, fix } = STAGE_WORK[at.definition.kind];
      gate.activity = `checking ${at.stage.name} again`;
      run.host.progress(record);
      const settled = at.stage.status === "passed" || CURABLE.includes(at.stage.reason?.code ?? "");
      if (measure) await checkAndFix(at, measure, fix);
      at.stage.activity = undefined;
      if (settled) settle(record, at.stage);
    }
  }

  gate.commit = workspace.head();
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
