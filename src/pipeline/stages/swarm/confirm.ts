import type { Finding } from "../../../core/finding.ts";
import type { Round } from "../../../core/stage-record.ts";
import type { Testbed } from "../../../testbed/testbed.ts";
import { excerpt } from "../../../toolchain/runner-output.ts";
import { passesNow } from "../../checks/reproduction.ts";
import { attempt, countsOf, isWorse, type Results, resultsOn } from "../../checks/trial.ts";
import type { StageContext } from "../../context.ts";
import { fixRound } from "../../findings/fix-round.ts";
import { keepIfItFits } from "../../git/regression-test.ts";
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
    const outcome = await checkAgain(testbeds.working, results, changedTests);
    if (typeof outcome === "string") {
      if (reproduction) Object.assign(reproduction, { passesAfter: undefined, outputAfter: undefined });
      return outcome;
    }
    results = outcome;
    if (reproduction && !reproduction.kept) await keepIfItFits(context, writer, reproduction, results);
    return undefined;
  });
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
