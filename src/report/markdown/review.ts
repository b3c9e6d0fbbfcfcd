import type { Finding } from "../../core/finding.ts";
import type { RunRecord } from "../../core/run-record.ts";
import { byUrgency, reproductionState } from "../finding-facts.ts";
import { count, present, printable } from "../format.ts";
import type { RunView } from "../view.ts";
import { commitLink, fold, image, link, paragraphs, section } from "./elements.ts";
import { code, fence } from "./escape.ts";
import { findingHeadline, problemBeyondTitle } from "./finding.ts";
import { fit, type Writer } from "./fit.ts";

const SUGGESTION_LINES = 30;
const SUGGESTION_CHARACTERS = 4000;

/** With `suggest`, the comment is anchored on exactly the finding's lines, which a suggestion then replaces. */
export function inlineComment(finding: Finding, view: RunView, options: { suggest: boolean }): string {
  const reproduction = finding.debate?.reproduction;
  const labels = present([finding.severity, finding.debate?.label]).join(", ");
  return fit(view, (write) => [
    `**${write.line(finding.id)}** (${labels}) ${write.line(finding.title)}`,
    write.prose(problemBeyondTitle(finding)),
    finding.fix.trim() && `**Fix:** ${write.line(finding.fix)}`,
    (options.suggest && suggestion(finding)) || replacement(finding, write),
    reproduction?.status === "proved" &&
      fold(`Reproduction: ${reproductionState(reproduction)}`, [
        write.code(reproduction.command),
        write.block(reproduction.outputBefore, "", 2000),
      ]),
  ]);
}

/** One click commits a suggestion, so none is offered that was cut or altered, or that has hidden characters. */
function suggestion({ before, after }: Finding): string | undefined {
  if (before === undefined || after === undefined || before === after) return undefined;
  const text = after.replaceAll("\r\n", "\n").replace(/\n$/, "");
  const small = text.length <= SUGGESTION_CHARACTERS && text.split("\n").length <= SUGGESTION_LINES;
  const inert = printable(text) === text && !/^\W*\/orchestrate|<!--\W*orchestrate/im.test(text);
  return small && inert ? fence(text, "suggestion") : undefined;
}

function replacement({ before, after }: Finding, write: Writer): string {
  if (before === undefined || after === undefined || before === after) return "";
  const signed = (sign: string, text: string): string =>
    text ? text.replace(/\r?\n$/, "").replaceAll(/^/gm, sign) : "";
  return write.block(present([signed("-", before), signed("+", after)]).join("\n"), "diff");
}

export function reviewBody(
  record: RunRecord,
  view: RunView,
  findings: { inline: readonly Finding[]; unanchored: readonly Finding[] },
): string {
  const total = findings.inline.length + findings.unanchored.length;
  const commit = record.stages.findLast((stage) => stage.swarm)?.swarm?.commit ?? record.git.head;
  const debate = view.links.swarmComment && ` The ${link("debate", view.links.swarmComment)} has the evidence.`;
  const amount = total === 0 ? "No new findings" : count(total, "finding");
  return fit(view, (write) => [
    `**${amount}**${commit ? ` at ${commitLink(commit, view)}` : ""}.${debate ?? ""}`,
    section(
      "#### Not on a line of the diff",
      write.each(byUrgency(findings.unanchored), (finding) =>
        paragraphs([
          findingHeadline(finding, record, write),
          write.prose(problemBeyondTitle(finding)),
          image(finding.film ?? finding.picture, finding.title, view, 480),
          finding.fix.trim() && `**Fix:** ${write.line(finding.fix)}`,
          replacement(finding, write),
        ]),
      ),
    ),
  ]);
}

/** The reply to a review comment. Code states whether anything changed, whatever the agent's text claims. */
export function feedbackReply(
  reply: RunRecord["replies"][number],
  view: RunView,
  learned: RunRecord["learned"] = [],
): string {
  const change = reply.commit ? `Changed in ${commitLink(reply.commit, view)}.` : "No commit was made for this.";
  const lessons = learned
    .filter(({ feedback }) => feedback === reply.id)
    .map(({ id }) => `Remembered for later runs as ${code(id)}, which ${code(`/orchestrate forget ${id}`)} removes.`);
  const footer = [change, ...lessons].join(" ");
  return fit(view, (write) => [write.prose(reply.text)], footer);
}
