import { Stop } from "../../core/fault.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { StoredRun } from "../thread-store.ts";
import type { Database, Sql } from "./database.ts";
import { retryDuringOutage, retrying } from "./outage.ts";
import { type RunRow, runOfRow } from "./runs.ts";

export type Lease = Pick<StoredRun, "id" | "lease">;

export function leaseLost(): Stop {
  return new Stop("handed-back", "Another worker has taken this run over.");
}

/** Takes over the run's lease. A worker that never released it has crashed, so its reservations are charged. */
export async function claimRun(database: Database, id: string): Promise<StoredRun | undefined> {
  const row = await database.transaction(async (sql) => {
    const [claimed] = await sql.query<RunRow>(
      `update runs set lease = lease + 1, crashes = crashes + held::integer, held = true, claimed_at = now(), seen_at = now()
       where id = $1 returning *`,
      [id],
    );
    await sql.query("update charges set settled = true where run_id = $1 and not settled", [id]);
    return claimed;
  });
  return row && runOfRow(row);
}

/** Records the worker's heartbeat. Returns why the worker must stop, if the run was cancelled or taken over. */
export async function renewLease(sql: Sql, { id, lease }: Lease): Promise<Stop | undefined> {
  const [row] = await sql.query<{ cancel_reason: string | null }>(
    "update runs set seen_at = now() where id = $1 and lease = $2 returning cancel_reason",
    [id, lease],
  );
  if (!row) return leaseLost();
  return row.cancel_reason === null ? undefined : new Stop("cancelled", row.cancel_reason);
}

export async function assertLease(sql: Sql, { id, lease }: Lease): Promise<void> {
  const rows = await retrying(sql).query("select 1 from runs where id = $1 and lease = $2", [id, lease]);
  if (rows.length === 0) throw leaseLost();
}

/** A fingerprint of the run's progress. Only a change in it resets the crash count, since a recovery also saves. */
function progressOf(record: RunRecord): string {
  const stages = record.stages.map(({ status, built, checks, swarm }) => [
    status !== "pending" && status !== "running",
    built,
    checks.length,
    swarm?.phase,
  ]);
  return JSON.stringify([record.commits.length, stages]);
}

export async function saveCheckpoint(sql: Sql, { id, lease }: Lease, record: RunRecord): Promise<void> {
  const values = [id, lease, record.status, JSON.stringify(record), progressOf(record)];
  const saved = await retrying(sql).query(
    `update runs set status = $3, record = $4, progress = $5, updated_at = now(),
         crashes = case when progress = $5 then crashes else 0 end
       where id = $1 and lease = $2 returning id`,
    values,
  );
  if (saved.length === 0) throw leaseLost();
}

/** What the publisher remembers about the run's comments and checks. */
export async function loadPublished(sql: Sql, id: string): Promise<unknown> {
  const text = "select published from runs where id = $1";
  const [row] = await retrying(sql).query<{ published: string | null }>(text, [id]);
  return row?.published ? JSON.parse(row.published) : undefined;
}

export async function savePublished(sql: Sql, { id, lease }: Lease, state: unknown): Promise<void> {
  const text = "update runs set published = $3 where id = $1 and lease = $2";
  await retrying(sql).query(text, [id, lease, JSON.stringify(state)]);
}

export async function releaseRun(sql: Sql, { id, lease }: Lease): Promise<void> {
  await retryDuringOutage(async () => {
    const held = await sql.query("update runs set held = false where id = $1 and lease = $2 returning id", [id, lease]);
    if (held.length > 0) await sql.query("update charges set settled = true where run_id = $1 and not settled", [id]);
  });
}

/** Fails a run whose record cannot be read, so that nothing counts it as under way. */
export async function abandonRun(sql: Sql, id: string): Promise<void> {
  await sql.query("update runs set status = 'failed', held = false, updated_at = now() where id = $1", [id]);
}
