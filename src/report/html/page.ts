import { createHash } from "node:crypto";
import { html, Markup } from "./markup.ts";
import { STYLE } from "./style.ts";

/**
 * Moves the divider of a comparison, brings a reader who comes back from a picture to the same place, and keeps a live
 * page current without closing what the reader has opened.
 */
const SCRIPT = `
const slide = (input) => input.closest(".comparison").style.setProperty("--split", input.value + "%");
addEventListener("input", ({ target }) => target.type === "range" && slide(target));

const regions = (root) => [...root.querySelectorAll("[data-region]")];
const sources = (root) => new Map(regions(root).map((region) => [region.id, region.outerHTML]));
let shown = sources(document);

const pictureLinks = () => [...document.querySelectorAll("a:has(> img)")];
addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  const linked = link?.hash && document.getElementById(link.hash.slice(1));
  if (linked?.tagName === "DETAILS") linked.open = true;
  if (!pictureLinks().includes(link)) return;
  const open = [...document.querySelectorAll("details[open]")].map(({ id }) => id);
  history.replaceState({ open, link: pictureLinks().indexOf(link), top: link.getBoundingClientRect().top }, "");
});
addEventListener("pageshow", async () => {
  const place = history.state;
  const link = pictureLinks()[place?.link];
  if (!link) return;
  history.replaceState(null, "");
  for (const fold of document.querySelectorAll("details")) fold.open = place.open.includes(fold.id);
  // The pictures above the link have to have their height first.
  const images = [...document.images].filter((image) => !image.closest("details:not([open])"));
  await Promise.allSettled(images.map((image) => Object.assign(image, { loading: "eager" }).decode()));
  scrollBy(0, link.getBoundingClientRect().top - place.top);
  link.focus({ preventScroll: true });
});

function patch(next) {
  const fresh = sources(next);
  const focused = document.activeElement;
  const controls = [...document.querySelectorAll("details[id], input[id]")];
  if ([...fresh.keys()].join() !== [...shown.keys()].join()) document.body.replaceChildren(...next.body.childNodes);
  for (const region of regions(next)) {
    if (fresh.get(region.id) !== shown.get(region.id)) document.getElementById(region.id).replaceWith(region);
  }
  for (const old of controls.filter((control) => !control.isConnected)) {
    const control = document.getElementById(old.id);
    if (!control) continue;
    if (old.tagName === "DETAILS") control.open = old.open;
    else if (old.type === "range") slide(Object.assign(control, { value: old.value }));
    else control.checked = old.checked;
    if (old === focused || old === focused.parentNode) {
      (control.querySelector("summary") ?? control).focus({ preventScroll: true });
    }
  }
  shown = fresh;
  document.title = next.title;
}

async function refresh() {
  let live = true;
  if (!document.hidden) {
    const response = await fetch(location.href, { cache: "no-store" }).catch(() => undefined);
    const text = response?.ok ? await response.text().catch(() => "") : "";
    if (text) {
      const next = new DOMParser().parseFromString(text, "text/html");
      live = next.body.hasAttribute("data-live");
      patch(next);
    }
    document.getElementById("stale").hidden = Boolean(text);
  }
  if (live) setTimeout(refresh, 3000);
}
if (document.body.hasAttribute("data-live")) setTimeout(refresh, 3000);
`;

/** How a content security policy names an inline style or script. */
export function hashSource(source: string): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}

/** The part of the content security policy that a meta tag can hold, which also guards a report opened from a file. */
const POLICY_IN_PAGE = [
  "default-src 'none'",
  `style-src ${hashSource(STYLE)}`,
  `script-src ${hashSource(SCRIPT)}`,
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

export const CONTENT_SECURITY_POLICY = `${POLICY_IN_PAGE}; frame-ancestors 'none'`;

/** A whole document. Its address may be signed, so no link tells another site where it was clicked. */
export function page(title: string, body: Markup, options: { live?: boolean } = {}): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY_IN_PAGE}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta name="robots" content="noindex">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body${options.live && html` data-live`}>
${body}
<script>${new Markup(SCRIPT)}</script>
</body>
</html>
`.source;
}

/** Shown by the script of a live page while its server does not answer. */
export function staleNotice(): Markup {
  return html`<p id="stale" class="badge warn" role="status" hidden>The server does not answer, so this page may be out of date.</p>`;
}
