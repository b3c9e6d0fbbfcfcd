import pLimit, { type LimitFunction } from "p-limit";
import { GitHubFault, isTransient } from "../../github/fault.ts";
import type { AppEvent } from "../events/event.ts";
import { handleEvent } from "../events/handle.ts";
import type { Services } from "../services.ts";
import type { Consumer } from "./consume.ts";

/** Handles events side by side, but those of one issue or pull request in the order in which they were taken. */
export function createEventTaker(services: Services): Consumer["work"] {
  const lanes = new Map<string, LimitFunction>();
  return async (job) => {
    const event = JSON.parse(job.body) as AppEvent;
    const name = "subject" in event ? `${event.place.repositoryId}#${event.subject.number}` : event.key;
    const lane = lanes.get(name) ?? pLimit(1);
    lanes.set(name, lane);
    return lane(async () => {
      const verdict = await handleOne(services, event);
      if (lane.pendingCount === 0) lanes.delete(name);
      return verdict;
    });
  };
}

async function handleOne(services: Services, event: AppEvent): Promise<"done" | "again"> {
  const log = services.log.child({ event: event.key, kind: event.kind });
  try {
    await handleEvent(services, event);
    log.info("Event handled");
    return "done";
  } catch (err) {
    if (services.stopping.aborted) return "again";
    // Wrong credentials are the operator's to mend, and the event should still be there when they have.
    const isFinal = err instanceof GitHubFault && !isTransient(err) && err.status !== 401;
    if (isFinal) log.error({ err }, "Event dropped");
    else log.warn({ err }, "Event put back");
    return isFinal ? "done" : "again";
  }
}
