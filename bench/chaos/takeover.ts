import type { LogEntry, ServerProcess } from "../../test/support/server-process.ts";

/** The log entries with which a process took the runs that it has not let go. */
export function runsHeldBy(worker: ServerProcess): LogEntry[] {
  const held = new Map<unknown, LogEntry>();
  for (const entry of worker.logs) {
    if (entry.msg === "Run taken") held.set(entry.run, entry);
    if (entry.msg === "Run ended" || entry.msg === "Run handed back") held.delete(entry.run);
  }
  return [...held.values()];
}

/** In milliseconds, over all the runs that the dead held. One that nobody took makes it infinite. */
export function longestTakeover(deaths: ReadonlyMap<ServerProcess, number>, logs: readonly LogEntry[]): number {
  const waits = [...deaths].flatMap(([worker, diedAt]) =>
    runsHeldBy(worker).map(({ run, lease }) => {
      const next = logs.find(
        (entry) => entry.msg === "Run taken" && entry.run === run && Number(entry.lease) > Number(lease),
      );
      return next ? Date.parse(String(next.time)) - diedAt : Number.POSITIVE_INFINITY;
    }),
  );
  return Math.max(0, ...waits);
}
