import type { ConstructorOptions } from "pg-boss";

export interface Sql {
  query<Row = unknown>(text: string, values?: unknown[]): Promise<Row[]>;
}

/** The embedded database or a PostgreSQL server. Both take the same SQL. */
export interface Database extends Sql {
  /** True if no other process can use the database, so any job that is active at start was interrupted. */
  readonly exclusive: boolean;
  /** Aborts, with a `Fault`, when only a new process can use the database again. */
  readonly broken?: AbortSignal;
  /** A connection for queries that an HTTP caller waits for. It does not queue behind the workers' statements. */
  readonly urgent: Sql;
  /** How pg-boss connects to this database. */
  readonly queueOptions: ConstructorOptions;
  /** The embedded database has one connection: inside `work`, a query on anything but `sql` would wait forever. */
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result>;
  /** Vacuums and checkpoints the embedded database. A PostgreSQL server does that by itself. */
  maintain(): Promise<void>;
  close(): Promise<void>;
}

/** Adapts a connection of either driver. */
export function sqlOf(connection: { query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }> }): Sql {
  return {
    query: async <Row>(text: string, values?: unknown[]) => (await connection.query(text, values)).rows as Row[],
  };
}
