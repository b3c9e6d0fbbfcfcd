import type { CriterionResult } from "../../core/stage-record.ts";
import { announce, note, type StageRun } from "../context.ts";
import { tryReplays } from "../stages/qa/replay.ts";
import { qaStage } from "../stages/qa/stage.ts";
import { uiReviewStage } from "../stages/ui-review/stage.ts";
import { runChecks } from "./commands.ts";

/**
 * Gives a stage the QA steps of the branch's earlier runs. Call it before the stage changes anything:
 * steps that already fail were overtaken by a later request, and a fix for them would undo that request.
 */
export async function adoptEarlierChecks(at: StageRun): Promise<void> {
  const { run, stage } = at;
  const earlier = structuredClone(run.record.earlierChecks);
  if (!earlier) return;
  const outdated = run.record.plan?.outdatedCriteria ?? [];
  for (const criterion of outdated) note(stage, `The plan changes "${criterion}", so its steps were not repeated.`);
  earlier.criteria = earlier.criteria.filter(({ criterion }) => !outdated.includes(criterion));
  const older = earlier.criteria.filter(({ commit }) => commit !== run.workspace.head());
  await replay(at, older);
  stage.criteria = earlier.criteria.filter(({ status }) => status === "passed");
  for (const { criterion } of older.filter(({ status }) => status !== "passed")) {
    note(stage, `The steps for "${criterion}" no longer passed before this run, so they were not repeated.`);
  }
}

async function replay(at: StageRun, criteria: readonly CriterionResult[]): Promise<void> {
  if (criteria.length === 0) return;
  announce(at, "replaying the earlier QA steps");
  const ran = await tryReplays(at.run, at.run.testbed, async (walk) => {
    for (const criterion of criteria) await walk.replay(criterion);
  });
  if (!ran) for (const criterion of criteria) criterion.status = "not-checked";
}

/** Repeats the pipeline's commands, the page measurements and the QA steps that the earlier runs went through. */
export async function repeatEarlierChecks(at: StageRun): Promise<void> {
  const { run } = at;
  const earlier = run.record.earlierChecks;
  if (!earlier) return;
  const stages = [...run.config.pipelines.values()].flatMap((pipeline) => pipeline.stages);
  const stillWanted = earlier.commands.filter((command) => stages.some((other) => other.command === command));
  await runChecks(
    at,
    stillWanted.map((command) => ({ purpose: "command", command })),
  );
  await measureEarlierRoutes(at);
  await replayAdoptedSteps(at);
}

export async function replayAdoptedSteps(at: StageRun): Promise<void> {
  if (at.stage.criteria.length > 0) await qaStage.measure?.(at);
}

export async function measureEarlierRoutes(at: StageRun): Promise<void> {
  const { run, stage } = at;
  const earlier = run.record.earlierChecks;
  if (!earlier?.routes.length) return;
  stage.findings.push(
    ...structuredClone(earlier.dismissed).filter(({ key }) => !stage.findings.some((known) => known.key === key)),
  );
  if (await run.testbed.hasApp()) await uiReviewStage.measure?.(at);
  else note(stage, "No command starts the app any more, so its pages were not measured again.");
}
