import { posix } from "node:path";
import { renderPrompt } from "../../config/prompts.ts";
import { Fault } from "../../core/fault.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { Changes } from "../../workspace/workspace.ts";
import { upholdAnswer } from "../agents/answers.ts";
import { describeDiff } from "../agents/briefing.ts";
import { isAgentFault, type Question } from "../agents/question.ts";
import type { Uses } from "../context.ts";
import { findWeakenings, type Weakening } from "./weakening.ts";
import type { Writer } from "./writer.ts";

/** One of these ends an agent without saying anything against its work. */
const LIMIT_FAULTS = ["agent-turn-limit", "agent-timeout", "context-full"];
const PLANNED = "The plan calls for it.";

type Context = Uses<"run" | "report" | "briefing" | "agents">;

export interface Edit<Answer> {
  answer: Answer;
  /** Undefined when the agent changed nothing. */
  changes: Changes | undefined;
  /** For the record, once the work is committed. */
  testChanges: RunRecord["testChanges"];
  /** Takes the work back. */
  undo(): Promise<void>;
}

interface Consent {
  testChanges: RunRecord["testChanges"];
  refusal?: string;
}

/**
 * Lets one agent edit, and leaves its work uncommitted in the tree. A change that weakens a check needs the plan's or
 * a reviewer's consent. If the agent fails, its work is taken back, unless `keepsUnfinished` is set and only a limit
 * ended it.
 */
export async function guardedEdit<Answer extends { test_change_reason?: string }>(
  context: Context,
  writer: Writer,
  question: Question<Answer>,
  { keepsUnfinished = false } = {},
): Promise<Edit<Answer>> {
  const before = await writer.snapshot();
  const undo = (): Promise<void> => writer.restore(before);
  let changed: Changes | undefined;
  let consent: Consent = { testChanges: [] };
  const verify = async (answer: Answer): Promise<string | undefined> => {
    const changes = await writer.collect(before);
    changed = changes.files.length > 0 ? changes : undefined;
    consent = await seekConsent(context, changes, answer.test_change_reason);
    return consent.refusal ? renderPrompt("weakening-refused", consent) : question.verify?.(answer);
  };
  try {
    const answer = await context.agents.ask({ ...question, writer, verify });
    return { answer, changes: changed, testChanges: consent.testChanges, undo };
  } catch (error) {
    if (context.run.signal.aborted) throw error;
    const hitLimit = error instanceof Fault && (error.reach === "budget" || LIMIT_FAULTS.includes(error.code));
    if (keepsUnfinished && hitLimit && (await commitUnfinished(context, writer, before, error))) throw error;
    await undo();
    if (!consent.refusal || !isAgentFault(error)) throw error;
    const remedy = "If that change is right, say so in the task and resume.";
    throw new Fault("checks-weakened", `The work was taken back. ${consent.refusal}`, remedy, { reach: "agent" });
  }
}

/** True if the plan names the file or its folder. That lets a fix update a test, but not switch a check off. */
function isPlanned({ run, report }: Uses<"run" | "report">, { file, switchesOff }: Weakening): boolean {
  if (switchesOff && report.stage.rounds.length > 0) return false;
  const named = run.record.plan?.testChanges ?? [];
  return named.some((path) => `${file}/`.startsWith(posix.normalize(`${path}/`)));
}

async function seekConsent(context: Context, changes: Changes, reason: string | undefined): Promise<Consent> {
  const weakenings = findWeakenings(changes.files);
  const unplanned = weakenings.filter((found) => !isPlanned(context, found));
  const testChanges = weakenings.map((found) => ({
    file: found.file,
    change: found.change,
    reason: unplanned.includes(found) ? (reason ?? "") : PLANNED,
  }));
  if (unplanned.length === 0) return { testChanges };

  const charge = unplanned.map(({ file, change }) => `In ${file} it ${change}.`).join(" ");
  if (!reason?.trim()) return { testChanges, refusal: `${charge} No reason was given.` };
  const ruling = await context.agents.ask({
    profile: context.run.profile("reviewer"),
    prompt: await context.briefing.prompt("weakening-review", { charge, reason, diff: describeDiff(changes.files) }),
    answer: upholdAnswer,
  });
  return { testChanges, refusal: ruling.upheld ? undefined : `${charge} The reviewer refused it: ${ruling.reason}` };
}

/**
 * Commits what a builder had done when a limit ended it, so that a resume goes on from there. Returns whether it did.
 * No reviewer can be asked any more, so a file in which a check was weakened without the plan's consent is left out.
 */
async function commitUnfinished(
  context: Uses<"run" | "report">,
  writer: Writer,
  before: string,
  limit: Fault,
): Promise<boolean> {
  const { run, report } = context;
  const { files } = await writer.collect(before);
  const weakenings = findWeakenings(files);
  const unplanned = weakenings.filter((found) => !isPlanned(context, found));
  const leftOut = files.filter(({ path }) => unplanned.some(({ file }) => file === path));
  await writer.restore(
    before,
    leftOut.flatMap(({ path, oldPath }) => [path, oldPath ?? path]),
  );
  for (const { file, change } of unplanned)
    report.note(`An unfinished change was taken back: in ${file} it ${change}.`);

  const objection = await writer.whyUncommittable(await writer.collect(before));
  if (objection) {
    report.note(`The unfinished work was taken back. ${objection}`);
    return false;
  }
  const subject = `Save unfinished work from ${report.stage.name}`;
  if (!(await writer.commit(report.stage, before, { subject, type: "chore", details: [limit.message] }))) return false;
  report.stage.built = false;
  const planned = weakenings.filter((found) => !unplanned.includes(found));
  run.addTestChanges(planned.map(({ file, change }) => ({ file, change, reason: PLANNED })));
  report.note(`The agent was stopped before it had finished. What it had done by then is in "${subject}".`);
  await run.checkpoint();
  return true;
}
