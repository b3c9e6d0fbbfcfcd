import type { Argument, Debate, Finding, Reproduction } from "../../core/finding.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { attemptOutcome, findingLabel, findingState, reproductionState } from "../finding-facts.ts";
import { findingCommit } from "../stage-facts.ts";
import type { RunView } from "../view.ts";
import {
  badge,
  code,
  codeBlock,
  commitLink,
  fold,
  joined,
  list,
  muted,
  paragraph,
  phrase,
  picture,
  placeLink,
  prose,
  titled,
} from "./elements.ts";
import { type Content, html } from "./markup.ts";

const ORIGINS = { measurement: "measured", command: "from a command", model: "a model's judgement" };

export function findingFold(finding: Finding, id: string, record: RunRecord, view: RunView): Content {
  const commit = findingCommit(record, finding);
  const state = badge(finding.status, findingState(finding, record.blockingSeverity));
  const summary = html`<strong>${finding.id}</strong> ${phrase(finding.title)} ${state}`;
  const attempts = finding.attempts.map((attempt) => [
    `Round ${attempt.round}, ${attempt.agent} ${attemptOutcome(attempt)}`,
    attempt.commit && [" in ", commitLink(attempt.commit, view)],
    attempt.note && [": ", phrase(attempt.note)],
  ]);
  const origin = findingLabel(finding) ?? ORIGINS[finding.source];
  const body = [
    muted([finding.severity, origin, code(finding.rule), placeLink(finding.location, commit, view)]),
    prose(finding.problem),
    !(finding.source === "measurement" && finding.evidence.includes(finding.problem)) && codeBlock(finding.evidence),
    pictures(finding, view),
    finding.debate && debate(finding.debate, id, commit, view),
    finding.status !== "dismissed" &&
      titled(4, "Suggested fix", [prose(finding.fix), prose(finding.remedy), codeBlock(finding.after)]),
    titled(4, "What was tried", list(attempts)),
    finding.resolution !== finding.debate?.ruling && titled(4, "Outcome", prose(finding.resolution)),
  ];
  return fold(id, summary, body, finding.status === "open");
}

function pictures(finding: Finding, view: RunView): Content {
  const later = finding.status === "fixed" ? "After the fix" : "After the last attempt";
  const both = [
    picture(finding.film ?? finding.picture, `The place of ${finding.id}`, view, "As found"),
    picture(finding.pictureAfter, `The place of ${finding.id}, later`, view, later),
  ];
  return both.every(Boolean) ? html`<div class="pair">${both}</div>` : both;
}

function debate(record: Debate, id: string, commit: string | undefined, view: RunView): Content {
  return [
    titled(4, "Debate", [
      record.scanners.length > 0 && muted([`Raised by ${record.scanners.join(", ")}`]),
      record.arguments.map((it) => argument(it, commit, view)),
    ]),
    titled(4, "Ruling", prose(record.ruling)),
    record.reproduction && titled(4, "Reproduction", reproduction(record.reproduction, id)),
  ];
}

function argument(
  { round, side, position, argument: text, citation }: Argument,
  commit: string | undefined,
  view: RunView,
): Content {
  const speaker = side === "prosecutor" ? "Prosecution" : "Defence";
  return html`<div class="argument ${side === "prosecutor" ? "bad" : "busy"}">
${muted([html`<strong>${speaker}</strong>`, `round ${round}`, position === "real" ? "a real fault" : "not a fault"])}
${prose(text)}
${citation && paragraph(joined([placeLink(citation, commit, view), code(citation.quote)], ": "))}
</div>`;
}

function reproduction(run: Reproduction, id: string): Content {
  return [
    paragraph([code(run.command), ` ${reproductionState(run)}.`]),
    prose(run.reason),
    fold(`${id}-before`, "Output before the fix", codeBlock(run.outputBefore)),
    fold(`${id}-after`, "Output after the fix", codeBlock(run.outputAfter)),
    run.files.map((file, index) => fold(`${id}-file-${index}`, code(file.path), codeBlock(file.content))),
  ];
}
