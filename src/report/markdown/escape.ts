import { oneLine, printable } from "../format.ts";
import { splitCodeSpans } from "../prose-parser.ts";

const WORD_JOINER = "\u2060";

/** What starts a mention, a reference to an issue, or an emoji's name. */
const TRIGGERS = /@|(?:#|gh-)(?=\d|$)|(?<!\w):(?=[\w+-]+:)/gi;
const ADDRESS = /((?:https?:\/\/|ftp:\/\/|www\.)(?:[^\s<>"'`]*[^\s<>"'`.,;:!?)\]])?)/i;

/** Text that GitHub or our command parser acts on in Markdown source, which can become a squash commit's message. */
const LIVE_SOURCE = /@|#\d|gh-\d|<!--|\/(?:issues|pull)\/\d|(?<!\w)\/orchestrate/i;

/** Languages that GitHub draws or applies instead of showing. */
const ACTIVE_LANGUAGES = /^(?:suggestion|mermaid|math|geojson|topojson|stl)/i;

const ENTITIES: Readonly<Record<string, string>> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  '"': "&quot;",
  "|": "&vert;",
  "@": "&commat;",
  "#": "&num;",
  "/": "&sol;",
  "-": "&#x2d;",
};

function entity(character: string): string {
  return ENTITIES[character] ?? character;
}

/** Breaks up mentions and references. GitHub finds them after rendering, so a Markdown escape does not stop them. */
function defuse(text: string): string {
  return text.replaceAll(TRIGGERS, `$&${WORD_JOINER}`);
}

/** Makes text safe for a title, which GitHub does not render but does search for references. */
export function plainTitle(text: string): string {
  return defuse(oneLine(text))
    .replaceAll(/:(?=\/\/)|<(?=!--)/g, `$&${WORD_JOINER}`)
    .replace(/^\W*\/(?=orchestrate)/i, `$&${WORD_JOINER}`);
}

function escapeMarkup(text: string): string {
  return text
    .replaceAll(/[\\`*[\]~$]|(?<![a-z\d])_|_(?![a-z\d])|(?<!\w)\/(?=orchestrate)|(?<=www)\./gi, "\\$&")
    .replaceAll(/[&<>|]/g, entity);
}

/** Replaces a character of each `LIVE_SOURCE` match with an entity. In a code element the text reads the same. */
function hideLiveSource(text: string): string {
  return text.replaceAll(/@|#(?=\d)|(?<=gh)-(?=\d)|(?<=:)\/(?=\/)|(?<=issues|pull)\/(?=\d)/gi, entity);
}

/** Escapes part of a line. An address becomes code, so that it is neither a link nor a reference. */
export function fragment(text: string): string {
  return text
    .split(ADDRESS)
    .map((part, index) => (index % 2 ? code(part) : escapeMarkup(defuse(part))))
    .join("");
}

/** Keeps the start of a line from opening a heading, a list or a table. */
export function guardLineStart(line: string): string {
  return line
    .trim()
    .replace(/^[#+=:-]/, "\\$&")
    .replace(/^(\d+)([.)])(?=\s|$)/, "$1\\$2");
}

/** Untrusted text as one line that reads exactly as it was written. */
export function inline(text: string): string {
  return guardLineStart(fragment(oneLine(text)));
}

/** As `inline`, but what is in backticks is shown as code. */
export function phrase(text: string): string {
  const parts = splitCodeSpans(oneLine(text)).map((part, index) => (index % 2 ? code(part) : fragment(part)));
  return guardLineStart(parts.join(""));
}

export function code(text: string): string {
  const line = oneLine(text);
  if (!line) return "";
  const harmless = !LIVE_SOURCE.test(line) && !/[`<|]|\]\(|:\/\/|www\.|&#|&\w+;/i.test(line);
  return harmless ? `\`${line}\`` : `<code>${hideLiveSource(escapeMarkup(line))}</code>`;
}

function htmlText(text: string): string {
  return hideLiveSource(defuse(text).replaceAll(/[&<>"|]/g, entity));
}

export function htmlAttribute(text: string): string {
  return htmlText(oneLine(text));
}

/** As `inline`, for the inside of an HTML block, where Markdown's escapes mean nothing. */
export function htmlInline(text: string): string {
  const parts = oneLine(text).split(ADDRESS);
  const address = (part: string): string => `<code>${hideLiveSource(part.replaceAll(/[&|]/g, entity))}</code>`;
  return parts.map((part, index) => (index % 2 ? address(part) : htmlText(part))).join("");
}

/** A fence that nothing in the text can close. */
export function fence(text: string, info: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const ticks = "`".repeat(longest + 1);
  return `${ticks}${info}\n${text && `${text}\n`}${ticks}`;
}

export function codeBlock(text: string, language = ""): string {
  const body = printable(text).replace(/\n$/, "");
  const info = /^[\w+-]{1,20}$/.test(language) && !ACTIVE_LANGUAGES.test(language) ? language : "";
  if (!LIVE_SOURCE.test(body)) return fence(body, info);
  const escaped = hideLiveSource(body.replaceAll(/[&<>]|(?<!\w)\/(?=orchestrate)/gi, entity));
  return `<pre${info && ` lang="${info}"`}><code>${escaped}\n</code></pre>`;
}
