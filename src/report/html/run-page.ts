import { sumUsage } from "../../core/budget.ts";
import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { number, USAGE_COLUMNS, usageCells, usd } from "../format.ts";
import { commandResult, latestCommands, plannedWork, usageByStage, workTime } from "../stage-facts.ts";
import { blockers, nextSteps, problems, reservations, runTitle, verdict } from "../verdict.ts";
import type { RunView } from "../view.ts";
import {
  badge,
  code,
  codeBlock,
  commitLink,
  figureTable,
  fold,
  joined,
  link,
  list,
  muted,
  paragraph,
  phrase,
  picture,
  placeLink,
  prose,
  titled,
  tone,
} from "./elements.ts";
import { graph, stageAnchor } from "./graph.ts";
import { type Content, html, isEmpty, type Markup } from "./markup.ts";
import { page, staleNotice } from "./page.ts";
import { findingFold, stageCard } from "./stage.ts";
import type { Transcripts } from "./transcripts.ts";

export interface RunPageOptions {
  transcripts: Transcripts;
  now: Date;
  /** True for a page from the server, which reloads its content while the run is going. */
  live?: boolean;
}

export function runPage(record: RunRecord, view: RunView, options: RunPageOptions): string {
  const earlier = record.earlierFindings.map((it) => findingFold(it, `earlier-${it.id}`, record, view));
  const stages = record.stages.length > 0 ? graph(record.stages) : muted(["No stage has started."]);
  const body = html`${header(record, view, options.now)}
<main class="columns">
${verdictCard(record, view)}
<nav class="card" id="graph" aria-label="Stages" data-region><h2>Stages</h2>${stages}</nav>
<div>
${card("task", "Task", task(record, view))}
${record.stages.map((stage) => stageCard(stage, record, view, options.transcripts))}
${card("earlier", "Earlier review", titled(3, "Findings", earlier))}
${card("changes", "Changes", changes(record, view))}
${card("cost", "Cost", cost(record, view))}
</div>
</main>`;
  return page(`${verdict(record)} · ${runTitle(record)}`, body, { live: options.live && !hasEnded(record.status) });
}

function card(id: string, title: string, body: Content): Content {
  return !isEmpty(body) && html`<section class="card" id="${id}" data-region><h2>${title}</h2>${body}</section>`;
}

function header(record: RunRecord, view: RunView, now: Date): Markup {
  const facts = muted([
    code(record.git.branch),
    commitLink(record.git.head, view),
    workTime(record, now),
    usd(record.costUsd),
    view.links.pullRequest && link("Pull request", view.links.pullRequest),
    view.parent && ["part of ", link(view.parent.title, view.parent.url)],
  ]);
  const origin = muted([
    "Orchestrate",
    `${record.pipeline} pipeline`,
    `for ${view.requester ?? record.task.requester.name}`,
  ]);
  return html`<header id="top" data-region>${origin}<h1>${runTitle(record)}</h1>${facts}${staleNotice()}</header>`;
}

function verdictCard(record: RunRecord, view: RunView): Markup {
  const caveats = reservations(record);
  const open = blockers(record).map((finding) => {
    const stage = record.stages.find(({ findings }) => findings.includes(finding));
    const anchor = `#${stage ? stageAnchor(record.stages, stage) : "earlier"}-${finding.id}`;
    return [link(finding.id, anchor), ` (${finding.severity}) `, phrase(finding.title)];
  });
  const commands = latestCommands(record).map((run) =>
    joined([code(run.command), badge(run.outcome, commandResult(run)), "on", commitLink(run.commit, view)], " "),
  );
  const body = [
    caveats.length > 0 && paragraph(`Take note: ${caveats.join(", ")}.`),
    problems(record, view).map(({ stage, message, remedy, log }, index) => [
      paragraph(joined([stage && html`<strong>${stage}:</strong>`, phrase(message), phrase(remedy ?? "")], " ")),
      fold(`log-${index}`, "Log", codeBlock(log)),
    ]),
    record.git.rescue && paragraph(["The work is saved on ", code(record.git.rescue), "."]),
    prose(record.answer),
    list(commands),
    record.status === "waiting" && titled(3, "Questions", list(record.questions.map(phrase), "ol")),
    titled(3, "Open", list(open)),
    titled(3, "Next steps", list(nextSteps(record, view).map((step) => [code(step.command), ` ${step.does}.`]))),
    titled(3, "Delegated", list(record.children.map((child) => link(child.title, child.url)))),
    titled(3, "Notes", list(record.notes.map(phrase))),
  ];
  return html`<section class="card verdict ${tone(record.status)}" id="verdict" data-region><h2>${verdict(record)}</h2>${body}</section>`;
}

function task({ task: asked, plan, replies, status }: RunRecord, view: RunView): Content {
  const request = [
    prose(asked.text || asked.title),
    asked.instructions.map(prose),
    asked.images.map(({ name, blob, missing }) => picture(blob, name, view) ?? muted([name, missing])),
  ];
  return [
    prose(plan?.summary),
    titled(3, "Acceptance criteria", list(plan?.criteria.map(phrase) ?? [])),
    fold("request", "The request", request, !plan),
    plannedWork(plan).map(([title, text], index) =>
      fold(`plan-${index}`, `Plan: ${title}`, prose(text), status === "waiting"),
    ),
    titled(3, "Replies to feedback", list(replies.map((reply) => [prose(reply.text), commitLink(reply.commit, view)]))),
  ];
}

function changes({ commits, files, testChanges, withheld, git }: RunRecord, view: RunView): Content {
  const rows = files.map((file) => [
    [
      placeLink({ file: file.path }, file.status === "deleted" ? git.base : git.head, view),
      file.status !== "modified" && html` <span class="muted">${file.status}</span>`,
    ],
    `+${number(file.additions)} −${number(file.deletions)}`,
  ]);
  const tests = testChanges.map(({ file, change, reason }) => [
    code(file),
    ": ",
    phrase(change),
    muted([phrase(reason)]),
  ]);
  const patches = withheld.map(({ paths, patch }, index) => fold(`patch-${index}`, paths.join(", "), codeBlock(patch)));
  return [
    titled(3, "Commits", list(commits.map(({ sha, subject }) => [commitLink(sha, view), " ", subject]))),
    figureTable("Files changed", ["File", "Lines"], rows),
    titled(3, "Changes to existing tests", list(tests)),
    titled(3, "Protected files that were not committed", patches),
  ];
}

function cost(record: RunRecord, view: RunView): Content {
  const used = usageByStage(record);
  if (used.length === 0) return undefined;
  const rows = [...used, { name: html`<strong>Total</strong>`, usage: sumUsage(used.map(({ usage }) => usage)) }];
  return [
    muted([
      `${usd(record.costUsd)} charged`,
      record.budgetUsd !== undefined && `budget ${usd(record.budgetUsd)}`,
      view.totalCostUsd !== undefined && `${usd(view.totalCostUsd)} over all runs`,
    ]),
    figureTable(
      "Cost by stage",
      ["Stage", ...USAGE_COLUMNS],
      rows.map(({ name, usage }) => [name, ...usageCells(usage)]),
    ),
  ];
}
