import { existsSync } from "node:fs";
import { join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { failed, ok, type Result } from "./check.ts";

/** Checks the database without migrating it, since a server of an older release may be using the same database. */
export function checkDatabase(dataDir: string, databaseUrl: string | undefined): Promise<Result> {
  return databaseUrl ? checkPostgres(databaseUrl) : checkEmbedded(dataDir);
}

async function checkPostgres(url: string): Promise<Result> {
  const database = await (await import("../../store/sql/postgres.ts")).openPostgres(url, () => {});
  const [server] = await database
    .query<{ version: string; number: number; may_create: boolean; standby: boolean }>(
      `select current_setting('server_version') as version, current_setting('server_version_num')::integer as number,
         pg_is_in_recovery() as standby,
         has_database_privilege(current_database(), 'create')
           and coalesce(has_schema_privilege(current_schema(), 'create'), false) as may_create`,
    )
    .finally(() => database.close());
  const name = `PostgreSQL ${server?.version.split(" ")[0]}`;
  if (!server || server.number < 130_000) return failed(`${name} is too old.`, "Use PostgreSQL 13 or later.");
  if (server.standby) return failed(`${name} is a read-only standby.`, "Point DATABASE_URL at the primary.");
  if (server.may_create) return ok(name);
  return failed(`${name} does not let this user create tables.`, "Make the user in DATABASE_URL the database's owner.");
}

async function checkEmbedded(dataDir: string): Promise<Result> {
  if (!existsSync(join(dataDir, "database"))) return ok("embedded, and made at the first start");
  try {
    const database = await (await import("../../store/sql/embedded.ts")).openEmbedded(dataDir);
    await database.query("select 1").finally(() => database.close());
    return ok("embedded");
  } catch (error) {
    if (error instanceof Fault && error.code === "database-in-use") return ok("embedded, and open in a running server");
    throw error;
  }
}
