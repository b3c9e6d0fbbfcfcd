import { type Criterion, criteriaOf, unprovedKey } from "./criteria.ts";
import { blockingFindings } from "./finding.ts";
import { type ReadonlyRun, type RunStatus, wasReviewed } from "./run-record.ts";
import type { Reason } from "./stage-record.ts";

export const CRITERIA_UNPROVED = "criteria-unproved";

export interface Verdict {
  status: RunStatus;
  /** All that keeps the run from success, the most important first. */
  reasons: Reason[];
}

/** The verdict on a run whose stages have all had their turn. */
export function verdictOf(record: ReadonlyRun): Verdict {
  const reasonsOf = (wanted: string): Reason[] =>
    record.stages.flatMap(({ status, reason }) => (status === wanted && reason) || []);
  if (record.stages.some(({ status }) => status === "failed"))
    return { status: "failed", reasons: reasonsOf("failed") };

  const isPartial = record.stages.some(({ status }) => status === "partial");
  const hasResult = record.commits.length > 0 || wasReviewed(record) || isPartial;
  const ofEvidence = hasResult ? [whyUnproved(record), whyEarlierRunsBlock(record)] : [];
  const all = [...reasonsOf("partial"), whyFindingsBlock(record), whyWithheld(record), ...ofEvidence].flatMap(
    (one) => one ?? [],
  );
  const reasons = all.filter(({ code }, index) => all.findIndex((other) => other.code === code) === index);
  if (isPartial || reasons.length > 0) return { status: "partial", reasons };
  return { status: hasResult ? "success" : "unchanged", reasons };
}

/** The criteria that a person still has to check. A trivial change is not held to its criteria. */
export function openCriteria(record: ReadonlyRun): Criterion[] {
  if (record.plan?.size === "trivial" && record.commits.length > 0) return [];
  return criteriaOf(record).filter(({ status, dismissed }) => status !== "proved" && status !== "held" && !dismissed);
}

/** Returns the reason unless every criterion is proved, held or dismissed, and a feature or a bug has a proof. */
export function whyUnproved(record: ReadonlyRun): Reason | undefined {
  const open = openCriteria(record);
  if (open.length > 0) {
    const each = open.map(({ id, text, reason }) => `${id}, "${text}": ${reason}`).join(" ");
    return {
      code: CRITERIA_UNPROVED,
      message: `Built, but a person has to check ${each}`,
      remedy: tryAndDismiss(open),
    };
  }
  const { plan, commits } = record;
  const criteria = criteriaOf(record);
  if (!plan || criteria.length === 0 || plan.kind === "chore" || (plan.size === "trivial" && commits.length > 0))
    return undefined;
  if (criteria.some(({ status, dismissed }) => status === "proved" || dismissed)) return undefined;
  return {
    code: CRITERIA_UNPROVED,
    message: `No check fails without this change, so nothing shows that the ${plan.kind === "bug" ? "bug is fixed" : "feature was added"}.`,
    remedy: "Try the change yourself, or ask again and say what should be different afterwards.",
  };
}

function tryAndDismiss(open: readonly { id: string }[]): string {
  const example = `\`/orchestrate dismiss ${open[0]?.id}\``;
  return `Try ${open.length === 1 ? "it" : "each"} yourself. On a pull request, ${example} and a resume then record that it holds.`;
}

function whyFindingsBlock({ stages, blockingSeverity }: ReadonlyRun): Reason | undefined {
  const open = blockingFindings(
    stages.flatMap(({ findings }) => findings),
    blockingSeverity,
  ).map(({ id }) => id);
  return open.length > 0 ? { code: "findings-open", message: `Still open: ${open.join(", ")}.` } : undefined;
}

function whyWithheld({ withheld }: ReadonlyRun): Reason | undefined {
  if (withheld.length === 0) return undefined;
  const message = "Part of the change is in files that Orchestrate may not push.";
  return { code: "withheld", message, remedy: "Apply the patch yourself, then resume." };
}

/** A small change must not turn a branch green while an earlier run has left something open on it. */
function whyEarlierRunsBlock(record: ReadonlyRun): Reason | undefined {
  const open = blockingFindings(record.earlierFindings, record.blockingSeverity).map(({ id }) => id);
  if (open.length > 0) {
    const remedy = "Fix or dismiss each, then comment `/orchestrate`.";
    return { code: "findings-open", message: `Still open from an earlier run: ${open.join(", ")}.`, remedy };
  }
  // A run with a plan of its own has taken those criteria over.
  const unproved = record.plan?.size === "normal" ? [] : (record.earlierUnproved ?? []);
  const left = unproved.filter(({ text }) => !record.waivers.some(({ key }) => key === unprovedKey(text)));
  if (left.length > 0) {
    const message = `From an earlier run, a person still has to check ${left.map(({ id, text }) => `${id}, "${text}"`).join("; ")}.`;
    return { code: CRITERIA_UNPROVED, message, remedy: tryAndDismiss(left) };
  }
  if (!record.earlierUnfinished || wasReviewed(record)) return undefined;
  return {
    code: "earlier-unfinished",
    message: "An earlier run on this branch stopped before its last stage, and this one did not review that work.",
    remedy: "Comment `/orchestrate` on the issue to have it finished, or on the pull request to have it reviewed.",
  };
}
