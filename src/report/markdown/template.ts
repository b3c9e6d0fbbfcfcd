import { printable } from "../format.ts";
import { proseParser } from "../prose-parser.ts";
import { type Block, paragraphs } from "./elements.ts";
import type { Writer } from "./fit.ts";
import { templateProse } from "./prose.ts";

/** The words by which a template's heading asks for each topic. The first match wins. */
const TOPICS = [
  ["criteria", /acceptance|criteria/i],
  ["testing", /\btest|verif|validat|\bQA\b/i],
  ["issue", /issue|ticket|related|^(?:fixes|closes)/i],
  ["summary", /summary|descri|overview|purpose|motivation|context|^(?:what|why)\b(?! (?:type|kind)\b)/i],
  ["changes", /^(?:proposed |key |main )?changes|implementation|approach|solution|^how\b/i],
] as const;

/** A piece of the description. */
export interface Part {
  topic: (typeof TOPICS)[number][0];
  body: string;
  onlyInTemplate?: boolean;
}

interface TemplateSection {
  level: number;
  heading: string;
  body: string;
}

/**
 * The template's sections in their order, with each part under the heading that asks for it, and the rest after.
 * `lead` is the summary, if no heading asks for it.
 */
export function fillTemplate(
  template: string,
  parts: readonly Part[],
  write: Writer,
): { lead: Block; blocks: Block[] } {
  const left = new Set(parts.filter((part) => part.body));
  const take = (topic: Part["topic"] | undefined): Part | undefined => {
    const part = [...left].find((it) => it.topic === topic);
    if (part) left.delete(part);
    return part;
  };
  const filled = write.each(sections(template), ({ level, heading, body }) => {
    const part = take(TOPICS.find(([, words]) => words.test(heading))?.[0]);
    // An answer replaces the template's prompt, but the boxes are for a person to tick.
    const own = part ? (body.match(/^[ \t]*(?:[-*+]|\d+[.)]) \[[ xX]?\].*$/gm) ?? []).join("\n") : body;
    const title = heading && `${"#".repeat(level)} ${write.line(heading.replaceAll("**", ""))}`;
    return paragraphs([title, part?.body, templateProse(write.clip(own))]);
  });
  const lead = take("summary")?.body;
  return { lead, blocks: [...filled, ...[...left].map((part) => !part.onlyInTemplate && part.body)] };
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
