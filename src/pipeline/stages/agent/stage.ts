import type { CommandRun } from "../../../core/stage-record.ts";
import { buildAnswer, reportAnswer } from "../../agents/answers.ts";
import { Change } from "../../checks/change.ts";
import { adoptEarlierChecks, measureEarlierRoutes, replayAdoptedSteps } from "../../checks/earlier-checks.ts";
import { replayStandingChecks } from "../../checks/standing.ts";
import { repositoryChecks } from "../../checks/trial.ts";
import type { StageContext, StageWork, Uses } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { gatherEvidence } from "../tests/evidence.ts";
import { build } from "./build.ts";
import { buildWithSteering } from "./steering.ts";

/** The most that a change may touch and still skip the reviews. */
const TRIVIAL = { files: 3, lines: 12 };
const COMMIT_TYPES = { feature: "feat", bug: "fix", chore: "chore" };

/** A role with a prompt. A writer's work is committed and checked; a reader's result is its summary. */
export const work: StageWork = {
  skip({ run, definition: { when } }) {
    const { plan } = run.record;
    if (!when || !plan || plan[when]) return undefined;
    return when === "other" ? "The plan has no other work." : `The plan has no ${when} work.`;
  },

  async perform(context) {
    const { run, tree, definition } = context;
    const profile = run.profile(definition.role ?? "implementer");
    if (!profile.writer || !run.record.mayCommit) return tree.read(() => investigate(context));
    await buildWithSteering(context, async () => {
      if (run.record.plan?.size === "trivial" && !hasCommitted(context))
        await tree.read(() => adoptEarlierChecks(context));
      const type = COMMIT_TYPES[run.record.plan?.kind ?? "feature"];
      const pictures = await context.briefing.taskPictures();
      const news = (): Promise<string[]> => context.team.listen(true);
      await build(context, {
        profile,
        template: "build",
        answer: buildAnswer,
        activity: "building",
        type,
        pictures,
        news,
      });
    });
    await compareSize(context);
    if (hasCommitted(context)) await checkAndFix(context, checkBuild);
    // Fix rounds add to the change, so its size is compared again.
    await compareSize(context);
  },

  measure: async (context) => (hasCommitted(context) ? checkBuild(context) : undefined),
};

function hasCommitted({ run, definition }: Uses<"run" | "definition">): boolean {
  return run.record.commits.some((commit) => commit.stage === definition.name);
}

async function investigate({ run, report, definition, briefing, agents, tree }: StageContext): Promise<void> {
  report.activity("working");
  const { summary } = await agents.ask({
    profile: run.profile(definition.role ?? "researcher"),
    prompt: await briefing.prompt("report", { diff: await briefing.diff() }),
    pictures: await briefing.taskPictures(),
    answer: reportAnswer,
  });
  report.stage.summary = summary;
  report.stage.commit = tree.head();
}

async function compareSize({ run, tree }: Uses<"run" | "tree">): Promise<void> {
  const { plan, git } = run.record;
  if (plan?.size !== "trivial" || !git.start) return;
  const change = await Change.since(tree, git.start);
  const { files } = change;
  const lines = files.reduce((sum, file) => sum + file.additions + file.deletions, 0);
  if (files.length > TRIVIAL.files || lines > TRIVIAL.lines || files.some((file) => file.binary || file.tooLarge)) {
    return run.treatAsNormal(`it changes ${lines} lines in ${files.length} files`);
  }
  const grown = await change.addsFunctionTo();
  if (grown) run.treatAsNormal(`it adds a function to ${grown}`);
}

/** Runs the check command, and the suite too when no tests stage is going to run it. */
async function checkBuild(context: StageContext): Promise<void> {
  const { run, report, checks, testbeds } = context;
  const isTrivial = run.record.plan?.size === "trivial";
  const ranSuite = (): CommandRun[] => report.stage.commands.filter(({ purpose }) => purpose === "test");
  const testedLater = !isTrivial && run.hasStageThat("runsSuite") && ranSuite().length === 0;
  const purposes = testedLater ? (["check"] as const) : (["check", "test"] as const);
  const commands = await repositoryChecks(testbeds.head, ...purposes);
  if (commands.length === 0) report.note("The repository has no check command, so none was run.");
  await checks.run(commands);
  if (isTrivial && ranSuite().some(({ outcome }) => outcome === "failed" || outcome === "preexisting")) {
    run.treatAsNormal("the suite does not pass");
  }
  if (run.record.plan?.size === "normal" && !run.hasStageThat("runsSuite")) await gatherEvidence(context);
  // A trivial follow-up gets no UI review and no QA of its own.
  if (isTrivial) await measureEarlierRoutes(context);
  await replayAdoptedSteps(context);
  if (isTrivial || !run.hasStageThat("replaysStanding")) await replayStandingChecks(context);
}
