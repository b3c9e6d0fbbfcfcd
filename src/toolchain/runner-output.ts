import { LIMITS } from "../core/limits.ts";
import type { TestCounts } from "../core/stage-record.ts";
import { surplus } from "../core/surplus.ts";

/** Closing lines in which numbers stand before words: Jest, Vitest, pytest, Cargo, RSpec, Mocha and Playwright. */
const SUMMARY_LINES = [
  /^[ \t]*Tests:?\s+\d+ (?:passed|failed|skipped|todo|total).*$/gm,
  /^=* ?\d+ (?:passed|failed|skipped|deselected|xfailed|warnings?|errors?).* in [\d.]+s.*$/gm,
  /^test result: .*$/gm,
  /^\d+ examples?, \d+ failures?.*$/gm,
  /^[ \t]*\d+ (?:passing|failing|pending|passed|failed|skipped)(?: \(.*\))?$/gm,
];

const NO_TESTS = /^[ \t]*(?:(?:Error: )?No tests? (?:files )?found|=* ?no tests ran|Tests\s+no tests)/m;
/** Jest and Vitest count no test for a file that does not load. */
const FAILED_FILES = /^[ \t]*Test (?:Suites:|Files) +(\d+) failed/gm;

function sum(text: string, pattern: RegExp): number {
  return [...text.matchAll(pattern)].reduce((total, match) => total + Number(match[1]), 0);
}

/** The counts that a test runner printed, added up over several runs. Undefined for a format that is not known. */
export function readTestCounts(output: string): TestCounts | undefined {
  const text = withoutPrefixes(output);
  const counts = nodeCounts(text) ?? summaryCounts(text) ?? goCounts(text);
  if (!counts) return NO_TESTS.test(text) ? { passed: 0, failed: sum(text, FAILED_FILES), skipped: 0 } : undefined;
  return { ...counts, failed: Math.max(counts.failed, sum(text, FAILED_FILES)) };
}

/** Workspace runners put the package's name before each line. */
function withoutPrefixes(output: string): string {
  return output.replaceAll("\r", "").replace(/^\S{1,200}[ :]test(?::[\w-]+)?: /gm, "");
}

function nodeCounts(text: string): TestCounts | undefined {
  if (!/^[#ℹ] pass \d+$/m.test(text)) return undefined;
  return {
    passed: sum(text, /^[#ℹ] pass (\d+)$/gm),
    failed: sum(text, /^[#ℹ] (?:fail|cancelled) (\d+)$/gm),
    skipped: sum(text, /^[#ℹ] (?:skipped|todo) (\d+)$/gm),
  };
}

function summaryCounts(text: string): TestCounts | undefined {
  const summary = SUMMARY_LINES.map((pattern) => text.match(pattern)?.join("\n")).find(Boolean);
  if (!summary) return undefined;
  const failed = sum(summary, /(\d+) (?:failed|failing|failures?|errors?)\b/g);
  const skipped = sum(summary, /(\d+) (?:skipped|pending|todo|ignored|xfailed)\b/g);
  const examples = sum(summary, /(\d+) examples?\b/g);
  const passed = examples > 0 ? examples - failed - skipped : sum(summary, /(\d+) pass(?:ed|ing)\b/g);
  return { passed, failed, skipped };
}

function goCounts(text: string): TestCounts | undefined {
  const tests = (verdict: string): number => text.match(new RegExp(`^--- ${verdict}: `, "gm"))?.length ?? 0;
  const ranNothing =
    /\[no test(?: files|s to run)\]/.test(text) && !/^(?:ok|FAIL)\s(?!.*\[no tests to run\])/m.test(text);
  if (tests("PASS") === 0 && !ranNothing) return undefined;
  return { passed: tests("PASS"), failed: tests("FAIL"), skipped: tests("SKIP") };
}

/** Skipped tests did not run. */
export function ranNoTests(counts: TestCounts | undefined): boolean {
  return counts !== undefined && counts.passed + counts.failed === 0;
}

const FAILED_TEST =
  /^[ \t]*(?:not ok \d+ - |[✖✕×] (?!\d+ problems?\b)|● (?!Console$)|FAIL(?:ED)? |ERROR \S+\.py|--- FAIL: |\d+\) |test .* FAILED$|rspec \.)/;
const ERROR_LINE = /error\b/i;
/** The package manager's own lines about the exit status name a log file that differs every time. */
const WRAPPER_LINE = /^\s*(?:npm (?:error|ERR!)|ELIFECYCLE|error Command failed)/;

export function namesFailedTests(output: string): boolean {
  return withoutPrefixes(output)
    .split("\n")
    .some((line) => FAILED_TEST.test(line));
}

/** Output without the times that differ from run to run. */
export function withoutTimes(output: string): string {
  return output.replace(/\(?\b\d+(?:\.\d+)? ?m?s\b\)?|duration_ms:? [\d.]+|\b\d\d:\d\d:\d\d\b/g, "");
}

/** The lines that say what failed, without positions, which move. The numbers in a test's name tell it from others. */
function failureLines(output: string): string[] {
  const lines = withoutTimes(withoutPrefixes(output))
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !WRAPPER_LINE.test(line));
  const tests = lines.filter((line) => FAILED_TEST.test(line));
  if (tests.length > 0) return tests.map((line) => line.replace(/^not ok \d+|^\d+\)|:\d+|(?<=\.py::\S+) - .*/g, ""));
  const errors = lines.filter((line) => ERROR_LINE.test(line));
  return (errors.length > 0 ? errors : lines).map((line) => line.replace(/\d+/g, "0"));
}

/** Whether `now` shows a failure that `before` does not, or shows one more often. */
export function hasNewFailure(now: string, before: string): boolean {
  if ((readTestCounts(now)?.failed ?? 0) > (readTestCounts(before)?.failed ?? 0)) return true;
  return surplus(failureLines(now), failureLines(before)).length > 0;
}

/** The part of a long output that explains it: from the first failure on, and the end. */
export function excerpt(output: string, room: number = LIMITS.outputBytes / 3): string {
  if (output.length <= room) return output;
  const half = Math.floor(room / 2);
  const firstFailure = Math.max(0, output.search(new RegExp(FAILED_TEST.source, "m")));
  const from = Math.min(firstFailure, output.length - room);
  const gap = output.length - half - (from + half);
  const middle = gap > 0 ? `\n[${gap} characters left out]\n` : "";
  const opening = from > 0 ? `[${from} characters left out]\n` : "";
  return `${opening}${output.slice(from, from + half)}${middle}${output.slice(-half)}`;
}
