import type { SteeringMessage } from "../../core/task.ts";
import type { StoredRun, ThreadStore } from "../../store/thread-store.ts";
import type { EventContext } from "../events/context.ts";
import { isUnderWay } from "./admit.ts";

const MOST_MESSAGES = 20;
/** Attachments are fetched when a run is queued, so a message with one gets a run of its own. */
const ATTACHMENT = /!\[|<img\b|\/user-attachments\//i;

/**
 * Leaves a writer's words for the run that is under way, and returns false if it takes no more. The run closes its
 * inbox in a change to the same thread, so a message is either in the inbox by then or is queued.
 */
export async function steer(context: EventContext, author: string, text: string): Promise<boolean> {
  const { key, services } = context;
  if (ATTACHMENT.test(text)) return false;
  return services.threads.change((await context.thread()).id, async ({ inbox }, stored) => {
    if (inbox?.messages.some((message) => message.key === key)) return true;
    if (!inbox?.isOpen || (await stored.runOfTrigger(key))) return false;
    if (inbox.messages.filter(({ runId }) => runId === inbox.runId).length >= MOST_MESSAGES) return false;
    if (!(await stored.list()).some((run) => run.id === inbox.runId && isUnderWay(run))) return false;
    inbox.messages.push({ runId: inbox.runId, key, author, text });
    await stored.recordTrigger({ key, runId: inbox.runId, queued: false });
    return true;
  });
}

/** The run's side of the inbox. What another run has not read stays there, since that run may be resumed. */
export function readInbox(threads: ThreadStore, run: StoredRun, isOpen: boolean): Promise<SteeringMessage[]> {
  return threads.change(run.threadId, async (thread, stored) => {
    let messages = thread.inbox?.messages ?? [];
    const isOwn = thread.inbox?.runId === run.id;
    if (!isOwn) {
      const runs = await stored.list();
      messages = messages.filter(({ runId, key }) =>
        runs.some(({ id, record }) => id === runId && !record.steering?.some((read) => read.key === key)),
      );
    }
    if (isOwn || isOpen) thread.inbox = { runId: run.id, isOpen, messages };
    return messages.filter(({ runId }) => runId === run.id);
  });
}
