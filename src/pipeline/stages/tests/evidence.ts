import { posix } from "node:path";
import { sha256 } from "../../../core/digest.ts";
import { type BaseResult, failsOnBase, type TestEvidence, type TestFacts } from "../../../core/evidence.ts";
import type { Redact } from "../../../core/redact.ts";
import type { OverlayFile, Testbed } from "../../../testbed/testbed.ts";
import { isManifest } from "../../../toolchain/files.ts";
import { isDeclaredAs } from "../../../toolchain/syntax/tests.ts";
import type { TestCase } from "../../../toolchain/tests/report.ts";
import { Change } from "../../checks/change.ts";
import { namesCriterion } from "../../checks/old-failures.ts";
import { attempt, type Check, idOf, type Results, repositoryChecks, type Trial, trialOn } from "../../checks/trial.ts";
import type { Uses } from "../../context.ts";
import { tryMutants } from "./mutants.ts";

type Context = Uses<"run" | "report" | "tree" | "testbeds">;

/** Finds out what the tests show: which are new or name a criterion, how they do on the base, and what they catch. */
export async function gatherEvidence(context: Context): Promise<void> {
  const { run, report, testbeds } = context;
  const checks = await repositoryChecks(testbeds.head, "test");
  if (checks.length === 0 || (await testbeds.head.installer.install())) return;
  const key = `evidence ${run.comparedWith()} ${JSON.stringify([report.stage.covers, run.record.plan?.criteria])}`;
  report.stage.tests = await testbeds.head.once(key, () => gather(context, checks));
}

async function gather(context: Context, checks: readonly Check[]): Promise<TestEvidence> {
  const { run, report, tree, testbeds } = context;
  const suites: Results = new Map();
  for (const check of checks) suites.set(check, await trialOn(testbeds.head, check));
  const change = await Change.since(tree, run.comparedWith());
  const tests = await testsOfInterest(context, change, [...suites.values()]);

  // Until the suite has no new failure and gets to its end, further runs of it would show nothing.
  const latest = report.stage.commands.slice(-checks.length);
  const isSound = latest.every(
    ({ outcome, unfinished }) => outcome !== "failed" && outcome !== "no-tests" && !unfinished,
  );
  const evidence: TestEvidence = { commit: tree.head(), tests, mutants: [] };
  if (isSound) {
    report.activity("running the new tests on the base");
    await compareTestsWithBase(context, change, checks, tests);
    Object.assign(evidence, await tryMutants(context, change, suites, tests));
    await findIdleTests(testbeds.head, change, checks, tests);
  }
  // Tests are matched by their real names, which only now may lose a secret.
  for (const test of tests) test.name = run.redact(test.name);
  return evidence;
}

async function testsOfInterest(
  { run, report }: Context,
  change: Change,
  trials: readonly Trial[],
): Promise<TestFacts[]> {
  const added = await change.addedTests();
  const newFiles = new Set(change.files.filter(({ status }) => status === "added").map(({ path }) => path));
  const flaky = new Set(trials.flatMap(({ flakyTests = [] }) => flakyTests.map(idOf)));
  const names = (test: TestCase, criterion: string): boolean => {
    const given =
      report.stage.covers?.filter((cover) => cover.criterion === criterion).flatMap(({ tests }) => tests) ?? [];
    const isGiven = (title: string): boolean => title === test.name || isDeclaredAs(test, test.file ?? "", title);
    return namesCriterion(test.name, criterion) || given.some(isGiven);
  };
  return trials
    .flatMap(({ report }) => report?.tests ?? [])
    .map(
      (test): TestFacts => ({
        name: test.name,
        file: test.file,
        added: newFiles.has(test.file ?? "") || added.some(({ file, title }) => isDeclaredAs(test, file, title)),
        criteria: run.record.plan?.criteria.filter((criterion) => names(test, criterion)) ?? [],
        onHead: flaky.has(idOf(test)) ? "flaky" : test.status,
        onBase: { commit: change.since, outcome: "not-run", note: "" },
        caught: 0,
      }),
    )
    .filter(({ added, criteria }) => added || criteria.length > 0);
}

async function compareTestsWithBase(
  { run, testbeds }: Context,
  change: Change,
  checks: readonly Check[],
  tests: TestFacts[],
): Promise<void> {
  const passing = tests.filter(({ onHead }) => onHead === "passed");
  const results = await runOnBase(await testbeds.at(change.since), change, checks, passing, run.redact);
  for (const test of passing) test.onBase = results.get(test) ?? test.onBase;

  const { base } = run.record.git;
  const earlier = passing.filter(({ criteria, onBase }) => criteria.length > 0 && onBase.outcome === "passes");
  if (!base || base === change.since || earlier.length === 0) return;
  const whole = await change.from(base);
  for (const [test, result] of await runOnBase(await testbeds.base(), whole, checks, earlier, run.redact)) {
    test.onBase.provesEarlierWork = failsOnBase(result);
  }
}

/** Lays the head's test files over the base, and runs the suite there. */
async function runOnBase(
  base: Testbed,
  change: Change,
  checks: readonly Check[],
  tests: readonly TestFacts[],
  redact: Redact,
): Promise<Map<TestFacts, BaseResult>> {
  const commit = change.since;
  const results = new Map<TestFacts, BaseResult>();
  const notRun = (note: string): Map<TestFacts, BaseResult> =>
    new Map(tests.map((test) => [test, results.get(test) ?? { commit, outcome: "not-run", note }]));
  if (tests.length === 0) return results;
  if (await base.installer.install()) return notRun("The base does not install.");

  const unloadable = new Set<string>();
  const runWith = async (files: readonly OverlayFile[]): Promise<void> => {
    for (const check of checks) {
      if (results.size === tests.length) return;
      const key = `${check.command} with ${sha256(JSON.stringify(files))}`;
      const trial = await (files.length === 0
        ? trialOn(base, check)
        : base.once(key, () => attempt(base, check, files)));
      for (const { file } of trial.report?.loadFailures ?? []) unloadable.add(file);
      for (const test of tests.filter((one) => !results.has(one))) {
        const result = resultIn(trial, test);
        if (result) results.set(test, { commit, outcome: result.outcome, note: redact(result.note) });
      }
    }
  };
  const testFiles = await change.testFiles();
  await runWith(testFiles);
  // Some runners run nothing once one file fails to load.
  if (unloadable.size > 0) await runWith(testFiles.filter(({ path }) => !unloadable.has(path)));
  // The base's test script may not list a new file.
  const manifests = await change.overlay(isManifest);
  if (manifests.length > 0) await runWith([...testFiles, ...manifests]);
  // An old test says how the base behaves, also when a new import has since been added to its file.
  for (const [test, { outcome }] of results) if (!test.added && outcome === "cannot-load") results.delete(test);
  await runWith([]);
  return notRun("The base's test command does not run it.");
}

function resultIn({ report, flakyTests = [] }: Trial, test: TestFacts): Omit<BaseResult, "commit"> | undefined {
  const firstLine = (text = ""): string => text.trim().split("\n")[0]?.slice(0, 300) ?? "";
  const isSame = (other: TestCase): boolean => idOf(other) === idOf(test);
  if (flakyTests.some(isSame)) return { outcome: "not-run", note: "It is flaky there." };
  const found = report?.tests.find(isSame);
  if (found && found.status !== "skipped") {
    return found.status === "passed"
      ? { outcome: "passes", note: "" }
      : { outcome: "fails", note: firstLine(found.message) };
  }
  // For Go, it is a whole package that does not build.
  const owners = test.file === undefined ? undefined : [test.file, posix.dirname(test.file)];
  const failure = report?.loadFailures.find(({ file }) => owners?.includes(file) ?? true);
  return failure && { outcome: "cannot-load", note: firstLine(failure.message) };
}

/**
 * A test that catches a mutant runs the changed code. Any other test that fails on the base is tried with a throw in each
 * changed function. Passing that means nothing if the test does not read those files at all, as with a built copy.
 */
async function findIdleTests(
  head: Testbed,
  change: Change,
  checks: readonly Check[],
  tests: TestFacts[],
): Promise<void> {
  for (const test of tests) if (test.caught > 0) test.runsChange = true;
  const doubtful = tests.filter(({ caught, onBase }) => caught === 0 && failsOnBase(onBase));
  const { tripped, reverted } = await change.tripwires();
  if (doubtful.length === 0 || tripped.length === 0) return;
  const statusesWith = async (files: readonly OverlayFile[]): Promise<Map<string, TestCase["status"]>> => {
    const cases: TestCase[] = [];
    for (const { command } of checks) cases.push(...((await head.test(command, { files })).report?.tests ?? []));
    return new Map(cases.map((test) => [idOf(test), test.status]));
  };
  const withThrows = await statusesWith(tripped);
  for (const test of doubtful) if (withThrows.get(idOf(test)) !== "passed") test.runsChange = true;
  const idle = doubtful.filter(({ runsChange }) => !runsChange);
  if (idle.length === 0) return;
  const without = await statusesWith(reverted);
  for (const test of idle) if (without.get(idOf(test)) !== "passed") test.runsChange = false;
}
