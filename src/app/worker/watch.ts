import { setMaxListeners } from "node:events";
import { Stop } from "../../core/fault.ts";
import { waitOrAbort } from "../../core/time.ts";
import { type Lease, renewLease } from "../../store/sql/leases.ts";
import type { Services } from "../services.ts";

const LOOK_MS = 1000;

export interface Watch {
  /** Aborts with a `Stop`: on a cancel, at the time limit, on shutdown, or when another worker has the run. */
  signal: AbortSignal;
  end(): Promise<void>;
}

export function watchRun({ database, operator, stopping, log }: Services, lease: Lease): Watch {
  const run = new AbortController();
  const watching = new AbortController();
  setMaxListeners(0, run.signal);
  const minutes = Number((operator.runTimeLimitMs / 60_000).toFixed(2));
  const overdue = new Stop("time-limit", `The run reached its time limit of ${minutes} minutes.`);
  const timer = setTimeout(() => run.abort(overdue), operator.runTimeLimitMs);
  const handBack = (): void => run.abort(stopping.reason);
  stopping.addEventListener("abort", handBack);
  if (stopping.aborted) handBack();

  const looking = (async (): Promise<void> => {
    while (!watching.signal.aborted) {
      const stop = await renewLease(database, lease).catch((err: unknown) =>
        log.warn({ err }, "The lease was not renewed"),
      );
      if (stop) run.abort(stop);
      await waitOrAbort(LOOK_MS, watching.signal);
    }
  })();
  return {
    signal: run.signal,
    end(): Promise<void> {
      clearTimeout(timer);
      stopping.removeEventListener("abort", handBack);
      watching.abort();
      return looking;
    },
  };
}
