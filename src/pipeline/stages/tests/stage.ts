import { provesNothing, type TestFacts } from "../../../core/evidence.ts";
import { blockingFindings, type FindingDraft, type Reproduction } from "../../../core/finding.ts";
import type { ReadonlyRun } from "../../../core/run-record.ts";
import { testsAnswer } from "../../agents/answers.ts";
import { describeUnproved, listOf } from "../../agents/briefing.ts";
import { isAgentFault } from "../../agents/question.ts";
import { passesNow } from "../../checks/reproduction.ts";
import { repositoryChecks, resultsOn, trialOn } from "../../checks/trial.ts";
import type { StageContext, StageWork, Uses } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { keepIfItFits, suiteTakes } from "../../git/regression-test.ts";
import type { Writer } from "../../git/writer.ts";
import { nothingToReview } from "../../run/skip.ts";
import { build } from "../agent/build.ts";
import { gatherEvidence } from "./evidence.ts";
import { shareMutants } from "./mutants.ts";

const BUG_KEY = "command:bug";

export const work: StageWork = {
  async skip(context) {
    const runsSomething = (await hasSuite(context)) || context.run.bug();
    const none = "The repository has no test command. Set `commands.test` in .github/orchestrate.yml.";
    return nothingToReview(context) ?? (runsSomething ? undefined : none);
  },

  async prepare({ testbeds }) {
    if (!(await hasSuite({ testbeds }))) return;
    const base = await testbeds.base();
    if (await base.installer.install()) return;
    for (const check of await repositoryChecks(base, "test")) await trialOn(base, check);
  },

  async perform(context) {
    const { run, report, tree } = context;
    const writes = (await hasSuite(context)) && run.record.mayCommit;
    if (writes && !report.stage.built) await writeTests(context, "tests");
    await checkAndFix(context, runSuite);
    if (writes && (await strengthenTests(context))) await checkAndFix(context, runSuite);
    const bug = run.bug();
    if (writes && bug?.passesAfter && !bug.kept)
      await tree.write((writer) => keepAsRegressionTest(context, writer, bug));
  },

  measure: runSuite,
  measureAhead: shareMutants,
};

async function hasSuite({ testbeds }: Uses<"testbeds">): Promise<boolean> {
  return (await testbeds.head.installer.commands()).test.length > 0;
}

function writeTests(context: StageContext, template: string, values?: object): Promise<void> {
  const { definition, run, report } = context;
  return build(context, {
    ...{ template, values, activity: "writing tests", type: "test", answer: testsAnswer },
    // After a fix round, the code is no longer what the agent has read.
    resumable: report.stage.rounds.length === 0,
    profile: run.profile(definition.role ?? "test"),
    onAnswer({ covers }) {
      const given = covers.flatMap(({ criterion: number, tests }) => {
        const criterion = run.record.plan?.criteria[number - 1];
        return criterion ? { criterion, tests } : [];
      });
      report.stage.covers = [...(report.stage.covers ?? []), ...given];
    },
  });
}

/** Tells the test agent, once, what its tests would not notice. Returns whether it had a turn. */
async function strengthenTests(context: StageContext): Promise<boolean> {
  const { run, report } = context;
  const { stage } = report;
  if (!stage.tests || stage.hadSecondChance || blockingFindings(stage.findings, run.record.blockingSeverity).length > 0)
    return false;
  const gaps = {
    survivors: stage.tests.mutants.filter(({ caught }) => !caught),
    uncovered: stage.tests.uncovered?.map(({ file, lines }) => ({ file, lines: listOf(lines.map(String)) })) ?? [],
    idle: stage.tests.tests
      .filter((test) => provesNothing(test) && !holdsCriterion(run.record, test))
      .map(({ name }) => name),
    // QA has a turn at these, if the pipeline has it.
    unproved: run.hasStageThat("walksCriteria") ? [] : describeUnproved(run.record),
  };
  if (Object.values(gaps).every((list) => list.length === 0)) return false;
  stage.hadSecondChance = true;
  await run.checkpoint();
  const { summary } = stage;
  try {
    await writeTests(context, "tests-stronger", gaps);
    if (summary && summary !== stage.summary) stage.summary = `${summary}\n\n${stage.summary}`;
  } catch (error) {
    if (!isAgentFault(error)) throw error;
    report.note(`The tests were not strengthened: ${error.message}`);
  }
  return true;
}

/** A test for something that has to stay as it is should pass on the base. */
function holdsCriterion({ plan }: ReadonlyRun, { criteria }: TestFacts): boolean {
  return criteria.some((criterion) => plan?.stays?.includes(criterion));
}

async function runSuite(context: Uses<"run" | "report" | "tree" | "checks" | "testbeds">): Promise<void> {
  const { run, report, checks, testbeds } = context;
  if (await hasSuite(context)) shareMutants(context);
  await checks.all({ needsTests: true });
  await gatherEvidence(context);
  const bug = run.bug();
  if (!bug) return;
  const drafts = (await passesNow(testbeds.head, bug)) ? [] : [bugFinding(context, bug)];
  report.reconcile(drafts, (finding) => finding.key === BUG_KEY);
}

function bugFinding({ report }: Uses<"report">, bug: Reproduction): FindingDraft {
  const files = bug.files.map((file) => `${file.path}:\n${file.content}`).join("\n\n");
  return report.commandFinding({
    key: BUG_KEY,
    severity: "critical",
    title: "The bug is still there",
    problem: `\`${bug.command}\`, which reproduced the bug before the change, still fails.`,
    evidence: `${bug.outputAfter}\n\nThe test, which is not in the tree:\n${files}`,
    fix: "Fix the bug, so that this test passes as it is written.",
  });
}

async function keepAsRegressionTest(context: StageContext, writer: Writer, bug: Reproduction): Promise<void> {
  const before = await writer.snapshot();
  const { head, working } = context.testbeds;
  const without = await resultsOn(head);
  if (!(await keepIfItFits(context, writer, bug, (files) => suiteTakes(working, files, without)))) return;
  await writer.commit(context.report.stage, before, { subject: "Add a regression test", type: "test" });
}
