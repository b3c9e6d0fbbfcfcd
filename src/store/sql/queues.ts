import { EventEmitter } from "node:events";
import { Mutex } from "async-mutex";
import { type Job as BossJob, type Db, type FetchOptions, PgBoss } from "pg-boss";
import { sha256 } from "../../core/digest.ts";
import type { StoredRun } from "../thread-store.ts";
import type { Database, Sql } from "./database.ts";
import { retryDuringOutage } from "./outage.ts";

export type QueueName = "events" | "runs";

const DAY_SECONDS = 86_400;
/** A job whose holder has been silent this long goes to another worker. It is the least that pg-boss allows. */
const HEARTBEAT_SECONDS = 10;
/**
 * How often each process checks for missed heartbeats, and the least time between two checks by any process. If both
 * were equal, a check that came a moment early would be skipped. Two crashes in a row are recovered within 30 seconds.
 */
const SUPERVISION = { superviseIntervalSeconds: 2, monitorIntervalSeconds: 1.5 };
const EMBEDDED_SUPERVISION = { superviseIntervalSeconds: 5, monitorIntervalSeconds: 5 };

const QUEUE_OPTIONS = {
  events: {
    // Three days' worth. GitHub counts a stored event as delivered, so nothing else would bring it back.
    retryLimit: 440,
    retryDelay: 2,
    retryBackoff: true,
    retryDelayMax: 600,
    // GitHub resends a delivery for up to 7 days, and a kept job is what shows it to be a repeat.
    deleteAfterSeconds: 8 * DAY_SECONDS,
  },
  // A job that ran out of retries would block its key for good, so the worker decides when to give up on a run.
  runs: {
    policy: "key_strict_fifo",
    retryLimit: 1_000_000,
    retryDelay: 0,
    expireInSeconds: DAY_SECONDS - 1,
    retentionSeconds: 365 * DAY_SECONDS,
    deleteAfterSeconds: DAY_SECONDS,
  },
} as const;

export interface Job {
  /** An event as JSON, or a run's id. */
  body: string;
  /** How many times the job was taken before. */
  attempt: number;
  /** Call this every few seconds, or the job goes to another worker. */
  touch(): Promise<void>;
  complete(): Promise<void>;
  /** Puts the job back in the queue. A run keeps its place at the head of its thread. */
  retry(): Promise<void>;
}

export interface Queues {
  /** Emits a queue's name when this process has added to it, which spares its own worker the wait for a poll. */
  added: EventEmitter<Record<QueueName, []>>;
  /** False when an event with that key was stored before. */
  addEvent(key: string, body: string): Promise<boolean>;
  hasEvent(key: string): Promise<boolean>;
  /** Part of the caller's transaction, so that a run never exists without its job. */
  addRun(sql: Sql, run: Pick<StoredRun, "id" | "threadId" | "origin">, delayMs?: number): Promise<void>;
  /** Takes up to `count` events, oldest first. */
  takeEvents(count: number): Promise<Job[]>;
  /** The next run of a thread that has none under way, with the repositories taking turns. */
  takeRun(): Promise<Job | undefined>;
  /** Jobs that are waiting or under way. */
  backlog(): Promise<Record<QueueName, number>>;
  close(): Promise<void>;
}

interface JobData {
  body: string;
  /** Orders the events that are taken together. */
  addedAt?: number;
}

interface NewEvent {
  id: string;
  data: JobData;
}

/** The retry count keeps a worker that was frozen from completing a job that another worker has since taken. */
type Attempt = Pick<BossJob, "id" | "retryCount">;

export async function openQueues(database: Database, onError: (error: unknown) => void): Promise<Queues> {
  const boss = await startBoss(database, onError);
  const added: Queues["added"] = new EventEmitter();
  const store = inBatches((events: NewEvent[]) => storeEvents(boss, database.urgent, events));
  const takers = { events: taker(boss, "events"), runs: taker(boss, "runs") };
  return {
    added,
    async addEvent(key, body): Promise<boolean> {
      const isNew = await store({
        id: jobId(key),
        data: { body, addedAt: performance.timeOrigin + performance.now() },
      });
      added.emit("events");
      return isNew;
    },
    hasEvent: async (key) => (await boss.findJobs("events", { id: jobId(key) })).length > 0,
    async addRun(sql, run, delayMs = 0): Promise<void> {
      await boss.send(
        "runs",
        { body: run.id },
        {
          singletonKey: run.threadId,
          group: { id: String(run.origin.place.repositoryId) },
          ...(delayMs > 0 && { startAfter: delayMs / 1000 }),
          db: through(sql),
        },
      );
    },
    takeEvents: (batchSize) => takers.events({ batchSize }),
    async takeRun(): Promise<Job | undefined> {
      const turns = await waitingRepositories(database);
      for (const index of turns.keys()) {
        const [job] = await takers.runs({ ignoreGroups: turns.slice(index + 1) });
        if (job) return job;
      }
      return undefined;
    },
    backlog: () => readBacklog(database),
    close: () => boss.stop({ graceful: false }),
  };
}

async function startBoss(database: Database, onError: (error: unknown) => void): Promise<PgBoss> {
  const boss = new PgBoss({
    ...database.queueOptions,
    schedule: false,
    ...(database.exclusive ? EMBEDDED_SUPERVISION : SUPERVISION),
  });
  boss.on("error", onError);
  await boss.start();
  // The embedded database has one process, so a missed heartbeat only means that the process was busy or asleep.
  const heartbeat = database.exclusive ? {} : { heartbeatSeconds: HEARTBEAT_SECONDS };
  for (const [name, options] of Object.entries(QUEUE_OPTIONS)) {
    await boss.createQueue(name, { ...options, ...heartbeat });
    // `createQueue` does not change a queue that an earlier release created.
    const { policy: _, ...changeable } = { policy: undefined, ...options };
    await boss.updateQueue(name, changeable);
    if (!database.exclusive) continue;
    const cutShort = await database.query<{ id: string }>(
      "select id from pgboss.job where name = $1 and state = 'active'",
      [name],
    );
    for (const { id } of cutShort) await boss.fail(name, id);
  }
  return boss;
}

function through(sql: Sql): Db {
  return { executeSql: async (text, values) => ({ rows: await sql.query(text, values) }) };
}

/** Stores the events, and returns for each whether it is new. */
async function storeEvents(boss: PgBoss, sql: Sql, events: NewEvent[]): Promise<boolean[]> {
  const distinct = events.filter(({ id }, index) => events.findIndex((other) => other.id === id) === index);
  // GitHub may time out during an outage, but storing the event late is still faster than a redelivery.
  const stored = new Set(
    await retryDuringOutage(() => boss.insert("events", distinct, { db: through(sql), returnId: true })),
  );
  return events.map(({ id }) => stored.delete(id));
}

function taker(boss: PgBoss, name: QueueName): (options: FetchOptions) => Promise<Job[]> {
  const complete = inBatches<Attempt, void>(async (attempts) => {
    await retryDuringOutage(() => boss.complete(name, attempts));
    return [];
  });
  const jobOf = ({ id, data, retryCount }: BossJob<JobData>): Job => ({
    body: data.body,
    attempt: retryCount,
    touch: async () => void (await boss.touch(name, { id, retryCount })),
    complete: () => complete({ id, retryCount }),
    retry: async () => void (await retryDuringOutage(() => boss.fail(name, { id, retryCount }))),
  });
  return async (options) => {
    const jobs = await boss.fetch<JobData>(name, options);
    return jobs.sort((a, b) => (a.data.addedAt ?? 0) - (b.data.addedAt ?? 0)).map(jobOf);
  };
}

/** A job's id has to be a UUID. */
function jobId(key: string): string {
  const hex = sha256(key);
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
}

/** The repositories with a run waiting, ordered by fewest active runs, then by longest since last served. */
async function waitingRepositories(sql: Sql): Promise<string[]> {
  const rows = await sql.query<{ group_id: string }>(
    `select group_id from pgboss.job where name = 'runs' and state <= 'active'
     group by group_id having bool_or(state < 'active')
     order by count(*) filter (where state = 'active'),
       (select max(claimed_at) from runs where repository_id = group_id) nulls first, min(created_on)`,
  );
  return rows.map((row) => row.group_id);
}

async function readBacklog(sql: Sql): Promise<Record<QueueName, number>> {
  const [row] = await sql.query<Record<QueueName, number>>(
    `select count(*) filter (where name = 'events')::integer as events, count(*) filter (where name = 'runs')::integer as runs
     from pgboss.job where state <= 'active'`,
  );
  return row ?? { events: 0, runs: 0 };
}

/** The pause between two writes. A statement and its flush cost about the same for one row as for many. */
const SPACING_MS = 30;
const MAX_BATCH = 200;

/**
 * Returns a function that writes one item. The first item is written at once, and items that arrive during a write
 * go into the next batch. `write` returns a result for each item, in order.
 */
function inBatches<Item, Result>(write: (items: Item[]) => Promise<Result[]>): (item: Item) => Promise<Result> {
  const writer = new Mutex();
  let next: { items: Item[]; results: Promise<Result[]> } | undefined;
  return async (item) => {
    if (!next || next.items.length >= MAX_BATCH) {
      const items: Item[] = [];
      const results = writer.acquire().then((release) => {
        if (next?.items === items) next = undefined;
        return write(items).finally(() => setTimeout(release, SPACING_MS));
      });
      next = { items, results };
    }
    const index = next.items.push(item) - 1;
    return (await next.results)[index] as Result;
  };
}
