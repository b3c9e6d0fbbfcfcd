import { sumUsage } from "../../core/budget.ts";
import type { Finding } from "../../core/finding.ts";
import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { count, number, present, shorten, USAGE_COLUMNS, usageCells, usd } from "../format.ts";
import { plannedWork, usageByStage, workTime } from "../stage-facts.ts";
import { blockers, nextSteps, problems, reservations, verdict } from "../verdict.ts";
import type { RunView } from "../view.ts";
import { type Block, bullets, commitLink, fileLink, fold, link, numbered, paragraphs, section } from "./elements.ts";
import { code, inline } from "./escape.ts";
import {
  commandLogs,
  evidenceList,
  lesserFindingsFold,
  qaFold,
  testChangesSection,
  withheldSection,
} from "./evidence.ts";
import { attemptLine, findingHeadline, problemBeyondTitle } from "./finding.ts";
import { fit, type Writer } from "./fit.ts";
import { fixRoundTable, stageChain, stageTable } from "./stages.ts";

export function statusComment(record: RunRecord, view: RunView): string {
  return fit(
    view,
    (write) => [
      `### ${inline(shorten(verdict(record), 200))}`,
      ...outcome(record, write),
      ...request(record, write),
      section("#### Evidence", [evidenceList(record, write), fixRoundTable(record, write)]),
      testChangesSection("####", record, write),
      withheldSection("####", record, write),
      section("#### Delegated", [write.list(record.children, (child) => link(write.line(child.title), child.url))]),
      lesserFindingsFold(record, write),
      ...commandLogs(record, write),
      qaFold(record, write),
      notesFold(record, write),
      stageTable(record, write),
      filesFold(record, write),
      costFold(record, write),
    ],
    footer(record, view),
  );
}

/** The status comment's opening lines, for a reader who goes no further. */
export function outcome(record: RunRecord, write: Writer): Block[] {
  const caveats = hasEnded(record.status) ? reservations(record) : [];
  const active = record.stages.filter((stage) => stage.status === "running" && stage.activity);
  const { rescue } = record.git;
  return [
    write.view.links.pullRequest && `The work is in ${link("this pull request", write.view.links.pullRequest)}.`,
    caveats.length && `Take note: ${caveats.join(", ")}.`,
    ...write.each(problems(record, write.view), ({ stage, message, remedy, log }) =>
      paragraphs([
        present([stage && `**${write.line(stage)}:**`, write.line(message), remedy && write.line(remedy)]).join(" "),
        fold("Log", [write.block(log)]),
      ]),
    ),
    rescue && `The work could not go on ${write.code(record.git.branch)}, and is saved on ${write.code(rescue)}.`,
    write.prose(record.answer),
    stageChain(record, write),
    write.list(active, (stage) => `${write.line(stage.name)}: ${write.line(stage.activity ?? "")}`),
  ];
}

/** What the run needs from a person. */
export function request(record: RunRecord, write: Writer): Block[] {
  if (!hasEnded(record.status)) return [];
  const waiting = record.status === "waiting";
  const questions = write.each(record.questions, (question) => write.line(question));
  const open = blockers(record);
  return [
    waiting && (section("#### Questions", [numbered(questions)]) || planSection(record, write)),
    section("#### Open", [
      write.list(open, (finding) => checklistItem(finding, record, write)),
      ...write.each(
        open.filter(({ remedy, evidence }) => remedy && evidence.trim()),
        ({ id, evidence }) => fold(`Log of ${id}`, [write.block(evidence)]),
      ),
    ]),
    section("#### Next steps", [
      reviewers(write.view),
      bullets(nextSteps(record, write.view).map((step) => `\`${step.command}\` ${step.does}.`)),
    ]),
  ];
}

function checklistItem(finding: Finding, record: RunRecord, write: Writer): string {
  return present([
    `[ ] ${findingHeadline(finding, record, write)}`,
    write.line(problemBeyondTitle(finding)),
    bullets([
      ...write.each(finding.attempts, (attempt) => attemptLine(attempt, write)),
      record.mayCommit && finding.attempts.length === 0 && "No fix was tried.",
      finding.fix.trim() && `Suggested fix: ${write.line(finding.fix)}`,
      finding.remedy && write.line(finding.remedy),
    ]),
  ]).join("\n");
}

function planSection({ plan }: RunRecord, write: Writer): string {
  if (!plan) return "";
  return section(`#### Plan: ${write.line(plan.title)}`, [
    write.prose(plan.summary),
    section("**Acceptance criteria**", [write.list(plan.criteria, (criterion) => write.line(criterion))]),
    section("**Existing tests that will change**", [write.list(plan.testChanges, (change) => write.line(change))]),
    ...plannedWork(plan).map(([title, text]) => fold(title, [write.prose(text)])),
  ]);
}

const LOGIN_OR_TEAM = /^[\w-]{1,40}(?:\/[\w.-]{1,100})?$/;

function reviewers({ reviewRequested = [], mentions = [] }: RunView): string {
  const valid = (names: string[]): string[] => names.filter((name) => LOGIN_OR_TEAM.test(name)).slice(0, 20);
  const asked = valid(reviewRequested).map(inline);
  const mentioned = valid(mentions).map((name) => `@${name}`);
  return present([
    asked.length && `A review was requested from ${asked.join(", ")}.`,
    mentioned.length && `${mentioned.join(", ")}: please take a look.`,
  ]).join(" ");
}

function notesFold(record: RunRecord, write: Writer): string {
  const notes = [
    ...record.notes,
    ...record.task.images.flatMap(({ name, missing }) =>
      missing ? [`The agents did not see ${name}: ${missing}`] : [],
    ),
    ...(record.task.files ?? []).flatMap(({ name, text, missing }) =>
      missing ? [`The agents did not read ${text ? "all of " : ""}${name}: ${missing}`] : [],
    ),
    ...record.stages.flatMap((stage) => stage.notes.map((note) => `${stage.name}: ${note}`)),
  ];
  return fold(count(notes.length, "note"), [write.list(notes, (note) => write.line(note))]);
}

function filesFold({ files, git }: RunRecord, write: Writer): string {
  const total = (key: "additions" | "deletions"): string => number(files.reduce((sum, file) => sum + file[key], 0));
  return fold(`${count(files.length, "file")} changed, +${total("additions")} −${total("deletions")}`, [
    write.table(
      ["File", "Change", "Lines"],
      files,
      (file) => [
        fileLink({ file: file.path }, file.status === "deleted" ? git.base : git.head, write.view),
        file.oldPath ? `${file.status} from ${write.code(file.oldPath)}` : file.status,
        `+${number(file.additions)}&nbsp;−${number(file.deletions)}`,
      ],
      2,
    ),
  ]);
}

function costFold(record: RunRecord, write: Writer): string {
  const rows = usageByStage(record).map(({ name, usage }) => ({ label: write.line(name), usage }));
  if (rows.length === 0) return "";
  const total = sumUsage(rows.map((row) => row.usage));
  const lost = record.costUsd - total.costUsd;
  const budget = record.budgetUsd === undefined ? "" : ` of a budget of ${usd(record.budgetUsd)}`;
  return fold(`Cost: ${usd(record.costUsd)}${budget}`, [
    write.table(
      ["Stage", ...USAGE_COLUMNS],
      [...rows, { label: "**Total**", usage: total }],
      ({ label, usage }) => [label, ...usageCells(usage).map(inline)],
      1,
    ),
    lost >= 0.01 && record.status !== "running" && `Interrupted calls cost a further ${inline(usd(lost))}.`,
  ]);
}

function footer(record: RunRecord, view: RunView): string {
  const { head } = record.git;
  const total = view.totalCostUsd ?? 0;
  const parts = present([
    `${code(shorten(record.pipeline, 100))} pipeline${view.requester ? ` for ${inline(shorten(view.requester, 100))}` : ""}`,
    view.parent && `part of ${link(inline(shorten(view.parent.title, 100)), view.parent.url)}`,
    head && `head ${commitLink(head, view)}`,
    hasEnded(record.status) && workTime(record),
    inline(usd(record.costUsd) + (total - record.costUsd >= 0.005 ? ` (${usd(total)} over all runs)` : "")),
    view.links.runPage && link("Run page", view.links.runPage),
  ]);
  return `<sub>${parts.join(" · ")}</sub>`;
}
