import { findRun } from "../../store/sql/runs.ts";
import { getThread } from "../../store/sql/threads.ts";
import { BUTTONS } from "../publish/check-run.ts";
import { resumeLast } from "../runs/resume.ts";
import { startRun } from "../runs/start.ts";
import type { Services } from "../services.ts";
import { authorise } from "./authorise.ts";
import type { EventOf } from "./event.ts";
import { answerOutcome } from "./outcome.ts";
import { openVisit } from "./visit.ts";

/** The check run's buttons: Resume, or Re-run, which is a new run of the same pipeline on the same task. */
export async function onButton(services: Services, event: EventOf<"button">): Promise<void> {
  const run = await findRun(services.database, event.runId);
  if (run?.origin.place.repositoryId !== event.place.repositoryId) {
    return services.log.info({ event: event.key }, "Ignored: the button's run is no longer stored");
  }
  const { pipeline, mayCommit } = run.record;
  const task = { ...run.record.task, mayBeTalk: undefined };
  const { number, pullNumber } = await getThread(services.database, run.threadId);
  const subject = { number: pullNumber ?? number, isPull: pullNumber !== undefined, title: task.title, body: "" };
  const visit = openVisit(services, event, subject);
  if (!(await authorise(visit, event.sender))) return;
  const outcome =
    event.button === BUTTONS.resume
      ? await resumeLast(visit, {}, run.id)
      : await startRun(visit, { pipeline, task, reportOnly: !mayCommit, sender: event.sender, cause: "button" });
  await answerOutcome(visit, outcome);
}
