import type { Finding } from "../../../core/finding.ts";
import { passesNow, stillApplies } from "../../checks/reproduction.ts";
import { note, type Run, type StageRun } from "../../context.ts";
import { locate } from "./evidence.ts";

// What an earlier review of the same pull request left open.

/** The lead says that a person has fixed it. For a proved finding, its reproduction has the last word. */
export async function closeUnlessItStillFails(at: StageRun, finding: Finding, reason: string): Promise<void> {
  const reproduction = finding.debate?.label === "proved" ? finding.debate.reproduction : undefined;
  if (reproduction && !(await passesNow(at.run, reproduction)) && stillApplies(reproduction)) {
    note(at.stage, `The lead took ${finding.id} for fixed, but its reproduction still fails.`);
  } else Object.assign(finding, { status: "fixed", resolution: reason });
}

/** Makes those findings this stage's own, with their evidence, so that the fixers get them without a second debate. */
export async function takeOverEarlier({ run, stage }: StageRun): Promise<void> {
  const { record } = run;
  const taken = record.earlierFindings.filter(({ status, debate }) => status === "open" && debate);
  for (const finding of taken) await followCode(run, finding);
  record.earlierFindings = record.earlierFindings.filter((finding) => !taken.includes(finding));
  // Attempts are numbered by the rounds of their own run, and a person has asked anew since any refusal.
  stage.findings.unshift(...taken.map((finding) => ({ ...finding, attempts: [] })));
}

async function followCode(run: Run, finding: Finding): Promise<void> {
  const { file = "", line = 1 } = finding.location;
  const found = await locate(run, { file, line, quote: finding.evidence });
  finding.location = { file, line: found?.line, endLine: found?.endLine };
}
