import type { Finding } from "../core/finding.ts";
import { allFindings, type RunRecord } from "../core/run-record.ts";
import type { StageRecord } from "../core/stage-record.ts";
import { attemptOutcome, byUrgency, findingLabel, findingState, place } from "./finding-facts.ts";
import { count, type Falsy, oneLine, present, printable, shorten } from "./format.ts";
import type { CriterionRow } from "./summary/criteria.ts";
import { notices } from "./summary/gaps.ts";
import { type Line, plainText } from "./summary/line.ts";
import { summaryOf } from "./summary/summary.ts";
import { nextSteps, type Problem, problems, verdict } from "./verdict.ts";
import type { RunView } from "./view.ts";

const LOG_LINES = 15;
const LONGEST_LINE = 1000;

/** How the run ended and what is left, as plain text. */
export function terminalSummary(record: RunRecord, view: RunView): string {
  const { headline, toTry, rows, sections: results } = summaryOf(record);
  const open = byUrgency(allFindings(record).filter((finding) => finding.status === "open"));
  const titled = (title: string, items: readonly Line[]): string =>
    items.length > 0 ? withDetail(`${title}:`, items.map(plainText).map(oneLine)) : "";
  const sections = [
    lines([verdict(record), record.status !== "waiting" && headline]),
    ...problems(record, view).map(problemText),
    record.answer,
    record.status === "waiting" ? request(record) : rows.map(rowText).join("\n"),
    ...results.map(({ title, lines: items }) => titled(title, items)),
    lines(record.stages.map(droppedClaims)),
    titled("Left for a person", toTry),
    ...open.map((finding) => findingText(finding, record)),
    lines(record.withheld.map(({ paths }) => `Not committed, and shown as a patch in the report: ${paths.join(", ")}`)),
    record.proposedSettings &&
      `This run used these settings. To keep them, add them to .github/orchestrate.yml:\n${record.proposedSettings.trimEnd()}`,
    lines([
      record.git.rescue && `The work is saved on ${record.git.rescue}.`,
      ...notices(record).map((note) => `Note: ${note}`),
    ]),
    lines(nextSteps(record, view)),
  ];
  return printable(present(sections).join("\n\n"));
}

function lines(items: readonly (string | Falsy)[]): string {
  return present(items).map(oneLine).join("\n");
}

function withDetail(head: string, detail: readonly string[]): string {
  return [oneLine(head), ...detail.map((line) => `  ${shorten(line, LONGEST_LINE)}`)].join("\n");
}

function problemText({ stage, message, remedy, log }: Problem): string {
  const tail = log ? printable(log).trimEnd().split("\n").slice(-LOG_LINES) : [];
  return withDetail(present([stage && `${stage}:`, message, remedy]).join(" "), tail);
}

function request({ questions, plan }: RunRecord): string {
  if (questions.length > 0 || !plan) return lines(questions.map((question, index) => `${index + 1}. ${question}`));
  return lines([plan.title, plan.summary, ...plan.criteria.map((criterion) => `- ${criterion}`)]);
}

function rowText({ id, text, state, outcomes, detail }: CriterionRow): string {
  const result = present([outcomes.map((outcome) => outcome.join(": ")).join(", "), detail]).join(". ");
  return withDetail(present([id, `${state}:`, text]).join(" "), present([oneLine(result)]));
}

function droppedClaims({ name, swarm }: StageRecord): string {
  return swarm?.unfounded
    ? `${name}: ${count(swarm.unfounded, "claim")} dropped because the quoted code was not found`
    : "";
}

function findingText(finding: Finding, record: RunRecord): string {
  const labels = present([finding.severity, findingLabel(finding), findingState(finding, record.blockingSeverity)]);
  const tried = finding.attempts.map((it) => `Round ${it.round}, ${it.agent} ${attemptOutcome(it)}: ${it.note}`);
  const detail = present([
    place(finding.location),
    finding.problem,
    ...tried,
    finding.fix && `Fix: ${finding.fix}`,
    finding.remedy,
  ]);
  return withDetail(`${finding.id} (${labels.join(", ")}) ${finding.title}`, detail.map(oneLine));
}
