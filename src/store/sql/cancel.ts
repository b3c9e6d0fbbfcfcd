import type { RunRecord } from "../../core/run-record.ts";
import type { Reason } from "../../core/stage-record.ts";
import type { Database } from "./database.ts";
import { type RunRow, rewriteRun, runOfRow } from "./runs.ts";

export interface Cancellation {
  scope: "run" | "thread" | "repository" | "installation";
  id: string | number;
  /** A whole sentence, which the run's comment shows. */
  reason: string;
  /** Does not cancel the children of runs that have already ended. */
  onlyUnfinished?: boolean;
}

const COLUMNS = { run: "id", thread: "thread_id", repository: "repository_id", installation: "installation_id" };

/** The record of a run that is ended from outside the pipeline. */
export function endedRecord(record: RunRecord, status: "cancelled" | "failed", reason: Reason): RunRecord {
  const stages = record.stages.map((stage) =>
    stage.status === "running" ? { ...stage, status: "failed" as const, reason, activity: undefined } : stage,
  );
  return { ...record, status, reason, stages, endedAt: new Date().toISOString() };
}

/**
 * Cancels the runs in that scope and their descendants, and returns their ids. A run that no worker has taken is ended
 * here. The others get a flag, which their workers watch.
 */
export function cancelRuns(database: Database, { scope, id, reason, onlyUnfinished }: Cancellation): Promise<string[]> {
  const unfinished = "status in ('queued', 'running')";
  const roots = `select id from runs where ${COLUMNS[scope]} = $1 ${onlyUnfinished ? `and ${unfinished}` : ""}`;
  return database.transaction(async (sql) => {
    const rows = await sql.query<RunRow & { status: string; held: boolean }>(
      `update runs set cancel_reason = coalesce(cancel_reason, $2)
       where ${unfinished} and lineage && array(${roots}) returning *`,
      [String(id), reason],
    );
    for (const row of rows.filter(({ status, held }) => status === "queued" && !held)) {
      await rewriteRun(sql, endedRecord(runOfRow(row).record, "cancelled", { code: "cancelled", message: reason }));
    }
    return rows.map((row) => row.id);
  });
}
