import pLimit from "p-limit";
import type { RunRecord } from "../../core/run-record.ts";
import { assertLease, loadPublished, saveCheckpoint, savePublished } from "../../store/sql/leases.ts";
import { openLedger, runCostUsd } from "../../store/sql/ledger.ts";
import { retryDuringOutage } from "../../store/sql/outage.ts";
import type { StoredRun } from "../../store/thread-store.ts";
import type { AppEvent } from "../events/event.ts";
import { runPageUrl } from "../http/access.ts";
import type { HeldRun } from "../runs/host.ts";
import { implementTicket } from "../runs/tickets.ts";
import type { Services } from "../services.ts";

/** A run that this worker has claimed in the database. */
export function heldInDatabase(services: Services, run: StoredRun): HeldRun {
  const { database, operator, metrics, settings } = services;
  const ticketsInOrder = pLimit(1);
  let saved = run.record;
  return {
    run,
    runPage: runPageUrl(settings, run.id),
    retry: retryDuringOutage,
    guard: () => assertLease(database, run),
    async save(record: RunRecord): Promise<void> {
      await saveCheckpoint(database, run, record);
      metrics.checkpoint(saved, record);
      saved = record;
    },
    ledger: (runUsd) => openLedger(database, run, { runUsd, dailyUsd: operator.dailyBudgetUsd }),
    costUsd: () => runCostUsd(database, run.id),
    loadState: () => loadPublished(database, run.id),
    saveState: (state) => savePublished(database, run, state),
    implementTicket: (ticket) => ticketsInOrder(() => implementTicket(services, run, ticket)),
  };
}

/** Saves an ended run's finding counter on its thread, and queues a look at the CI checks, which waited for the run. */
export async function passOnToThread({ threads, queues }: Services, run: StoredRun, record: RunRecord): Promise<void> {
  const pullNumber = await threads.change(run.threadId, (thread) => {
    thread.nextFinding = Math.max(thread.nextFinding, record.nextFinding);
    return thread.pullNumber;
  });
  const commit = record.git.pushed;
  if (pullNumber === undefined || commit === undefined) return;
  const key = `checks:${run.id}:${run.lease}`;
  const event: AppEvent = {
    kind: "checks",
    key,
    commit,
    pullNumbers: [pullNumber],
    place: run.origin.place,
    receivedAt: new Date().toISOString(),
  };
  await queues.addEvent(key, JSON.stringify(event));
}
