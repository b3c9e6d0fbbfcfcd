import type { FindingDraft, Reproduction } from "../../core/finding.ts";
import { repositoryChecks, resultsOfHead, runChecks } from "../checks/commands.ts";
import { passesNow } from "../checks/reproduction.ts";
import type { Run, StageRun, StageWork } from "../context.ts";
import { defaultFixer, reconcile } from "../findings/report.ts";
import { checkAndFix } from "../findings/stage-loop.ts";
import { commitSince } from "../git/commit.ts";
import { keepIfItFits } from "../git/regression-test.ts";
import { build } from "./agent.ts";
import { nothingToReview } from "./skip.ts";

const BUG_KEY = "command:bug";

export const testsStage: StageWork = {
  async skip(at) {
    const runsSomething = (await at.run.testbed.commands()).test.length > 0 || bugOf(at.run);
    const none = "The repository has no test command. Set `commands.test` in .github/orchestrate.yml.";
    return nothingToReview(at) ?? (runsSomething ? undefined : none);
  },

  async perform(at) {
    const { run, stage, definition } = at;
    const hasSuite = (await run.testbed.commands()).test.length > 0;
    const writes = hasSuite && run.record.mayCommit;
    if (writes && !stage.built) await run.lock.write(() => build(at, definition.role ?? "test", "tests"));
    await checkAndFix(at, runSuite);
    const bug = bugOf(run);
    if (writes && bug?.passesAfter && !bug.kept) await run.lock.write(() => keepAsRegressionTest(at, bug));
  },

  measure: runSuite,
};

function bugOf(run: Run): Reproduction | undefined {
  return run.record.stages.find((stage) => stage.reproduction)?.reproduction;
}

async function runSuite(at: StageRun): Promise<void> {
  await runChecks(at, await repositoryChecks(at.run, "check", "test"));
  const bug = bugOf(at.run);
  if (!bug) return;
  const drafts = (await passesNow(at.run, bug)) ? [] : [bugFinding(at, bug)];
  reconcile(at, drafts, (finding) => finding.key === BUG_KEY);
}

function bugFinding(at: StageRun, bug: Reproduction): FindingDraft {
  const files = bug.files.map((file) => `${file.path}:\n${file.content}`).join("\n\n");
  return {
    key: BUG_KEY,
    source: "command",
    severity: "critical",
    title: "The bug is still there",
    problem: `\`${bug.command}\`, which reproduced the bug before the change, still fails.`,
    evidence: `${bug.outputAfter}\n\nThe test, which is not in the tree:\n${files}`,
    fix: "Mend the bug, so that this test passes as it is written.",
    location: {},
    fixAgent: defaultFixer(at),
  };
}

async function keepAsRegressionTest(at: StageRun, bug: Reproduction): Promise<void> {
  const before = await at.run.workspace.snapshot();
  if (await keepIfItFits(at.run, bug, await resultsOfHead(at.run)))
    await commitSince(at, before, { subject: "Add a regression test", type: "test" });
}
