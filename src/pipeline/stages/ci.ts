import { adoptEarlierChecks } from "../checks/earlier-checks.ts";
import type { StageRun, StageWork } from "../context.ts";
import { addFinding, defaultFixer, keyOf, openFindings } from "../findings/report.ts";
import { checkAndFix } from "../findings/stage-loop.ts";
import { checkAsBefore } from "./merge.ts";

const KIND = "ci";

/** Mends checks that failed in the repository's own CI. They cannot be run here, so CI has the last word. */
export const ciStage: StageWork = {
  skip: ({ run }) => (run.record.task.failedChecks.length === 0 ? "No check has failed." : undefined),

  async perform(at) {
    if (!at.stage.built) {
      await at.run.lock.read(() => adoptEarlierChecks(at));
      reportFailures(at);
    }
    await checkAndFix(at, check);
  },

  measure: checkAsBefore,
};

function reportFailures(at: StageRun): void {
  for (const { name, output } of at.run.record.task.failedChecks) {
    addFinding(at, {
      key: keyOf(KIND, name),
      source: "command",
      severity: "major",
      title: `The check "${name}" fails`,
      problem: `The repository's own check "${name}" failed on this branch.`,
      evidence: output,
      fix: "Mend the cause, without weakening the check.",
      location: {},
      fixAgent: defaultFixer(at),
    });
  }
  at.stage.roundsUsed = at.run.record.task.ciRoundsUsed ?? 0;
  at.stage.built = true;
}

async function check(at: StageRun): Promise<void> {
  if (!at.stage.rounds.some((round) => round.commit)) return;
  await checkAsBefore(at);
  for (const finding of openFindings(at.stage.findings)) {
    if (!finding.key.startsWith(`${KIND}:`) || finding.attempts.at(-1)?.outcome !== "fixed") continue;
    finding.status = "fixed";
    finding.resolution = "A fix was committed. It is not confirmed until the repository's own check runs again.";
  }
  at.stage.summary = "The repository's own checks have yet to run on the fix.";
}
