import {
  type Finding,
  type FixAttempt,
  isAtLeast,
  type Location,
  type Reproduction,
  SEVERITIES,
  type Severity,
} from "../core/finding.ts";
import { describeRange } from "../core/ranges.ts";
import { isStandingFinding } from "../core/team-memory.ts";
import { present, tally } from "./format.ts";

/** `src/cart.ts:12-14`, if the finding is in a file. */
export function filePlace({ file, line, endLine }: Location): string | undefined {
  if (!file || !line) return file;
  return endLine && endLine > line ? `${file}:${line}-${endLine}` : `${file}:${line}`;
}

export function widthRange({ widths, ranges = widths && [widths] }: Location): string | undefined {
  const spans = ranges?.map(describeRange);
  return spans && `at ${new Intl.ListFormat("en-GB").format(spans)} px`;
}

export function place(location: Location): string {
  return present([filePlace(location), location.route, location.selector, widthRange(location)]).join(" ");
}

export function fixCommit(finding: Finding): string | undefined {
  if (finding.status !== "fixed") return undefined;
  return finding.attempts.findLast((attempt) => attempt.outcome === "fixed")?.commit;
}

/** The last attempt, when it failed and nothing has fixed the finding since. */
export function failedFix(finding: Finding): FixAttempt | undefined {
  const last = finding.attempts.at(-1);
  return finding.status === "open" && last?.outcome === "failed" ? last : undefined;
}

export function findingState(finding: Finding, threshold: Severity): string {
  if (finding.status === "preexisting") return "already on the base";
  if (finding.status !== "open") return finding.status;
  const last = finding.attempts.at(-1)?.outcome;
  if (last === "failed") return "open, fix failed";
  if (last === "declined") return "open, fix declined";
  return isAtLeast(finding.severity, threshold) ? "open" : "open, not blocking";
}

/** A fixer's "fixed" is only a claim, so the word is kept for what a check confirmed. */
export function attemptOutcome(attempt: FixAttempt): string {
  return { fixed: "made a change", declined: "declined", failed: "failed" }[attempt.outcome];
}

export function reproductionState({ status, passesAfter, kept }: Reproduction): string {
  const before = {
    failing: "fails twice, and the defence has not answered",
    proved: "fails twice for the claimed reason",
    contested: "fails, but the defence contests why",
    invalid: "proves nothing",
    "not-reproduced": "did not fail",
  }[status];
  const after = passesAfter === undefined ? undefined : `${passesAfter ? "passes" : "still fails"} after the fix`;
  return present([before, after, kept && "kept as a regression test"]).join("; ");
}

export function findingTally(findings: readonly Finding[]): string {
  const having = (status: Finding["status"]): number => findings.filter((finding) => finding.status === status).length;
  const amounts = {
    open: having("open"),
    fixed: having("fixed"),
    dismissed: having("dismissed"),
    waived: having("waived"),
    "already on the base": having("preexisting"),
    flaky: having("flaky"),
  };
  return tally(amounts, "finding");
}

/** The amounts that are not zero, worst first, such as `["1 critical", "2 minor"]`. */
export function severityAmounts(findings: readonly { severity: Severity }[]): string[] {
  return SEVERITIES.flatMap((severity) => {
    const amount = findings.filter((finding) => finding.severity === severity).length;
    return amount > 0 ? `${amount} ${severity}` : [];
  });
}

const STATUS_ORDER: readonly Finding["status"][] = ["open", "fixed", "waived", "flaky", "preexisting", "dismissed"];

/** Sorts the findings that need a person first, so that a shortened list keeps them. */
export function byUrgency(findings: readonly Finding[]): Finding[] {
  return findings.toSorted(
    (a, b) =>
      STATUS_ORDER.indexOf(a.status) - STATUS_ORDER.indexOf(b.status) ||
      SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity),
  );
}

/** The debate's label. A broken standing check needs no debate, since code has proved it. */
export function findingLabel(finding: Finding): string | undefined {
  return isStandingFinding(finding) ? "proved" : finding.debate?.label;
}
