import type { RunRecord } from "../../core/run-record.ts";
import { type StoredRun, threadRuns } from "../../store/sql/runs.ts";
import { changeThread, getThread } from "../../store/sql/threads.ts";
import type { AppEvent } from "../events/event.ts";
import { resolvedByPeople } from "../publish/review.ts";
import { carryOver, mergeWaivers } from "../runs/carry-over.ts";
import { addressOf, type Services } from "../services.ts";

/** The record of a run that is about to start, with its thread's waivers and earlier findings. */
export async function inheritFromThread({ database, github }: Services, run: StoredRun): Promise<RunRecord> {
  const { pullNumber } = await getThread(database, run.threadId);
  const repo = github.repository(addressOf(run.origin.place));
  const resolved = pullNumber === undefined ? [] : await resolvedByPeople(repo, pullNumber);
  const waivers = resolved.map(({ key, by }) => ({ key, by, reason: "Its review thread was resolved." }));
  return changeThread(database, run.threadId, async (thread, sql) => {
    thread.waivers = mergeWaivers(thread.waivers, waivers);
    const others = (await threadRuns(sql, run.threadId)).filter(({ id }) => id !== run.id);
    return carryOver(
      run.record,
      thread,
      others.map((other) => other.record),
    );
  });
}

/** Saves an ended run's finding counter on its thread, and queues a look at the CI checks, which waited for the run. */
export async function passOnToThread({ database, queues }: Services, run: StoredRun, record: RunRecord): Promise<void> {
  const pullNumber = await changeThread(database, run.threadId, (thread) => {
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
