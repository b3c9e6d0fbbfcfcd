import { sumUsage } from "../../core/budget.ts";
import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { dateTime, USAGE_COLUMNS, usageCells, usd } from "../format.ts";
import { plannedWork, usageByStage, workTime } from "../stage-facts.ts";
import { runTitle, verdict } from "../verdict.ts";
import type { RunView } from "../view.ts";
import { fileFolds, type Patches } from "./diff.ts";
import {
  code,
  codeBlock,
  commitLink,
  figureTable,
  fold,
  link,
  list,
  muted,
  phrase,
  picture,
  prose,
  titled,
} from "./elements.ts";
import { findingFold } from "./finding.ts";
import { graph } from "./graph.ts";
import { type Content, html, isEmpty, type Markup } from "./markup.ts";
import { page, staleNotice } from "./page.ts";
import { stageCard } from "./stage.ts";
import { summaryCard } from "./summary.ts";
import type { Transcripts } from "./transcripts.ts";

export interface RunPageOptions {
  /** Absent when this reader may not see them. */
  transcripts?: Transcripts;
  patches?: Patches;
  now: Date;
  /** True for a page from the server, which reloads its content while the run is going. */
  live?: boolean;
}

export function runPage(record: RunRecord, view: RunView, options: RunPageOptions): string {
  const earlier = record.earlierFindings.map((it) => findingFold(it, `earlier-${it.id}`, record, view));
  const stages = record.stages.length > 0 ? graph(record.stages) : muted(["No stage has started."]);
  const body = html`${header(record, view, options.now)}
<main class="columns">
${summaryCard(record, view)}
<nav class="card" id="graph" aria-label="Stages" data-region><h2>Stages</h2>${stages}</nav>
<div>
${card("task", "Task", task(record, view))}
${record.stages.map((stage) => stageCard(stage, record, view, options.transcripts))}
${card("earlier", "Earlier review", titled(3, "Findings", earlier))}
${card("changes", "Changes", changes(record, options.patches ?? new Map(), view))}
${card("notes", "Notes", list(record.notes.map(phrase)))}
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
    view.origin ? link(view.origin.repository, view.origin.url) : "Orchestrate",
    view.origin?.number && link(`#${view.origin.number}`, view.origin.numberUrl),
    dateTime(record.createdAt),
    `${record.pipeline} pipeline for ${view.requester ?? record.task.requester.name}`,
  ]);
  return html`<header id="top" data-region>${origin}<h1>${runTitle(record)}</h1>${facts}${staleNotice()}</header>`;
}

function task({ task: asked, plan, replies, status }: RunRecord, view: RunView): Content {
  const request = [
    prose(asked.text || asked.title),
    asked.instructions.map(prose),
    asked.images.map(({ name, blob, missing }) => picture(blob, name, view) ?? muted([name, missing])),
  ];
  return [
    fold("request", "The request", request, !plan),
    plannedWork(plan).map(([title, text], index) =>
      fold(`plan-${index}`, `Plan: ${title}`, prose(text), status === "waiting"),
    ),
    titled(3, "Replies to feedback", list(replies.map((reply) => [prose(reply.text), commitLink(reply.commit, view)]))),
  ];
}

function changes(record: RunRecord, patches: Patches, view: RunView): Content {
  const { commits, withheld } = record;
  const unpushed = withheld.map(({ paths, patch }, index) =>
    fold(`patch-${index}`, paths.join(", "), codeBlock(patch)),
  );
  return [
    titled(3, "Commits", list(commits.map(({ sha, subject }) => [commitLink(sha, view), " ", subject]))),
    titled(3, "Files changed", fileFolds(record, patches, view)),
    titled(3, "Protected files that were not committed", unpushed),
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
