import { z } from "zod";
import { Fault } from "../../core/fault.ts";
import { LIMITS } from "../../core/limits.ts";
import { parseRunRecord, type RunRecord } from "../../core/run-record.ts";
import type { Reason } from "../../core/stage-record.ts";
import type { Database, Sql } from "./database.ts";

const placeSchema = z.object({
  installationId: z.number(),
  repositoryId: z.number(),
  owner: z.string(),
  repo: z.string(),
});
/** A repository, and the installation through which the App reaches it. */
export type Place = z.infer<typeof placeSchema>;

export const originSchema = z.object({
  place: placeSchema,
  /** The issue or pull request on which the run was requested. */
  number: z.number(),
  /** The login of the person who asked. */
  requester: z.string(),
  cause: z.enum(["label", "command", "review", "ready", "ci", "button", "ticket", "push"]),
  /** The label that started the run, in lower case. Removing that label cancels the run. */
  label: z.string().optional(),
  /** False for a fork's code. */
  trusted: z.boolean(),
});
export type Origin = z.infer<typeof originSchema>;

export interface StoredRun {
  id: string;
  threadId: string;
  /** The ids of the run's ancestors, starting at the root, and then its own id. */
  lineage: string[];
  origin: Origin;
  record: RunRecord;
  /** Goes up each time a worker takes the run. Only the worker with the newest number may write. */
  lease: number;
  /** How many workers have died while holding the run since it last made progress. */
  crashes: number;
  cancelReason?: string;
}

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

async function selectRuns(sql: Sql, clauses: string, values: unknown[]): Promise<StoredRun[]> {
  return (await sql.query<RunRow>(`select * from runs ${clauses}`, values)).map(runOfRow);
}

export async function findRun(sql: Sql, id: string): Promise<StoredRun | undefined> {
  return (await selectRuns(sql, "where id = $1", [id]))[0];
}

/** A thread's runs, oldest first. With `for update`, no worker can take one of them until the transaction ends. */
export function threadRuns(sql: Sql, threadId: string, lock: "for update" | "" = ""): Promise<StoredRun[]> {
  return selectRuns(sql, `where thread_id = $1 order by position ${lock}`, [threadId]);
}

export async function insertRun(
  sql: Sql,
  run: Pick<StoredRun, "threadId" | "lineage" | "origin" | "record">,
): Promise<void> {
  const { record, origin } = run;
  if (run.lineage.length > 1) await assertRoomForTicket(sql, run.lineage);
  await sql.query(
    `insert into runs (id, thread_id, repository_id, installation_id, lineage, origin, status, record)
     values ($1, $2, $3, $4, $5, $6, $7, $8)`,
    [
      record.id,
      run.threadId,
      String(origin.place.repositoryId),
      String(origin.place.installationId),
      run.lineage,
      JSON.stringify(origin),
      record.status,
      JSON.stringify(record),
    ],
  );
}

/** Replaces the record of a run that no worker is executing: it has ended, or has never been taken. */
export async function rewriteRun(sql: Sql, record: RunRecord): Promise<void> {
  await sql.query(
    "update runs set status = $2, record = $3, cancel_reason = null, crashes = 0, updated_at = now() where id = $1",
    [record.id, record.status, JSON.stringify(record)],
  );
}

/** The run that a trigger has already led to. An event can be handled twice, if a process dies while handling it. */
export async function runOfTrigger(sql: Sql, threadId: string, key: string): Promise<string | undefined> {
  const text = "select run_id from triggers where thread_id = $1 and key = $2";
  return (await sql.query<{ run_id: string }>(text, [threadId, key]))[0]?.run_id;
}

/** `queued` is false for a trigger that was merged into a run that another had started. */
export async function recordTrigger(
  sql: Sql,
  trigger: { threadId: string; key: string; runId: string; queued: boolean },
): Promise<void> {
  const { threadId, key, runId, queued } = trigger;
  await sql.query("insert into triggers (thread_id, key, run_id, queued) values ($1, $2, $3, $4)", [
    threadId,
    key,
    runId,
    queued,
  ]);
}

/** How often a run was started or resumed on the thread in the last hour. */
export async function startsInLastHour(sql: Sql, threadId: string): Promise<number> {
  const text = "select 1 from triggers where thread_id = $1 and queued and created_at > now() - interval '1 hour'";
  return (await sql.query(text, [threadId])).length;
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
