import { type Thread, type ThreadRuns, type ThreadStore, threadStateSchema } from "../thread-store.ts";
import { threadBlobs } from "./blobs.ts";
import type { Database, Sql } from "./database.ts";
import type { Queues } from "./queues.ts";
import { assertRoomForTicket, cancelRuns, rewriteRun, selectRuns } from "./runs.ts";

interface ThreadRow {
  id: string;
  number: number;
  pull_number: number | null;
  branch: string | null;
  state: string;
}

async function selectThread(sql: Sql, condition: string, values: unknown[]): Promise<Thread | undefined> {
  const [row] = await sql.query<ThreadRow>(`select * from threads where ${condition}`, values);
  if (!row) return undefined;
  const { id, number, pull_number, branch, state } = row;
  return {
    ...threadStateSchema.parse(JSON.parse(state)),
    id,
    number,
    pullNumber: pull_number ?? undefined,
    branch: branch ?? undefined,
  };
}

async function getThread(sql: Sql, id: string, lock: "for update" | "" = ""): Promise<Thread> {
  const thread = await selectThread(sql, `id = $1 ${lock}`, [id]);
  if (!thread) throw new Error(`There is no thread ${id}`);
  return thread;
}

async function runOfTrigger(sql: Sql, threadId: string, key: string): Promise<string | undefined> {
  const text = "select run_id from triggers where thread_id = $1 and key = $2";
  return (await sql.query<{ run_id: string }>(text, [threadId, key]))[0]?.run_id;
}

export function sqlThreadStore(database: Database, queues: Queues): ThreadStore {
  return {
    find(repositoryId, number) {
      const condition = "repository_id = $1 and (number = $2 or pull_number = $2) order by number limit 1";
      return selectThread(database, condition, [String(repositoryId), number]);
    },
    findByBranch: (repositoryId, branch) =>
      selectThread(database, "repository_id = $1 and branch = $2", [String(repositoryId), branch]),
    async ensure(repositoryId, number, isPull) {
      const id = `${repositoryId}#${number}`;
      await database.query(
        `insert into threads (id, repository_id, number, pull_number, state) values ($1, $2, $3, $4, '{}')
         on conflict do nothing`,
        [id, String(repositoryId), number, isPull ? number : null],
      );
      return getThread(database, id);
    },
    get: (id) => getThread(database, id),
    runs: (id) => selectRuns(database, "where thread_id = $1 order by position", [id]),
    findRun: async (runId) => (await selectRuns(database, "where id = $1", [runId]))[0],
    runOfTrigger: (id, key) => runOfTrigger(database, id, key),
    async costUsd(id, exceptRunId = "") {
      const [row] = await database.query<{ usd: number }>(
        `select pruned_cost_usd + coalesce(
           (select sum(usd) from charges join runs on runs.id = run_id where thread_id = $1 and run_id <> $2 and settled), 0
         ) as usd from threads where id = $1`,
        [id, exceptRunId],
      );
      return row?.usd ?? 0;
    },
    blobs: (id) => threadBlobs(database, id),
    cancel: (cancellation) => cancelRuns(database, cancellation),
    async change(id, change) {
      let hasQueued = false;
      const result = await database.transaction(async (sql) => {
        const thread = await getThread(sql, id, "for update");
        const queue: ThreadRuns["queue"] = async (run, delayMs) => {
          await queues.addRun(sql, run, delayMs);
          hasQueued = true;
        };
        const changed = await change(thread, { ...runsOf(sql, id), queue });
        await sql.query("update threads set pull_number = $2, branch = $3, state = $4 where id = $1", [
          id,
          thread.pullNumber ?? null,
          thread.branch ?? null,
          JSON.stringify(threadStateSchema.parse(thread)),
        ]);
        return changed;
      });
      // A worker can see the job only once the transaction has ended.
      if (hasQueued) queues.added.emit("runs");
      return result;
    },
  };
}

/** A thread's runs and triggers, in the transaction that has locked the thread. */
function runsOf(sql: Sql, threadId: string): Omit<ThreadRuns, "queue"> {
  return {
    list: () => selectRuns(sql, "where thread_id = $1 order by position for update", [threadId]),
    runOfTrigger: (key) => runOfTrigger(sql, threadId, key),
    async recordTrigger({ key, runId, queued }) {
      const text = "insert into triggers (thread_id, key, run_id, queued) values ($1, $2, $3, $4)";
      await sql.query(text, [threadId, key, runId, queued]);
    },
    async startsInLastHour() {
      const text = "select 1 from triggers where thread_id = $1 and queued and created_at > now() - interval '1 hour'";
      return (await sql.query(text, [threadId])).length;
    },
    async insert({ lineage, origin, record }) {
      if (lineage.length > 1) await assertRoomForTicket(sql, lineage);
      const place = [String(origin.place.repositoryId), String(origin.place.installationId)];
      await sql.query(
        `insert into runs (id, thread_id, repository_id, installation_id, lineage, origin, status, record)
         values ($1, $2, $3, $4, $5, $6, $7, $8)`,
        [record.id, threadId, ...place, lineage, JSON.stringify(origin), record.status, JSON.stringify(record)],
      );
    },
    rewrite: (record) => rewriteRun(sql, record),
  };
}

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
