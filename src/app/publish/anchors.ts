import parseDiff from "parse-diff";
import type { Finding } from "../../core/finding.ts";

export interface Anchor {
  path: string;
  startLine: number;
  line: number;
  /** These lines are exactly the code that the finding would replace. */
  exact: boolean;
}

/** The lines that a hunk shows of the new file. */
type Hunk = { number: number; text: string }[];

/**
 * Where a finding can be commented on in GitHub's patch of its file. One anchor outside a hunk fails a whole review.
 * `moved` says that the head is no longer the commit that the finding's line numbers refer to.
 */
export function anchorOf(finding: Finding, patch: string | undefined, moved: boolean): Anchor | undefined {
  const { file: path, line: first } = finding.location;
  if (path === undefined || first === undefined || patch === undefined) return undefined;
  const hunks = hunksOf(patch);
  const last = Math.max(finding.location.endLine ?? first, first);
  const range = moved ? findQuote(hunks, finding.before ?? finding.evidence, first) : { first, last };
  if (!range) return undefined;
  const inRange = hunks.map((hunk) => hunk.filter(({ number }) => number >= range.first && number <= range.last));
  const lines = inRange.find((hunk) => hunk.length > 0) ?? [];
  const [start, end] = [lines[0], lines.at(-1)];
  if (!start || !end) return undefined;
  const whole = start.number === range.first && end.number === range.last;
  const shown = lines.map(({ text }) => text).join("\n");
  const exact = whole && finding.before !== undefined && shown === linesOf(finding.before).join("\n");
  return { path, startLine: start.number, line: end.number, exact };
}

function hunksOf(patch: string): Hunk[] {
  const chunks = parseDiff(`--- a/file\n+++ b/file\n${patch}`).flatMap((file) => file.chunks);
  return chunks.map((chunk) =>
    chunk.changes
      .filter(({ type, content }) => type !== "del" && !content.startsWith("\\"))
      .map(({ content }, index) => ({ number: chunk.newStart + index, text: content.slice(1).replace(/\r$/, "") })),
  );
}

/** Finds the quoted code in the new file: the only place that has it, or else its old line. */
function findQuote(hunks: Hunk[], quote: string, was: number): { first: number; last: number } | undefined {
  const wanted = linesOf(quote).map((line) => line.trim());
  if (!wanted.some(Boolean)) return undefined;
  const starts = hunks.flatMap((hunk) =>
    hunk.filter((_, at) => wanted.every((text, i) => hunk[at + i]?.text.trim() === text)).map(({ number }) => number),
  );
  const first = starts.length === 1 ? starts[0] : starts.find((start) => start === was);
  return first === undefined ? undefined : { first, last: first + wanted.length - 1 };
}

function linesOf(code: string): string[] {
  return code.replace(/\r?\n$|\r$/, "").split(/\r?\n/);
}
