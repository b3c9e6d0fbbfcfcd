import { Fault } from "../../core/fault.ts";
import { note, type StageRun } from "../context.ts";
import { commitSince } from "./commit.ts";
import { findWeakenings } from "./weakening.ts";
import { collectChanges, isPlanned, whyUncommittable } from "./writer.ts";

/** A limit ended the agent, which says nothing against its work. */
const LIMIT_FAULTS = ["agent-turn-limit", "agent-timeout", "context-full"];

/**
 * Commits what a builder had done when a limit ended it, so that a resume goes on from there. Says whether it did.
 * No reviewer can be asked any more, so a file in which a check was weakened without the plan's consent is left out.
 */
export async function keepUnfinished(at: StageRun, before: string, error: unknown): Promise<boolean> {
  if (!(error instanceof Fault && (error.reach === "budget" || LIMIT_FAULTS.includes(error.code)))) return false;
  const { run, stage } = at;
  const { files } = await collectChanges(run, before);
  const weakenings = findWeakenings(files);
  const unplanned = weakenings.filter((found) => !isPlanned(at, found));
  const leftOut = files.filter(({ path }) => unplanned.some(({ file }) => file === path));
  await run.workspace.restore(
    before,
    leftOut.flatMap(({ path, oldPath }) => [path, oldPath ?? path]),
  );
  for (const { file, change } of unplanned)
    note(stage, `An unfinished change was taken back: in ${file} it ${change}.`);

  const objection = await whyUncommittable(run, await collectChanges(run, before));
  if (objection) {
    note(stage, `The unfinished work was taken back. ${objection}`);
    return false;
  }
  const subject = `Save unfinished work from ${stage.name}`;
  const commit = await commitSince(at, before, { subject, type: "chore", details: [error.message] });
  if (!commit) return false;
  stage.built = false;
  for (const { file, change } of weakenings.filter((found) => !unplanned.includes(found))) {
    run.record.testChanges.push({ file, change, reason: "The plan calls for it." });
  }
  note(stage, `The agent was stopped before it had finished. What it had done by then is in "${subject}".`);
  await run.checkpoint();
  return true;
}
