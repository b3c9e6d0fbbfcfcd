import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { present, shorten } from "../format.ts";
import { latestCommands, plannedWork } from "../stage-facts.ts";
import { blockers, nextSteps, runTitle, verdict } from "../verdict.ts";
import type { RunView } from "../view.ts";
import { type Block, fold, link, paragraphs, section } from "./elements.ts";
import { inline, plainTitle } from "./escape.ts";
import { findingHeadline } from "./finding.ts";
import { fit, type Writer } from "./fit.ts";
import { summaryBlocks, verdictHeading } from "./summary.ts";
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
  const footer = present([origin, view.links.runPage && link("Run page", view.links.runPage)]);
  return fit(
    view,
    (write): Block[] => {
      const { lead, blocks } = fillTemplate(record.pullRequestTemplate ?? "", parts(record, write), write);
      return [
        ...(hasEnded(record.status) ? result(record, lead, write) : whileUnderWay(record, lead, write)),
        ...blocks,
      ];
    },
    paragraphs([view.issueNumber && `Closes #${view.issueNumber}`, `<sub>${footer.join(" · ")}</sub>`]),
  );
}

function result(record: RunRecord, built: Block, write: Writer): Block[] {
  const open = blockers(record);
  const [first, ...others] = nextSteps(record, write.view);
  const more = present([open.length && "what was tried", others.length && "the other commands"]).join(", and ");
  const asks = [
    write.list(open, (finding) => findingHeadline(finding, record, write)),
    present([first, more && `The ${link("status comment", write.view.links.statusComment)} has ${more}.`]).join(" "),
  ];
  return [verdictHeading(record), ...summaryBlocks(record, write, { built, asks })];
}

/** This text stays the same while the run goes on, and stays true if a person's edit keeps it from being replaced. */
function whileUnderWay({ plan }: RunRecord, built: Block, write: Writer): Block[] {
  return [
    built,
    section("#### To be proved", [write.list(plan?.criteria ?? [], (criterion) => write.line(criterion))]),
    "*Written while the run was under way. The status comment below has the latest.*",
  ];
}

function parts(record: RunRecord, write: Writer): Part[] {
  const { plan } = record;
  const { issueNumber } = write.view;
  const steps = plannedWork(plan).map(([title, text]) => section(`**${title}**`, [write.prose(text)]));
  const commands = hasEnded(record.status) ? latestCommands(record) : [];
  const ran = write.each(commands, ({ command }) => write.code(command)).join(", ");
  return [
    // The summary stands above the evidence, so it is one line: a model's table or heading there would pass for ours.
    { topic: "summary", body: write.line(plan?.summary.trim() || record.task.title) },
    { topic: "criteria", body: plan?.criteria.length ? "They are listed at the top." : "", onlyInTemplate: true },
    { topic: "testing", body: ran && `Orchestrate ran ${ran}. All results are at the top.`, onlyInTemplate: true },
    { topic: "changes", body: fold("The plan", steps) },
    { topic: "issue", body: issueNumber ? `#${issueNumber}` : "", onlyInTemplate: true },
  ];
}

const LATER_RUN = /^> \[!NOTE\]\n> A later run .*\n\n/;

/** An earlier run's description, under a notice that this run has a newer verdict. */
export function withLaterVerdict(body: string, record: RunRecord, view: RunView): string {
  const latest = link(inline(shorten(verdict(record), 100)), view.links.statusComment);
  return `> [!NOTE]\n> A later run has the newest verdict: ${latest}. What follows is from before it.\n\n${body.replace(LATER_RUN, "")}`;
}
