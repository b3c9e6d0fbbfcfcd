import type { Finding } from "../../core/finding.ts";
import { allFindings, type RunRecord } from "../../core/run-record.ts";
import { byUrgency, fixCommit } from "../finding-facts.ts";
import type { CriterionRow } from "../summary/criteria.ts";
import type { Line, Piece } from "../summary/line.ts";
import { summaryOf } from "../summary/summary.ts";
import { blockers, nextSteps, problems, verdict } from "../verdict.ts";
import type { RunView } from "../view.ts";
import {
  badge,
  code,
  codeBlock,
  commitLink,
  fold,
  image,
  joined,
  link,
  list,
  muted,
  paragraph,
  phrase,
  placeLink,
  prose,
  titled,
  tone,
} from "./elements.ts";
import { stageAnchor } from "./graph.ts";
import { type Content, html, type Markup } from "./markup.ts";

/** The card that a run's page opens with. It says what the pull request's description says. */
export function summaryCard(record: RunRecord, view: RunView): Markup {
  const { headline, toTry, rows, sections } = summaryOf(record);
  const rendered = (lines: readonly Line[]): Content[] =>
    lines.map((it) => it.map((part) => render(part, record, view)));
  const named = (findings: readonly Finding[]): Content[] => findings.map((it) => findingLink(it, record, view));
  const active = record.stages.filter(({ status, activity }) => status === "running" && activity);
  const steps = nextSteps(record, view).map(phrase);
  const body = [
    headline && html`<p class="headline">${headline}</p>`,
    active.map(({ name, activity }) => paragraph(`${name}: ${activity}`)),
    problems(record, view).map(({ stage, message, remedy, log }, index) => [
      paragraph(joined([stage && html`<strong>${stage}:</strong>`, phrase(message), phrase(remedy ?? "")], " ")),
      fold(`log-${index}`, "Log", codeBlock(log)),
    ]),
    record.git.rescue && paragraph(["The work is saved on ", code(record.git.rescue), "."]),
    prose(record.answer),
    prose(record.plan?.summary),
    record.status === "waiting" && titled(3, "Questions", list(record.questions.map(phrase), "ol")),
    titled(3, "Left for a person", [
      list([...named(blockers(record)), ...rendered(toTry)]),
      steps.length > 0 && html`<div class="steps">${steps.map(paragraph)}</div>`,
    ]),
    criteriaTable(rows, view),
    sections.map(({ title, lines }) => titled(3, title, list(rendered(lines)))),
    titled(3, "Found and fixed", list(named(byUrgency(allFindings(record)).filter((it) => it.status === "fixed")))),
    titled(3, ["Settings to add to ", code(".github/orchestrate.yml")], codeBlock(record.proposedSettings)),
    titled(3, "Delegated", list(record.children.map((child) => link(child.title, child.url)))),
  ];
  return html`<section class="card verdict ${tone(record.status)}" id="verdict" data-region><h2>${verdict(record)}</h2>${body}</section>`;
}

function findingLink(finding: Finding, { stages }: RunRecord, view: RunView): Content {
  const stage = stages.find(({ findings }) => findings.includes(finding));
  const anchor = `#${stage ? stageAnchor(stages, stage) : "earlier"}-${finding.id}`;
  const fix = commitLink(fixCommit(finding), view);
  return [link(finding.id, anchor), ` (${finding.severity}) `, phrase(finding.title), fix && [", in ", fix]];
}

function render(piece: Piece, { stages }: RunRecord, view: RunView): Content {
  switch (piece.kind) {
    case "words":
      return piece.text;
    case "text":
      return phrase(piece.text);
    case "code":
      return code(piece.text);
    case "strong":
      return html`<strong>${piece.text}</strong>`;
    case "commit":
      return commitLink(piece.sha, view);
    case "file":
      return placeLink(piece.location, piece.sha, view);
    case "stage":
      return link(piece.text, `#${stageAnchor(stages, piece.stage)}`);
  }
}

/** A list and not a table, so that a row can rearrange itself on a phone. */
function criteriaTable(rows: readonly CriterionRow[], view: RunView): Content {
  const items = rows.map(({ id, text, state, outcomes, detail, film, picture }) => {
    const shown = film ?? picture;
    return html`<li>
<div class="claim"><p>${id && html`<strong>${id}</strong> `}${phrase(text)}</p>${muted([detail && phrase(detail)])}</div>
<div class="result">${badge(state)}${outcomes.map(([where, outcome]) => muted([`${outcome} on the ${where}`]))}</div>
${shown && html`<figure>${image(shown, `${film ? "Film" : "Picture"}: ${text}`, view)}</figure>`}
</li>`;
  });
  return items.length > 0 && html`<ul class="criteria" aria-label="Acceptance criteria">${items}</ul>`;
}
