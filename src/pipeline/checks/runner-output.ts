import { LIMITS } from "../../core/limits.ts";
import type { TestCounts } from "../../core/stage-record.ts";

/** Closing lines in which numbers stand before words: Jest, Vitest, pytest, Cargo, RSpec, Mocha and Playwright. */
const SUMMARY_LINES = [
  /^\s*Tests:?\s+\d+ (?:passed|failed|skipped|todo|total).*$/gm,
  /^=* ?\d+ (?:passed|failed|skipped|errors?).* in [\d.]+s.*$/gm,
  /^test result: .*$/gm,
  /^\d+ examples?, \d+ failures?.*$/gm,
  /^\s*\d+ (?:passing|failing|pending|passed|failed|skipped)(?: \(.*\))?$/gm,
];

const NO_TESTS = /^\s*(?:No tests? (?:files )?found|=* ?no tests ran|Tests\s+no tests)/m;

function sum(text: string, pattern: RegExp): number {
  return [...text.matchAll(pattern)].reduce((total, match) => total + Number(match[1]), 0);
}

/** The counts that a test runner printed, added up over several runs. Undefined for a format that is not known. */
export function readTestCounts(output: string): TestCounts | undefined {
  // Workspace runners put the package's name before each line.
  const text = output.replaceAll("\r", "").replace(/^\S+ ?test(?::[\w-]+)?: /gm, "");
  if (/^[#ℹ] pass \d+$/m.test(text)) {
    return {
      passed: sum(text, /^[#ℹ] pass (\d+)$/gm),
      failed: sum(text, /^[#ℹ] (?:fail|cancelled) (\d+)$/gm),
      skipped: sum(text, /^[#ℹ] (?:skipped|todo) (\d+)$/gm),
    };
  }
  const summary = SUMMARY_LINES.map((pattern) => text.match(pattern)?.join("\n")).find(Boolean);
  if (summary) {
    const failed = sum(summary, /(\d+) (?:failed|failing|failures?|errors?)\b/g);
    const skipped = sum(summary, /(\d+) (?:skipped|pending|todo|ignored)\b/g);
    const examples = sum(summary, /(\d+) examples?\b/g);
    return {
      passed: examples > 0 ? examples - failed - skipped : sum(summary, /(\d+) pass(?:ed|ing)\b/g),
      failed,
      skipped,
    };
  }
  const goTests = (verdict: string): number => text.match(new RegExp(`^--- ${verdict}: `, "gm"))?.length ?? 0;
  if (goTests("PASS") > 0) return { passed: goTests("PASS"), failed: goTests("FAIL"), skipped: goTests("SKIP") };
  const goRanNothing = text.includes("[no test files]") && !/^(?:ok|FAIL)\s/m.test(text);
  return NO_TESTS.test(text) || goRanNothing ? { passed: 0, failed: 0, skipped: 0 } : undefined;
}

const FAILED_TEST = /^\s*(?:not ok \d+ - |[✖✕×●] |FAIL(?:ED)? |--- FAIL: |\d+\) |test .* FAILED$|rspec \.)/;
const ERROR_LINE = /\berror\b/i;
/** The package manager's own lines about the exit status name a log file that differs every time. */
const WRAPPER_LINE = /^\s*(?:npm (?:error|ERR!)|ELIFECYCLE|error Command failed)/;

/** The lines that say what failed, without the positions and durations that differ between runs. */
function failureLines(output: string): string[] {
  const lines = output.split("\n").filter((line) => line.trim() && !WRAPPER_LINE.test(line));
  const telling = [FAILED_TEST, ERROR_LINE].map((pattern) => lines.filter((line) => pattern.test(line)));
  return (telling.find((found) => found.length > 0) ?? lines).map((line) =>
    line
      .replace(/\(?[\d.]+ ?m?s\)?/g, "")
      .replace(/\d+/g, "0")
      .trim(),
  );
}

/** Whether `now` shows a failure that `before` does not, or shows one more often. */
export function hasNewFailure(now: string, before: string): boolean {
  if ((readTestCounts(now)?.failed ?? 0) > (readTestCounts(before)?.failed ?? 0)) return true;
  const allowance = new Map<string, number>();
  for (const line of failureLines(before)) allowance.set(line, (allowance.get(line) ?? 0) + 1);
  return failureLines(now).some((line) => {
    const left = allowance.get(line) ?? 0;
    allowance.set(line, left - 1);
    return left <= 0;
  });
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
