import type { Finding, FixAttempt } from "../../core/finding.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { attemptOutcome, findingState, fixCommit } from "../finding-facts.ts";
import { present } from "../format.ts";
import { findingCommit } from "../stage-facts.ts";
import { commitLink, placeLink } from "./elements.ts";
import type { Writer } from "./fit.ts";

export function findingPlace(finding: Finding, record: RunRecord, write: Writer): string {
  return placeLink(finding.location, findingCommit(record, finding), write.view);
}

/** What became of a finding, such as "fixed in abc1234" or "open, fix declined". */
export function findingOutcome(finding: Finding, record: RunRecord, write: Writer): string {
  const commit = fixCommit(finding);
  return commit ? `fixed in ${commitLink(commit, write.view)}` : findingState(finding, record.blockingSeverity);
}

export function findingHeadline(finding: Finding, record: RunRecord, write: Writer): string {
  const name = `**${write.line(finding.id)}** (${finding.severity}) ${write.line(finding.title)}`;
  const { route, ...elsewhere } = finding.location;
  const location = finding.title.endsWith(` on ${route}`) ? elsewhere : finding.location;
  return present([name, findingPlace({ ...finding, location }, record, write)]).join(" · ");
}

export function attemptLine(attempt: FixAttempt, write: Writer): string {
  const where = attempt.commit ? ` in ${commitLink(attempt.commit, write.view)}` : "";
  const note = attempt.note.trim() && `: ${write.line(attempt.note)}`;
  return `Round ${attempt.round}, ${write.line(attempt.agent)} ${attemptOutcome(attempt)}${where}${note}`;
}

/** The finding's problem, unless it only repeats the title, as that of a measurement often does. */
export function problemBeyondTitle(finding: Finding): string {
  return finding.problem.trim() === finding.title.trim() ? "" : finding.problem;
}
