import { createHash } from "node:crypto";
import { html, Markup } from "./markup.ts";
import { SCRIPT } from "./script.ts";
import { STYLE } from "./style.ts";

function allow(source: string): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}

/** The part that a page can state itself, which also guards a report opened from a file. */
const POLICY_IN_PAGE = [
  "default-src 'none'",
  `style-src ${allow(STYLE)}`,
  `script-src ${allow(SCRIPT)}`,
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
