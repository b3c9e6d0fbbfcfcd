import { CODE_SPAN, markdownLines, visibleText } from "./visible.ts";

/** What follows `/orchestrate`. */
export interface CommandLine {
  /** The rest of its own line. */
  line: string;
  /** The lines below it. */
  below: string;
}

const COMMAND = /^\s*\/orchestrate(?:[:,]?\s+(.*)|[.!:]?)$/is;

// Mail programs that do not prefix the earlier message with `>` put one of these above it.
const EARLIER_MAIL =
  /^(?:-{2,} ?(?:Original|Forwarded) Message ?-{2,}|_{20,}\n+From:|From: .+\n(?:Sent|Date): |On .{5,200}(?:\n.{1,200})?\bwrote:[ \t]*$(?!\s*>))|<div class="email-(?:hidden|quoted)-reply"/im;
const QUOTING = new RegExp(
  String.raw`${CODE_SPAN.source}|<(?<tag>pre|code|blockquote)\b[\s\S]*?(?:</\k<tag>>|$)`,
  "gi",
);

/** The first line that starts with `/orchestrate` and is the writer's own: not code, a quotation or earlier mail. */
export function findCommandLine(body: string | null | undefined): CommandLine | undefined {
  const [own = ""] = visibleText(body).split(EARLIER_MAIL, 1);
  const lines = markdownLines(own);
  const unquoted = lines
    .map(({ text, kind, quoted }) => (kind === "code" || quoted ? "" : text))
    .join("\n")
    .replace(QUOTING, (match) => match.replace(/[^\n]/g, "x"))
    .split("\n");
  const index = unquoted.findIndex((text) => COMMAND.test(text));
  const match = COMMAND.exec(lines[index]?.text ?? "");
  if (!match) return undefined;
  const below = lines.slice(index + 1).map((line) => line.text);
  return { line: (match[1] ?? "").trim(), below: withoutQuotedMail(below.join("\n")).trim() };
}

function withoutQuotedMail(text: string): string {
  return text.split(/^On .{5,200}(?:\n.{1,200})?\bwrote:\s*>/m, 1)[0] ?? "";
}

const COURTESY =
  /(?:many )?thanks(?: a lot)?|thank you(?: very much)?|thx|cheers|(?:nice|good|great) (?:one|work|job)/gi;
/** A capital letter is what tells a name from the start of a request. */
const NAME = /^[ ,]+(?:@[\w-]+|\p{Lu}\p{Ll}+)/u;
/** Not a question mark, and not a thumb, which can be the answer to a proposal. */
const DECORATION = /[\s,.!]|[🎉🙏❤🚀😀😄🙂]|\u{FE0F}|:(?:tada|pray|heart|rocket|smile):/gu;

/** Whether a text only thanks or praises, perhaps someone by name: "Thanks, Bob!" */
export function isCourtesy(text: string): boolean {
  const [before = "", ...after] = text.split(COURTESY);
  const rest = [before, ...after.map((part) => part.replace(NAME, ""))].join("");
  return text.trim() !== "" && rest.replace(DECORATION, "") === "";
}
