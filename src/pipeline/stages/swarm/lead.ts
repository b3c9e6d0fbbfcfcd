import type { Part } from "../../../agent/agent.ts";
import { type Finding, isAtLeast } from "../../../core/finding.ts";
import { wasDeclined } from "../../../core/fix-loop.ts";
import type { Swarm } from "../../../core/stage-record.ts";
import { isStandingFinding } from "../../../core/team-memory.ts";
import type { FileDiff } from "../../../workspace/workspace.ts";
import { describeDiff, describeFinding } from "../../agents/briefing.ts";
import { passesNow, stillApplies } from "../../checks/reproduction.ts";
import type { Uses } from "../../context.ts";
import type { WorkTree } from "../../git/work-tree.ts";
import { type LeadAnswer, leadAnswer } from "./answers.ts";
import { type Debated, debated } from "./debate.ts";
import { locate } from "./evidence.ts";
import { admitCharges } from "./scan.ts";

const LEAD = "team-lead";

async function askLead(
  { run, report, agents }: Uses<"run" | "report" | "agents">,
  prompt: string | Part[],
  mustRuleOn: readonly Finding[],
): Promise<LeadAnswer> {
  const answer = await agents.ask({
    profile: run.profile(LEAD),
    prompt,
    answer: leadAnswer,
    resumable: true,
    verify({ summary, rulings }) {
      if (!summary) return "There is no `summary`.";
      const missing = mustRuleOn.filter((finding) => !rulings.some(({ id }) => id === finding.id));
      return missing.length > 0 ? `There is no ruling on ${missing.map(({ id }) => id).join(", ")}.` : undefined;
    },
  });
  report.stage.summary = answer.summary;
  return answer;
}

/** The lead explains each label, and rules on what an earlier review left open. It cannot change a label. */
export async function writeConsensus(
  context: Uses<"run" | "report" | "briefing" | "agents" | "testbeds">,
  findings: Debated[],
  files: readonly FileDiff[],
): Promise<void> {
  const { run, report, briefing } = context;
  // Only a replay can say that a standing check holds again.
  const earlier = run.openEarlierFindings().filter((finding) => !isStandingFinding(finding));
  if (findings.length + earlier.length === 0) return;
  report.activity("writing the consensus");
  const cases = findings.map((finding) => ({
    ...describeFinding(finding),
    reproduction: false,
    label: finding.debate.label,
    said: finding.debate.arguments,
    trial: finding.debate.reproduction ?? false,
  }));
  const values = { cases, findings: earlier.map(describeFinding) };
  const prompt = await briefing.afterChange({ diff: describeDiff(files) }, "swarm-consensus", values);
  const { rulings } = await askLead(context, prompt, findings);

  for (const ruling of rulings) {
    const old = earlier.find(({ id }) => id === ruling.id);
    if (old && ruling.verdict === "fixed") await closeUnlessItStillFails(context, old, ruling.reason);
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

/** True if the fixer declined the finding and nobody has pushed or resumed since, so nothing can have fixed it. */
function standsDeclined({ run, report }: Uses<"run" | "report">, finding: Finding): boolean {
  return wasDeclined(finding, report.stage) && run.record.git.outsidePushes === 0;
}

/** The lead, resumed, rules on the kept findings. A reproduction's result is code's to judge, not the lead's. */
export async function ruleOnFixes(
  context: Uses<"run" | "report" | "briefing" | "agents" | "tree">,
  swarm: Swarm,
): Promise<void> {
  const { report, briefing, tree } = context;
  const open = debated(report.openFindings());
  report.activity("ruling on the fixes");
  const values = { ...(await briefing.reviewValues(report.stage, LEAD)), findings: open.map(describeFinding) };
  const answer = await askLead(context, await briefing.prompt("swarm-fixes", values), []);
  report.stage.judgedCommit = tree.head();
  for (const ruling of answer.rulings) {
    const finding = open.find(({ id }) => id === ruling.id);
    if (!finding) continue;
    const stillFails = finding.debate.label === "proved" && !finding.debate.reproduction?.passesAfter;
    if (ruling.verdict === "open") finding.fix = ruling.fix || finding.fix;
    else if (!stillFails && !standsDeclined(context, finding))
      Object.assign(finding, { status: "fixed", resolution: ruling.reason });
  }
  for (const finding of debated(await admitCharges(context, swarm, LEAD, answer.findings))) {
    finding.debate.ruling = "The lead found this in a fix. It was not debated.";
  }
}

/** The lead says that a person has fixed it. For a proved finding, its reproduction has the last word. */
async function closeUnlessItStillFails(
  { report, testbeds }: Uses<"report" | "testbeds">,
  finding: Finding,
  reason: string,
): Promise<void> {
  const reproduction = finding.debate?.label === "proved" ? finding.debate.reproduction : undefined;
  if (reproduction && !(await passesNow(testbeds.head, reproduction)) && stillApplies(reproduction)) {
    report.note(`The lead took ${finding.id} for fixed, but its reproduction still fails.`);
  } else Object.assign(finding, { status: "fixed", resolution: reason });
}

/** Makes the findings that an earlier review left open this stage's own, with their evidence, so that the fixers get them without a second debate. */
export async function takeOverEarlier({ run, report, tree }: Uses<"run" | "report" | "tree">): Promise<void> {
  const taken = run.openEarlierFindings().filter(({ debate }) => debate);
  for (const finding of taken) await followCode(tree, finding);
  run.dropEarlierFindings(taken);
  // Attempts are numbered by the rounds of their own run, and a person has asked anew since any refusal.
  report.stage.findings.unshift(...taken.map((finding) => ({ ...finding, attempts: [] })));
}

async function followCode(tree: WorkTree, finding: Finding): Promise<void> {
  const { file = "", line = 1 } = finding.location;
  const found = await locate(tree, { file, line, quote: finding.evidence });
  finding.location = { file, line: found?.line, endLine: found?.endLine };
}
