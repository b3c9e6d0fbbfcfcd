import { stopsRun } from "../../core/fault.ts";
import { type Onward, runGraph } from "../../core/run-graph.ts";
import { hasUnpushedWork, type ReadonlyRun } from "../../core/run-record.ts";
import { FINAL_GATE, factsOf, type PipelineKind } from "../../core/stage-kinds.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { SUITE_NOT_RUN } from "../checks/old-failures.ts";
import type { StageWork, Uses } from "../context.ts";
import { measureAhead, type OpenStage, WorkAhead } from "./ahead.ts";
import { passFinalGate } from "./final-gate.ts";
import type { OpenRun } from "./open.ts";
import { endingOf, setStageStatus } from "./outcome.ts";
import { IS_TRIVIAL } from "./skip.ts";

/** Runs the stages that have not ended, then the final gate. Throws an error that stops the whole run. */
export async function runStages({ run, tree, stages, contextOf }: OpenRun): Promise<void> {
  const nodes: OpenStage[] = [];
  for (const definition of run.definitions()) {
    const { name, dependsOn, kind } = definition;
    nodes.push({ name, dependsOn, context: contextOf(definition), work: await workOf(kind) });
  }
  tree.onMove(() => measureAhead(nodes));
  do {
    const ahead = new WorkAhead(nodes);
    await runGraph(nodes, {
      limit: run.config.settings.maxParallelStages,
      run: (node) => runStage(node, ahead),
      blocked: ({ context }, cause) => block(context.report.stage, `Blocked by ${cause}.`),
    }).finally(() => ahead.allEnded());

    const gate = stages.find(({ kind }) => kind === FINAL_GATE);
    if (!gate || run.awaitsPerson()) return;
    const broken = stages.find(({ status }) => status === "failed" || status === "blocked");
    if (broken) block(gate, broken.status === "failed" ? `Blocked by ${broken.name}.` : broken.reason?.message);
    else await trackStage({ run, tree }, gate, () => passFinalGate({ run, tree }, gate, nodes));
  } while (reopenSkipped(run.record, stages));
}

/** A change can stop being trivial as late as the final gate. The stages that it skipped then get their turn. */
function reopenSkipped({ plan }: ReadonlyRun, stages: readonly StageRecord[]): boolean {
  const skipped = plan?.size === "normal" ? stages.filter(({ reason }) => reason?.message === IS_TRIVIAL) : [];
  for (const stage of skipped) Object.assign(stage, { status: "pending", reason: undefined });
  return skipped.length > 0;
}

/** Each kind of stage is found by the name of its folder, and loaded when a pipeline first uses it. */
export async function workOf(kind: PipelineKind): Promise<StageWork> {
  const module: { work: StageWork } = await import(`../stages/${kind}/stage.ts`);
  return module.work;
}

export function block(stage: StageRecord, message = "The run stopped before it."): void {
  stage.status = "blocked";
  stage.reason = { code: "blocked", message };
}

async function runStage(node: OpenStage, ahead: WorkAhead): Promise<Onward> {
  const { context, work } = node;
  const { run, report, definition } = context;
  const { stage } = report;
  if (stage.status === "pending" || stage.status === "running") {
    const { plans } = factsOf(stage.kind);
    if (!plans && run.awaitsPerson()) return "halt";
    const answered = !plans && run.record.answer !== undefined;
    const needless = answered ? "There is nothing to build." : stage.startedAt ? undefined : await work.skip?.(context);
    if (needless) {
      stage.status = "skipped";
      stage.reason = { code: "not-needed", message: needless };
      return "continue";
    }
    await trackStage(context, stage, async () => {
      await ahead.enter(node);
      await work.perform(context);
      await pushCommits(context);
      setStageStatus(run.record, stage, work);
    });
  }
  // A suite that cannot run here says nothing against the change, which then needs the later reviews all the more.
  const passesOn = definition.onPartial === "continue" || stage.reason?.code === SUITE_NOT_RUN;
  const goesOn = stage.status === "partial" ? passesOn : stage.status !== "failed";
  return goesOn ? "continue" : "block";
}

async function pushCommits({ run, tree }: Uses<"run" | "tree">): Promise<void> {
  if (hasUnpushedWork(run.record)) await tree.write((writer) => writer.push());
}

/** Records a stage's status and times, and saves it when it ends. An error that stops the whole run is thrown again. */
async function trackStage(context: Uses<"run" | "tree">, stage: StageRecord, work: () => Promise<void>): Promise<void> {
  const { run } = context;
  stage.status = "running";
  stage.startedAt = new Date().toISOString();
  run.showProgress();
  try {
    await work();
  } catch (thrown) {
    const error: unknown = run.signal.aborted ? run.signal.reason : thrown;
    const { status, reason } = endingOf(error, run.redact);
    stage.status = status === "failed" ? "failed" : "partial";
    stage.reason = reason;
    if (stopsRun(error)) throw error;
    await pushCommits(context);
  } finally {
    stage.activity = undefined;
    stage.endedAt = new Date().toISOString();
  }
  await run.checkpoint();
}
