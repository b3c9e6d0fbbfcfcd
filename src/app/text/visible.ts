import MarkdownIt from "markdown-it";

export interface Line {
  text: string;
  /** `none` is a line that nothing renders: a blank one, or part of a link definition. */
  kind: "prose" | "html" | "code" | "none";
  quoted: boolean;
}

const PROSE_BLOCKS = ["paragraph_open", "heading_open", "table_open", "hr"];

/** The lines of a Markdown text, each with the kind of block that GitHub renders it in. */
export function markdownLines(markdown: string): Line[] {
  const lines = markdown.split("\n").map((text): Line => ({ text, kind: "none", quoted: false }));
  const parser = new MarkdownIt({ html: true }).disable("inline");
  for (const { type, map } of parser.parse(markdown, {})) {
    for (const line of map ? lines.slice(map[0], map[1]) : []) {
      if (type === "blockquote_open") line.quoted = true;
      if (PROSE_BLOCKS.includes(type)) line.kind = "prose";
      if (type === "html_block") line.kind = "html";
      if (type === "fence" || type === "code_block") line.kind = "code";
    }
  }
  return lines;
}

// Joiners and presentation selectors are kept where they shape an emoji or a word, as in Persian or Hindi.
const SHAPING = String.raw`(?<=\p{Emoji})[\uFE0E\uFE0F]|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\uFE0F?)\u200D(?=\p{Extended_Pictographic})|(?<=(?!\p{Script=Latin}|\p{DI})[\p{L}\p{M}])[\u200C\u200D](?=\p{L})`;
const INVISIBLE = new RegExp(String.raw`(${SHAPING})|(?![\n\t])[\p{Default_Ignorable_Code_Point}\p{Cc}]`, "gu");

export function withoutInvisibles(text: string): string {
  return text.replace(/\r\n?/g, "\n").replace(INVISIBLE, (_match, shaping?: string) => shaping ?? "");
}

/** A code span, which never reaches over a blank line. */
export const CODE_SPAN = /(?<![`\\])(?<ticks>`+)(?!`)(?:(?!\n[ \t]*\n)[\s\S])*?(?<!`)\k<ticks>(?!`)/;

const TAG = /<[a-z][a-z\d-]*\s(?:"[^"]*"|'[^']*'|[^'"<>])*>/i;
const UNSEEN_ATTRIBUTE = /\s(?:alt|title|aria-[\w-]+|data-[\w-]+)\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]+)/gi;
const IN_HTML = new RegExp(String.raw`<!--[\s\S]*?(?:-->|$)|${TAG.source}`, "gi");
const IN_PROSE = new RegExp(
  [
    CODE_SPAN.source,
    String.raw`<!--(?:(?!\n[ \t]*\n)[\s\S])*?-->`,
    TAG.source,
    String.raw`!\[[^\[\]]*(?=\]\()`,
    String.raw`\]\([^\s()]*\s+(?:"[^"]*"|'[^']*')\s*\)`,
  ].join("|"),
  "gim",
);

function seenPart(match: string): string {
  if (match.startsWith("`")) return match;
  if (match.startsWith("<!--")) return "";
  if (match.startsWith("<")) return match.replace(UNSEEN_ATTRIBUTE, "");
  if (match.startsWith("![")) return "![";
  return match.replace(/\s[\s\S]*/, ")");
}

/** Of link definitions, only the address of one that the text uses. */
function usedDefinitions(unrendered: string, rendered: string): string {
  const kept = unrendered.split("\n").map((line) => {
    const [definition = "", label] = /^[\s>]*(\[[^\]]+\]):\s*\S+/.exec(line) ?? [];
    return label && rendered.includes(label.toLowerCase()) ? definition : line.replace(/^(?![\s>*+-]*$).*/, "");
  });
  return kept.join("\n");
}

/**
 * What a reader of the rendered text sees. A maintainer approves what is on the page, so instructions hidden in
 * comments, tooltips or invisible characters must not reach a model. Code is kept as written.
 */
export function visibleText(markdown: string | null | undefined): string {
  const blocks: Omit<Line, "quoted">[] = [];
  for (const { text, kind } of markdownLines(withoutInvisibles(markdown ?? ""))) {
    const last = blocks.at(-1);
    if (last?.kind === kind) last.text += `\n${text}`;
    else blocks.push({ text, kind });
  }
  const rendered = blocks.flatMap(({ text, kind }) => (kind === "prose" ? text.toLowerCase() : [])).join("\n");
  return blocks
    .map(({ text, kind }) => {
      if (kind === "none") return usedDefinitions(text, rendered);
      return kind === "code" ? text : text.replace(kind === "html" ? IN_HTML : IN_PROSE, seenPart);
    })
    .join("\n")
    .replace(/^(?:[ \t]*\n)+/, "")
    .trimEnd();
}
