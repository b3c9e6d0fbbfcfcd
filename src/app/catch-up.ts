import { waitOrAbort } from "../core/time.ts";
import type { Services } from "./services.ts";

/** GitHub does not resend a delivery that is older than this. */
const WINDOW_MS = 3 * 24 * 60 * 60_000;
const INTERVAL_MS = 10 * 60_000;
/** Just after a start, a proxy may not yet be routing here, so a search that finds any is soon repeated. */
const FIRST_REPEAT_MS = 3000;
const ATTEMPTS = 10;

/** GitHub never repeats a failed delivery by itself. This asks for those that were missed, until the server stops. */
export async function catchUpOnDeliveries(
  { github, queues, log, stopping }: Services,
  intervalMs: number = INTERVAL_MS,
): Promise<void> {
  let since = Date.now() - WINDOW_MS;
  let attempts = new Map<string, number>();
  let repeatMs = FIRST_REPEAT_MS;
  while (!stopping.aborted) {
    let isPending = false;
    try {
      const startedAt = Date.now();
      const missed = await github.missedDeliveries(new Date(since));
      attempts = new Map(missed.map(({ guid }) => [guid, (attempts.get(guid) ?? 0) + 1]));
      for (const { id, guid, event } of missed) {
        if ((attempts.get(guid) ?? 0) > ATTEMPTS || (await queues.hasEvent(guid))) continue;
        isPending = true;
        log.info({ delivery: guid, event }, "Asking again for a missed delivery");
        await github
          .redeliver(id)
          .catch((err: unknown) => log.warn({ err, delivery: guid }, "GitHub did not resend it"));
      }
      // The overlap covers deliveries that GitHub lists late, and clocks that differ.
      if (!isPending) since = startedAt - INTERVAL_MS;
    } catch (err) {
      isPending = true;
      if (!stopping.aborted) log.warn({ err }, "Missed deliveries could not be listed");
    }
    await waitOrAbort(isPending ? repeatMs : intervalMs, stopping);
    repeatMs = isPending ? Math.min(repeatMs * 2, intervalMs) : FIRST_REPEAT_MS;
  }
}
