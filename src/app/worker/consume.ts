import { waitOrAbort } from "../../core/time.ts";
import type { Job, QueueName } from "../../store/sql/queues.ts";
import type { Services } from "../services.ts";

export interface Consumer {
  queue: QueueName;
  atOnce: number;
  /** Takes up to that many jobs. */
  take(count: number): Promise<Job[]>;
  /** The job is complete when this gives `done`. When it gives `again` or rejects, the job goes back in the queue. */
  work(job: Job): Promise<"done" | "again">;
}

const POLL_MS = 500;
const HEARTBEAT_MS = 2000;
const AFTER_FAILURE_MS = 3000;

/** Takes a queue's jobs until the server stops, and then waits for those under way. */
export async function consume(services: Services, consumer: Consumer): Promise<void> {
  const { queues, stopping, log } = services;
  const active = new Set<Promise<void>>();
  let wakeUp = new AbortController();
  const wake = (): void => wakeUp.abort();
  queues.added.on(consumer.queue, wake);
  stopping.addEventListener("abort", wake, { once: true });
  while (!stopping.aborted) {
    wakeUp = new AbortController();
    try {
      const room = consumer.atOnce - active.size;
      const jobs = room > 0 ? await consumer.take(room) : [];
      for (const job of jobs) {
        const working = workOn(services, consumer, job).finally(() => active.delete(working) && wake());
        active.add(working);
      }
      // Runs are taken one at a time, so that repositories take turns, and another may be waiting.
      if (jobs.length === 0 || consumer.queue === "events") await waitOrAbort(POLL_MS, wakeUp.signal);
    } catch (err) {
      log.warn({ err, queue: consumer.queue }, "The queue cannot be read");
      await waitOrAbort(AFTER_FAILURE_MS, stopping);
    }
  }
  queues.added.off(consumer.queue, wake);
  await Promise.all(active);
}

async function workOn({ log, stopping, database }: Services, { queue, work }: Consumer, job: Job): Promise<void> {
  const beat = (): void => void job.touch().catch((err: unknown) => log.warn({ err, queue }, "A heartbeat failed"));
  const heartbeat = database.exclusive ? undefined : setInterval(beat, HEARTBEAT_MS);
  try {
    const outcome = await work(job).catch(async (err: unknown) => {
      log.error({ err, queue, ...(queue === "runs" && { run: job.body }) }, "A job failed, and will be tried again");
      await waitOrAbort(AFTER_FAILURE_MS, stopping);
      return "again";
    });
    await (outcome === "done" ? job.complete() : job.retry());
  } catch (err) {
    log.error({ err, queue }, "A job could not be given back, and will be taken as abandoned");
  } finally {
    clearInterval(heartbeat);
  }
}
