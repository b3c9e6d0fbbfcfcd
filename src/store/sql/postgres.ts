import pg from "pg";
import { Fault, messageOf } from "../../core/fault.ts";
import { type Database, type Sql, sqlOf } from "./database.ts";

const CONNECT_TIMEOUT_MS = 10_000;
/** A process that is frozen inside a transaction must not hold its locks against the others. */
const IDLE_TRANSACTION_MS = 15_000;
const QUERY_TIMEOUT_MS = 120_000;

export async function openPostgres(url: string, onError: (error: unknown) => void): Promise<Database> {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: "orchestrate",
    keepAlive: true,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idle_in_transaction_session_timeout: IDLE_TRANSACTION_MS,
    query_timeout: QUERY_TIMEOUT_MS,
  });
  // Without listeners, a connection that the server closes would end this process.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", onError));
  try {
    await pool.query("select 1");
  } catch (cause) {
    await pool.end();
    const remedy = "Check DATABASE_URL, and that the server is running and the database exists.";
    throw new Fault("database-unreachable", `PostgreSQL cannot be reached: ${messageOf(cause)}`, remedy, { cause });
  }
  return {
    ...sqlOf(pool),
    exclusive: false,
    // The queues, which are the busiest, have a pool of their own.
    urgent: sqlOf(pool),
    queueOptions: { connectionString: url, max: 4, connectionTimeoutMillis: CONNECT_TIMEOUT_MS },
    transaction: (work) => inTransaction(pool, work),
    maintain: () => Promise.resolve(),
    close: () => pool.end(),
  };
}

async function inTransaction<Result>(pool: pg.Pool, work: (sql: Sql) => Promise<Result>): Promise<Result> {
  const client = await pool.connect();
  let broken = false;
  try {
    await client.query("begin");
    const result = await work(sqlOf(client));
    await client.query("commit");
    return result;
  } catch (error) {
    await client.query("rollback").catch(() => {
      broken = true;
    });
    throw error;
  } finally {
    client.release(broken);
  }
}
