import { posix } from "node:path";
import { renderPrompt } from "../../config/prompts.ts";
import { Fault } from "../../core/fault.ts";
import { LIMITS } from "../../core/limits.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { isTestFile } from "../../toolchain/files.ts";
import type { Uncommittable } from "../../workspace/commit-checks.ts";
import type { Changes } from "../../workspace/workspace.ts";
import { upholdAnswer } from "../agents/answers.ts";
import { describeDiff } from "../agents/briefing.ts";
import { isAgentFault, type Question } from "../agents/question.ts";
import type { Uses } from "../context.ts";
import { describeUnfinished, forgetDropped, forgetUnfinished, restoreUnfinished, setAside } from "./unfinished.ts";
import { findWeakenings, type Weakening } from "./weakening.ts";
import type { Writer } from "./writer.ts";

/** One of these ends an agent without saying anything against its work. */
const LIMIT_FAULTS = ["agent-turn-limit", "agent-timeout", "context-full"];
const PLANNED = "The plan calls for it.";

type Context = Uses<"run" | "report" | "briefing" | "agents" | "blobs">;

export interface Edit<Answer> {
  answer: Answer;
  /** Undefined when the agent changed nothing. */
  changes: Changes | undefined;
  /** For the record, once the work is committed. */
  testChanges: RunRecord["testChanges"];
  /** Takes the work back. */
  undo(): Promise<void>;
  /** Takes the work out of the tree and saves it for the next attempt, when it could not be checked or committed. */
  setAside(): Promise<void>;
}

export interface Consent {
  testChanges: RunRecord["testChanges"];
  refusal?: string;
}

interface EditOptions {
  /** Names the work, so that an agent that has it next gets the edits of one that did not finish. */
  jobs: [string, ...string[]];
  /** The last agent with this job has only just failed, so its edits are shown and not put back. */
  startsClean?: boolean;
  /** When a limit ends the agent, its edits are committed, so that people can see what they paid for. */
  commitsAtLimit?: boolean;
  /** Replaces the usual consent to weakened checks. */
  consent?(changes: Changes): Consent;
}

/**
 * Lets one agent edit, and leaves its work uncommitted in the tree. What cannot be committed is sent back to the agent,
 * and so is a weakened check without the plan's or a reviewer's consent. However the agent fails, its work is set aside.
 */
export async function guardedEdit<Answer extends { test_change_reason?: string }>(
  context: Context,
  writer: Writer,
  question: Question<Answer> & { prompt: string },
  { jobs, startsClean, commitsAtLimit, consent: ownConsent }: EditOptions,
): Promise<Edit<Answer>> {
  const before = await writer.snapshot();
  const earlier = startsClean
    ? describeUnfinished(context, writer, jobs)
    : restoreUnfinished(context, writer, jobs, before);
  const prompt = question.prompt + (await earlier);
  let changed: Changes | undefined;
  let objection: Uncommittable | undefined;
  let consent: Consent = { testChanges: [] };
  let appeals: number = LIMITS.answerRetries + 1;
  const mayAppeal = (): boolean => appeals-- > 0;
  const verify = async (answer: Answer): Promise<string | undefined> => {
    const changes = await writer.collect(before);
    changed = changes.files.length > 0 ? changes : undefined;
    objection = await writer.whyUncommittable(changes);
    if (objection) return `${objection.message} ${objection.remedy}`;
    consent = ownConsent?.(changes) ?? (await seekConsent(context, changes, answer.test_change_reason, mayAppeal));
    if (!consent.refusal) return question.verify?.(answer);
    return ownConsent ? consent.refusal : renderPrompt("weakening-refused", consent);
  };
  const edit = { undo: () => writer.restore(before), setAside: () => setAside(context, writer, jobs[0], before) };
  try {
    const answer = await context.agents.ask({ ...question, prompt, writer, verify });
    if (changed || !startsClean) forgetUnfinished(context, jobs);
    forgetDropped(context);
    return { ...edit, answer, changes: changed, testChanges: consent.testChanges };
  } catch (error) {
    const hitLimit = error instanceof Fault && (error.reach === "budget" || LIMIT_FAULTS.includes(error.code));
    const refused = isAgentFault(error) && !hitLimit;
    if (refused && consent.refusal) await dropWeakenings(context, writer, before);
    if (!startsClean) forgetUnfinished(context, jobs);
    await edit.setAside();
    if (commitsAtLimit && hitLimit) await commitUnfinished(context, writer, jobs[0], error);
    if (refused && objection) throw new Fault(objection.code, objection.message, objection.remedy, { reach: "agent" });
    if (!refused || !consent.refusal) throw error;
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

async function seekConsent(
  context: Context,
  changes: Changes,
  reason: string | undefined,
  mayAppeal: () => boolean,
): Promise<Consent> {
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
  // An agent that could ask without end would at last meet a reviewer who gives in.
  if (!mayAppeal()) return { testChanges, refusal: `${charge} The reviewer will not be asked again.` };
  const ruling = await context.agents.ask({
    profile: context.run.profile("reviewer"),
    prompt: await context.briefing.prompt("weakening-review", { charge, reason, diff: describeDiff(changes.files) }),
    answer: upholdAnswer,
  });
  return { testChanges, refusal: ruling.upheld ? undefined : `${charge} The reviewer refused it: ${ruling.reason}` };
}

/** Undoes the files in which a check was weakened without the plan's consent, and returns those weakenings. */
async function dropWeakenings(context: Uses<"run" | "report">, writer: Writer, before: string): Promise<Weakening[]> {
  const { files } = await writer.collect(before);
  const unplanned = findWeakenings(files).filter((found) => !isPlanned(context, found));
  const dropped = files.filter(({ path }) => unplanned.some(({ file }) => file === path));
  const paths = dropped.flatMap(({ path, oldPath }) => [path, oldPath ?? path]);
  await writer.restore(before, paths);
  return unplanned;
}

/**
 * Commits the edits that were just set aside, without counting the stage as built. No reviewer can be asked any more,
 * so a file in which a check was weakened without the plan's consent stays set aside. A test that was switched off is
 * dropped.
 */
async function commitUnfinished(context: Context, writer: Writer, job: string, limit: Fault): Promise<void> {
  const { run, report } = context;
  const before = await writer.snapshot();
  if (!(await restoreUnfinished(context, writer, [job], before))) return;
  const whole = await writer.snapshot();
  const unplanned = await dropWeakenings(context, writer, before);
  for (const { file, change } of unplanned)
    report.note(`An unfinished change was taken back: in ${file} it ${change}.`);
  const committed = await writer.snapshot();
  const planned = findWeakenings((await writer.collect(before)).files);
  const subject = `Save unfinished work from ${report.stage.name}`;
  const commit = await writer.commit(report.stage, before, { subject, type: "chore", details: [limit.message] });
  if (!commit) return;
  report.stage.built = false;
  run.addTestChanges(planned.map(({ file, change }) => ({ file, change, reason: PLANNED })));
  forgetUnfinished(context, [job]);
  const kept = unplanned.filter(({ file, switchesOff }) => !(switchesOff && isTestFile(file))).map(({ file }) => file);
  await writer.restore(whole, kept);
  await setAside(context, writer, job, committed);
  report.note(`The agent was stopped before it had finished. What it had done by then is in "${subject}".`);
  await run.checkpoint();
}
