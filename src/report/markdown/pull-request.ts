import type { RunRecord } from "../../core/run-record.ts";
import { present, printable, shorten } from "../format.ts";
import { proseParser } from "../prose-parser.ts";
import { CRITERION_STATES, plannedWork } from "../stage-facts.ts";
import { runTitle } from "../verdict.ts";
import type { RunView } from "../view.ts";
import { type Block, fold, link, paragraphs, section } from "./elements.ts";
import { inline, plainTitle } from "./escape.ts";
import { evidenceList, proposedSettingsSection, testChangesSection, withheldSection } from "./evidence.ts";
import { fit, type Writer } from "./fit.ts";
import { templateProse } from "./prose.ts";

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
      proposedSettingsSection("##", record, write),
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

/** The words by which a template's heading asks for each topic. The first match wins. */
const TOPICS = [
  ["criteria", /acceptance|criteria/i],
  ["testing", /\btest|verif|validat|\bQA\b/i],
  ["issue", /issue|ticket|related|^(?:fixes|closes)/i],
  ["summary", /summary|descri|overview|purpose|motivation|context|^(?:what|why)\b/i],
  ["changes", /^(?:proposed |key |main )?changes|implementation|approach|solution|^how\b/i],
] as const;

/** A piece of the description. */
interface Part {
  topic: (typeof TOPICS)[number][0];
  body: string;
  /** The part's own heading, used when the template has no section for it. */
  heading?: string;
  onlyInTemplate?: boolean;
}

interface TemplateSection {
  level: number;
  heading: string;
  body: string;
}

/** The template's sections in their order, with each part under the heading that asks for it, and the rest after. */
function fillTemplate(template: string, parts: readonly Part[], write: Writer): Block[] {
  const left = new Set(parts.filter((part) => part.body));
  const take = (topic: Part["topic"] | undefined): Part | undefined => {
    const part = [...left].find((it) => it.topic === topic);
    if (part) left.delete(part);
    return part;
  };
  const filled = write.each(sections(template), ({ level, heading, body }) => {
    const part = take(TOPICS.find(([, words]) => words.test(heading))?.[0]);
    // An answer replaces the template's prompt, but the boxes are for a person to tick.
    const own = part ? (body.match(/^[ \t]*[-*+] \[[ xX]?\].*$/gm) ?? []).join("\n") : body;
    const title = heading && `${"#".repeat(level)} ${write.line(heading.replaceAll("**", ""))}`;
    return paragraphs([title, part?.body, templateProse(write.clip(own))]);
  });
  const lead = take("summary");
  const rest = [...left].filter((part) => !part.onlyInTemplate);
  return [
    lead?.body,
    ...filled,
    ...rest.map(({ heading, body }) => (heading ? section(`## ${heading}`, [body]) : body)),
  ];
}

function sections(template: string): TemplateSection[] {
  const text = printable(template)
    .replace(/^\ufeff?(?:---\n[\s\S]*?\n---\n)?/, "")
    .replaceAll(/<!--[\s\S]*?(?:-->|$)|<\/?(?:details|summary|br|sub|b|p|div)\b[^>]*>/g, "");
  const lines = text.split("\n");
  const tokens = proseParser().enable("lheading").parse(text, {});
  const headings = tokens.flatMap(({ type, level, tag, map }, index) =>
    type === "heading_open" && level === 0 && map
      ? [{ level: Number(tag.slice(1)), heading: tokens[index + 1]?.content ?? "", map }]
      : [],
  );
  return [{ level: 0, heading: "", map: [0, 0] }, ...headings].map(({ level, heading, map }, index) => ({
    level,
    heading,
    body: lines
      .slice(map[1], headings[index]?.map[0])
      .filter((line) => !/^\s*(?:-{3,}|[-*]\s*|(?:fixes|closes|resolves):? #(?!\d).*)$/i.test(line))
      .join("\n"),
  }));
}
