import { Fault } from "../../core/fault.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Sql } from "./database.ts";

/** Refuses one more run under the run that a person started. In a transaction, the room is held until that ends. */
export async function assertRoomForTicket(sql: Sql, [root]: readonly string[]): Promise<void> {
  await sql.query("select pg_advisory_xact_lock(hashtext('orchestrate tickets'), hashtext($1))", [root]);
  const tickets = await sql.query("select id from runs where $1 = any(lineage) and id <> $1", [root]);
  if (tickets.length < LIMITS.tickets) return;
  const message = `One request may lead to at most ${LIMITS.tickets} further runs, and it has.`;
  throw new Fault("ticket-refused", message, "Do the work in this run, or leave it to a person.", { reach: "agent" });
}
