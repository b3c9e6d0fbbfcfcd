import type { Settings } from "../../config/config.ts";
import { answerOutcome } from "../runs/admit.ts";
import { startRun } from "../runs/start.ts";
import type { RunRequest } from "../runs/task.ts";
import type { EventContext } from "./context.ts";
import { acknowledge, authorise } from "./context.ts";
import type { EventOf } from "./event.ts";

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
