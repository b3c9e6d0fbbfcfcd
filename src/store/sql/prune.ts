import type { Database } from "./database.ts";

/**
 * Deletes the runs and blobs of threads on which nothing has happened for that many days. The thread stays, with its
 * pull request, waivers and total cost. Gives the number of runs deleted.
 */
export function pruneRuns(database: Database, keepDays: number): Promise<number> {
  return database.transaction(async (sql) => {
    const old = "now() - make_interval(days => $1)";
    const idle = await sql.query<{ id: string }>(
      `select id from threads where id in (
         select thread_id from runs group by thread_id
         having max(updated_at) < ${old} and not bool_or(status in ('queued', 'running'))
       ) for update skip locked`,
      [keepDays],
    );
    const ids = idle.map((thread) => thread.id);
    await sql.query(
      `update threads set pruned_cost_usd = pruned_cost_usd + coalesce(
         (select sum(usd) from charges join runs on runs.id = run_id where thread_id = threads.id), 0
       ) where id = any($1)`,
      [ids],
    );
    const deleted = await sql.query("delete from runs where thread_id = any($1) returning id", [ids]);
    await sql.query(
      `delete from thread_blobs where stored_at < ${old}
       and not exists (select 1 from runs where runs.thread_id = thread_blobs.thread_id)`,
      [keepDays],
    );
    await sql.query(
      `delete from blobs where stored_at < ${old} and not exists (select 1 from thread_blobs where thread_blobs.hash = blobs.hash)`,
      [keepDays],
    );
    return deleted.length;
  });
}
