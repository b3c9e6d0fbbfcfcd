import { changeThread } from "../../store/sql/threads.ts";
import type { Person } from "./event.ts";
import { REPLIES } from "./replies.ts";
import type { Visit } from "./visit.ts";

const REFUSAL = "not-a-writer";

/**
 * Only write permission counts: an issue template labels for anyone, and so can a triager. A thread gets one refusal,
 * so that a stranger cannot make the App post without end.
 */
export async function authorise(visit: Visit, sender: Person): Promise<boolean> {
  const { database, log } = visit.services;
  if (await visit.canWrite(sender.login)) return true;
  log.info({ event: visit.key, sender: sender.login }, "Refused: the sender has no write permission");
  const { id, told } = await visit.thread();
  if (told.includes(REFUSAL)) return false;
  await visit.reply(REPLIES.notAWriter, REFUSAL);
  await changeThread(database, id, (thread) => thread.told.push(REFUSAL));
  return false;
}
