import { posix } from "node:path";
import { renderPrompt } from "../../config/prompts.ts";
import { Fault } from "../../core/fault.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { isUncommittable } from "../../workspace/commit-checks.ts";
import type { Changes } from "../../workspace/workspace.ts";
import { ask, isAgentFault, profileOf, type Question } from "../agents/agents.ts";
import { upholdAnswer } from "../agents/answers.ts";
import { brief, describeDiff } from "../agents/briefing.ts";
import type { Run, StageRun } from "../context.ts";
import { findWeakenings, type Weakening } from "./weakening.ts";

export interface Written<Answer> {
  answer: Answer;
  /** Undefined when it changed nothing. */
  changes: Changes | undefined;
  /** For the record, once the work is committed. */
  testChanges: RunRecord["testChanges"];
  /** Takes the work back. */
  undo(): Promise<void>;
}

/** What changed since a snapshot. Changes to protected paths are taken out of the tree and put on the record. */
export async function collectChanges(run: Run, snapshot: string): Promise<Changes> {
  const changes = await run.workspace.changesSince(snapshot);
  if (changes.withheld.length > 0) {
    const patch = run.agents.redact(changes.withheld.map((file) => file.patch).join(""));
    const paths = changes.withheld.map((file) => file.path);
    if (!run.record.withheld.some((known) => known.patch === patch)) run.record.withheld.push({ paths, patch });
  }
  return changes;
}

/**
 * Lets one agent write, and leaves its work uncommitted in the tree. A change that weakens a check needs the plan's or
 * a reviewer's consent. If the agent fails, its work is taken back, unless `salvage` says that it has
 * kept it. The caller holds the lock on the tree.
 */
export async function guardedWrite<Answer extends { test_change_reason?: string }>(
  at: StageRun,
  question: Question<Answer>,
  salvage?: (error: unknown) => Promise<boolean>,
): Promise<Written<Answer>> {
  const { run } = at;
  await run.testbed.install();
  const before = await run.workspace.snapshot();
  const undo = (): Promise<void> => run.workspace.restore(before);
  let changed: Changes | undefined;
  let consent: Consent = { testChanges: [] };
  const verify = async (answer: Answer): Promise<string | undefined> => {
    const changes = await collectChanges(run, before);
    changed = changes.files.length > 0 ? changes : undefined;
    consent = await seekConsent(at, changes, answer.test_change_reason);
    return consent.refusal ? renderPrompt("weakening-refused", consent) : question.verify?.(answer);
  };
  try {
    const answer = await ask(at, { ...question, writes: true, verify });
    return { answer, changes: changed, testChanges: consent.testChanges, undo };
  } catch (error) {
    if (run.signal.aborted || (await salvage?.(error))) throw error;
    await undo();
    if (!consent.refusal || !isAgentFault(error)) throw error;
    const remedy = "If that change is right, say so in the task and resume.";
    throw new Fault("checks-weakened", `The work was taken back. ${consent.refusal}`, remedy, { reach: "agent" });
  }
}

interface Consent {
  testChanges: RunRecord["testChanges"];
  refusal?: string;
}

/** The plan names files or folders. It lets a fix bring their tests up to date, but not switch a check off. */
export function isPlanned({ run, stage }: StageRun, { file, switchesOff }: Weakening): boolean {
  if (switchesOff && stage.rounds.length > 0) return false;
  const named = run.record.plan?.testChanges ?? [];
  return named.some((path) => `${file}/`.startsWith(posix.normalize(`${path}/`)));
}

/** Why these changes could not be committed, if they could not: they hold a secret, or are too large. */
export async function whyUncommittable(run: Run, changes: Changes): Promise<string | undefined> {
  try {
    await run.workspace.vet(changes);
    return undefined;
  } catch (error) {
    if (isUncommittable(error)) return error.message;
    throw error;
  }
}

async function seekConsent(at: StageRun, changes: Changes, reason: string | undefined): Promise<Consent> {
  const weakenings = findWeakenings(changes.files);
  const unplanned = weakenings.filter((found) => !isPlanned(at, found));
  const testChanges = weakenings.map((found) => ({
    file: found.file,
    change: found.change,
    reason: unplanned.includes(found) ? (reason ?? "") : "The plan calls for it.",
  }));
  if (unplanned.length === 0) return { testChanges };

  const charge = unplanned.map(({ file, change }) => `In ${file} it ${change}.`).join(" ");
  if (!reason?.trim()) return { testChanges, refusal: `${charge} No reason was given.` };
  const diff = describeDiff(changes.files);
  const ruling = await ask(at, {
    profile: profileOf(at.run, "reviewer"),
    prompt: await brief(at, "weakening-review", { charge, reason, diff }),
    answer: upholdAnswer,
  });
  return { testChanges, refusal: ruling.upheld ? undefined : `${charge} The reviewer refused it: ${ruling.reason}` };
}
