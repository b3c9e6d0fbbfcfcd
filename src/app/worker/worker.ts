import type { Services } from "../services.ts";
import { attemptRun } from "./attempt.ts";
import { takeBetweenBursts } from "./bursts.ts";
import { consume } from "./consume.ts";
import { createEventTaker } from "./event-jobs.ts";
import { openFolders } from "./folders.ts";
import { keepTidy } from "./upkeep.ts";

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
      work: createEventTaker(services),
    }),
    consume(services, {
      queue: "runs",
      atOnce: services.settings.runsAtOnce,
      take: async () => [await queues.takeRun()].filter((job) => job !== undefined),
      work: (job) => attemptRun(services, folders, job),
    }),
    keepTidy(services, folders),
  ]);
  return { stopped: () => loops.then(() => folders.close()) };
}
