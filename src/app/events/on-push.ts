import { answerOutcome, isUnderWay } from "../runs/admit.ts";
import { startRun } from "../runs/start.ts";
import type { EventContext } from "./context.ts";
import type { EventOf } from "./event.ts";

/** With `review.on_push`, reviews what a writer has pushed to a pull request that was reviewed before. */
export async function onPush(context: EventContext, { sender, subject }: EventOf<"pushed">): Promise<void> {
  const { threads } = context.services;
  const thread = await threads.find(context.place.repositoryId, subject.number);
  const reviews = thread ? (await threads.runs(thread.id)).filter(({ record }) => record.pipeline === "review") : [];
  if (reviews.length === 0 || !(await context.config()).settings.review.onPush) return;
  const pull = await context.pull();
  if (pull?.state !== "open" || !(await context.canWrite(sender.login))) return;
  // The delivery can be late, or one of a burst, and a review may have the newest commit already.
  const current = reviews.filter((run) => run.record.git.head === pull.head.sha);
  if (current.some((run) => run.record.status !== "cancelled" && run.cancelReason === undefined)) return;
  // A review that fixes has work of its own to push, and takes the new commits in by itself.
  for (const { id } of reviews.filter((run) => isUnderWay(run) && run.lease > 0 && !run.record.mayCommit)) {
    await threads.cancel({ scope: "run", id, reason: "A newer commit was pushed, which gets a review of its own." });
  }
  const outcome = await startRun(context, { pipeline: "review", reportOnly: true, sender, cause: "push" });
  if (outcome.kind === "refused" && outcome.reason === "tooMany") await answerOutcome(context, outcome);
}
