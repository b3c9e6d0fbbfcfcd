import { waitOrAbort } from "../../core/time.ts";
import type { Job } from "../../store/sql/queues.ts";
import type { Services } from "../services.ts";

/** A burst is this many events stored by this process within the window. */
const BURST = 10;
const WINDOW_MS = 500;
const LONGEST_WAIT_MS = 2000;

/**
 * Takes events, but only now and then during a burst of deliveries. GitHub waits ten seconds for each answer, whereas a
 * stored event can wait, and handling one costs several times as much as storing it.
 */
export function takeBetweenBursts({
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
