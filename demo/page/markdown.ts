import markdownIt, { type MarkdownIt, type Token } from "markdown-it";
import sanitizeHtml from "sanitize-html";
import { html, Markup } from "../../src/report/html/markup.ts";
import { flowchart } from "./flowchart.ts";
import { highlight } from "./highlight.ts";
import type { Places } from "./places.ts";

const ALERT = /^\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\][ \t]*(?:\n|$)/i;
const TASK = /^\[([ xX])\] /;
const REFERENCE = /(?<![\w&/])(#\d+\b|@[a-z\d][\w/-]*)/i;

/** A description or a comment, in GitHub's dialect. A check's summary is a document, where `breaks` is false. */
export function markdown(source: string, places: Places, { breaks = true } = {}): Markup {
  const parser = markdownIt({ html: true, linkify: true, breaks });
  parser.set({ highlight: (code, language) => highlight(code, language).source });
  parser.linkify.set({ fuzzyLink: false });
  parser.core.ruler.before("inline", "blocks", ({ tokens }) => markBlocks(tokens));
  parser.core.ruler.push("references", ({ tokens }) => {
    for (const { children } of tokens) if (children) linkReferences(children, places);
  });
  const diagrams = setDiagramsAside(parser);
  const safe = sanitizeHtml(parser.render(source), allowed(places));
  const drawn = safe.replaceAll(/<figure title="(\d+)"><\/figure>/g, (_, index) => diagrams[index]?.source ?? "");
  return html`<div class="markdown">${new Markup(drawn)}</div>`;
}

/** Alerts and task lists, which CommonMark lacks. */
function markBlocks(tokens: Token[]): void {
  for (const [index, token] of tokens.entries()) {
    const parent = tokens[index - 2];
    if (token.type !== "inline" || tokens[index - 1]?.type !== "paragraph_open") continue;
    const kind = ALERT.exec(token.content)?.[1]?.toLowerCase();
    if (kind && parent?.type === "blockquote_open") {
      parent.attrSet("class", `alert ${kind}`);
      token.content = token.content.replace(ALERT, `<b class="alert-title">${kind}</b>`);
    }
    const mark = TASK.exec(token.content)?.[1];
    if (mark && parent?.type === "list_item_open") {
      parent.attrSet("class", "task");
      token.content = token.content.replace(TASK, `<input${mark === " " ? "" : " checked"}> `);
    }
  }
}

/** `#1` becomes a link and `@name` a mention, and the bare address of an issue reads `#1`. */
function linkReferences(tokens: Token[], places: Places): void {
  let depth = 0;
  for (const [index, token] of tokens.entries()) {
    if (token.type === "link_open" || /^<(a|code)\b/.test(token.type === "html_inline" ? token.content : "")) depth++;
    if (token.type === "link_close" || /^<\/(a|code)>/.test(token.type === "html_inline" ? token.content : "")) depth--;
    if (token.type !== "text") continue;
    if (tokens[index - 1]?.type === "link_open" && token.content.startsWith(places.repo.url)) {
      token.content = token.content.replace(/^.*\/(?:pull|issues)\/(\d+)$/, "#$1");
    }
    if (depth > 0) continue;
    const parts = token.content.split(REFERENCE).map((part, at) => {
      if (at % 2 === 0) return part;
      if (part.startsWith("@")) return html`<b>${part}</b>`;
      return html`<a href="${places.repo.url}/issues/${part.slice(1)}">${part}</a>`;
    });
    Object.assign(token, { type: "html_inline", content: html`${parts}`.source });
  }
}

/** Drawings go in after the sanitiser, which lets no SVG through. */
function setDiagramsAside(parser: MarkdownIt): Markup[] {
  const diagrams: Markup[] = [];
  const { fence } = parser.renderer.rules;
  parser.renderer.rules.fence = (tokens, index, ...rest) => {
    const { info = "", content = "" } = tokens[index] ?? {};
    const diagram = info.trim() === "mermaid" && flowchart(content);
    if (diagram) return `<figure title="${diagrams.push(diagram) - 1}"></figure>`;
    const label = info.trim() === "suggestion" ? '<p class="suggestion">Suggested change</p>' : "";
    return label + (fence?.(tokens, index, ...rest) ?? "");
  };
  return diagrams;
}

function allowed(places: Places): sanitizeHtml.IOptions {
  return {
    allowedTags: [...sanitizeHtml.defaults.allowedTags, "details", "summary", "img", "input", "del", "ins"],
    allowedAttributes: {
      a: ["href", "rel"],
      img: ["src", "alt", "width"],
      input: ["type", "checked", "disabled", "aria-label"],
      details: ["open"],
      figure: ["title"],
      ol: ["start"],
      td: ["style"],
      th: ["style"],
    },
    allowedStyles: { "*": { "text-align": [/^(left|center|right)$/] } },
    allowedClasses: {
      blockquote: ["alert", "note", "tip", "important", "warning", "caution"],
      b: ["alert-title"],
      li: ["task"],
      p: ["suggestion"],
      span: ["hljs-*"],
    },
    transformTags: {
      a: (tagName, { href = "" }): sanitizeHtml.Tag => {
        const place = places.resolve(href);
        return place ? { tagName, attribs: { href: place, rel: "noreferrer" } } : { tagName: "span", attribs: {} };
      },
      img: (tagName, attribs) => ({ tagName, attribs: { ...attribs, src: places.resolve(attribs.src ?? "") ?? "" } }),
      input: (tagName, attribs) => {
        const label = "checked" in attribs ? "Done" : "Not done";
        return { tagName, attribs: { ...attribs, type: "checkbox", disabled: "", "aria-label": label } };
      },
    },
  };
}
