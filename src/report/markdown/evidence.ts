import { isAtLeast } from "../../core/finding.ts";
import { allFindings, type RunRecord } from "../../core/run-record.ts";
import type { CriterionResult, StageRecord } from "../../core/stage-record.ts";
import { byUrgency, findingTally } from "../finding-facts.ts";
import { count, present } from "../format.ts";
import {
  CRITERION_STATES,
  commandResult,
  criteriaTally,
  describeStep,
  hasBegun,
  latestCommands,
  skippedChecks,
} from "../stage-facts.ts";
import { bullets, commitLink, fold, image, link, numbered, paragraphs, section } from "./elements.ts";
import { findingHeadline, findingOutcome } from "./finding.ts";
import type { Writer } from "./fit.ts";
import { checkedCommit, judgedOn } from "./stages.ts";

/** One line for each thing that was checked, and one for what was not. */
export function evidenceList(record: RunRecord, write: Writer): string {
  const commands = write.each(latestCommands(record), (run) => {
    const result = run.outcome === "passed" ? commandResult(run) : `**${commandResult(run)}**`;
    return `${write.code(run.command)} ${result} on ${checkedCommit(run.commit, record, write)}`;
  });
  const reviews = record.stages.filter((stage) => stage.status !== "running").filter(hasBegun);
  return bullets([
    ...commands,
    ...write.each(present(reviews.map((stage) => reviewLine(stage, record, write))), (line) => line),
    ...write.each(skippedChecks(record), (line) => write.line(line)),
  ]);
}

function reviewLine(stage: StageRecord, record: RunRecord, write: Writer): string | undefined {
  const { links } = write.view;
  if (stage.kind === "reproduce") {
    const { passesAfter, kept } = stage.reproduction ?? {};
    const now = passesAfter
      ? `It passes now${kept ? ", and is kept as a regression test" : ""}.`
      : "**It still fails.**";
    const told = present([write.line(stage.summary ?? ""), passesAfter !== undefined && now]).join(" ");
    return told && `Reproduction: ${told}`;
  }
  const labels: Partial<Record<StageRecord["kind"], string>> = {
    "ui-review": link("UI review", links.uiReviewComment),
    swarm: link("Swarm review", links.swarmComment),
    qa: "QA",
    gate: write.line(stage.name),
  };
  const label = labels[stage.kind];
  if (!label) return undefined;
  const results = present([
    stage.status !== "passed" && `**${stage.status}**`,
    criteriaTally(stage.criteria),
    findingTally(stage.findings),
  ]);
  return `${label}: ${present([results.join("; ") || "no findings", judgedOn(stage, record, write)]).join("; ")}`;
}

export function qaFold(record: RunRecord, write: Writer): string {
  const criteria = record.stages.flatMap((stage) => stage.criteria);
  const passedLast = criteria.toSorted((a, b) => Number(a.status === "passed") - Number(b.status === "passed"));
  return fold(
    `QA steps and pictures: ${criteriaTally(criteria)}`,
    write.each(passedLast, (result) => criterion(result, write)),
  );
}

function criterion(result: CriterionResult, write: Writer): string {
  const on = result.commit && result.status !== "not-checked" ? ` on ${commitLink(result.commit, write.view)}` : "";
  return paragraphs([
    `**${write.line(result.criterion)}** · ${CRITERION_STATES[result.status]}${on}`,
    write.prose(result.note),
    numbered(write.each(result.steps, (step) => write.code(describeStep(step)))),
    image(result.picture, result.criterion, write.view, 480),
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

export function testChangesSection(heading: string, record: RunRecord, write: Writer): string {
  return section(`${heading} Changes to existing tests`, [
    write.list(
      record.testChanges,
      ({ file, change, reason }) => `${write.code(file)}: ${write.line(change)}\nReason: ${write.line(reason)}`,
    ),
  ]);
}

export function proposedSettingsSection(heading: string, { proposedSettings }: RunRecord, write: Writer): string {
  if (!proposedSettings) return "";
  return section(`${heading} Settings to commit`, [
    "An agent proposed these, and a clean checkout of the default branch works with them. To keep them, add them to `.github/orchestrate.yml`.",
    write.block(proposedSettings.trimEnd(), "yaml", Infinity),
  ]);
}

export function withheldSection(heading: string, record: RunRecord, write: Writer): string {
  if (record.withheld.length === 0) return "";
  return section(`${heading} Not pushed`, [
    "These changes touch protected paths. Read them, and apply what you want with `git apply`.",
    ...write.each(record.withheld, ({ paths, patch }) =>
      fold(paths.length > 3 ? count(paths.length, "file") : paths.join(", "), [write.block(patch, "diff", Infinity)]),
    ),
  ]);
}
