export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --well: #f1f3f6; --line: #d5dae1; --text: #1b2028; --muted: #535d6b;
  --link: #0a58c0; --good: #136c34; --warn: #845400; --bad: #b81f2d; --added: #e0f5e6; --removed: #fde9e9;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1116; --card: #171b22; --well: #20252e; --line: #363e4a; --text: #e5e9ef; --muted: #a2acba;
    --link: #7ab6ff; --good: #5fd081; --warn: #e8b750; --bad: #ff8f8f; --added: #152d1f; --removed: #371c20;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 76rem; margin: 0 auto; padding: 1.25rem 1rem 3rem; overflow-wrap: anywhere;
  background: var(--page); color: var(--text); font: 0.9375rem/1.55 system-ui, sans-serif;
}
h1, h2, h3, h4 { margin: 0; line-height: 1.3; }
h1 { margin: 0.25rem 0 0.5rem; font-size: 1.5rem; }
h2 { font-size: 1.125rem; }
h3 { margin-top: 1.25rem; font-size: 0.9375rem; }
h4 { margin-top: 0.875rem; font-size: 0.8125rem; color: var(--muted); }
p, ul, ol, pre, blockquote, figure { margin: 0.5rem 0; }
ul, ol { padding-left: 1.5rem; }
li + li { margin-top: 0.25rem; }
blockquote { padding-left: 0.75rem; border-left: 3px solid var(--line); }
a { color: var(--link); }
img { display: block; max-width: 100%; }
a:has(> img) { display: block; width: fit-content; max-width: 100%; }
code, pre { font: 0.8125rem/1.5 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
code { padding: 0.05rem 0.25rem; border-radius: 4px; background: var(--well); }
pre { padding: 0.625rem 0.75rem; border-radius: 6px; background: var(--well); white-space: pre-wrap; }
pre code { padding: 0; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
.muted, figcaption { color: var(--muted); font-size: 0.8125rem; font-weight: 400; }
.good { --tone: var(--good); } .warn { --tone: var(--warn); } .bad { --tone: var(--bad); }
.busy { --tone: var(--link); } .idle { --tone: var(--muted); }
.badge { color: var(--tone); font-size: 0.8125rem; font-weight: 600; }
h2 .badge { margin-left: 0.375rem; }
.card { margin-top: 1rem; padding: 1rem; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.card > :last-child, details > :last-child { margin-bottom: 0; }
.verdict { border-left: 4px solid var(--tone); }
.verdict h2 { color: var(--tone); }
.verdict h3 { margin-top: 0.875rem; }
.verdict ul { margin: 0.25rem 0; padding-left: 1.125rem; }
.headline { margin-top: 0.25rem; font-weight: 600; }
.steps p { margin: 0.25rem 0; }
.verdict .criteria { margin-top: 0.75rem; padding: 0; border-top: 1px solid var(--line); list-style: none; }
.criteria li {
  display: grid; grid-template-columns: minmax(0, 1fr) 9.5rem 7.5rem; gap: 0.25rem 1rem;
  margin: 0; padding: 0.5rem 0; border-bottom: 1px solid var(--line);
}
.criteria :is(p, figure) { margin: 0; }
.criteria .badge { display: block; font-size: inherit; }
.criteria img { width: 7.5rem; height: 4.25rem; object-fit: cover; object-position: top; }
.diff { padding-inline: 0; }
.diff span { display: block; padding-inline: 0.75rem; }
.added { background: var(--added); } .removed { background: var(--removed); } .hunk { color: var(--muted); }
details { margin-top: 0.5rem; padding: 0.375rem 0.625rem; border: 1px solid var(--line); border-radius: 6px; }
details[open] { padding-bottom: 0.625rem; }
details details { padding-inline: 0; border-width: 1px 0 0; border-radius: 0; }
summary { padding: 0.125rem 0; cursor: pointer; }
.scroll { margin-top: 0.5rem; overflow-x: auto; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 0.375rem 0.75rem 0.375rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
th { color: var(--muted); font-size: 0.8125rem; }
.scroll th, .scroll td { overflow-wrap: normal; }
.scroll code { overflow-wrap: anywhere; }
.figures :is(th, td):not(:first-child) {
  padding: 0.375rem 0 0.375rem 0.75rem; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums;
}

.graph { display: flex; margin-top: 0.5rem; }
.graph svg { flex: none; }
.graph path { fill: none; stroke: var(--muted); stroke-width: 1.5; }
.graph circle { fill: var(--tone); stroke: var(--card); stroke-width: 3; }
.graph circle.idle { fill: var(--card); stroke: var(--muted); stroke-width: 1.5; }
.graph ol { flex: 1; min-width: 0; margin: 0; padding: 0; list-style: none; }
.graph li { display: flex; align-items: center; gap: 0.5rem; height: 36px; margin: 0; white-space: nowrap; }
.graph a { flex: 1; overflow: hidden; color: inherit; line-height: 30px; text-decoration: none; text-overflow: ellipsis; }
.graph a:hover { text-decoration: underline; }

.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 0.625rem; align-items: start; }
.pair > * { min-width: 0; }
figure img { border: 1px solid var(--line); border-radius: 4px; }
.picture img { max-height: 26rem; }
.comparison { --split: 50%; }
.comparison.narrow { max-width: 42rem; }
.comparison label { display: block; padding: 0.125rem 0; font-size: 0.8125rem; }
.comparison [type="range"] { display: none; width: 100%; margin: 0.5rem 0; }
.pair.wide { grid-template-columns: 1fr; }
.overlay, .comparison:has(:checked) .pair { display: none; }
.comparison:has(:checked) [type="range"] { display: block; }
.comparison:has(:checked) .overlay { display: grid; }
.comparison.narrow:has(:checked) { max-width: 24rem; }
.overlay figure { grid-area: 1 / 1; }
.overlay :is(a:has(> img), img) { width: 100%; }
.overlay figure + figure figcaption { float: right; }
.overlay figure + figure a { position: relative; clear: right; clip-path: inset(-4px -4px -4px var(--split)); }
.overlay figure + figure a::after {
  content: ""; position: absolute; inset: 0 auto 0 var(--split); border-left: 2px solid var(--link);
}
.argument { margin-top: 0.5rem; padding-left: 0.75rem; border-left: 3px solid var(--tone); }
.runs { padding: 0; list-style: none; }
.runs p { margin: 0.125rem 0 0; }
.runs li { margin-top: 0.5rem; padding-block: 0.75rem; }

@media (max-width: 40rem) {
  body { padding: 0.75rem 0.625rem 2rem; }
  h1 { font-size: 1.25rem; }
  .card { padding: 0.75rem; }
  .pair { grid-template-columns: 1fr; }
  .criteria li { grid-template-columns: minmax(0, 1fr) auto; }
  .criteria .claim { grid-column: 1 / -1; }
  .criteria li:not(:has(figure)) .result { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 0.625rem; }
  .figures thead { display: none; }
  .figures tr { display: flex; flex-wrap: wrap; gap: 0 0.75rem; padding: 0.375rem 0; border-bottom: 1px solid var(--line); }
  .figures tr td:nth-child(n) { order: 2; padding: 0; border: 0; }
  .figures tr td:first-child { order: 0; flex: 1 0 calc(100% - 7rem); overflow-wrap: anywhere; }
  .figures tr td:last-child { order: 1; width: 6rem; }
  .figures td:not(:first-child, :last-child) { color: var(--muted); font-size: 0.8125rem; }
  .figures td:not(:first-child, :last-child)::before { content: attr(data-label) " "; }
}
@media (min-width: 60rem) {
  body { padding-inline: 2rem; }
  .columns { display: grid; grid-template-columns: 17rem minmax(0, 1fr); column-gap: 1rem; align-items: start; }
  .columns > * { grid-column: 2; }
  .columns > nav { grid-area: 1 / 1 / 3; position: sticky; top: 1rem; max-height: calc(100vh - 2rem); overflow-y: auto; }
  .columns { grid-template-rows: auto 1fr; }
}
`;
