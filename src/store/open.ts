import type { Database } from "./sql/database.ts";
import { migrate } from "./sql/migrations.ts";
import { openQueues, type Queues } from "./sql/queues.ts";
import { sqlThreadStore } from "./sql/threads.ts";
import type { ThreadStore } from "./thread-store.ts";

export interface StoreOptions {
  dataDir: string;
  /** Without it, the database is embedded, in `dataDir`. */
  databaseUrl?: string;
  /** Failures in the background, such as a dropped connection. */
  onError(error: unknown): void;
}

export interface Store {
  database: Database;
  queues: Queues;
  threads: ThreadStore;
  close(): Promise<void>;
}

export async function openStore({ dataDir, databaseUrl, onError }: StoreOptions): Promise<Store> {
  const database = databaseUrl
    ? await (await import("./sql/postgres.ts")).openPostgres(databaseUrl, onError)
    : await (await import("./sql/embedded.ts")).openEmbedded(dataDir);
  try {
    await migrate(database);
    const queues = await openQueues(database, onError);
    const threads = sqlThreadStore(database, queues);
    return { database, queues, threads, close: () => queues.close().finally(() => database.close()) };
  } catch (error) {
    await database.close();
    throw error;
  }
}
