import { html, type Markup } from "../../src/report/html/markup.ts";
import type { CheckRun, Pull } from "../../test/support/github/records.ts";
import type { StandInRepository } from "../../test/support/github/stand-in.ts";
import { markdown } from "./markdown.ts";
import type { Places } from "./places.ts";

function checkMark({ conclusion }: CheckRun): Markup {
  const said = (conclusion ?? "in progress").replaceAll("_", " ");
  if (conclusion === "success") return html`<span class="mark good">✓ ${said}</span>`;
  if (conclusion === "failure" || conclusion === "timed_out") return html`<span class="mark bad">✕ ${said}</span>`;
  return html`<span class="mark warn">● ${said}</span>`;
}

/** What stands under the conversation, where a reviewer decides whether to merge. */
export function checkLine(repo: StandInRepository, pull: Pull): Markup {
  const lines = repo.checkRuns
    .filter(({ headSha }) => headSha === pull.headSha)
    .map(
      (check) =>
        html`<p>${checkMark(check)} <b>${check.name}</b> ${check.title ?? ""} <a href="#checks">Details</a></p>`,
    );
  const state = pull.draft ? "This pull request is a draft." : "This pull request is ready for review.";
  return html`<div class="card inside verdict">${pull.state === "open" && html`<p><b>${state}</b></p>`}${lines}</div>`;
}

export function checkCard(check: CheckRun, places: Places): Markup {
  const buttons = check.actions.map(
    ({ label, description }) => html`<button type="button" disabled title="${description}">${label}</button>`,
  );
  return html`<article class="card">
<div class="bar">${checkMark(check)} <b>${check.name}</b> ${check.title ?? ""} <span class="stat">${buttons}</span></div>
${markdown(check.summary ?? "", places, { breaks: false })}
</article>`;
}
