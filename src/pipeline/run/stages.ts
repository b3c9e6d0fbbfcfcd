import type { StageDefinition } from "../../config/config.ts";
import { stopsRun } from "../../core/fault.ts";
import type { GraphNode } from "../../core/graph.ts";
import { type Onward, runGraph } from "../../core/run-graph.ts";
import { hasUnpushedWork } from "../../core/run-record.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import type { Run, StageRun } from "../context.ts";
import { pushBranch } from "../git/branch.ts";
import { STAGE_WORK } from "../stages/index.ts";
import { FINAL_GATE, passFinalGate } from "./final-gate.ts";
import { awaitsPerson, endingOf, settle } from "./outcome.ts";

/** Runs the stages that have not ended, then the final gate. It throws what stops the whole run. */
export async function runStages(run: Run, definitions: readonly StageDefinition[]): Promise<void> {
  const { record, config } = run;
  const byName = new Map(record.stages.map((stage) => [stage.name, stage]));
  const stages = definitions.flatMap((definition) => {
    const stage = byName.get(definition.name);
    return stage ? [{ run, stage, definition, name: stage.name, dependsOn: stage.dependsOn }] : [];
  });
  await runGraph<StageRun & GraphNode>(stages, {
    limit: config.settings.maxParallelStages,
    run: runStage,
    blocked: ({ stage }, cause) => block(stage, `Blocked by ${cause}.`),
  });

  const gate = byName.get(FINAL_GATE);
  if (!gate || awaitsPerson(record, config.settings.approvePlan)) return;
  const broken = record.stages.find(({ status }) => status === "failed" || status === "blocked");
  if (broken) block(gate, broken.status === "failed" ? `Blocked by ${broken.name}.` : broken.reason?.message);
  else await attend(run, gate, () => passFinalGate(run, gate, stages));
}

export function block(stage: StageRecord, message = "The run stopped before it."): void {
  stage.status = "blocked";
  stage.reason = { code: "blocked", message };
}

async function runStage(at: StageRun): Promise<Onward> {
  const { run, stage, definition } = at;
  if (stage.status === "pending" || stage.status === "running") {
    if (stage.kind !== "plan" && awaitsPerson(run.record, run.config.settings.approvePlan)) return "halt";
    const work = STAGE_WORK[definition.kind];
    const answered = stage.kind !== "plan" && run.record.answer !== undefined;
    const needless = answered ? "There is nothing to build." : stage.startedAt ? undefined : await work.skip?.(at);
    if (needless) {
      stage.status = "skipped";
      stage.reason = { code: "not-needed", message: needless };
      return "continue";
    }
    await attend(run, stage, async () => {
      await work.perform(at);
      await publishCommits(run);
      settle(run.record, stage);
    });
  }
  const goesOn = stage.status === "partial" ? definition.onPartial === "continue" : stage.status !== "failed";
  return goesOn ? "continue" : "block";
}

async function publishCommits(run: Run): Promise<void> {
  if (hasUnpushedWork(run.record)) await run.lock.write(() => pushBranch(run));
}

/** Keeps a stage's status and times, and saves it when it ends. An error that reaches beyond the stage is passed on. */
async function attend(run: Run, stage: StageRecord, work: () => Promise<void>): Promise<void> {
  stage.status = "running";
  stage.startedAt = new Date().toISOString();
  run.host.progress(run.record);
  try {
    await work();
  } catch (thrown) {
    const error: unknown = run.signal.aborted ? run.signal.reason : thrown;
    const { status, reason } = endingOf(error, run.agents.redact);
    stage.status = status === "failed" ? "failed" : "partial";
    stage.reason = reason;
    if (stopsRun(error)) throw error;
    await publishCommits(run);
  } finally {
    stage.activity = undefined;
    stage.endedAt = new Date().toISOString();
  }
  await run.checkpoint();
}
