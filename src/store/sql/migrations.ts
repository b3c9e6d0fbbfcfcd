import { Fault } from "../../core/fault.ts";
import type { Database } from "./database.ts";

/**
 * Each entry is one version of the schema. Append to it, and never edit one that was released.
 * JSON is kept as text, because `jsonb` refuses the NUL characters that a command's output can hold.
 */
const MIGRATIONS: readonly (readonly string[])[] = [
  [
    `create table threads (
      id text primary key,
      repository_id text not null,
      number integer not null,
      pull_number integer,
      branch text,
      state text not null,
      pruned_cost_usd double precision not null default 0
    )`,
    "create index threads_by_pull on threads (repository_id, pull_number)",
    "create unique index threads_by_branch on threads (repository_id, branch)",
    `create table runs (
      id text primary key,
      position bigint generated always as identity,
      thread_id text not null references threads,
      repository_id text not null,
      installation_id text not null,
      lineage text[] not null,
      origin text not null,
      status text not null,
      record text not null,
      progress text not null default '',
      published text,
      budget_usd double precision,
      lease integer not null default 0,
      held boolean not null default false,
      crashes integer not null default 0,
      cancel_reason text,
      claimed_at timestamptz,
      seen_at timestamptz,
      updated_at timestamptz not null default now()
    )`,
    "create index runs_by_thread on runs (thread_id, position)",
    "create index runs_by_repository on runs (repository_id, claimed_at)",
    "create index runs_unfinished on runs (repository_id) where status in ('queued', 'running')",
    `create table triggers (
      thread_id text not null references threads,
      key text not null,
      run_id text not null references runs on delete cascade,
      queued boolean not null,
      created_at timestamptz not null default now(),
      primary key (thread_id, key)
    )`,
    `create table charges (
      id text primary key,
      run_id text not null references runs on delete cascade,
      lineage text[] not null,
      installation_id text not null,
      day date not null default (now() at time zone 'utc')::date,
      usd double precision not null,
      settled boolean not null default false
    )`,
    "create index charges_by_run on charges (run_id)",
    "create index charges_by_lineage on charges using gin (lineage)",
    "create index charges_by_day on charges (installation_id, day)",
    "create table blobs (hash text primary key, bytes bytea not null, stored_at timestamptz not null default now())",
    `create table thread_blobs (
      thread_id text not null,
      hash text not null references blobs,
      stored_at timestamptz not null default now(),
      primary key (thread_id, hash)
    )`,
    "create index thread_blobs_by_hash on thread_blobs (hash)",
  ],
];

export async function migrate(database: Database): Promise<void> {
  await database.transaction(async (sql) => {
    await sql.query("select pg_advisory_xact_lock(hashtext('orchestrate migrations'))");
    await sql.query("create table if not exists migrations (version integer primary key)");
    const applied = (await sql.query("select version from migrations")).length;
    if (applied > MIGRATIONS.length) {
      const message = `The database has schema version ${applied}, and this release knows up to ${MIGRATIONS.length}.`;
      throw new Fault("database-too-new", message, "Upgrade Orchestrate.");
    }
    for (const [index, statements] of MIGRATIONS.entries()) {
      if (index < applied) continue;
      for (const statement of statements) await sql.query(statement);
      await sql.query("insert into migrations values ($1)", [index + 1]);
    }
  });
}
