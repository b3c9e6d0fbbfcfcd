import type { Finding } from "../core/finding.ts";
import { allFindings, type RunRecord } from "../core/run-record.ts";
import type { StageRecord } from "../core/stage-record.ts";
import { attemptOutcome, byUrgency, findingState, findingTally, place } from "./finding-facts.ts";
import { count, type Falsy, oneLine, present, printable, shorten, shortSha } from "./format.ts";
import { commandResult, criteriaTally, latestCommands, skippedChecks } from "./stage-facts.ts";
import { nextSteps, type Problem, problems, reservations, verdict } from "./verdict.ts";
import type { RunView } from "./view.ts";

const LOG_LINES = 15;
const LONGEST_LINE = 400;

/** How the run ended and what is left, as plain text. */
export function terminalSummary(record: RunRecord, view: RunView): string {
  const caveats = reservations(record);
  const open = byUrgency(allFindings(record).filter((finding) => finding.status === "open"));
  const commands = latestCommands(record).map((it) => `${it.command} ${commandResult(it)} on ${shortSha(it.commit)}`);
  const notes = [...record.notes, ...record.stages.flatMap((stage) => stage.notes)];
  const sections = [
    lines([verdict(record), caveats.length && `Take note: ${caveats.join(", ")}.`]),
    ...problems(record, view).map(problemText),
    record.answer,
    record.status === "waiting" && request(record),
    lines([...commands, ...record.stages.map(stageResult), ...skippedChecks(record)]),
    ...open.map((finding) => findingText(finding, record)),
    lines(record.withheld.map(({ paths }) => `Not committed, and shown as a patch in the report: ${paths.join(", ")}`)),
    record.proposedSettings &&
      `This run used these settings. To keep them, add them to .github/orchestrate.yml:\n${record.proposedSettings.trimEnd()}`,
    lines([record.git.rescue && `The work is saved on ${record.git.rescue}.`, ...notes.map((note) => `Note: ${note}`)]),
    lines(nextSteps(record, view).map((step) => `\`${step.command}\` ${step.does}.`)),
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

function stageResult({ name, kind, summary, criteria, findings, swarm }: StageRecord): string {
  const skipped = swarm?.scopes.filter((scope) => scope.status === "scanner_skipped").length;
  const results = present([
    kind === "reproduce" && summary,
    criteriaTally(criteria),
    findingTally(findings),
    swarm?.unfounded && `${count(swarm.unfounded, "claim")} dropped because the quoted code was not found`,
    skipped && `${count(skipped, "scanner")} skipped`,
    swarm?.unreadFiles.length && `nobody read ${shorten(swarm.unreadFiles.join(", "), LONGEST_LINE)}`,
  ]);
  return results.length > 0 ? `${name}: ${results.join("; ")}` : "";
}

function findingText(finding: Finding, record: RunRecord): string {
  const labels = present([finding.severity, finding.debate?.label, findingState(finding, record.blockingSeverity)]);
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
