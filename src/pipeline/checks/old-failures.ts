import type { ReadonlyRun } from "../../core/run-record.ts";
import type { Reason } from "../../core/stage-record.ts";
import { excerpt, namesFailedTests } from "../../toolchain/runner-output.ts";
import { SUITE_SEPARATOR, type TestCase } from "../../toolchain/tests/report.ts";
import { listOf } from "../agents/briefing.ts";
import { failedTests, type Trial } from "./trial.ts";

// "It fails on the base too" excuses a named test. It never excuses a whole command, or a test that did not get to run.

export const SUITE_NOT_RUN = "suite-not-run";

const NOT_RUN_REMEDY = "Give it what it needs with `commands` or `app` in .github/orchestrate.yml, then resume.";

/** A package manager prints each script before it runs it. */
const CHAINED_SCRIPT = /^[>$] .*&&/m;
/** What such a command goes on to do after a failure cannot be seen from outside. */
const OPAQUE_COMMAND =
  /&&|^(?:make|just|task|tox|nox|turbo|nx|lerna|(?:ba|z)?sh)\b|^\.\/|\s(?:-r|--recursive|--filter)\b/;

/** True if a test's name holds a criterion's words, however they are joined: `test_adds_tax` and `TestAddsTax` hold "adds tax". */
export function namesCriterion(name: string, criterion: string): boolean {
  // A number's sign is kept, and its last digit must not be followed by another.
  const squeeze = (text: string): string =>
    text.toLowerCase().replace(/((?<![\p{L}\p{N}])-(?=\d))|[^\p{L}\p{N}]/gu, "$1");
  const wanted = squeeze(criterion);
  return wanted !== "" && new RegExp(`${wanted}(?!(?<=\\d)\\d)`, "u").test(squeeze(name));
}

export function titleOf({ name }: Pick<TestCase, "name">): string {
  return name.split(SUITE_SEPARATOR).at(-1) ?? name;
}

/** True if the task or the plan speaks of this test, so that its failure is the very thing to fix. */
export function isAboutTest({ task, plan }: Pick<ReadonlyRun, "task" | "plan">, test: TestCase): boolean {
  const sentences = [task.title, task.text, ...task.instructions].flatMap((text) => text.split(/\n|(?<=[.!?])\s/));
  const spaced = (text: string): string =>
    ` ${text
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, " ")
      .trim()} `;
  const title = spaced(titleOf(test));
  // A title is ordinary words, so it names a test only in a sentence about tests.
  const isNamedIn = (sentence: string): boolean =>
    (test.file !== undefined && sentence.includes(test.file) && /\b(?:fail|red\b|broken|pass|green)/i.test(sentence)) ||
    (spaced(sentence).includes(title) && /\b(?:test|spec\b|fail|red\b|pass|green)/i.test(sentence));
  const setsAside = (sentence: string): boolean =>
    /\b(?:unrelated|ignore|leave|known to fail|out of scope)\b/i.test(sentence);
  if (plan?.criteria.some((criterion) => namesCriterion(test.name, criterion))) return true;
  return sentences.some((sentence) => isNamedIn(sentence) && !setsAside(sentence));
}

export function suiteNotRun(log: string, message?: string): Reason {
  const whole = "The suite could not run, here or on the base, so the change is not tested.";
  return { code: SUITE_NOT_RUN, message: message ?? whole, remedy: NOT_RUN_REMEDY, log: excerpt(log) };
}

/**
 * For a suite that is no worse than on the base: returns the reason if it still leaves the change untested.
 * `unreportedFiles` gives the repository's test files of which the report has nothing.
 */
export async function whyUnfinished(
  command: string,
  trial: Trial,
  unreportedFiles: () => Promise<string[]>,
): Promise<Reason | undefined> {
  const { result, report } = trial;
  if (result.timedOut) {
    const message = `\`${command}\` ${result.ending}, here and on the base, so the change is not tested.`;
    const remedy =
      "Raise `command_timeout_seconds` in .github/orchestrate.yml, or set a shorter `commands.test`, then resume.";
    return { code: SUITE_NOT_RUN, message, remedy, log: excerpt(result.output) };
  }
  const partly = (what: string): Reason =>
    suiteNotRun(result.output, `Part of the suite did not run, here or on the base: ${what}.`);
  const namesFailures = report ? failedTests(trial).length > 0 : namesFailedTests(result.output);
  if (report?.loadFailures.length)
    return partly(`${listOf(report.loadFailures.map(({ file }) => file))} does not load`);
  if (!namesFailures && !report?.tests.length) return suiteNotRun(result.output);
  if (!namesFailures) return partly(`\`${command}\` ${result.ending} without naming a test that failed`);
  if (report && !report.complete) return partly("the runner stops before its end");
  if (result.ok || !(OPAQUE_COMMAND.test(command) || CHAINED_SCRIPT.test(result.output))) return undefined;
  const left = report ? await unreportedFiles() : [];
  return left.length > 0 ? partly(`\`${command}\` stops at an old failure, before ${listOf(left)}`) : undefined;
}
