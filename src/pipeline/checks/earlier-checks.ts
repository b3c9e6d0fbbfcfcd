import type { StageContext, Uses } from "../context.ts";
import { replayCriteria } from "../stages/qa/stage.ts";
import { tryReplays } from "../stages/qa/walk.ts";
import { measurePages } from "../stages/ui-review/stage.ts";
import { replayStandingChecks } from "./standing.ts";

// A follow-up that has no UI review or QA of its own repeats the checks of the branch's earlier runs.

/**
 * Gives a stage the QA steps of the branch's earlier runs. Call it before the stage changes anything:
 * steps that already fail were overtaken by a later request, and a fix for them would undo that request.
 */
export async function adoptEarlierChecks(context: Uses<"run" | "report" | "testbeds" | "blobs">): Promise<void> {
  const { run, report, testbeds, blobs } = context;
  const earlier = run.earlierChecks();
  if (!earlier) return;
  const outdated = run.record.plan?.outdatedCriteria ?? [];
  for (const criterion of outdated) report.note(`The plan changes "${criterion}", so its steps were not repeated.`);
  const wanted = earlier.criteria.filter(({ criterion, reported }) => !outdated.includes(criterion) && !reported);
  const older = wanted.filter(({ commit }) => commit !== testbeds.head.commit());
  if (older.length > 0) {
    report.activity("replaying the earlier QA steps");
    const ran = await tryReplays(testbeds.head, blobs, async (walk) => {
      for (const criterion of older) await walk.replay(criterion);
    });
    if (!ran) for (const criterion of older) criterion.status = "not-checked";
  }
  report.stage.criteria = wanted.filter(({ status }) => status === "passed");
  for (const { criterion } of older.filter(({ status }) => status !== "passed")) {
    report.note(`The steps for "${criterion}" no longer passed before this run, so they were not repeated.`);
  }
}

/** Runs the repository's checks, then the commands, page measurements and QA steps that the earlier runs passed. */
export async function checkAsBefore(context: StageContext): Promise<void> {
  const { run, checks } = context;
  await checks.all();
  await replayStandingChecks(context);
  const earlier = run.record.earlierChecks;
  if (!earlier) return;
  const stages = [...run.config.pipelines.values()].flatMap((pipeline) => pipeline.stages);
  const stillWanted = earlier.commands.filter((command) => stages.some((other) => other.command === command));
  await checks.run(stillWanted.map((command) => ({ purpose: "command", command })));
  await measureEarlierRoutes(context);
  await replayAdoptedSteps(context);
}

export async function replayAdoptedSteps(context: StageContext): Promise<void> {
  if (context.report.stage.criteria.length > 0) await replayCriteria(context);
}

export async function measureEarlierRoutes(context: StageContext): Promise<void> {
  const { run, report, testbeds } = context;
  const { findings } = report.stage;
  const earlier = run.earlierChecks();
  if (!earlier?.routes.length) return;
  findings.push(...earlier.dismissed.filter(({ key }) => !findings.some((known) => known.key === key)));
  if (await testbeds.head.installer.hasApp()) await measurePages(context);
  else report.note("No command starts the app any more, so its pages were not measured again.");
}
