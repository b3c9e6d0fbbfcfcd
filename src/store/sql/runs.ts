import { z } from "zod";
import { parseRunRecord, type RunRecord } from "../../core/run-record.ts";
import type { Sql } from "./database.ts";
import { assertRoomForTicket } from "./family.ts";

const placeSchema = z.object({
  installationId: z.number(),
  repositoryId: z.number(),
  owner: z.string(),
  repo: z.string(),
});
/** A repository, and the installation through which the App reaches it. */
export type Place = z.infer<typeof placeSchema>;

const originSchema = z.object({
  place: placeSchema,
  /** The issue or pull request on which it was asked for. */
  number: z.number(),
  /** The login of the person who asked. */
  requester: z.string(),
  cause: z.enum(["label", "command", "review", "ready", "ci", "button", "ticket"]),
  /** The label that started it, in lower case. Removing that label cancels it. */
  label: z.string().optional(),
  /** False for a fork's code. */
  trusted: z.boolean(),
});
export type Origin = z.infer<typeof originSchema>;

export interface StoredRun {
  id: string;
  threadId: string;
  /** The ids of its ancestors, the first one first, and then its own. */
  lineage: string[];
  origin: Origin;
  record: RunRecord;
  /** Counts the times that a worker took it. Only the newest holder may write. */
  lease: number;
  /** Workers that died with it since its last new checkpoint. */
  crashes: number;
  cancelReason?: string;
}

export interface RunRow {
  id: string;
  thread_id: string;
  lineage: string[];
  origin: string;
  record: string;
  lease: number;
  crashes: number;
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

/** Oldest first. With `for update`, no worker can take one of them until the transaction ends. */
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

/** Replaces the record of a run that no worker is carrying out: it has ended, or has never been taken. */
export async function rewriteRun(sql: Sql, record: RunRecord): Promise<void> {
  await sql.query(
    "update runs set status = $2, record = $3, cancel_reason = null, crashes = 0, updated_at = now() where id = $1",
    [record.id, record.status, JSON.stringify(record)],
  );
}

/** The run that a trigger has already led to. An event can be handled twice, when a process dies over it. */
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
