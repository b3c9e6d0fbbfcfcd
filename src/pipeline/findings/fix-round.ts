import { Fault } from "../../core/fault.ts";
import type { Finding, FixAttempt } from "../../core/finding.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { Round } from "../../core/stage-record.ts";
import { isUncommittable } from "../../workspace/commit-checks.ts";
import { ask, isAgentFault, profileOf } from "../agents/agents.ts";
import { debugAnswer, fixAnswer } from "../agents/answers.ts";
import { brief, describeDiff, describeFinding, findingPictures } from "../agents/briefing.ts";
import { announce, changeOf, note, type StageRun } from "../context.ts";
import { commitSince } from "../git/commit.ts";
import { guardedWrite, type Written, whyUncommittable } from "../git/writer.ts";
import { advise } from "./review.ts";

/** A fixer can read the rest for itself. */
const FIXER_DIFF_CHARACTERS = 40_000;

/** Tries a fix in the tree before it is committed, and says why it has to be taken back, if it has. */
export type Confirm = (finding: Finding, changedTests: boolean) => Promise<string | undefined>;

interface Outcome {
  attempts: Map<Finding, FixAttempt>;
  testChanges: RunRecord["testChanges"];
}

/**
 * One fix round, which makes at most one commit. Each agent gets its findings together; with `confirm`, each finding
 * is fixed and tried on its own. The caller holds the lock on the tree.
 */
export async function fixRound(at: StageRun, findings: Finding[], round: Round, confirm?: Confirm): Promise<void> {
  const { run } = at;
  for (const finding of findings.filter(({ source }) => source === "command")) await findRootCause(at, finding);

  await run.testbed.install();
  const before = await run.workspace.snapshot();
  const agents = [...new Set(findings.map((finding) => finding.fixAgent))];
  const groups = confirm
    ? findings.map((finding) => [finding])
    : agents.map((agent) => findings.filter((finding) => finding.fixAgent === agent));
  const outcomes: Outcome[] = [];
  try {
    for (const group of groups) outcomes.push(await fixGroup(at, group, round, confirm));
  } finally {
    // When the money runs out half-way, the fixes that were paid for are still kept.
    if (!run.signal.aborted) await commitRound(at, before, round, outcomes);
  }
}

async function findRootCause(at: StageRun, finding: Finding): Promise<void> {
  announce(at, `debugging ${finding.id}`);
  const values = { findings: [describeFinding(finding)], diff: describeDiff(await changeOf(at.run)) };
  try {
    const profile = profileOf(at.run, "debug");
    const cause = await ask(at, { profile, prompt: await brief(at, "debug", values), answer: debugAnswer });
    finding.problem = cause.root_cause;
    advise(finding, { ...cause, fix_agent: at.definition.fixAgent ?? cause.fix_agent });
  } catch (error) {
    if (!isAgentFault(error)) throw error;
    note(at.stage, `The debug agent found no root cause for ${finding.id}: ${error.message}`);
  }
}

async function fixGroup(at: StageRun, group: Finding[], round: Round, confirm?: Confirm): Promise<Outcome> {
  const agent = group[0]?.fixAgent ?? "fixer";
  const outcomeOf = (decide: (finding: Finding) => Pick<FixAttempt, "outcome" | "note">): Outcome["attempts"] =>
    new Map(group.map((finding) => [finding, { round: round.number, agent, ...decide(finding) }]));
  const failed = (cause: string): Outcome => ({
    attempts: outcomeOf(() => ({ outcome: "failed", note: cause })),
    testChanges: [],
  });

  announce(at, `round ${at.stage.roundsUsed} of ${at.stage.maxRounds}: fixing ${group.map(({ id }) => id).join(", ")}`);
  const diff = describeDiff(await changeOf(at.run), FIXER_DIFF_CHARACTERS);
  const written = await guardedWrite(at, {
    profile: profileOf(at.run, agent),
    prompt: await brief(at, "fix", { findings: group.map(describeFinding), diff }),
    pictures: await findingPictures(at.run, group),
    answer: fixAnswer,
    verify: ({ results }) => {
      const missing = group.filter((finding) => !results.some(({ id }) => id === finding.id));
      return missing.length > 0 ? `There is no result for ${missing.map(({ id }) => id).join(", ")}.` : undefined;
    },
  }).catch((error: unknown) => {
    if (isAgentFault(error)) return error;
    throw error;
  });
  if (written instanceof Fault) return failed(written.message);

  const attempts = outcomeOf((finding) => {
    const result = written.answer.results.find(({ id }) => id === finding.id);
    if (result && (result.outcome !== "fixed" || written.changes))
      return { outcome: result.outcome, note: result.note };
    return { outcome: "failed", note: `It said it was fixed, but changed nothing: ${result?.note}` };
  });
  const fixed = group.filter((finding) => attempts.get(finding)?.outcome === "fixed");
  const objection = fixed[0] && (await objectionTo(at, fixed[0], written, confirm));
  if (fixed.length > 0 && !objection) return { attempts, testChanges: written.testChanges };
  await written.undo();
  return objection ? failed(`The fix was taken back: ${objection}`) : { attempts, testChanges: [] };
}

/** Each agent's work is vetted apart, so that a secret in one fix does not cost the round its others. */
async function objectionTo(
  { run }: StageRun,
  finding: Finding,
  { changes, testChanges, undo }: Written<unknown>,
  confirm?: Confirm,
): Promise<string | undefined> {
  try {
    return (changes && (await whyUncommittable(run, changes))) ?? (await confirm?.(finding, testChanges.length > 0));
  } catch (error) {
    // The round is committed whatever happens, and must not hold a fix that was never tried.
    if (!run.signal.aborted) await undo();
    throw error;
  }
}

async function commitRound(at: StageRun, before: string, round: Round, outcomes: readonly Outcome[]): Promise<void> {
  const attempts = outcomes.flatMap((outcome) => [...outcome.attempts]);
  const fixed = attempts.filter(([, attempt]) => attempt.outcome === "fixed");
  const ids = fixed.map(([finding]) => finding.id);
  const what = ids.length > 3 ? `${ids.length} findings` : ids.join(", ");
  try {
    const commit = await commitSince(at, before, {
      subject: `Address ${what} from ${at.stage.name}, round ${round.number}`,
      type: "fix",
      details: fixed.map(([finding]) => `${finding.id}: ${finding.title}`),
      round,
    });
    for (const [, attempt] of fixed) attempt.commit = commit;
    at.run.record.testChanges.push(...outcomes.flatMap((outcome) => outcome.testChanges));
  } catch (error) {
    if (!isUncommittable(error)) throw error;
    await at.run.workspace.restore(before);
    for (const [, attempt] of fixed) Object.assign(attempt, { outcome: "failed", note: error.message });
  }
  for (const [finding, attempt] of attempts) finding.attempts.push(attempt);
}
