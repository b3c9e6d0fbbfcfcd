import { waitOrAbort } from "../../core/time.ts";
import { pruneRuns } from "../../store/sql/threads.ts";
import type { Services } from "../services.ts";
import type { Folders } from "./folders.ts";

const INTERVAL_MS = 10 * 60_000;

/** Clears away leftover folders, unused caches and old runs: at start, and then now and again until the server stops. */
export async function keepTidy({ database, settings, log, stopping }: Services, folders: Folders): Promise<void> {
  const report = (err: unknown): void => log.warn({ err }, "Tidying up failed");
  while (!stopping.aborted) {
    await folders.sweep(settings).catch(report);
    const runs = await pruneRuns(database, settings.keepRunsDays).catch(report);
    if (runs) log.info({ runs }, "Old runs deleted");
    await waitOrAbort(INTERVAL_MS, stopping);
    if (!stopping.aborted) await database.maintain().catch(report);
  }
}
