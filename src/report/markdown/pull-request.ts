import type { RunRecord } from "../../core/run-record.ts";
import { present, shorten } from "../format.ts";
import { CRITERION_STATES, plannedWork } from "../stage-facts.ts";
import { runTitle } from "../verdict.ts";
import type { RunView } from "../view.ts";
import { type Block, fold, link, paragraphs, section } from "./elements.ts";
import { inline, plainTitle } from "./escape.ts";
import { evidenceList, testChangesSection, withheldSection } from "./evidence.ts";
import { fit, type Writer } from "./fit.ts";
import { fillTemplate, type Part } from "./template.ts";

const LONGEST_TITLE = 256;

export function pullRequestTitle(record: RunRecord): string {
  return shorten(plainTitle(runTitle(record)), LONGEST_TITLE) || "Untitled task";
}

export function pullRequestBody(record: RunRecord, view: RunView): string {
  const origin = present([
    `Written by Orchestrate${view.requester ? ` for ${inline(shorten(view.requester, 100))}` : ""}`,
    view.parent && `as part of ${link(inline(shorten(view.parent.title, 100)), view.parent.url)}`,
  ]).join(" ");
  return fit(
    view,
    (write): Block[] => [
      ...fillTemplate(record.pullRequestTemplate ?? "", parts(record, write), write),
      testChangesSection("##", record, write),
      withheldSection("##", record, write),
    ],
    paragraphs([view.issueNumber && `Closes #${view.issueNumber}`, `<sub>${origin}.</sub>`]),
  );
}

function parts(record: RunRecord, write: Writer): Part[] {
  const { plan } = record;
  const { issueNumber } = write.view;
  const steps = plannedWork(plan).map(([title, text]) => section(`**${title}**`, [write.prose(text)]));
  return [
    { topic: "summary", body: write.prose(plan?.summary) || write.line(record.task.title) },
    { topic: "criteria", heading: "Acceptance criteria", body: criteria(record, write) },
    { topic: "testing", heading: "Checks", body: evidenceList(record, write) },
    { topic: "changes", body: fold("The plan", steps) },
    { topic: "issue", body: issueNumber ? `#${issueNumber}` : "", onlyInTemplate: true },
  ];
}

/** A box is ticked only for a criterion that QA has seen pass. */
function criteria(record: RunRecord, write: Writer): string {
  const results = record.stages.flatMap((stage) => stage.criteria);
  return write.list(record.plan?.criteria ?? [], (criterion) => {
    const status = results.findLast((result) => result.criterion.trim() === criterion.trim())?.status ?? "not-checked";
    if (status === "passed") return `[x] ${write.line(criterion)}`;
    return `[ ] ${write.line(criterion)} *(${CRITERION_STATES[status]})*`;
  });
}
