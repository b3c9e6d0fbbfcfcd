import type { Location } from "../../core/finding.ts";
import { filePlace, widthRange } from "../finding-facts.ts";
import { oneLine, printable, shortSha } from "../format.ts";
import { proseParser, splitCodeSpans } from "../prose-parser.ts";
import type { RunView } from "../view.ts";
import { type Content, html, isEmpty, Markup } from "./markup.ts";

const TONES: Readonly<Record<string, string>> = {
  success: "good",
  passed: "good",
  fixed: "good",
  proved: "good",
  held: "good",
  unproved: "warn",
  "not checked": "warn",
  running: "busy",
  waiting: "warn",
  partial: "warn",
  open: "warn",
  flaky: "warn",
  preexisting: "warn",
  "no-tests": "warn",
  "not-checked": "warn",
  failed: "bad",
};

/** The class that gives a status its colour. */
export function tone(status: string): string {
  return TONES[status] ?? "idle";
}

export function badge(status: string, label = status): Markup {
  return html`<span class="badge ${tone(status)}">${label}</span>`;
}

export function joined(parts: readonly Content[], separator = " · "): Content {
  return parts.filter((part) => !isEmpty(part)).map((part, index) => [index > 0 && separator, part]);
}

export function phrase(text: string): Content {
  return splitCodeSpans(oneLine(text)).map((part, index) => (index % 2 ? code(part) : part));
}

export function prose(text: string | undefined): Content {
  if (!text?.trim()) return undefined;
  const parser = proseParser().set({ breaks: true });
  // A model's headings must not enter the page's outline, and the content policy forbids a cell's style attribute.
  Object.assign(parser.renderer.rules, {
    heading_open: () => "<p><strong>",
    heading_close: () => "</strong></p>",
    th_open: () => "<th>",
    td_open: () => "<td>",
  });
  return new Markup(parser.render(printable(text)));
}

export function code(text: string | undefined): Content {
  return text && html`<code>${text}</code>`;
}

export function codeBlock(text: string | undefined): Content {
  return text?.trim() && html`<pre><code>${text.trimEnd()}</code></pre>`;
}

export function paragraph(content: Content): Content {
  return !isEmpty(content) && html`<p>${content}</p>`;
}

export function muted(parts: readonly Content[]): Content {
  return !isEmpty(parts) && html`<p class="muted">${joined(parts)}</p>`;
}

/** A heading and its content, or nothing when the content is empty. */
export function titled(level: 3 | 4, title: Content, body: Content): Content {
  return !isEmpty(body) && html`<h${level}>${title}</h${level}>${body}`;
}

/** A collapsible section. Its id lets a live page keep it open or closed across refreshes. */
export function fold(id: string, summary: Content, body: Content, open = false): Content {
  return (
    !isEmpty(body) && html`<details id="${id}"${open && html` open`}><summary>${summary}</summary>${body}</details>`
  );
}

export function list(items: readonly Content[], tag: "ul" | "ol" = "ul"): Content {
  const kept = items.filter((item) => !isEmpty(item));
  return kept.length > 0 && html`<${tag}>${kept.map((item) => html`<li>${item}</li>`)}</${tag}>`;
}

/** A table whose columns after the first hold figures. A narrow screen shows the first and the last, and the others under them. */
export function figureTable(label: string, head: readonly string[], rows: readonly (readonly Content[])[]): Content {
  if (rows.length === 0) return undefined;
  return html`<div class="scroll" role="group" aria-label="${label}" tabindex="0"><table class="figures">
<thead><tr>${head.map((title) => html`<th scope="col">${title}</th>`)}</tr></thead>
<tbody>${rows.map((cells) => html`<tr>${cells.map((cell, column) => html`<td data-label="${head[column]}">${cell}</td>`)}</tr>`)}</tbody>
</table></div>`;
}

export function link(label: Content, url: string | undefined): Content {
  const followable = url && (/^https?:\/\//i.test(url) || !/^[^/?#]*:/.test(url));
  return followable ? html`<a href="${url}">${label}</a>` : label;
}

export function commitLink(sha: string | undefined, view: RunView): Content {
  return sha && link(code(shortSha(sha)), view.links.commit?.(sha));
}

export function placeLink(location: Location, commit: string | undefined, view: RunView): Content {
  const { file, line, endLine, route, selector } = location;
  const inFile = file && link(code(filePlace(location)), commit && view.links.file?.(commit, file, line, endLine));
  return joined([inFile, code(route), code(selector), widthRange(location)], " ");
}

export function image(hash: string, description: string, view: RunView): Content {
  const url = view.links.picture?.(hash);
  if (!url) return muted(["This picture is not available."]);
  return link(html`<img src="${url}" alt="${description}" loading="lazy">`, url);
}

export function picture(hash: string | undefined, description: string, view: RunView, caption?: string): Content {
  const label = caption && html`<figcaption>${caption}</figcaption>`;
  return hash && html`<figure class="picture">${label}${image(hash, description, view)}</figure>`;
}
