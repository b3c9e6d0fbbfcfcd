import { failedKey } from "../../../core/criteria.ts";
import { type FindingDraft, keyOf } from "../../../core/finding.ts";
import type { CriterionResult } from "../../../core/stage-record.ts";
import type { QaAnswer } from "../../agents/answers.ts";
import type { Uses } from "../../context.ts";
import { advise, applyReview } from "../../findings/review.ts";

// Turns what the assertions showed and what the agent said into the stage's findings.

const keyFor = ({ criterion }: CriterionResult): string => failedKey(criterion);

export function disagreement(criteria: readonly CriterionResult[], answer: QaAnswer): string | undefined {
  const lines = criteria.flatMap(({ status }, index) => {
    const claim = answer.criteria.find(({ number }) => number === index + 1);
    if (!claim) return status === "not-checked" ? [`Criterion ${index + 1} has no assertion and no report.`] : [];
    // An agent that says "failed" is believed, so it is not asked to think again.
    return claim.status === status || claim.status === "failed"
      ? []
      : [`You report criterion ${index + 1} as ${claim.status}, but by its assertions it is ${status}.`];
  });
  return lines.join("\n") || undefined;
}

export function applyAnswer(context: Uses<"report" | "tree">, answer: QaAnswer): void {
  const { report } = context;
  for (const [index, criterion] of report.stage.criteria.entries()) {
    const { status, note = "" } = answer.criteria.findLast(({ number }) => number === index + 1) ?? {};
    const finding = report.openFindings().find(({ key }) => key === keyFor(criterion));
    const isRuledFixed = answer.rulings.some(({ id, verdict }) => id === finding?.id && verdict === "fixed");
    if (status && status !== "passed" && criterion.status !== "failed") {
      // A failure is not taken back by saying that it can no longer be checked.
      if (status === "failed" || criterion.reported?.status !== "failed") criterion.reported = { status, note };
    } else if (status || isRuledFixed) criterion.reported = undefined;
  }
  reportFailures(context);
  applyReview(context, answer);
  for (const claim of answer.criteria) {
    const criterion = report.stage.criteria[claim.number - 1];
    if (!criterion || (criterion.status !== claim.status && claim.status !== "failed")) continue;
    const finding = report.stage.findings.find(({ key, status }) => key === keyFor(criterion) && status === "open");
    if (finding) advise(Object.assign(finding, { problem: claim.note }), claim);
    criterion.note = claim.note;
  }
}

/** When QA replaces failing steps with others that pass, that is the agent's judgement, and is not shown as a fix. */
export function discloseNewSteps({ report }: Uses<"report">, criterion: CriterionResult): void {
  const resolution = "Its steps still failed. QA replaced them with others, which pass.";
  for (const finding of report.openFindings().filter(({ key }) => key === keyFor(criterion))) {
    Object.assign(finding, { status: "dismissed", resolution });
    report.note(`${finding.id}: ${resolution}`);
    // The new steps may fail later, and that is a finding of its own.
    finding.key = keyOf("replaced", finding.id);
  }
}

/** One finding for each criterion that an assertion or the agent says has failed. It is fixed only by passing, not by going unchecked. */
export function reportFailures({ report }: Uses<"report">): void {
  const withStatus = (wanted: CriterionResult["status"]): CriterionResult[] =>
    report.stage.criteria.filter(
      ({ status, reported }) => (reported?.status === "failed" ? "failed" : status) === wanted,
    );
  const noteOf = ({ status, note, reported }: CriterionResult): string =>
    status === "failed" ? note : (reported?.note ?? note);
  const drafts = withStatus("failed").map(
    (criterion): FindingDraft => ({
      key: keyFor(criterion),
      source: "measurement",
      severity: "major",
      title: `Not met: ${criterion.criterion}`,
      problem: noteOf(criterion),
      evidence: `${noteOf(criterion)}\nSteps:\n${criterion.steps.map((step) => JSON.stringify(step)).join("\n")}`,
      fix: "Make the app meet the criterion. These steps are replayed after the fix.",
      location: {},
      fixAgent: report.defaultFixer(),
      picture: criterion.picture,
    }),
  );
  const passed = new Map(withStatus("passed").map((criterion) => [keyFor(criterion), criterion]));
  report.reconcile(drafts, ({ key }) => passed.has(key));
  for (const finding of report.stage.findings) finding.pictureAfter ??= passed.get(finding.key)?.picture;
}
