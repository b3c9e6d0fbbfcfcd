import type { Finding } from "../../core/finding.ts";
import type { Round } from "../../core/stage-record.ts";
import { attempt, type Check, repositoryChecks, type Trial, trialOfHead } from "../checks/commands.ts";
import { keepIfItFits, passesNow } from "../checks/reproduction.ts";
import { excerpt, hasNewFailure } from "../checks/runner-output.ts";
import { fixRound } from "../fixing/fix-round.ts";
import { announce, type StageRun } from "../run.ts";

const CAUSE_CHARACTERS = 1500;

/** A fix round in which each fix has to pass its reproduction and leave the checks no worse, or is taken back. */
export async function fixAndConfirm(at: StageRun, findings: Finding[], round: Round): Promise<void> {
  const { run } = at;
  const before = new Map<Check, Trial>();
  for (const check of await repositoryChecks(run, "check", "test"))
    before.set(check, await trialOfHead(run.testbed, check));

  await fixRound(at, findings, round, async (finding) => {
    announce(at, `trying the fix for ${finding.id}`);
    const reproduction = finding.debate?.label === "proved" ? finding.debate.reproduction : undefined;
    if (reproduction && !(await passesNow(run, reproduction))) {
      return `the reproduction still fails.\n${excerpt(reproduction.outputAfter ?? "", CAUSE_CHARACTERS)}`;
    }
    for (const [check, was] of before) {
      const { result } = await attempt(run.testbed, check);
      if (result.ok || (!was.result.ok && !hasNewFailure(result.output, was.result.output))) continue;
      if (reproduction) Object.assign(reproduction, { passesAfter: undefined, outputAfter: undefined });
      return `it breaks \`${check.command}\`.\n${excerpt(result.output, CAUSE_CHARACTERS)}`;
    }
    if (reproduction && !reproduction.kept) await keepIfItFits(run, reproduction);
    return undefined;
  });
}
