import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Fault, messageOf } from "../../core/fault.ts";
import type { Sql } from "./database.ts";

const RETRY_FOR_MS = 120_000;
const PAUSE_MS = 500;

// PostgreSQL's classes for a lost connection, a shutdown or start-up, and an ended idle transaction, then Node's.
const OUTAGE_CODES = /^(08...|57P0[1-3]|25P03|53300|ECONNREFUSED|ECONNRESET|EPIPE|ETIMEDOUT|EAI_AGAIN|ENOTFOUND)$/;
// The driver reports these outages without an error code.
const OUTAGE_MESSAGES = /^(Connection terminated|Client has encountered a connection error|timeout exceeded when)/;
const DISK_FULL_CODES = ["53100", "ENOSPC"];

/** Waits out a restart of the database. `work` must be safe to repeat, because it may have succeeded unseen. */
export async function retryDuringOutage<Result>(work: () => Promise<Result>): Promise<Result> {
  const deadline = Date.now() + RETRY_FOR_MS;
  for (;;) {
    try {
      return await work();
    } catch (error) {
      const isOutage = OUTAGE_CODES.test(codeOf(error)) || OUTAGE_MESSAGES.test(messageOf(error));
      if (!isOutage || Date.now() > deadline) throw diskFullFault(error) ?? error;
      await sleep(PAUSE_MS);
    }
  }
}

/** The same connection, on which each statement waits out a restart of the database. */
export function retrying(sql: Sql): Sql {
  return { query: (text, values) => retryDuringOutage(() => sql.query(text, values)) };
}

export function diskFullFault(cause: unknown): Fault | undefined {
  if (!DISK_FULL_CODES.includes(codeOf(cause))) return undefined;
  const remedy = "Ask the operator to free some space, then comment `/orchestrate resume`.";
  return new Fault("disk-full", "The server's disk is full.", remedy, { reach: "run", cause });
}
