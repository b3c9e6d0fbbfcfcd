import type { Location } from "../../core/finding.ts";
import { filePlace, widthRange } from "../finding-facts.ts";
import { type Falsy, present, shorten, shortSha } from "../format.ts";
import type { RunView } from "../view.ts";
import { code, htmlAttribute, htmlInline } from "./escape.ts";

/** Finished Markdown that opens and closes its own markup, or nothing. */
export type Block = string | Falsy;

const LONGEST_LABEL = 200;

export function paragraphs(blocks: readonly Block[]): string {
  return present(blocks).join("\n\n");
}

/** The summary is plain text, which this escapes. A fold with nothing in it is left out. */
export function fold(summary: string, blocks: readonly Block[]): string {
  const body = paragraphs(blocks);
  return (
    body && `<details>\n<summary>${htmlInline(shorten(summary, LONGEST_LABEL))}</summary>\n\n${body}\n\n</details>`
  );
}

/** A heading and its content, or nothing when the content is empty. */
export function section(heading: string, blocks: readonly Block[]): string {
  const body = paragraphs(blocks);
  return body && `${heading}\n\n${body}`;
}

export function indent(marker: string, text: string): string {
  return marker + text.replaceAll(/\n(?=[^\n])/g, `\n${" ".repeat(marker.length)}`);
}

export function bullets(items: readonly Block[]): string {
  return present(items)
    .map((item) => indent("- ", item))
    .join("\n");
}

export function numbered(items: readonly string[]): string {
  return items.map((item, index) => indent(`${index + 1}. `, item)).join("\n");
}

/** Columns from `firstNumeric` on are right-aligned. */
export function table(head: readonly string[], rows: readonly (readonly string[])[], firstNumeric = Infinity): string {
  const rule = head.map((_, column) => (column < firstNumeric ? "---" : "--:"));
  return [head, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function address(url: string): string {
  return url.replaceAll(/[\s"()<>\\`|]/g, (it) => ({ "(": "%28", ")": "%29" })[it] ?? encodeURIComponent(it));
}

export function link(label: string, url: string | undefined): string {
  return url ? `[${label}](${address(url)})` : label;
}

export function commitLink(sha: string, view: RunView): string {
  return link(code(shortSha(sha)), view.links.commit?.(sha));
}

export function fileLink(location: Location, commit: string | undefined, view: RunView): string {
  const { file, line, endLine } = location;
  const url = file && commit && file.length < 1000 ? view.links.file?.(commit, file, line, endLine) : undefined;
  return file ? link(code(shorten(filePlace(location) ?? file, LONGEST_LABEL)), url) : "";
}

/** A finding's location: a link to its file, or else its route, element and widths. */
export function placeLink(location: Location, commit: string | undefined, view: RunView): string {
  const onPage = present([location.route, location.selector]).map((part) => code(shorten(part, LONGEST_LABEL)));
  return present([fileLink(location, commit, view), ...onPage, widthRange(location)]).join(" ");
}

/**
 * An image wrapped in a link, because a private repository's image may fail to show inline but open on a click.
 * A crop links to the `whole` picture.
 */
export function image(
  hash: string | undefined,
  description: string,
  view: RunView,
  width?: number,
  whole = hash,
): string {
  if (!hash) return "";
  const url = view.links.picture?.(hash);
  if (!url) return "*Picture not published*";
  const [source, target] = [url, (whole && view.links.picture?.(whole)) || url].map((it) =>
    address(it).replaceAll("&", "&amp;"),
  );
  const alt = htmlAttribute(shorten(description, LONGEST_LABEL));
  return `<a href="${target}"><img src="${source}" alt="${alt}"${width ? ` width="${width}"` : ""}></a>`;
}
