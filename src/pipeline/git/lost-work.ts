import type { RunRecord } from "../../core/run-record.ts";
import type { Reason, StageRecord } from "../../core/stage-record.ts";

/**
 * Takes commits that will never reach the branch off the record, with all that was claimed for them, so that a resume
 * does their work again. Gives the stages that made them.
 */
export function forgetCommits(record: RunRecord, lost: RunRecord["commits"], why: string): StageRecord[] {
  const isLost = (sha: string | undefined): boolean => lost.some((commit) => commit.sha === sha);
  record.commits = record.commits.filter(({ sha }) => !isLost(sha));
  record.replies = record.replies.filter(({ commit }) => !isLost(commit));
  const stages = record.stages.filter(({ name }) => lost.some(({ stage }) => stage === name));
  for (const stage of stages) {
    if (lost.some((commit) => commit.stage === stage.name && commit.round === undefined)) stage.built = false;
    for (const round of stage.rounds) if (isLost(round.commit)) round.commit = undefined;
    for (const finding of stage.findings) {
      for (const attempt of finding.attempts.filter(({ commit }) => isLost(commit))) {
        Object.assign(attempt, { outcome: "failed", commit: undefined, note: `${attempt.note} ${why}` });
        if (finding.status === "fixed") Object.assign(finding, { status: "open", resolution: undefined });
      }
    }
  }
  return stages;
}

/** A stage has not passed when its commits are gone. */
export function reopenStages(stages: readonly StageRecord[], reason: Reason): void {
  for (const stage of stages) if (stage.status === "passed") Object.assign(stage, { status: "partial", reason });
}
