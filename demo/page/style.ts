export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --well: #f0f2f6; --line: #d5dae1; --text: #1b2028; --muted: #535d6b;
  --link: #0a58c0; --good: #136c34; --warn: #845400; --bad: #b81f2d; --violet: #6b35b8;
  --added: #e4f7e9; --removed: #fdecec; --marked: #fff5d1; --hunk: #e9f1fc;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1116; --card: #171b22; --well: #20252e; --line: #363e4a; --text: #e5e9ef; --muted: #a2acba;
    --link: #7ab6ff; --good: #5fd081; --warn: #e8b750; --bad: #ff8f8f; --violet: #c9a6ff;
    --added: #152d1f; --removed: #371c20; --marked: #372f14; --hunk: #18263a;
  }
}
* { box-sizing: border-box; }
html { scroll-padding-top: 4rem; }
body { margin: 0; background: var(--page); color: var(--text); font: 0.9375rem/1.55 system-ui, sans-serif; overflow-wrap: break-word; }
header, main, nav div { max-width: 76rem; margin: 0 auto; padding: 0 1.25rem; }
header { padding-block: 1.5rem 0.75rem; }
header p { margin: 0; line-height: 2; }
main { padding-bottom: 4rem; }
h1 { margin: 0 0 0.5rem; font-size: clamp(1.35rem, 4vw, 1.9rem); font-weight: 600; line-height: 1.25; }
section > h2 { margin: 2.5rem 0 0.75rem; font-size: 1.25rem; }
a { color: var(--link); }
:focus-visible { outline: 2px solid var(--link); outline-offset: -2px; }
code, pre, .code { font: 0.8125rem/1.55 ui-monospace, "SF Mono", Menlo, Consolas, "Liberation Mono", monospace; }
pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
summary { cursor: pointer; }
button { margin-left: 0.375rem; padding: 0.125rem 0.625rem; border: 1px solid var(--line); border-radius: 6px; background: var(--card); color: var(--muted); font: inherit; }
.muted { color: var(--muted); font-weight: 400; }
.good { color: var(--good); } .warn { color: var(--warn); } .bad { color: var(--bad); }
.banner { margin: 0; padding: 0.625rem 1.25rem; border-bottom: 1px solid var(--line); background: var(--marked); text-align: center; }
.state { margin-right: 0.375rem; padding: 0.3rem 0.8rem; border-radius: 1rem; background: var(--good); color: var(--card); font-weight: 600; }
.state.draft { background: var(--muted); } .state.closed { background: var(--bad); } .state.merged { background: var(--violet); }
.branch { padding: 0.15rem 0.4rem; border-radius: 6px; background: var(--hunk); color: var(--link); }
.pill { padding: 0 0.45rem; border: 1px solid var(--line); border-radius: 1rem; color: var(--muted); font-size: 0.75rem; }
.stat { float: right; margin-left: auto; padding-left: 0.5rem; font-size: 0.8125rem; font-weight: 600; white-space: nowrap; }
summary .stat { float: none; }
.mark { margin-right: 0.25rem; font-weight: 600; white-space: nowrap; }
nav { position: sticky; top: 0; z-index: 1; border-bottom: 1px solid var(--line); background: var(--page); }
nav div { display: flex; flex-wrap: wrap; align-items: center; gap: 0 1.75rem; }
nav a { padding: 0.7rem 0; color: inherit; font-weight: 500; text-decoration: none; white-space: nowrap; }
nav a:hover { box-shadow: inset 0 -2px var(--link); }

.columns { display: grid; grid-template-columns: minmax(0, 1fr) 14rem; gap: 0 1.75rem; padding-top: 1.25rem; }
aside dl, aside dd { margin: 0; }
aside div { margin-bottom: 0.875rem; padding-bottom: 0.875rem; border-bottom: 1px solid var(--line); }
aside dt { color: var(--muted); font-size: 0.8125rem; font-weight: 600; }
.card { margin-bottom: 0.75rem; border: 1px solid var(--line); border-radius: 8px; background: var(--card); overflow: clip; }
.bar, .card > summary { display: flow-root; padding: 0.5rem 1rem; background: var(--well); }
.card > summary { display: list-item; }
.bar, .card[open] > summary { border-bottom: 1px solid var(--line); }
.inside { margin: 0; padding: 1rem; }
.inside > .card:last-child { margin-bottom: 0; }
.commit { scroll-margin-top: 3rem; }
.commit > pre { margin-bottom: 1rem; }
.verdict p { margin: 0.25rem 0; }
.timeline { display: flow-root; background: linear-gradient(var(--line) 0 0) 1.25rem 0 / 2px 100% no-repeat; }
section .timeline { background: none; }
.timeline > .card { margin-bottom: 1.25rem; }
.pushed { position: relative; display: flex; justify-content: space-between; align-items: baseline; gap: 1rem; margin: -0.5rem 0 1.25rem; padding-left: 2.5rem; }
.pushed::before { content: ""; position: absolute; top: 0.35rem; left: calc(1.25rem - 5px); width: 8px; height: 8px; border: 2px solid var(--muted); border-radius: 50%; background: var(--page); }
.pushed a { min-width: 0; color: inherit; text-decoration: none; }
.pushed a:hover { text-decoration: underline; }
.pushed code { flex: none; color: var(--muted); }
.reply { border-top: 1px solid var(--line); }
.reply > p { margin: 0.75rem 1rem -0.5rem; }

.markdown { padding: 1rem; }
.markdown :is(p, ul, ol, table, pre, blockquote, details, figure) { margin: 0 0 0.875rem; }
.markdown > :first-child { margin-top: 0; }
.markdown > :last-child, .markdown blockquote > :last-child, .markdown li > :is(ul, ol) { margin-bottom: 0; }
.markdown :is(h1, h2, h3, h4, h5, h6) { margin: 1.4rem 0 0.6rem; font-size: 1rem; line-height: 1.3; }
.markdown :is(h1, h2) { padding-bottom: 0.3rem; border-bottom: 1px solid var(--line); font-size: 1.35rem; }
.markdown h3 { font-size: 1.15rem; }
.markdown > :is(h1, h2, h3, h4):first-child { margin-top: 0; }
.markdown :is(ul, ol) { padding-left: 1.6rem; }
.markdown li + li { margin-top: 0.25rem; }
.markdown .task { list-style: none; }
.markdown .task input { appearance: none; width: 1rem; height: 1rem; margin: 0 0.25rem 0 -1.5rem; border: 1px solid var(--muted); border-radius: 4px; vertical-align: -3px; }
.markdown .task input:checked { border-color: var(--good); background: var(--good); }
.markdown .task input:checked::before { content: ""; display: block; width: 5px; height: 9px; margin: 1px auto; border: solid var(--card); border-width: 0 2px 2px 0; box-sizing: border-box; rotate: 45deg; }
.markdown code { padding: 0.1rem 0.3rem; border-radius: 4px; background: var(--well); }
.markdown pre { padding: 0.75rem 1rem; border-radius: 6px; background: var(--well); }
.markdown pre code { padding: 0; }
.markdown table { display: block; max-width: 100%; overflow-x: auto; border-collapse: collapse; }
.markdown :is(th, td) { padding: 0.375rem 0.75rem; border: 1px solid var(--line); text-align: left; vertical-align: top; }
.markdown th { background: var(--well); }
.markdown img { max-width: 100%; border: 1px solid var(--line); vertical-align: top; }
.markdown sub { color: var(--muted); vertical-align: baseline; }
.markdown details[open] > summary { margin-bottom: 0.75rem; }
.markdown blockquote { padding: 0.125rem 1rem; border-left: 4px solid var(--tone, var(--line)); color: var(--muted); }
.markdown blockquote.alert { color: inherit; }
.alert-title { display: block; color: var(--tone); text-transform: capitalize; }
.note { --tone: var(--link); } .tip, .passed { --tone: var(--good); } .important { --tone: var(--violet); }
.warning, .partial { --tone: var(--warn); } .caution, .failed { --tone: var(--bad); } .running { --tone: var(--link); }
.markdown .suggestion { margin-bottom: 0.25rem; color: var(--muted); font-size: 0.8125rem; }
.suggestion + pre, .suggestion + pre code { background: var(--added); }
.flowchart { overflow-x: auto; }
.flowchart svg { display: block; max-width: max(100%, 38rem); }
.flowchart path { fill: none; stroke: var(--muted); stroke-width: 1.25; }
.flowchart rect { fill: var(--well); stroke: var(--tone, var(--muted)); stroke-width: 1.5; }
.flowchart .idle rect { stroke-dasharray: 4; }
.flowchart text { fill: var(--text); font-size: 13px; text-anchor: middle; }
.flowchart text + text { fill: var(--tone, var(--muted)); font-size: 12px; }

.code { width: 100%; border-collapse: collapse; scroll-margin-top: 3rem; }
.code td { width: 1%; padding: 0 0.5rem; color: var(--muted); text-align: right; vertical-align: top; white-space: nowrap; user-select: none; }
.code td:last-child { width: auto; color: inherit; text-align: left; white-space: pre-wrap; overflow-wrap: anywhere; user-select: text; tab-size: 4; }
.add, .hljs-addition { background: var(--added); } .del, .hljs-deletion { background: var(--removed); }
.marked { background: var(--marked); }
.hunk { background: var(--hunk); color: var(--muted); line-height: 2; }
.hljs-keyword, .hljs-literal, .hljs-doctag { color: var(--violet); }
.hljs-string, .hljs-regexp, .hljs-name { color: var(--good); }
.hljs-title, .hljs-selector-class, .hljs-selector-tag, .hljs-built_in { color: var(--link); }
.hljs-number, .hljs-attr, .hljs-attribute { color: var(--warn); }
.hljs-comment { color: var(--muted); }

@media (max-width: 56rem) {
  header, main, nav div { padding-inline: 0.75rem; }
  nav div { justify-content: space-between; gap: 0 0.25rem; font-size: min(0.875rem, 3.75vw); }
  nav .stat { display: none; }
  .columns { grid-template-columns: minmax(0, 1fr); }
  .markdown, .inside { padding: 0.75rem; }
  .markdown table { font-size: 0.8125rem; }
  .markdown :is(th, td) { padding: 0.25rem 0.375rem; }
  .markdown table code, .code { font-size: 0.75rem; }
  .code td { padding: 0 0.2rem; }
}
`;
