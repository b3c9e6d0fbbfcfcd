import type { CommandRun, TestCounts } from "../../core/stage-record.ts";
import type { RunIn, Testbed, TestRun } from "../../testbed/testbed.ts";
import { hasNewFailure, readTestCounts } from "../../toolchain/runner-output.ts";
import type { TestCase } from "../../toolchain/tests/report.ts";

export interface Check {
  purpose: CommandRun["purpose"];
  command: string;
}

/** One check on one tree. */
export interface Trial extends TestRun {
  /** The output of a first attempt that had failures which the second did not. */
  flakeOutput?: string;
  /** The tests that failed in only one of the two attempts. The report has them as passed. */
  flakyTests?: TestCase[];
}

export type Results = Map<Check, Trial>;

/** What makes a test the same test on another commit. */
export function idOf({ file, name }: Pick<TestCase, "file" | "name">): string {
  return `${file ?? ""}\0${name}`;
}

export function failedTests({ report }: TestRun): TestCase[] {
  return report?.tests.filter(({ status }) => status === "failed") ?? [];
}

/** What the runner reports counts, whatever the exit status. */
export function isRed(run: TestRun): boolean {
  const { result, report } = run;
  if (!result.ok) return true;
  if (!report) return (readTestCounts(result.output)?.failed ?? 0) > 0;
  return !report.complete || report.loadFailures.length > 0 || failedTests(run).length > 0;
}

/** From the runner's report, or else from the closing lines of its output. A file that does not load is a failure. */
export function countsOf({ result, report }: TestRun): TestCounts | undefined {
  if (!report) return readTestCounts(result.output);
  const count = (wanted: TestCase["status"]): number => report.tests.filter(({ status }) => status === wanted).length;
  return { passed: count("passed"), failed: count("failed") + report.loadFailures.length, skipped: count("skipped") };
}

/** The tests and files that fail now and did not before, by name. */
function newFailures(now: TestRun, before: TestRun): string[] {
  const old = new Set(failedTests(before).map(idOf));
  const unloaded = new Set(before.report?.loadFailures.map(({ file }) => file));
  return [
    ...failedTests(now).flatMap((test) => (old.has(idOf(test)) ? [] : test.name)),
    ...(now.report?.loadFailures ?? []).flatMap(({ file }) => (unloaded.has(file) ? [] : file)),
  ];
}

/** True if a check that is run again has a failure that it did not have before. */
export function isWorse(now: TestRun, before: TestRun): boolean {
  if (!isRed(now)) return false;
  if (!isRed(before) || newFailures(now, before).length > 0) return true;
  // Two runs that both met the time limit were cut at different places, so their output says nothing.
  if (now.result.timedOut) return !before.result.timedOut;
  if (before.report?.complete && !now.report?.complete) return true;
  const isNamed = failedTests(now).length > 0 || Boolean(now.report?.loadFailures.length);
  return isNamed ? before.result.ok && !now.result.ok : hasNewFailure(now.result.output, before.result.output);
}

/** Runs a check on the tree as it is now. A red suite gets a second attempt, unless it ran out of time. */
export async function attempt(testbed: Testbed, { purpose, command }: Check, files?: RunIn["files"]): Promise<Trial> {
  if (purpose !== "test") return { result: await testbed.run(command, { files }), report: undefined };
  const first = await testbed.test(command, { files });
  if (!isRed(first) || first.result.timedOut) return first;
  const second = await testbed.test(command, { files });
  const passedOnce = (run: TestRun, other: TestRun): TestCase[] => {
    const passed = new Set(other.report?.tests.filter(({ status }) => status === "passed").map(idOf));
    return failedTests(run).filter((test) => passed.has(idOf(test)));
  };
  const flakyTests = [...passedOnce(first, second), ...passedOnce(second, first)];
  if (!isRed(second)) return { ...second, flakeOutput: first.result.output, flakyTests };
  // The better attempt stands, so that a flaky test does not pass for a new failure beside an old one.
  const better = failedTests(first).length < failedTests(second).length && first.report?.complete ? first : second;
  return flakyTests.length > 0 ? { ...better, flakyTests } : second;
}

/** A check is run once for each commit, however many stages ask. */
export function trialOn(testbed: Testbed, check: Check): Promise<Trial> {
  return testbed.once(`${check.purpose} ${check.command}`, () => attempt(testbed, check));
}

export async function repositoryChecks(testbed: Testbed, ...purposes: ("check" | "test")[]): Promise<Check[]> {
  const commands = await testbed.installer.commands();
  return purposes.flatMap((purpose) => commands[purpose].map((command) => ({ purpose, command })));
}

/** How the repository's checks and tests come out on the testbed's commit. */
export async function resultsOn(testbed: Testbed): Promise<Results> {
  const results: Results = new Map();
  for (const check of await repositoryChecks(testbed, "check", "test"))
    results.set(check, await trialOn(testbed, check));
  return results;
}
