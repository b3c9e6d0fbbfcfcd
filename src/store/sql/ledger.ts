import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type CallBound, type Fit, fitCall, type Headroom, type Ledger, type Reservation } from "../../core/budget.ts";
import { Fault } from "../../core/fault.ts";
import type { StoredRun } from "../thread-store.ts";
import type { Database, Sql } from "./database.ts";
import { assertLease, leaseLost } from "./leases.ts";
import { retryDuringOutage, retrying } from "./outage.ts";

const WAIT_MS = 200;

type Spender = Pick<StoredRun, "id" | "lease" | "lineage" | "origin">;

export interface Budgets {
  runUsd: number;
  dailyUsd: number;
}

interface Cap extends Headroom {
  of: "run" | "ancestor" | "day";
  totalUsd: number;
}

/** A run's account. What it spends also counts against each of its ancestors, and against its installation's day. */
export async function openLedger(database: Database, run: Spender, budgets: Budgets): Promise<Ledger> {
  await assertLease(database, run);
  await retrying(database).query("update runs set budget_usd = $2 where id = $1", [run.id, budgets.runUsd]);
  return {
    async reserve(bound: CallBound, signal: AbortSignal): Promise<Reservation> {
      const id = randomUUID();
      for (;;) {
        signal.throwIfAborted();
        const fit = await retryDuringOutage(() =>
          database.transaction((sql) => tryToReserve(sql, { id, run, bound, dailyUsd: budgets.dailyUsd })),
        );
        if (fit.kind === "grant") {
          return { maxTokens: fit.maxTokens, usd: fit.usd, charge: (usd) => charge(database, id, usd) };
        }
        await sleep(WAIT_MS);
      }
    },
    spentUsd: () => runCostUsd(database, run.id),
  };
}

export async function runCostUsd(sql: Sql, runId: string): Promise<number> {
  const text = "select coalesce(sum(usd), 0) as usd from charges where run_id = $1 and settled";
  const [row] = await retrying(sql).query<{ usd: number }>(text, [runId]);
  return row?.usd ?? 0;
}

async function charge(sql: Sql, id: string, usd: number): Promise<void> {
  const text = "update charges set usd = $2, settled = true where id = $1 and not settled";
  await retrying(sql).query(text, [id, usd]);
}

async function tryToReserve(
  sql: Sql,
  call: { id: string; run: Spender; bound: CallBound; dailyUsd: number },
): Promise<Fit> {
  const { id, run, bound } = call;
  const installation = String(run.origin.place.installationId);
  // A run and its ancestors share an installation, so this one lock covers every cap.
  await sql.query("select pg_advisory_xact_lock(hashtext('orchestrate ledger'), hashtext($1))", [installation]);
  const held = await sql.query("select 1 from runs where id = $1 and lease = $2 for share", [run.id, run.lease]);
  if (held.length === 0) throw leaseLost();
  // An earlier attempt may have been committed just before the connection was lost.
  await sql.query("delete from charges where id = $1", [id]);
  const caps = await readCaps(sql, run, call.dailyUsd);
  const fit = fitCall(bound, caps);
  if (fit.kind === "stop") throw capReached(caps[fit.cap] as Cap);
  if (fit.kind === "grant") {
    const text = "insert into charges (id, run_id, lineage, installation_id, usd) values ($1, $2, $3, $4, $5)";
    await sql.query(text, [id, run.id, run.lineage, installation, fit.usd]);
  }
  return fit;
}

async function readCaps(sql: Sql, run: Spender, dailyUsd: number): Promise<Cap[]> {
  const budgets = await sql.query<{ id: string; budget_usd: number }>(
    "select id, budget_usd from runs where id = any($1) and budget_usd is not null order by cardinality(lineage) desc",
    [run.lineage],
  );
  const caps: Cap[] = [];
  for (const { id, budget_usd: totalUsd } of budgets) {
    const headroom = await readHeadroom(sql, totalUsd, "charges.lineage @> array[$1::text]", id);
    caps.push({ ...headroom, totalUsd, of: id === run.id ? "run" : "ancestor" });
  }
  const today = "charges.installation_id = $1 and day = (now() at time zone 'utc')::date";
  const headroom = await readHeadroom(sql, dailyUsd, today, String(run.origin.place.installationId));
  return [...caps, { ...headroom, totalUsd: dailyUsd, of: "day" }];
}

/** A reservation whose worker has stopped its heartbeat counts as spent, since nobody is left to charge it. */
async function readHeadroom(sql: Sql, totalUsd: number, condition: string, value: string): Promise<Headroom> {
  const underWay = "not settled and seen_at > now() - interval '1 minute'";
  const [row] = await sql.query<{ spent: number; reserved: number }>(
    `select coalesce(sum(usd) filter (where not (${underWay})), 0) as spent,
            coalesce(sum(usd) filter (where ${underWay}), 0) as reserved
     from charges join runs on runs.id = run_id where ${condition}`,
    [value],
  );
  return { leftUsd: totalUsd - (row?.spent ?? 0), reservedUsd: row?.reserved ?? 0 };
}

function capReached({ of, totalUsd }: Cap): Fault {
  const amount = `$${totalUsd.toFixed(2)}`;
  const message = {
    run: `The run has reached its budget of ${amount}.`,
    ancestor: `The run that started this one has reached its budget of ${amount}, which both share.`,
    day: `This installation has reached its daily budget of ${amount}.`,
  }[of];
  const remedy = {
    run: "Comment `/orchestrate resume --budget <usd>` with a higher total.",
    ancestor: "Comment `/orchestrate` to go on in a run with its own budget.",
    day: "Comment `/orchestrate resume` after midnight UTC, or ask the operator to raise the daily budget.",
  }[of];
  return new Fault(of === "day" ? "daily-budget-reached" : "budget-reached", message, remedy, { reach: "budget" });
}
