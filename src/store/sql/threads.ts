import { z } from "zod";
import { waiverSchema } from "../../core/run-record.ts";
import type { Database, Sql } from "./database.ts";

export const threadStateSchema = z.object({
  waivers: z.array(waiverSchema).default([]),
  nextFinding: z.number().default(1),
  /** Fix rounds spent on the repository's own checks since a person last acted. */
  ciRounds: z.number().default(0),
  /** Replies that are given once per thread, by name. */
  told: z.array(z.string()).default([]),
  /** What writers have said to the newest run that listened, and whether it takes more. */
  inbox: z
    .object({
      runId: z.string(),
      isOpen: z.boolean(),
      messages: z.array(z.object({ key: z.string(), text: z.string() })),
    })
    .optional(),
});

/** An issue with the pull request that was opened for it, or somebody's pull request alone. */
export interface Thread extends z.infer<typeof threadStateSchema> {
  id: string;
  /** The number, else the pull request's. */
  number: number;
  pullNumber?: number;
  /** The branch that was named for the issue. */
  branch?: string;
}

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

/** Finds a thread by the number of its issue or of its pull request. */
export function findThread(sql: Sql, repositoryId: number, number: number): Promise<Thread | undefined> {
  const condition = "repository_id = $1 and (number = $2 or pull_number = $2) order by number limit 1";
  return selectThread(sql, condition, [String(repositoryId), number]);
}

export function findThreadByBranch(sql: Sql, repositoryId: number, branch: string): Promise<Thread | undefined> {
  return selectThread(sql, "repository_id = $1 and branch = $2", [String(repositoryId), branch]);
}

export async function ensureThread(sql: Sql, repositoryId: number, number: number, isPull: boolean): Promise<Thread> {
  const id = `${repositoryId}#${number}`;
  await sql.query(
    `insert into threads (id, repository_id, number, pull_number, state) values ($1, $2, $3, $4, '{}')
     on conflict do nothing`,
    [id, String(repositoryId), number, isPull ? number : null],
  );
  return getThread(sql, id);
}

export async function getThread(sql: Sql, id: string, lock: "for update" | "" = ""): Promise<Thread> {
  const thread = await selectThread(sql, `id = $1 ${lock}`, [id]);
  if (!thread) throw new Error(`There is no thread ${id}`);
  return thread;
}

/** Runs `change` with the thread locked against every other process, and stores what it did to the thread. */
export function changeThread<Result>(
  database: Database,
  id: string,
  change: (thread: Thread, sql: Sql) => Promise<Result> | Result,
): Promise<Result> {
  return database.transaction(async (sql) => {
    const thread = await getThread(sql, id, "for update");
    const result = await change(thread, sql);
    await sql.query("update threads set pull_number = $2, branch = $3, state = $4 where id = $1", [
      id,
      thread.pullNumber ?? null,
      thread.branch ?? null,
      JSON.stringify(threadStateSchema.parse(thread)),
    ]);
    return result;
  });
}

/** What all of a thread's runs were charged, pruned ones included, apart from the run given. */
export async function otherRunsCostUsd(sql: Sql, threadId: string, runId: string): Promise<number> {
  const [row] = await sql.query<{ usd: number }>(
    `select pruned_cost_usd + coalesce(
       (select sum(usd) from charges join runs on runs.id = run_id where thread_id = $1 and run_id <> $2 and settled), 0
     ) as usd from threads where id = $1`,
    [threadId, runId],
  );
  return row?.usd ?? 0;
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
