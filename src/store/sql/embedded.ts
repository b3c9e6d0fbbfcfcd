import { existsSync, fsyncSync } from "node:fs";
import { readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { PGlite, types } from "@electric-sql/pglite";
import { Mutex } from "async-mutex";
import pLimit from "p-limit";
import { fromPglite } from "pg-boss";
import { Fault, messageOf } from "../../core/fault.ts";
import { yieldThread } from "../../core/yield-thread.ts";
import { flush } from "../folder/file.ts";
import { announcePresence, type Presence } from "../presence.ts";
import { type Database, sqlOf } from "./database.ts";

// `-F` turns fsync off. Of the ways to flush the log, only plain fsync reaches the file system from WebAssembly.
const START_PARAMETERS = [
  ...PGlite.defaultStartParams.filter((parameter) => parameter !== "-F"),
  ...["-c", "fsync=on", "-c", "wal_sync_method=fsync", "-c", "shared_buffers=16MB"],
];

/** PGlite's own conversion goes byte by byte, and holds the thread for seconds over one run's pictures. */
const BYTES = {
  serializers: { [types.BYTEA]: (bytes: Uint8Array): string => `\\x${Buffer.from(bytes).toString("hex")}` },
  parsers: { [types.BYTEA]: (text: string): Buffer => Buffer.from(text.slice(2), "hex") },
};

interface NodeFileSystem {
  stream_ops: { fsync?: (stream: { nfd?: number }) => number };
}

/** PostgreSQL inside this process, in `dataDir/database`. */
export async function openEmbedded(dataDir: string): Promise<Database> {
  const lock = await lockFolder(dataDir);
  const folder = join(dataDir, "database");
  // Optimising PostgreSQL's code would take seconds of CPU and 60 MB, and short statements get no faster by it.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  try {
    if (!existsSync(folder)) await initialise(folder);
    const { pglite, broken } = await start(folder);
    return wrap(pglite, broken, lock);
  } catch (cause) {
    await lock.close();
    const remedy = "Check that the disk has room and that this user can write there, or restore it from a backup.";
    throw new Fault("database-unusable", `The database in ${folder} did not open: ${messageOf(cause)}`, remedy, {
      cause,
    });
  }
}

async function start(folder: string): Promise<{ pglite: PGlite; broken: AbortSignal }> {
  const breakdown = new AbortController();
  const onStderr = (line: string): boolean => {
    const cause = /\bPANIC: +(.*)/.exec(line)?.[1];
    const remedy = `Check the disk that holds ${folder}, free some space if it is full, and start the server again.`;
    if (cause)
      breakdown.abort(new Fault("database-stopped", `The database has stopped: ${cause}`, remedy, { reach: "run" }));
    return true;
  };
  const pglite = await PGlite.create(folder, { startParams: START_PARAMETERS, onStderr, ...BYTES });
  passFsyncThrough(pglite);
  // Once PostgreSQL has panicked, as it does when its log cannot be written, the next query would spin forever.
  const execute = pglite.execProtocolRawSync.bind(pglite);
  pglite.execProtocolRawSync = (message): Uint8Array => {
    breakdown.signal.throwIfAborted();
    return execute(message);
  };
  return { pglite, broken: breakdown.signal };
}

async function lockFolder(dataDir: string): Promise<Presence> {
  const lock = await announcePresence(join(dataDir, "lock")).catch((cause: unknown) => {
    const remedy = "Set ORCHESTRATE_DATA_DIR to a folder on a local disk that this user can write to.";
    throw new Fault("data-dir-unusable", `${dataDir} cannot be used: ${messageOf(cause)}`, remedy, { cause });
  });
  if ((await lock.others()).length === 0) return lock;
  await lock.close();
  throw new Fault(
    "database-in-use",
    `Another Orchestrate process is using the embedded database in ${dataDir}.`,
    "Stop it, give this one its own ORCHESTRATE_DATA_DIR, or set DATABASE_URL so that both share a PostgreSQL server.",
  );
}

/** Creates the database in another folder and renames it, so that a first start that is killed leaves no half-made database. */
async function initialise(folder: string): Promise<void> {
  const draft = `${folder}.new`;
  await rm(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  await pLimit(16).map(await readdir(draft, { recursive: true }), (name) => flush(join(draft, name)));
  await rename(draft, folder);
  await flush(join(folder, ".."));
}

/** PGlite's bridge to the real file system has no fsync, and reports success without doing one. */
function passFsyncThrough(pglite: PGlite): void {
  const { NODEFS } = pglite.Module as unknown as { NODEFS: NodeFileSystem };
  NODEFS.stream_ops.fsync = ({ nfd }): number => {
    if (nfd !== undefined) fsyncSync(nfd);
    return 0;
  };
}

function wrap(pglite: PGlite, broken: AbortSignal, lock: Presence): Database {
  const connection = new Mutex();
  // Statements run on this thread, so the event loop gets some turns between one and the next.
  const exclusively = async <Result>(work: () => Promise<Result>, priority = 0): Promise<Result> => {
    const release = await connection.acquire(priority);
    try {
      return await work();
    } finally {
      void yieldThread().then(release);
    }
  };
  const [direct, forQueues] = [sqlOf(pglite), fromPglite(pglite)];
  return {
    query: (text, values) => exclusively(() => direct.query(text, values)),
    urgent: { query: (text, values) => exclusively(() => direct.query(text, values), 1) },
    exclusive: true,
    broken,
    queueOptions: {
      backend: "pglite",
      db: { ...forQueues, executeSql: (text, values) => exclusively(() => forQueues.executeSql(text, values)) },
    },
    transaction: (work) => exclusively(() => pglite.transaction((transaction) => work(sqlOf(transaction)))),
    async maintain(): Promise<void> {
      // With no background processes, nothing else reclaims dead rows or trims the write-ahead log.
      // Vacuuming one table at a time lets other statements run in between.
      const listing = "select oid::regclass::text as name from pg_class where relkind = 'r' and relpersistence = 'p'";
      const tables = await exclusively(() => direct.query<{ name: string }>(listing));
      for (const { name } of tables) await exclusively(() => pglite.exec(`vacuum analyze ${name}`));
      await exclusively(() => pglite.exec("checkpoint"));
    },
    async close(): Promise<void> {
      await exclusively(async () => broken.aborted || pglite.close()).finally(() => lock.close());
    },
  };
}
