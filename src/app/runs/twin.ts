import type { RunRecord } from "../../core/run-record.ts";
import type { Sql } from "../../store/sql/database.ts";
import { rewriteRun, type StoredRun } from "../../store/sql/runs.ts";
import { isUnderWay } from "./admit.ts";

/** Triggers this close together are one act, such as marking a pull request ready and asking for its review. */
const SAME_ACT_MS = 10_000;

/**
 * Gives the id of the run that already does what `wanted` would, if there is one. A trigger with words or a budget of
 * its own can only join a labelled run that has not begun, which takes them over.
 */
export async function mergeWithTwin(
  sql: Sql,
  runs: readonly StoredRun[],
  wanted: RunRecord,
  receivedAt: string,
): Promise<string | undefined> {
  const { task, budgetUsd } = wanted;
  if (task.feedback.length > 0 || task.failedChecks.length > 0) return undefined;
  const alike = runs.filter(
    ({ record }) => record.pipeline === wanted.pipeline && record.mayCommit === wanted.mayCommit,
  );
  const labelled = alike.find(
    (run) => hasNotBegun(run) && run.origin.cause === "label" && run.record.task.instructions.length === 0,
  );
  if (labelled && (task.instructions.length > 0 || budgetUsd !== undefined)) {
    await rewriteRun(sql, { ...labelled.record, task, budgetUsd: budgetUsd ?? labelled.record.budgetUsd });
    return labelled.id;
  }
  return task.instructions.length > 0 ? undefined : alike.find((run) => covers(run, receivedAt))?.id;
}

function hasNotBegun(run: StoredRun): boolean {
  return isUnderWay(run) && run.lease === 0;
}

/** An issue that is being built needs no second build, but a later review or update may be about newer commits. */
function covers(run: StoredRun, receivedAt: string): boolean {
  const { pipeline, status, createdAt, endedAt = "" } = run.record;
  const wasUnderWay = isUnderWay(run) || (status !== "cancelled" && endedAt > receivedAt);
  const isSameAct = Date.parse(receivedAt) - Date.parse(createdAt) < SAME_ACT_MS;
  return hasNotBegun(run) || (wasUnderWay && (pipeline === "feature" || isSameAct));
}
