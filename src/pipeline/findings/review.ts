import { type Finding, keyOf } from "../../core/finding.ts";
import type { ReviewAnswer } from "../agents/answers.ts";
import type { Uses } from "../context.ts";

/** Puts a reviewer's answer on the record, and returns the new findings. A finding that it does not rule on stays as it was. */
export function applyReview({ report, tree }: Uses<"report" | "tree">, answer: ReviewAnswer): Finding[] {
  const { stage } = report;
  stage.summary = answer.summary;
  stage.judgedCommit = tree.head();
  stage.leftOut = undefined;
  for (const ruling of answer.rulings) {
    const finding = stage.findings.find(({ id }) => id === ruling.id);
    if (finding) applyRuling(finding, ruling);
  }
  return report.withinLimit(answer.findings).flatMap((found) => {
    const { title, severity, problem, evidence, fix, file, line, route, selector, width } = found;
    const key = keyOf("review", file, route, title);
    const known = stage.findings.find((finding) => finding.key === key);
    if (known?.status === "fixed") Object.assign(known, { status: "open", resolution: undefined, problem, fix });
    if (known) return [];
    const widths: [number, number] | undefined = width === undefined ? undefined : [width, width];
    const location = { file, line, route, selector, widths };
    const fixAgent = found.fix_agent ?? report.defaultFixer();
    return [report.add({ key, source: "model", title, severity, problem, evidence, fix, location, fixAgent })];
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
