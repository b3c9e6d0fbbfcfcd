import type { ConstructorOptions } from "pg-boss";

export interface Sql {
  query<Row = unknown>(text: string, values?: unknown[]): Promise<Row[]>;
}

/** The embedded database or a PostgreSQL server. Both take the same SQL. */
export interface Database extends Sql {
  /** No other process can be using it, so whatever it shows as under way at start was cut short. */
  readonly exclusive: boolean;
  /** Aborts, with a `Fault`, when only a new process can use the database again. */
  readonly broken?: AbortSignal;
  /** For what someone outside is waiting on. It does not queue behind the workers' statements. */
  readonly urgent: Sql;
  /** How the queues reach it. */
  readonly queueOptions: ConstructorOptions;
  /** The embedded database has one connection: inside `work`, a query on anything but `sql` would wait forever. */
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result>;
  /** The upkeep that a server does by itself in the background. */
  maintain(): Promise<void>;
  close(): Promise<void>;
}
