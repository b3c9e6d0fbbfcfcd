import type { Inspection, Measurement } from "../browser/browser.ts";
import { severityAmounts, widthRange } from "./finding-facts.ts";
import { count, oneLine } from "./format.ts";
import { badge, code, link, list, muted } from "./html/elements.ts";
import { html, type Markup } from "./html/markup.ts";
import { page } from "./html/page.ts";

/** One file with its pictures inside, so that it can be sent on as it is. */
export function inspectionPage(url: string, { measurements, notes }: Inspection): string {
  const blocks = measurements.some(({ severity }) => severity !== "minor");
  const tone = blocks ? "bad" : measurements.length > 0 ? "warn" : "good";
  return page(
    `Inspection of ${url}`,
    html`<main>
<h1>Inspection of ${link(url, url)}</h1>
<section class="card verdict ${tone}"><h2>${verdict(measurements)}</h2>${list(notes)}</section>
${measurements.map(findingCard)}
</main>`,
  );
}

function findingCard({ rule, severity, message, selector, ranges, picture }: Measurement): Markup {
  const source = picture && `data:image/png;base64,${picture.toString("base64")}`;
  return html`<section class="card">
<h2>${rule} ${badge(severity === "minor" ? "open" : "failed", severity)}</h2>
${muted([code(selector), widthRange({ ranges })])}
<p>${message}</p>
${source && html`<figure><img src="${source}" alt="The place of this finding"></figure>`}
</section>`;
}

export function inspectionText({ measurements, notes }: Inspection): string {
  const findings = measurements.map(
    ({ rule, severity, message, selector, ranges }) =>
      `${severity}  ${rule}  ${oneLine(selector)}  ${widthRange({ ranges })}\n  ${oneLine(message)}\n`,
  );
  return [...findings, ...notes.map((note) => `Note: ${oneLine(note)}`), `${verdict(measurements)}.`].join("\n");
}

function verdict(measurements: Measurement[]): string {
  if (measurements.length === 0) return "No findings";
  return `${count(measurements.length, "finding")}: ${severityAmounts(measurements).join(", ")}`;
}
