import type { GraphNode } from "../../core/graph.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import type { StageContext, StageWork } from "../context.ts";

export interface OpenStage extends GraphNode {
  context: StageContext;
  work: StageWork;
}

const isDue = ({ context }: OpenStage): boolean => /^(pending|running)$/.test(context.report.stage.status);

/** Once no stage is left but the one at work, the final gate's checks of the head can begin. */
export function measureAhead(stages: readonly OpenStage[]): void {
  if (stages.filter(isDue).length > 1) return;
  for (const { context, work } of stages.filter((stage) => !isDue(stage))) {
    const { checks, commit } = context.report.stage;
    if (checks.length > 0 && commit !== context.tree.head()) work.measureAhead?.(context);
  }
}

/** The work of stages that begins before their turn, so that code and models do not wait for each other. */
export class WorkAhead {
  readonly #stages: readonly OpenStage[];
  readonly #reading = new Map<OpenStage, Promise<string | undefined>>();
  #prepared = false;

  constructor(stages: readonly OpenStage[]) {
    this.#stages = stages;
  }

  /** Call this at a stage's turn. It starts what can run beside the stage, and waits for the stage's own reading. */
  async enter(stage: OpenStage): Promise<void> {
    if (stage.context.testbeds.mayOverlap) this.#startBeside(stage);
    measureAhead(this.#stages);
    const record = stage.context.report.stage;
    record.startedAt = (await this.#reading.get(stage)) ?? record.startedAt;
  }

  async allEnded(): Promise<void> {
    await Promise.allSettled(this.#reading.values());
    for (const { context } of this.#reading.keys()) context.report.stage.activity = undefined;
  }

  #startBeside(stage: OpenStage): void {
    const { run, definition } = stage.context;
    const facts = factsOf(definition.kind);
    if (facts.doesTask && run.record.plan?.size === "normal" && !this.#prepared) void this.#prepare();
    // Behind a stage whose findings can block it, a reader's cost would often be for nothing.
    if (!facts.onlyReads || definition.onPartial !== "continue") return;
    for (const next of this.#stages) {
      if (next.work.readAhead && next.dependsOn.join() === stage.name && isDue(next) && !this.#reading.has(next)) {
        const reading = readAhead(next);
        reading.catch(() => undefined);
        this.#reading.set(next, reading);
      }
    }
  }

  /** The machine is idle while the builders think. */
  async #prepare(): Promise<void> {
    this.#prepared = true;
    for (const { context, work } of this.#stages.filter(isDue)) await work.prepare?.(context).catch(() => undefined);
  }
}

/** Returns when the stage began, unless it has nothing to do. */
async function readAhead({ context, work }: OpenStage): Promise<string | undefined> {
  const { stage } = context.report;
  if (!stage.startedAt && (await work.skip?.(context))) return undefined;
  const startedAt = new Date().toISOString();
  Object.assign(stage, { status: "running", startedAt });
  await work.readAhead?.(context);
  context.report.activity(`waiting for ${stage.dependsOn.join()}`);
  return startedAt;
}
