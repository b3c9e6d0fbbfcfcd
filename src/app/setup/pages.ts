import type { Fault } from "../../core/fault.ts";
import type { Manifest } from "../../github/manifest.ts";
import { type Content, html, Markup } from "../../report/html/markup.ts";
import { hashSource } from "../../report/html/page.ts";
import { STYLE } from "../../report/html/style.ts";
import type { Answers, FormValues } from "./answers.ts";

const FORM_STYLE = `${STYLE}
body { max-width: 42rem; }
label { display: block; margin-top: 1.25rem; font-weight: 600; }
label:first-of-type { margin-top: 0; }
label + p { margin: 0.125rem 0 0.375rem; }
input {
  width: 100%; padding: 0.5rem 0.625rem; border: 1px solid var(--muted); border-radius: 6px;
  background: var(--page); color: inherit; font: inherit; font-size: 1rem;
}
button, .button {
  display: inline-block; margin-top: 1.25rem; padding: 0.625rem 1rem; border: 0; border-radius: 6px; cursor: pointer;
  background: var(--link); color: var(--card); font: inherit; font-weight: 600; text-decoration: none;
}
dt { margin-top: 0.75rem; font-weight: 600; }
dd { margin: 0; }
`;

/** GitHub may pass the form on to an organisation's own sign-in, and browsers hold redirects to this rule too. */
export function setupPolicy(serverUrl: string): string {
  const forms = `form-action 'self' https: ${new URL(serverUrl).origin}`;
  return `default-src 'none'; style-src ${hashSource(FORM_STYLE)}; img-src data:; base-uri 'none'; frame-ancestors 'none'; ${forms}`;
}

function setupPage(step: number, title: string, body: Content): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${title} · Orchestrate</title>
<style>${new Markup(FORM_STYLE)}</style>
</head>
<body>
<header><p class="muted">Orchestrate · step ${step} of 3</p><h1>${title}</h1></header>
<main>${body}</main>
</body>
</html>
`.source;
}

function alert(message: string, remedy: Content): Markup {
  return html`<div class="card verdict bad" role="alert"><h2>${message}</h2><p>${remedy}</p></div>`;
}

function field(name: keyof FormValues, label: string, hint: Content, attributes: Markup): Markup {
  return html`<label for="${name}">${label}</label><p class="muted" id="${name}-hint">${hint}</p>
<input id="${name}" name="${name}" aria-describedby="${name}-hint" autocomplete="off" autocapitalize="none" spellcheck="false" ${attributes}>`;
}

export function questionsPage(typed: FormValues, options: { asksForKey: boolean; fault?: Fault }): string {
  const { asksForKey, fault } = options;
  const where = html`The public address of this server or, on a laptop, of a
<a href="https://smee.io/new" target="_blank" rel="noreferrer">new smee channel</a>. Whoever knows a channel's address can read your issues and comments in it.`;
  const whose = "Leave it empty for your own account. The App is private: only its owner's repositories can use it.";
  const key = html`Saved on this machine, and never sent to GitHub. You can also set <code>ANTHROPIC_API_KEY</code> later.`;
  const form = html`<form class="card" method="post">
${field("address", "Address for GitHub's events", where, html`inputmode="url" required placeholder="https://orchestrate.example.com" value="${typed.address}"`)}
${field("organisation", "Organisation (optional)", whose, html`value="${typed.organisation}"`)}
${asksForKey && field("modelKey", "Anthropic API key (optional)", key, html`type="password" value="${typed.modelKey}"`)}
<button>Continue</button>
</form>`;
  return setupPage(1, "Set up your GitHub App", [fault && alert(fault.message, fault.remedy), form]);
}

export function confirmationPage(
  manifest: Manifest,
  answers: Answers,
  form: { action: string; manifest: string },
): string {
  const granted = (level: string): string =>
    Object.entries(manifest.default_permissions)
      .flatMap(([name, given]) => (given === level ? [name.replaceAll("_", " ")] : []))
      .join(", ");
  return setupPage(
    2,
    "Register it on GitHub",
    html`<form class="card" method="post" action="${form.action}">
<p>GitHub asks you to confirm the App's name, and then sends you back here.</p>
<dl>
<dt>Owner</dt><dd>${answers.organisation ?? "Your own account"}</dd>
<dt>Events go to</dt><dd><code>${answers.webhookUrl}</code></dd>
<dt>It may read and write</dt><dd>${granted("write")}</dd>
<dt>It may read</dt><dd>${granted("read")}</dd>
</dl>
<input type="hidden" name="manifest" value="${form.manifest}">
<button>Continue to GitHub</button>
</form>`,
  );
}

export function donePage(done: { installUrl: string; envFile: string; serves: boolean; hasKey: boolean }): string {
  const start = html`<li>Start the server: <code>orchestrate serve</code>.</li>`;
  const key = html`<li>Add <code>ANTHROPIC_API_KEY</code> to that file${done.serves && ", and restart the server"}.</li>`;
  return setupPage(
    3,
    "Install it",
    html`<section class="card verdict good"><h2>The App is registered</h2>
<p>Its credentials are in <code>${done.envFile}</code>, which only you can read. Keep that file out of git.</p>
<ol>
<li>Install the App on the repositories that it should work on.</li>
${!done.hasKey && key}${!done.serves && start}
<li>Add the label <code>orchestrate</code> to an issue, or comment <code>/orchestrate</code> on it.</li>
</ol>
<a class="button" href="${done.installUrl}">Install the App</a>
</section>`,
  );
}

export function failurePage(message: string, remedy: Content): string {
  return setupPage(3, "The set-up is not finished", alert(message, remedy));
}
