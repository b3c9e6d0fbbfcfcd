import { Fault } from "../../core/fault.ts";
import { LIMITS } from "../../core/limits.ts";
import { endedRecord, parseRunRecord, type RunRecord } from "../../core/run-record.ts";
import { type Cancellation, originSchema, type StoredRun } from "../thread-store.ts";
import type { Database, Sql } from "./database.ts";

export interface RunRow extends Pick<StoredRun, "id" | "lineage" | "lease" | "crashes"> {
  thread_id: string;
  origin: string;
  record: string;
  cancel_reason: string | null;
}

export function runOfRow(row: RunRow): StoredRun {
  return {
    id: row.id,
    threadId: row.thread_id,
    lineage: row.lineage,
    origin: originSchema.parse(JSON.parse(row.origin)),
    record: parseRunRecord(JSON.parse(row.record)),
    lease: row.lease,
    crashes: row.crashes,
    cancelReason: row.cancel_reason ?? undefined,
  };
}

export async function selectRuns(sql: Sql, clauses: string, values: unknown[]): Promise<StoredRun[]> {
  return (await sql.query<RunRow>(`select * from runs ${clauses}`, values)).map(runOfRow);
}

/** Replaces the record of a run that no worker is executing: it has ended, or has never been taken. */
export async function rewriteRun(sql: Sql, record: RunRecord): Promise<void> {
  await sql.query(
    "update runs set status = $2, record = $3, cancel_reason = null, crashes = 0, updated_at = now() where id = $1",
    [record.id, record.status, JSON.stringify(record)],
  );
}

/** How many runs there are of each status. */
export async function countRuns(sql: Sql): Promise<Record<string, number>> {
  const rows = await sql.query<{ status: string; count: number }>(
    "select status, count(*)::integer as count from runs group by status",
  );
  return Object.fromEntries(rows.map((row) => [row.status, row.count]));
}

/** Throws if the root run already has the most descendants allowed. The lock lasts until the transaction ends. */
export async function assertRoomForTicket(sql: Sql, [root]: readonly string[]): Promise<void> {
  await sql.query("select pg_advisory_xact_lock(hashtext('orchestrate tickets'), hashtext($1))", [root]);
  const tickets = await sql.query("select id from runs where $1 = any(lineage) and id <> $1", [root]);
  if (tickets.length < LIMITS.tickets) return;
  const message = `One request may lead to at most ${LIMITS.tickets} further runs, and it has.`;
  throw new Fault("ticket-refused", message, "Do the work in this run, or leave it to a person.", { reach: "agent" });
}

/** The newest runs. A run that is damaged, or was saved by a later release, is left out. */
export async function readableRuns(sql: Sql, count: number): Promise<StoredRun[]> {
  const rows = await sql.query<RunRow>("select * from runs order by position desc limit $1", [count]);
  return rows.flatMap((row) => {
    try {
      return [runOfRow(row)];
    } catch {
      return [];
    }
  });
}

/** Model spend, pruned runs included. It is rounded, since floats summed in another order could seem to fall. */
export async function totalSpend(sql: Sql): Promise<{ allUsd: number; todayUsd: number }> {
  const [row] = await sql.query<{ all_usd: number; today_usd: number }>(
    `select coalesce(sum(usd), 0) + (select coalesce(sum(pruned_cost_usd), 0) from threads) as all_usd,
            coalesce(sum(usd) filter (where day = (now() at time zone 'utc')::date), 0) as today_usd
     from charges where settled`,
  );
  const rounded = (usd = 0): number => Number(usd.toFixed(6));
  return { allUsd: rounded(row?.all_usd), todayUsd: rounded(row?.today_usd) };
}

const COLUMNS = { run: "id", thread: "thread_id", repository: "repository_id", installation: "installation_id" };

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
