import { FINAL_GATE } from "../core/stage-kinds.ts";
import type { StageRecord } from "../core/stage-record.ts";

export interface StageGraph {
  /** Each stage stands one level below the deepest of those that it depends on. */
  levels: StageRecord[][];
  /** Dependencies, without those that a longer path already implies. */
  edges: [from: StageRecord, to: StageRecord][];
  branches: boolean;
}

export function stageGraph(stages: readonly StageRecord[]): StageGraph {
  const parents = (stage: StageRecord): StageRecord[] =>
    stage.kind === FINAL_GATE
      ? stages.filter((other) => other.kind !== FINAL_GATE)
      : stages.filter((other) => stage.dependsOn.includes(other.name));
  const ancestors = new Map<StageRecord, Set<StageRecord>>();
  const levels: StageRecord[][] = [];
  while (ancestors.size < stages.length) {
    const waiting = stages.filter((stage) => !ancestors.has(stage));
    const ready = waiting.filter((stage) => parents(stage).every((parent) => ancestors.has(parent)));
    // A cycle never gets past the loader, but a damaged record must not hang the page.
    const level = ready.length > 0 ? ready : waiting;
    for (const stage of level) {
      ancestors.set(stage, new Set(parents(stage).flatMap((parent) => [parent, ...(ancestors.get(parent) ?? [])])));
    }
    levels.push(level);
  }
  const edges = stages.flatMap((stage) => {
    const all = parents(stage);
    const direct = all.filter((parent) => !all.some((other) => ancestors.get(other)?.has(parent)));
    return direct.map((parent): [StageRecord, StageRecord] => [parent, stage]);
  });
  return { levels, edges, branches: levels.some((level) => level.length > 1) };
}
