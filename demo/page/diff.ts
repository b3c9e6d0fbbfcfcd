import parseDiff from "parse-diff";
import { html, type Markup } from "../../src/report/html/markup.ts";
import type { StandInRepository } from "../../test/support/github/stand-in.ts";
import { highlightLines } from "./highlight.ts";
import type { Excerpt } from "./places.ts";

export type FileDiff = parseDiff.File;

/** A longer diff, such as a lock file's, starts folded. */
const LONGEST_OPEN = 400;
const CONTEXT_LINES = 6;

export function changedFiles(repo: StandInRepository, range: string): FileDiff[] {
  return parseDiff(repo.state.git.text(["-c", "core.quotePath=false", "diff", "--find-renames", range]));
}

export function diffStat(files: FileDiff[]): Markup {
  const total = (kind: "additions" | "deletions"): number => files.reduce((sum, file) => sum + file[kind], 0);
  return html`<span class="stat"><span class="good">+${total("additions")}</span> <span class="bad">−${total("deletions")}</span></span>`;
}

export function diffCard(file: FileDiff): Markup {
  const path = (file.deleted ? file.from : file.to) ?? "";
  const note = (file.new && "new") || (file.deleted && "deleted") || (file.from !== file.to && `was ${file.from}`);
  const rows = file.chunks.map(
    ({ content, changes }) =>
      html`<tr class="hunk"><td colspan="3"></td><td>${content}</td></tr>${changeRows(changes, path)}`,
  );
  return html`<details class="card"${file.additions + file.deletions <= LONGEST_OPEN && html` open`}>
<summary><code>${path}</code> ${note && html`<span class="pill">${note}</span>`} ${diffStat([file])}</summary>
${rows.length > 0 ? html`<table class="code">${rows}</table>` : html`<p class="inside muted">No lines to show.</p>`}
</details>`;
}

/** The end of a hunk, up to the line that a review comment is about. */
export function hunkUpTo(hunk: string, path: string, first: number, last: number): Markup {
  const changes = parseDiff(`--- a/file\n+++ b/file\n${hunk}`)[0]?.chunks[0]?.changes ?? [];
  const at = (line: number): number => changes.findIndex((change) => numbers(change).after === line);
  return html`<table class="code">${changeRows(changes, path).slice(Math.max(0, at(first) - 3), at(last) + 1)}</table>`;
}

function numbers(change: parseDiff.Change): { before?: number; after?: number } {
  if (change.content.startsWith("\\")) return {};
  if (change.type === "normal") return { before: change.ln1, after: change.ln2 };
  return change.type === "add" ? { after: change.ln } : { before: change.ln };
}

function changeRows(changes: parseDiff.Change[], path: string): Markup[] {
  const code = highlightLines(
    changes.map(({ content }) => content.slice(1)),
    path,
  );
  return changes.map((change, index) => {
    const { before, after } = numbers(change);
    return html`<tr class="${change.type}"><td>${before}</td><td>${after}</td><td>${change.content[0]}</td><td>${code[index]}</td></tr>`;
  });
}

export function excerptCard({ id, sha, path, text, lines }: Excerpt): Markup {
  const rows = highlightLines(text.replace(/\n$/, "").split("\n"), path).map((code, index) => {
    const marked = lines && index + 1 >= lines.first && index + 1 <= lines.last;
    return html`<tr${marked && html` class="marked"`}><td>${index + 1}</td><td>${code}</td></tr>`;
  });
  const shown = lines ? rows.slice(Math.max(0, lines.first - 1 - CONTEXT_LINES), lines.last + CONTEXT_LINES) : rows;
  return html`<details class="card">
<summary><code>${path}${lines && `:${lines.first}`}</code> <span class="muted">at ${sha.slice(0, 7)}</span></summary>
<table class="code" id="${id}">${shown}</table>
</details>`;
}
