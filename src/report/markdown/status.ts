import { sumUsage } from "../../core/budget.ts";
import type { Finding } from "../../core/finding.ts";
import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { count, number, present, shorten, USAGE_COLUMNS, usageCells, usd } from "../format.ts";
import { plannedWork, usageByStage, workTime } from "../stage-facts.ts";
import { notices } from "../summary/gaps.ts";
import { blockers, nextSteps, problems } from "../verdict.ts";
import type { RunView } from "../view.ts";
import { type Block, bullets, commitLink, fileLink, fold, link, numbered, paragraphs, section } from "./elements.ts";
import { code, inline, phrase } from "./escape.ts";
import { commandLogs, lesserFindingsFold, qaFold } from "./evidence.ts";
import { attemptLine, findingHeadline, problemBeyondTitle } from "./finding.ts";
import { fit, type Writer } from "./fit.ts";
import { fixRoundTable, stageChain, stageTable } from "./stages.ts";
import { summaryBlocks, verdictHeading } from "./summary.ts";

/** The run's progress and history. It opens with the summary too, unless the pull request's description has that. */
export function statusComment(record: RunRecord, view: RunView): string {
  const { description, pullRequest } = view.links;
  const ended = hasEnded(record.status);
  const active = record.stages.filter((stage) => stage.status === "running" && stage.activity);
  return fit(
    view,
    (write) => {
      const progress = [
        stageChain(record, write),
        write.list(active, (stage) => `${write.line(stage.name)}: ${write.line(stage.activity ?? "")}`),
      ];
      const built =
        write.prose(record.answer) ||
        (!description && record.status !== "waiting" && write.prose(record.plan?.summary));
      const summary =
        description && ended
          ? [
              `The ${link("description", description)} has the evidence.`,
              built,
              section("#### What was tried", openFindings(record, write)),
              section("#### Next steps", steps(record, write)),
            ]
          : [
              waitingFor(record, write),
              ...summaryBlocks(record, write, {
                built,
                asks: [...openFindings(record, write), ...steps(record, write)],
              }),
            ];
      return [
        verdictHeading(record),
        ...(ended ? [...summary, ...progress] : [...progress, ...summary]),
        pullRequest && `The work is in ${link("this pull request", pullRequest)}.`,
        fixRoundTable(record, write),
        section("#### Delegated", [write.list(record.children, (child) => link(write.line(child.title), child.url))]),
        lesserFindingsFold(record, write),
        ...commandLogs(record, write),
        qaFold(record, write),
        fold(count(notices(record).length, "note"), [write.list(notices(record), (note) => write.line(note))]),
        stageTable(record, write),
        filesFold(record, write),
        costFold(record, write),
      ];
    },
    footer(record, view),
  );
}

/** What a thread gets when the status is on another: the verdict and a link. It does not change while the run goes on. */
export function statusPointer(record: RunRecord, view: RunView): string {
  const { pullRequest, description, statusComment: comment, runPage } = view.links;
  const ended = hasEnded(record.status);
  const [cause] = problems(record, view);
  const status = link(ended ? "result" : "progress", ended ? (description ?? comment) : comment);
  return paragraphs([
    ended ? verdictHeading(record) : "### Running",
    ended && cause && phrase(shorten(cause.message, 300)),
    pullRequest
      ? `The work is in ${link("this pull request", pullRequest)}, with its ${status}.`
      : `The ${status} is on the issue.`,
    `<sub>${present([pipelineOf(record, view), runPage && link("Run page", runPage)]).join(" · ")}</sub>`,
  ]);
}

function waitingFor(record: RunRecord, write: Writer): Block {
  const questions = write.each(record.questions, (question) => write.line(question));
  return (
    record.status === "waiting" && (section("#### Questions", [numbered(questions)]) || planSection(record, write))
  );
}

/** The checklist of the findings that block, each with what was tried. */
function openFindings(record: RunRecord, write: Writer): Block[] {
  const findings = hasEnded(record.status) ? blockers(record) : [];
  return [
    write.list(findings, (finding) => checklistItem(finding, record, write)),
    ...write.each(
      findings.filter(({ remedy, evidence }) => remedy && evidence.trim()),
      ({ id, evidence }) => fold(`Log of ${id}`, [write.block(evidence)]),
    ),
  ];
}

function steps(record: RunRecord, { view }: Writer): Block[] {
  return [hasEnded(record.status) && reviewers(view), nextSteps(record, view).join("\n")];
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

function pipelineOf({ pipeline }: RunRecord, { requester }: RunView): string {
  return `${code(shorten(pipeline, 100))} pipeline${requester ? ` for ${inline(shorten(requester, 100))}` : ""}`;
}

function footer(record: RunRecord, view: RunView): string {
  const { head } = record.git;
  const total = view.totalCostUsd ?? 0;
  const parts = present([
    pipelineOf(record, view),
    view.parent && `part of ${link(inline(shorten(view.parent.title, 100)), view.parent.url)}`,
    head && `head ${commitLink(head, view)}`,
    hasEnded(record.status) && workTime(record),
    inline(usd(record.costUsd) + (total - record.costUsd >= 0.005 ? ` (${usd(total)} over all runs)` : "")),
    view.links.runPage && link("Run page", view.links.runPage),
  ]);
  return `<sub>${parts.join(" · ")}</sub>`;
}
