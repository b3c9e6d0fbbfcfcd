import type { FindingDraft, Reproduction } from "../../../core/finding.ts";
import type { StageRecord } from "../../../core/stage-record.ts";
import { namesFailedTests } from "../../../toolchain/runner-output.ts";
import { resultsOn } from "../../checks/checks.ts";
import { passesNow } from "../../checks/reproduction.ts";
import type { StageContext, StageWork, Uses } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { keepIfItFits } from "../../git/regression-test.ts";
import type { Writer } from "../../git/writer.ts";
import { nothingToReview } from "../../run/skip.ts";
import { build } from "../agent/build.ts";

const BUG_KEY = "command:bug";

export const work: StageWork = {
  async skip(context) {
    const runsSomething = (await hasSuite(context)) || context.run.bug();
    const none = "The repository has no test command. Set `commands.test` in .github/orchestrate.yml.";
    return nothingToReview(context) ?? (runsSomething ? undefined : none);
  },

  async perform(context) {
    const { definition, run, report, tree } = context;
    const writes = (await hasSuite(context)) && run.record.mayCommit;
    if (writes && !report.stage.built) {
      const profile = run.profile(definition.role ?? "test");
      await build(context, { profile, template: "tests", activity: "writing tests", type: "test" });
    }
    await checkAndFix(context, runSuite);
    const bug = run.bug();
    if (writes && bug?.passesAfter && !bug.kept)
      await tree.write((writer) => keepAsRegressionTest(context, writer, bug));
  },

  measure: runSuite,

  whyPartial(stage) {
    if (!suiteDidNotRun(stage)) return undefined;
    const message = "The suite could not run, here or on the base, so the change is not tested.";
    const remedy = "Give it what it needs with `commands` or `app` in .github/orchestrate.yml, then resume.";
    return { code: "suite-not-run", message, remedy, log: stage.findings.at(-1)?.evidence };
  },
};

async function hasSuite({ testbeds }: Uses<"testbeds">): Promise<boolean> {
  return (await testbeds.head.installer.commands()).test.length > 0;
}

async function runSuite(context: Uses<"run" | "report" | "checks" | "testbeds">): Promise<void> {
  const { run, report, checks, testbeds } = context;
  await checks.all({ needsTests: true });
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
    fix: "Mend the bug, so that this test passes as it is written.",
  });
}

async function keepAsRegressionTest(context: StageContext, writer: Writer, bug: Reproduction): Promise<void> {
  const before = await writer.snapshot();
  if (!(await keepIfItFits(context, writer, bug, await resultsOn(context.testbeds.head)))) return;
  await writer.commit(context.report.stage, before, { subject: "Add a regression test", type: "test" });
}

/** Old failures excuse a suite that ran. They do not excuse one that never got as far as a test. */
function suiteDidNotRun(stage: StageRecord): boolean {
  const latest = stage.commands.filter(({ commit }) => commit === stage.commit);
  if (latest.length === 0) return stage.findings.some(({ status }) => status === "preexisting");
  const suites = new Map(latest.filter(({ purpose }) => purpose === "test").map((run) => [run.command, run]));
  return [...suites.values()].some(
    ({ outcome, counts, output }) => outcome === "preexisting" && !counts && !namesFailedTests(output),
  );
}
