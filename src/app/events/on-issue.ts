import type { Settings } from "../../config/config.ts";
import { hasEnded } from "../../core/run-record.ts";
import { answerOutcome } from "../runs/admit.ts";
import { startRun } from "../runs/start.ts";
import type { RunRequest } from "../runs/task.ts";
import type { EventServices } from "../services.ts";
import { acknowledge, authorise, type EventContext } from "./context.ts";
import type { EventOf } from "./event.ts";
import { guardMerged } from "./on-memory.ts";

export async function onLabeled(context: EventContext, { sender, label, subject }: EventOf<"labeled">): Promise<void> {
  const name = label.trim().toLowerCase();
  const work = workOfLabel((await context.config()).settings, name, subject.isPull);
  if (!work || !(await authorise(context, sender))) return;
  await acknowledge(context, { issue: subject.number });
  await answerOutcome(context, await startRun(context, { ...work, sender, cause: "label", label: name }));
}

function workOfLabel(
  settings: Settings,
  name: string,
  isPull: boolean,
): Pick<RunRequest, "pipeline" | "reportOnly"> | undefined {
  const mapped = Object.entries(settings.labels).find(([label]) => label === name)?.[1];
  if (mapped) return { pipeline: mapped, reportOnly: mapped === "review" };
  if (name === settings.label.toLowerCase()) return { pipeline: isPull ? "polish" : "feature" };
  const asksForReview = isPull && settings.review.auto && name === settings.review.label.toLowerCase();
  return asksForReview ? { pipeline: "review", reportOnly: true } : undefined;
}

/** Starts the automatic review. Nobody asked the App for anything, so a refusal posts no comment. */
export async function onReady(context: EventContext, { sender, subject }: EventOf<"ready">): Promise<void> {
  if (!(await context.config()).settings.review.auto) return;
  const pull = await context.pull();
  if (!pull?.author || pull.author.isBot || pull.draft || pull.state !== "open") return;
  if (!(await context.canWrite(pull.author.login)) || !(await context.canWrite(sender.login))) return;
  await acknowledge(context, { issue: subject.number });
  await answerOutcome(
    context,
    await startRun(context, { pipeline: "review", reportOnly: true, sender, cause: "ready" }),
  );
}

export async function onClosed(context: EventContext, { subject, how }: EventOf<"closed">): Promise<void> {
  const { services, repo, place } = context;
  const thread = await services.threads.find(place.repositoryId, subject.number);
  if (!thread) return;
  // The delivery can be late, and the issue or pull request may have been reopened since.
  if (how === "closed" && (await repo.issues.get(subject.number))?.state === "open") return;
  const reason = `The ${subject.isPull ? "pull request" : "issue"} was ${how}.`;
  await services.threads.cancel({ scope: "thread", id: thread.id, reason, onlyUnfinished: true });
  const reply = how === "merged" && (await guardMerged(context, thread));
  if (reply) await context.reply(reply);
}

export async function onUnlabeled(
  context: EventContext,
  { sender, subject, label }: EventOf<"unlabeled">,
): Promise<void> {
  const { threads } = context.services;
  const thread = await threads.find(context.place.repositoryId, subject.number);
  const unfinished = thread ? (await threads.runs(thread.id)).filter((run) => !hasEnded(run.record.status)) : [];
  if (unfinished.length === 0 || !(await context.canWrite(sender.login))) return;
  const name = label.trim().toLowerCase();
  const stopsAll = name === (await context.config()).settings.label.toLowerCase();
  for (const { id } of unfinished.filter((run) => stopsAll || run.origin.label === name)) {
    await threads.cancel({ scope: "run", id, reason: `Cancelled by ${sender.login}, who removed the label.` });
  }
}

export async function onRemoved(
  { threads }: EventServices,
  { installationId, repositoryIds }: EventOf<"removed">,
): Promise<void> {
  const reason = "The App was removed from the repository, or suspended.";
  if (!repositoryIds) await threads.cancel({ scope: "installation", id: installationId, reason });
  for (const id of repositoryIds ?? []) await threads.cancel({ scope: "repository", id, reason });
}
