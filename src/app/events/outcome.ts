import type { ReactionTarget } from "../../github/issues.ts";
import type { Outcome } from "../runs/admit.ts";
import { REPLIES } from "./replies.ts";
import type { Visit } from "./visit.ts";

/** Shows at once that a request was seen. The work does not depend on it. */
export async function acknowledge(visit: Visit, target: ReactionTarget): Promise<void> {
  await visit.repo.issues.react(target, "eyes").catch((err: unknown) => {
    visit.services.log.warn({ err, event: visit.key }, "The reaction could not be added");
  });
}

/** A run that starts speaks for itself, in its status comment. */
export async function answerOutcome(visit: Visit, outcome: Outcome): Promise<void> {
  if (outcome.kind === "queued" && outcome.behindAnother) await visit.reply(REPLIES.queued);
  if (outcome.kind !== "refused") return;
  visit.services.log.info({ event: visit.key, reason: outcome.reason }, "No run was started");
  if (outcome.reason === "archived") return;
  // A loop of triggers must not become a loop of replies.
  const key = outcome.reason === "tooMany" ? `too-many:${visit.receivedAt.slice(0, 13)}` : visit.key;
  await visit.reply(REPLIES[outcome.reason], key);
}
