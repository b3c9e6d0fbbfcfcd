import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { count, dateTime, usd } from "../format.ts";
import { workTime } from "../stage-facts.ts";
import { runTitle, verdict } from "../verdict.ts";
import { badge, link, muted } from "./elements.ts";
import { html, type Markup } from "./markup.ts";
import { page, staleNotice } from "./page.ts";

export interface ListedRun {
  record: RunRecord;
  url: string;
  repository: string;
  /** The number of the run's issue or pull request. */
  number?: number;
}

export function runListPage(runs: readonly ListedRun[], now: Date): string {
  const active = runs.filter(({ record }) => !hasEnded(record.status)).length;
  const spent = runs.reduce((sum, { record }) => sum + record.costUsd, 0);
  const totals = muted([count(runs.length, "run"), `${active} queued or running`, usd(spent)]);
  const items = html`<ul class="runs">${runs.map((run) => item(run, now))}</ul>`;
  const none = html`<p class="card">No runs yet. Add the label <code>orchestrate</code> to an issue to start one.</p>`;
  const body = html`<header id="top" data-region>${muted(["Orchestrate"])}<h1>Runs</h1>${totals}${staleNotice()}</header>
<main id="runs" data-region>${runs.length > 0 ? items : none}</main>`;
  return page("Runs · Orchestrate", body, { live: active > 0 });
}

function item({ record, url, repository, number }: ListedRun, now: Date): Markup {
  const facts = muted([
    number ? `${repository}#${number}` : repository,
    record.pipeline,
    dateTime(record.createdAt),
    workTime(record, now),
    usd(record.costUsd),
  ]);
  return html`<li class="card"><strong>${link(runTitle(record), url)}</strong><p>${badge(record.status, verdict(record))}</p>${facts}</li>`;
}
