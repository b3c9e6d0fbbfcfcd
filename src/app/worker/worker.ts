import pLimit, { type LimitFunction } from "p-limit";
import { waitOrAbort } from "../../core/time.ts";
import { GitHubFault, isTransient } from "../../github/fault.ts";
import type { Job } from "../../store/sql/queues.ts";
import { pruneRuns } from "../../store/sql/threads.ts";
import { dispatch, orchestrate } from "../app.ts";
import type { AppEvent } from "../events/event.ts";
import type { Services } from "../services.ts";
import { attemptRun } from "./attempt.ts";
import { type Consumer, consume } from "./consume.ts";
import { type Folders, openFolders } from "./folders.ts";

const EVENTS_AT_ONCE = 8;

/** Works on both queues until the server stops. `stopped` waits until all that it held has been handed back. */
export async function startWorker(services: Services): Promise<{ stopped(): Promise<void> }> {
  const folders = await openFolders(services.operator.dataDir);
  const { queues } = services;
  const loops = Promise.all([
    consume(services, {
      queue: "events",
      atOnce: EVENTS_AT_ONCE,
      take: takeBetweenBursts(services),
      work: createEventWorker(services),
    }),
    consume(services, {
      queue: "runs",
      atOnce: services.settings.runsAtOnce,
      take: async () => [await queues.takeRun()].filter((job) => job !== undefined),
      work: (job) => attemptRun(services, folders, job),
    }),
    cleanUpRegularly(services, folders),
  ]);
  return { stopped: () => loops.then(() => folders.close()) };
}

/** Handles events side by side, but those of one issue or pull request in the order in which they were taken. */
function createEventWorker(services: Services): Consumer["work"] {
  orchestrate(services.github.probot, services);
  const lanes = new Map<string, LimitFunction>();
  return async (job) => {
    const event = JSON.parse(job.body) as AppEvent;
    const name = "subject" in event ? `${event.place.repositoryId}#${event.subject.number}` : event.key;
    const lane = lanes.get(name) ?? pLimit(1);
    lanes.set(name, lane);
    return lane(async () => {
      const outcome = await handleOne(services, event);
      if (lane.pendingCount === 0) lanes.delete(name);
      return outcome;
    });
  };
}

async function handleOne(services: Services, event: AppEvent): Promise<"done" | "again"> {
  const log = services.log.child({ event: event.key, kind: event.kind });
  try {
    await dispatch(services.github.probot, event);
    log.info("Event handled");
    return "done";
  } catch (err) {
    if (services.stopping.aborted) return "again";
    // Keep the event after a 401, so that it is handled once the operator has fixed the credentials.
    const isFinal = err instanceof GitHubFault && !isTransient(err) && err.status !== 401;
    if (isFinal) log.error({ err }, "Event dropped");
    else log.warn({ err }, "Event put back");
    return isFinal ? "done" : "again";
  }
}

/** A burst is this many events stored by this process within the window. */
const BURST = 10;
const WINDOW_MS = 500;
const LONGEST_WAIT_MS = 2000;

/**
 * Takes events, but only now and then during a burst of deliveries. GitHub waits ten seconds for each answer, whereas a
 * stored event can wait, and handling one costs several times as much as storing it.
 */
function takeBetweenBursts({
  queues,
  stopping,
}: Pick<Services, "queues" | "stopping">): (count: number) => Promise<Job[]> {
  let recent: number[] = [];
  queues.added.on("events", () => {
    recent = [...recent.slice(1 - BURST), performance.now()];
  });
  const isBurst = (): boolean => recent.filter((at) => performance.now() - at < WINDOW_MS).length === BURST;
  return async (count) => {
    const deadline = performance.now() + LONGEST_WAIT_MS;
    while (isBurst() && performance.now() < deadline && !stopping.aborted) await waitOrAbort(WINDOW_MS / 5, stopping);
    return stopping.aborted ? [] : queues.takeEvents(count);
  };
}

const INTERVAL_MS = 10 * 60_000;

/** Clears away leftover folders, unused caches and old runs: at start, and then now and again until the server stops. */
async function cleanUpRegularly({ database, settings, log, stopping }: Services, folders: Folders): Promise<void> {
  const report = (err: unknown): void => log.warn({ err }, "Tidying up failed");
  while (!stopping.aborted) {
    await folders.sweep(settings).catch(report);
    const runs = await pruneRuns(database, settings.keepRunsDays).catch(report);
    if (runs) log.info({ runs }, "Old runs deleted");
    await waitOrAbort(INTERVAL_MS, stopping);
    if (!stopping.aborted) await database.maintain().catch(report);
  }
}
