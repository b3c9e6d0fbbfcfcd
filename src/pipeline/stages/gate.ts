import { ask, profileOf } from "../agents/agents.ts";
import { reviewAnswer } from "../agents/answers.ts";
import { brief } from "../agents/briefing.ts";
import { repositoryChecks, runChecks } from "../checks/commands.ts";
import { announce, type StageRun, type StageWork } from "../context.ts";
import { applyReview, reviewValues } from "../findings/review.ts";
import { checkAndFix } from "../findings/stage-loop.ts";
import { nothingBuilt } from "./skip.ts";

/** Any reviewing role, with a fix loop. */
export const gateStage: StageWork = {
  skip: nothingBuilt,
  perform: (at) => checkAndFix(at, async () => checkFixes(at).then(() => review(at))),
  measure: checkFixes,
};

/** Any command, with a fix loop. */
export const commandStage: StageWork = {
  skip: nothingBuilt,
  perform: (at) => checkAndFix(at, runCommand),
  measure: runCommand,
};

/** A stage that has committed a fix answers for the repository's checks too. */
export async function checkFixes(at: StageRun): Promise<void> {
  if (at.stage.rounds.some((round) => round.commit))
    await runChecks(at, await repositoryChecks(at.run, "check", "test"));
}

async function review(at: StageRun): Promise<void> {
  const profile = profileOf(at.run, at.definition.role ?? "reviewer");
  announce(at, "reviewing");
  const prompt = await brief(at, "review", await reviewValues(at, profile.name));
  applyReview(at, await ask(at, { profile, prompt, answer: reviewAnswer, resumable: true }));
}

async function runCommand(at: StageRun): Promise<void> {
  // This command is the whole point of the stage, so a broken install is no excuse for passing.
  const broken = await at.run.testbed.install();
  if (broken) throw broken;
  await runChecks(at, [{ purpose: "command", command: at.definition.command ?? "" }]);
  await checkFixes(at);
}
