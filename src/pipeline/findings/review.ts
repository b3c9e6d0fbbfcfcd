import type { Finding } from "../../core/finding.ts";
import type { ReviewAnswer } from "../agents/answers.ts";
import { describeDiff, describeFinding } from "../agents/briefing.ts";
import { changeOf, type StageRun } from "../context.ts";
import { addFinding, defaultFixer, keyOf, openFindings, withinLimit } from "./report.ts";

/** What a reviewer is told: the whole change at first, and after that what has changed since it last looked. */
export async function reviewValues({ run, stage }: StageRun, label: string): Promise<object> {
  const judged = stage.conversations[label] ? stage.judgedCommit : undefined;
  const since = judged && (await run.repository.has(judged)) ? judged : undefined;
  return {
    resumed: judged !== undefined,
    roundsUsed: stage.roundsUsed,
    maxRounds: stage.maxRounds,
    diff: describeDiff(since ? await run.repository.diff(since, run.workspace.head()) : await changeOf(run)),
    findings: openFindings(stage.findings).map(describeFinding),
  };
}

/** Puts a reviewer's answer on the record, and gives the new findings. One that it leaves out stays as it was. */
export function applyReview(at: StageRun, answer: ReviewAnswer): Finding[] {
  const { run, stage } = at;
  stage.summary = answer.summary;
  stage.judgedCommit = run.workspace.head();
  stage.leftOut = undefined;
  for (const ruling of answer.rulings) {
    const finding = stage.findings.find(({ id }) => id === ruling.id);
    if (finding) applyRuling(finding, ruling);
  }
  return withinLimit(at, answer.findings).flatMap((found) => {
    const { title, severity, problem, evidence, fix, file, line, route, selector, width } = found;
    const key = keyOf("review", file, route, title);
    const known = stage.findings.find((finding) => finding.key === key);
    if (known?.status === "fixed") Object.assign(known, { status: "open", resolution: undefined, problem, fix });
    if (known) return [];
    const widths: [number, number] | undefined = width === undefined ? undefined : [width, width];
    const location = { file, line, route, selector, widths };
    const fixAgent = found.fix_agent ?? defaultFixer(at);
    return [addFinding(at, { key, source: "model", title, severity, problem, evidence, fix, location, fixAgent })];
  });
}

function applyRuling(finding: Finding, ruling: ReviewAnswer["rulings"][number]): void {
  const { verdict, reason } = ruling;
  if (verdict === "open" && finding.status === "preexisting" && finding.source === "measurement") {
    finding.status = "open";
    finding.resolution = `The base has it too, and the task is about it: ${reason}`;
  }
  if (finding.status !== "open") return;
  if (verdict === "open") advise(finding, { ...ruling, fix: ruling.fix && `${reason} ${ruling.fix}` });
  // Only code can say that what it measured is gone. A reviewer can say, in the open, that an effect is intended.
  else if (finding.source === "model" || (verdict === "dismissed" && finding.rule !== undefined)) {
    finding.status = verdict;
    finding.resolution = reason;
  }
}

/** Adds what a model found out about the cause. */
export function advise(
  finding: Finding,
  advice: { fix?: string; file?: string; line?: number; fix_agent?: string },
): void {
  finding.fix = advice.fix || finding.fix;
  finding.fixAgent = advice.fix_agent ?? finding.fixAgent;
  if (advice.file) finding.location = { ...finding.location, file: advice.file, line: advice.line };
}
