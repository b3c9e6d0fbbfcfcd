import { isAtLeast } from "../../core/finding.ts";
import { allFindings, type RunRecord } from "../../core/run-record.ts";
import type { CriterionResult } from "../../core/stage-record.ts";
import { byUrgency, findingTally } from "../finding-facts.ts";
import { CRITERION_STATES, criteriaTally, describeStepInFull, latestCommands } from "../stage-facts.ts";
import { commitLink, fold, image, numbered, paragraphs } from "./elements.ts";
import { findingHeadline, findingOutcome } from "./finding.ts";
import type { Writer } from "./fit.ts";

export function qaFold(record: RunRecord, write: Writer): string {
  const criteria = record.stages.flatMap((stage) => stage.criteria);
  const passedLast = criteria.toSorted((a, b) => Number(a.status === "passed") - Number(b.status === "passed"));
  return fold(
    `QA steps: ${criteriaTally(criteria)}`,
    write.each(passedLast, (result) => criterion(result, write)),
  );
}

function criterion(result: CriterionResult, write: Writer): string {
  const on = result.commit && result.status !== "not-checked" ? ` on ${commitLink(result.commit, write.view)}` : "";
  return paragraphs([
    `**${write.line(result.criterion)}** · ${CRITERION_STATES[result.status]}${on}`,
    write.prose(result.note),
    numbered(write.each(result.steps, (step) => write.code(describeStepInFull(step)))),
    // The summary's table has the film, or else this picture.
    result.film && image(result.picture, result.criterion, write.view, 480),
  ]);
}

/** A collapsed list of the findings that are unresolved but do not block. */
export function lesserFindingsFold(record: RunRecord, write: Writer): string {
  const lesser = allFindings(record).filter(({ status, severity }) =>
    status === "open" ? !isAtLeast(severity, record.blockingSeverity) : status !== "fixed" && status !== "dismissed",
  );
  return fold(`Not blocking: ${findingTally(lesser)}`, [
    write.list(byUrgency(lesser), (finding) => {
      const why = write.line(finding.resolution ?? finding.problem);
      return `${findingHeadline(finding, record, write)} · ${findingOutcome(finding, record, write)}${why && `\n${why}`}`;
    }),
  ]);
}

export function commandLogs(record: RunRecord, write: Writer): string[] {
  return write.each(
    latestCommands(record).filter((run) => run.outcome !== "passed"),
    (run) => fold(`Output of ${run.command}`, [write.block(run.output)]),
  );
}
