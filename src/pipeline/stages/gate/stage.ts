import { reviewAnswer } from "../../agents/answers.ts";
import type { StageContext, StageWork } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { applyReview } from "../../findings/review.ts";
import { nothingBuilt } from "../../run/skip.ts";

/** Any reviewing role, with a fix loop. */
export const work: StageWork = {
  skip: nothingBuilt,
  perform: (context) => checkAndFix(context, review),
  measure: ({ checks }) => checks.afterFixes(),
};

async function review(context: StageContext): Promise<void> {
  const { definition, run, report, briefing, agents, checks } = context;
  await checks.afterFixes();
  const profile = run.profile(definition.role ?? "reviewer");
  report.activity("reviewing");
  const prompt = await briefing.prompt("review", await briefing.reviewValues(report.stage, profile.name));
  applyReview(context, await agents.ask({ profile, prompt, answer: reviewAnswer, resumable: true }));
}
