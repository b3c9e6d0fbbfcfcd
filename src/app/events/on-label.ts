import type { Settings } from "../../config/config.ts";
import { type RunRequest, startRun } from "../runs/start.ts";
import { authorise } from "./authorise.ts";
import type { EventOf } from "./event.ts";
import { acknowledge, answerOutcome } from "./outcome.ts";
import type { Visit } from "./visit.ts";

export async function onLabeled(visit: Visit, { sender, label, subject }: EventOf<"labeled">): Promise<void> {
  const name = label.trim().toLowerCase();
  const work = workOfLabel((await visit.config()).settings, name, subject.isPull);
  if (!work || !(await authorise(visit, sender))) return;
  await acknowledge(visit, { issue: subject.number });
  await answerOutcome(visit, await startRun(visit, { ...work, sender, cause: "label", label: name }));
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

/** The automatic review. Nobody asked the App for anything, so it refuses nobody aloud. */
export async function onReady(visit: Visit, { sender, subject }: EventOf<"ready">): Promise<void> {
  if (!(await visit.config()).settings.review.auto) return;
  const pull = await visit.pull();
  if (!pull?.author || pull.author.isBot || pull.draft || pull.state !== "open") return;
  if (!(await visit.canWrite(pull.author.login)) || !(await visit.canWrite(sender.login))) return;
  await acknowledge(visit, { issue: subject.number });
  await answerOutcome(visit, await startRun(visit, { pipeline: "review", reportOnly: true, sender, cause: "ready" }));
}
