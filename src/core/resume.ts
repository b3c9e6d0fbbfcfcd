import type { RunRecord } from "./run-record.ts";
import { FINAL_GATE, factsOf } from "./stage-kinds.ts";

export interface Resumption {
  /** Guidance, an answer to the planner's questions, or a revision of the plan. */
  text?: string;
  /** The run's new total budget. */
  budgetUsd?: number;
  approve?: boolean;
}

/** A person's command queues an ended run again: finished stages stay, the others get fresh rounds. */
export function resumeRun(ended: RunRecord, resumption: Resumption): RunRecord {
  const record = structuredClone(ended);
  const replans = ended.status === "waiting" && (Boolean(resumption.text) || ended.questions.length > 0);
  if (resumption.text) record.task.instructions.push(resumption.text);
  record.budgetUsd = resumption.budgetUsd ?? record.budgetUsd;
  record.planApproved ||= Boolean(resumption.approve) && !replans;
  record.status = "queued";
  record.reason = undefined;
  record.endedAt = undefined;
  record.git.outsidePushes = 0;
  record.git.rescue = undefined;
  for (const stage of record.stages) {
    stage.roundsUsed = 0;
    const isFinished = stage.status === "passed" || stage.status === "skipped";
    if (isFinished && stage.kind !== FINAL_GATE && !(replans && factsOf(stage.kind).plans)) continue;
    stage.status = "pending";
    stage.hadSecondChance = undefined;
    stage.reason = undefined;
    stage.endedAt = undefined;
  }
  return record;
}
