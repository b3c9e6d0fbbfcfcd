import type { Finding } from "../../../core/finding.ts";
import type { Round } from "../../../core/stage-record.ts";
import type { Testbed } from "../../../testbed/testbed.ts";
import { excerpt } from "../../../toolchain/runner-output.ts";
import { lostTests } from "../../checks/missing-tests.ts";
import { passesNow } from "../../checks/reproduction.ts";
import { attempt, countsOf, isWorse, type Results, resultsOn } from "../../checks/trial.ts";
import type { StageContext } from "../../context.ts";
import { fixRound } from "../../findings/fix-round.ts";
import { type Files, keepIfItFits, suiteTakes } from "../../git/regression-test.ts";
import type { Writer } from "../../git/writer.ts";

const CAUSE_CHARACTERS = 1500;

/** A fix round in which each fix has to pass its reproduction and leave the checks no worse, or is taken back. */
export async function fixAndConfirm(
  context: StageContext,
  writer: Writer,
  findings: Finding[],
  round: Round,
): Promise<void> {
  const { report, testbeds } = context;
  let results = await resultsOn(testbeds.head);

  await fixRound(context, writer, findings, round, async (finding, changedTests) => {
    report.activity(`trying the fix for ${finding.id}`);
    const reproduction = finding.debate?.label === "proved" ? finding.debate.reproduction : undefined;
    if (reproduction && !(await passesNow(testbeds.working, reproduction))) {
      return `the reproduction still fails.\n${excerpt(reproduction.outputAfter ?? "", CAUSE_CHARACTERS)}`;
    }
    const keep = async (fits: (files: Files) => Promise<boolean>): Promise<boolean> =>
      reproduction !== undefined && !reproduction.kept && keepIfItFits(context, writer, reproduction, fits);
    const kept = reproduction?.kept;
    let withTest: Results | undefined;
    const keptAtOnce = await keep(async (files) => {
      withTest = await checkWithTest(testbeds.working, results, files);
      return withTest !== undefined;
    });
    const outcome = (keptAtOnce && withTest) || (await checkAgain(testbeds.working, results, changedTests));
    if (typeof outcome === "string") {
      if (reproduction) Object.assign(reproduction, { kept, passesAfter: undefined, outputAfter: undefined });
      return outcome;
    }
    results = outcome;
    await keep((files) => suiteTakes(testbeds.working, files, results));
    return undefined;
  });
}

/**
 * Tries a fix and its regression test in one run of the checks, where the runners name each test's file. Undefined
 * unless that shows both to be sound.
 */
async function checkWithTest(testbed: Testbed, before: Results, files: Files): Promise<Results | undefined> {
  const suites = [...before].flatMap(([{ purpose }, trial]) => (purpose === "test" ? trial : []));
  if (!suites.every(({ report }) => report?.tests.every(({ file }) => file))) return undefined;
  const after: Results = new Map();
  for (const [check, was] of before) {
    const trial = await attempt(testbed, check, files);
    if (isWorse(trial, was) || lostTests([was], [trial], [], () => false).length > 0) return undefined;
    after.set(check, trial);
  }
  const tests = [...after.values()].flatMap(({ report }) => report?.tests ?? []);
  const picksUp = tests.some(({ file, status }) => status === "passed" && files.some(({ path }) => path === file));
  return picksUp ? after : undefined;
}

/** The checks' results on the tree as it is now, or the way in which they have got worse. */
async function checkAgain(testbed: Testbed, before: Results, changedTests: boolean): Promise<Results | string> {
  const after: Results = new Map();
  for (const [check, was] of before) {
    const trial = await attempt(testbed, check);
    const [had, has] = [was, trial].map((one) => countsOf(one)?.passed ?? 0);
    // Code that ends the test process early makes a suite pass without touching a test.
    if (check.purpose === "test" && trial.result.ok && !changedTests && Number(has) < Number(had)) {
      return `\`${check.command}\` passed ${had} tests before it, and only ${has} with it.`;
    }
    if (isWorse(trial, was))
      return `it breaks \`${check.command}\`.\n${excerpt(trial.result.output, CAUSE_CHARACTERS)}`;
    after.set(check, trial);
  }
  return after;
}
