import { keyOf } from "../../../core/finding.ts";
import { adoptEarlierChecks, checkAsBefore } from "../../checks/earlier-checks.ts";
import type { StageContext, StageWork, Uses } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";

const KEY_PREFIX = "ci";

/** Fixes checks that failed in the repository's own CI. They cannot be run here, so CI has the last word. */
export const work: StageWork = {
  skip: ({ run }) => (run.record.task.failedChecks.length === 0 ? "No check has failed." : undefined),

  async perform(context) {
    if (!context.report.stage.built) {
      await context.tree.read(() => adoptEarlierChecks(context));
      reportFailures(context);
    }
    await checkAndFix(context, check);
  },

  measure: checkAsBefore,
};

function reportFailures({ run, report }: Uses<"run" | "report">): void {
  const { failedChecks, ciRoundsUsed = 0 } = run.record.task;
  for (const { name, output } of failedChecks) {
    const draft = report.commandFinding({
      key: keyOf(KEY_PREFIX, name),
      title: `The check "${name}" fails`,
      problem: `The repository's own check "${name}" failed on this branch.`,
      evidence: output,
      fix: "Fix the cause, without weakening the check.",
    });
    report.add(draft);
  }
  report.stage.roundsUsed = ciRoundsUsed;
  report.stage.built = true;
}

async function check(context: StageContext): Promise<void> {
  const { report } = context;
  if (!report.hasCommittedFix()) return;
  await checkAsBefore(context);
  for (const finding of report.openFindings()) {
    if (!finding.key.startsWith(`${KEY_PREFIX}:`) || finding.attempts.at(-1)?.outcome !== "fixed") continue;
    finding.status = "fixed";
    finding.resolution = "A fix was committed. It is not confirmed until the repository's own check runs again.";
  }
  report.stage.summary = "The repository's own checks have yet to run on the fix.";
}
