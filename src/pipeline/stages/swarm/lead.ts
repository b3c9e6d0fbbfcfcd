import { type Finding, isAtLeast } from "../../../core/finding.ts";
import { wasDeclined } from "../../../core/fix-loop.ts";
import type { Swarm } from "../../../core/stage-record.ts";
import type { FileDiff } from "../../../workspace/workspace.ts";
import { ask, profileOf } from "../../agents/agents.ts";
import { brief, describeDiff, describeFinding } from "../../agents/briefing.ts";
import { announce, type StageRun } from "../../context.ts";
import { openFindings } from "../../findings/report.ts";
import { reviewValues } from "../../findings/review.ts";
import { type LeadAnswer, leadAnswer } from "./answers.ts";
import { type Debated, debated } from "./debate.ts";
import { closeUnlessItStillFails } from "./earlier.ts";
import { admitCharges } from "./scan.ts";

const LEAD = "team-lead";

async function askLead(at: StageRun, prompt: string, mustRuleOn: readonly Finding[]): Promise<LeadAnswer> {
  const answer = await ask(at, {
    profile: profileOf(at.run, LEAD),
    prompt,
    answer: leadAnswer,
    resumable: true,
    verify({ rulings }) {
      const missing = mustRuleOn.filter((finding) => !rulings.some(({ id }) => id === finding.id));
      return missing.length > 0 ? `There is no ruling on ${missing.map(({ id }) => id).join(", ")}.` : undefined;
    },
  });
  at.stage.summary = answer.summary;
  return answer;
}

/** The lead explains each label, and rules on what an earlier review left open. It cannot change a label. */
export async function writeConsensus(at: StageRun, findings: Debated[], files: readonly FileDiff[]): Promise<void> {
  const earlier = openFindings(at.run.record.earlierFindings);
  if (findings.length + earlier.length === 0) return;
  announce(at, "writing the consensus");
  const cases = findings.map((finding) => ({
    ...describeFinding(finding),
    reproduction: false,
    label: finding.debate.label,
    said: finding.debate.arguments,
    trial: finding.debate.reproduction ?? false,
  }));
  const values = { cases, findings: earlier.map(describeFinding), diff: describeDiff(files) };
  const { rulings } = await askLead(at, await brief(at, "swarm-consensus", values), findings);

  for (const ruling of rulings) {
    const old = earlier.find(({ id }) => id === ruling.id);
    if (old && ruling.verdict === "fixed") await closeUnlessItStillFails(at, old, ruling.reason);
    const finding = findings.find(({ id }) => id === ruling.id);
    if (!finding) continue;
    const { label } = finding.debate;
    finding.debate.ruling = ruling.reason;
    finding.fix = ruling.fix || finding.fix;
    // Calling a proved or disputed finding minor would be a way to argue it away.
    if (ruling.severity && (label === "agreed" || isAtLeast(ruling.severity, finding.severity))) {
      finding.severity = ruling.severity;
    }
    if (label === "dismissed") Object.assign(finding, { status: "dismissed", resolution: ruling.reason });
  }
}

/** Its fixer declined, and nobody has pushed or resumed since, so nothing can have mended it. */
function standsDeclined({ run, stage }: StageRun, finding: Finding): boolean {
  return wasDeclined(finding, stage) && run.record.git.outsidePushes === 0;
}

/** The lead, resumed, rules on the kept findings. A reproduction's result is code's to judge, not the lead's. */
export async function ruleOnFixes(at: StageRun, swarm: Swarm): Promise<void> {
  const open = debated(openFindings(at.stage.findings));
  announce(at, "ruling on the fixes");
  const values = { ...(await reviewValues(at, LEAD)), findings: open.map(describeFinding) };
  const answer = await askLead(at, await brief(at, "swarm-fixes", values), []);
  at.stage.judgedCommit = at.run.workspace.head();
  for (const ruling of answer.rulings) {
    const finding = open.find(({ id }) => id === ruling.id);
    if (!finding) continue;
    const stillFails = finding.debate.label === "proved" && !finding.debate.reproduction?.passesAfter;
    if (ruling.verdict === "open") finding.fix = ruling.fix || finding.fix;
    else if (!stillFails && !standsDeclined(at, finding))
      Object.assign(finding, { status: "fixed", resolution: ruling.reason });
  }
  for (const finding of debated(await admitCharges(at, swarm, LEAD, answer.findings))) {
    finding.debate.ruling = "The lead found this in a fix. It was not debated.";
  }
}
