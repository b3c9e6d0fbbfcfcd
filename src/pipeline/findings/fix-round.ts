import type { z } from "zod";
import { Fault } from "../../core/fault.ts";
import type { Finding, FixAttempt } from "../../core/finding.ts";
import { fixLoop } from "../../core/fix-loop.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { Round } from "../../core/stage-record.ts";
import { isUncommittable } from "../../workspace/commit-checks.ts";
import { debugAnswer, fixAnswer } from "../agents/answers.ts";
import { describeFinding } from "../agents/briefing.ts";
import { isAgentFault, type Question } from "../agents/question.ts";
import type { Fix, StageContext, Uses } from "../context.ts";
import { fixSubject } from "../git/commit-message.ts";
import { guardedEdit } from "../git/guarded-edit.ts";
import { setAside } from "../git/unfinished.ts";
import type { Writer } from "../git/writer.ts";
import { advise } from "./review.ts";

/** A fixer can read the rest for itself. */
const FIXER_DIFF_CHARACTERS = 40_000;

/** Tries a fix in the tree before it is committed, and returns the reason if it has to be taken back. */
export type Confirm = (finding: Finding, changedTests: boolean) => Promise<string | undefined>;

type Context = Uses<"definition" | "run" | "report" | "briefing" | "agents" | "blobs">;

interface Outcome {
  attempts: Map<Finding, FixAttempt>;
  testChanges: RunRecord["testChanges"];
}

/** `fixLoop` for a stage. Checks run beside other readers and go on the record. A fix has the tree to itself. */
export function checkAndFix(
  context: StageContext,
  check: (context: StageContext) => Promise<void>,
  fix: Fix = fixRound,
): Promise<void> {
  const { run, report, tree } = context;
  const { stage } = report;
  return fixLoop(stage, {
    blockingSeverity: run.record.blockingSeverity,
    checkpoint: run.checkpoint,
    fix: (findings, round) => tree.write((writer) => fix(context, writer, findings, round)),
    check: () =>
      tree.read(async () => {
        const commit = tree.head();
        const summaryBefore = stage.summary;
        await check(context);
        await run.applyWaivers();
        stage.commit = commit;
        stage.checks.push({
          afterRound: stage.rounds.length,
          commit,
          summary: stage.summary === summaryBefore ? "" : (stage.summary ?? ""),
          open: report.openFindings().map((finding) => finding.id),
        });
        run.showProgress();
      }),
  });
}

/**
 * One fix round, which makes at most one commit. Each agent gets its findings together; with `confirm`, each finding
 * is fixed and tried on its own.
 */
export async function fixRound(
  context: Context,
  writer: Writer,
  findings: Finding[],
  round: Round,
  confirm?: Confirm,
): Promise<void> {
  for (const finding of findings.filter(({ source }) => source === "command")) await findRootCause(context, finding);

  const before = await writer.snapshot();
  const agents = [...new Set(findings.map((finding) => finding.fixAgent))];
  const groups = confirm
    ? findings.map((finding) => [finding])
    : agents.map((agent) => findings.filter((finding) => finding.fixAgent === agent));
  const outcomes: Outcome[] = [];
  try {
    for (const group of groups) outcomes.push(await fixGroup(context, writer, group, round, confirm));
  } finally {
    // However the round ends, the fixes that were finished and tried are committed.
    await commitRound(context, writer, before, round, outcomes);
  }
}

async function findRootCause({ definition, run, report, briefing, agents }: Context, finding: Finding): Promise<void> {
  report.activity(`debugging ${finding.id}`);
  const values = { findings: [describeFinding(finding)], diff: await briefing.diff() };
  try {
    const profile = run.profile("debug");
    const cause = await agents.ask({ profile, prompt: await briefing.prompt("debug", values), answer: debugAnswer });
    finding.problem = cause.root_cause;
    advise(finding, { ...cause, fix_agent: definition.fixAgent ?? cause.fix_agent });
  } catch (error) {
    if (!isAgentFault(error)) throw error;
    report.note(`The debug agent found no root cause for ${finding.id}: ${error.message}`);
  }
}

async function fixGroup(
  context: Context,
  writer: Writer,
  group: Finding[],
  round: Round,
  confirm?: Confirm,
): Promise<Outcome> {
  const { run, report, briefing } = context;
  const agent = group[0]?.fixAgent ?? "fixer";
  const outcomeOf = (decide: (finding: Finding) => Pick<FixAttempt, "outcome" | "note">): Outcome["attempts"] =>
    new Map(group.map((finding) => [finding, { round: round.number, agent, ...decide(finding) }]));
  const failed = (cause: string): Outcome => ({
    attempts: outcomeOf(() => ({ outcome: "failed", note: cause })),
    testChanges: [],
  });

  report.activity(
    `round ${report.stage.roundsUsed} of ${report.stage.maxRounds}: fixing ${group.map(({ id }) => id).join(", ")}`,
  );
  const diff = await briefing.diff(FIXER_DIFF_CHARACTERS);
  const question: Question<z.infer<typeof fixAnswer>> & { prompt: string } = {
    profile: run.profile(agent),
    prompt: await briefing.prompt("fix", { findings: group.map(describeFinding), diff }),
    pictures: await briefing.findingPictures(group),
    answer: fixAnswer,
    verify: ({ results }) => {
      const missing = group.filter((finding) => !results.some(({ id }) => id === finding.id));
      return missing.length > 0 ? `There is no result for ${missing.map(({ id }) => id).join(", ")}.` : undefined;
    },
  };
  const startsClean =
    report.stage.roundsUsed > 1 && group.some(({ attempts }) => attempts.at(-1)?.round === round.number - 1);
  const [first = agent, ...others] = group.map(({ id }) => id);
  const edit = await guardedEdit(context, writer, question, { jobs: [first, ...others], startsClean }).catch(
    (error: unknown) => {
      if (isAgentFault(error)) return error;
      throw error;
    },
  );
  if (edit instanceof Fault) return failed(edit.message);

  const attempts = outcomeOf((finding) => {
    const result = edit.answer.results.find(({ id }) => id === finding.id);
    if (result && (result.outcome !== "fixed" || edit.changes)) return { outcome: result.outcome, note: result.note };
    return { outcome: "failed", note: `It said it was fixed, but changed nothing: ${result?.note}` };
  });
  const fixed = group.filter((finding) => attempts.get(finding)?.outcome === "fixed");
  const objection =
    fixed[0] &&
    (await confirm?.(fixed[0], edit.testChanges.length > 0).catch(async (error: unknown) => {
      // The round is committed whatever happens, and must not hold a fix that was never tried.
      await edit.setAside();
      throw error;
    }));
  if (fixed.length > 0 && !objection) return { attempts, testChanges: edit.testChanges };
  await edit.undo();
  return objection ? failed(`The fix was taken back: ${objection}`) : { attempts, testChanges: [] };
}

async function commitRound(
  context: Uses<"run" | "report" | "blobs">,
  writer: Writer,
  before: string,
  round: Round,
  outcomes: readonly Outcome[],
): Promise<void> {
  const { run, report } = context;
  const attempts = outcomes.flatMap((outcome) => [...outcome.attempts]);
  const fixed = attempts.filter(([, attempt]) => attempt.outcome === "fixed");
  const findings = fixed.map(([finding]) => finding);
  try {
    const commit = await writer.commit(report.stage, before, {
      subject: fixSubject(findings),
      type: "fix",
      details: [
        `From ${report.stage.name}, round ${round.number}`,
        ...findings.map(({ id, title }) => `${id}: ${title}`),
      ],
      round,
    });
    for (const [, attempt] of fixed) attempt.commit = commit;
    run.addTestChanges(outcomes.flatMap((outcome) => outcome.testChanges));
  } catch (error) {
    await setAside(context, writer, findings[0]?.id ?? "fix", before);
    if (!isUncommittable(error)) throw error;
    for (const [, attempt] of fixed) Object.assign(attempt, { outcome: "failed", note: error.message });
  }
  for (const [finding, attempt] of attempts) finding.attempts.push(attempt);
}
