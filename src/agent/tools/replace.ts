import { Fault } from "../../core/fault.ts";

export interface Replacement {
  text: string;
  /** The line on which each match began. */
  lines: number[];
}

type Span = [start: number, end: number];

/** Characters that a model cannot see, or tends to retype in their plain form. */
const ALIKE: Readonly<Record<string, string>> = { "‘": "'", "’": "'", "“": '"', "”": '"', "\u00a0": " " };
const LISTED_LINES = 10;

function spansOf(text: string, wanted: string): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(wanted); wanted && at >= 0; at = text.indexOf(wanted, at + 1)) {
    spans.push([at, at + wanted.length]);
  }
  return spans;
}

/** The text with plain quotes and no space or CR at a line's end, and where each of its lines began in the original. */
function loosen(text: string): { loose: string; original(index: number): number } {
  const lines = text.split("\n");
  const kept = lines.map((line, index) => (index < lines.length - 1 ? line.trimEnd() : line));
  const starts: [loose: number, original: number][] = [];
  let [loose, original] = [0, 0];
  for (const [index, line] of lines.entries()) {
    starts.push([loose, original]);
    loose += (kept[index]?.length ?? 0) + 1;
    original += line.length + 1;
  }
  return {
    loose: kept.join("\n").replace(/[‘’“”\u00a0]/g, (character) => ALIKE[character] ?? character),
    original(index) {
      const [looseStart, originalStart] = starts.findLast(([start]) => start <= index) ?? [0, 0];
      return originalStart + index - looseStart;
    },
  };
}

function findSpans(text: string, wanted: string): Span[] {
  // An exact match of a leading line break would land between a CR and its LF.
  const exact = spansOf(text, wanted).map(([start, end]): Span => {
    return [wanted.startsWith("\n") && text[start - 1] === "\r" ? start - 1 : start, end];
  });
  if (exact.length > 0) return exact;
  const { loose, original } = loosen(text);
  return spansOf(loose, loosen(wanted).loose).map(([start, end]) => [original(start), original(end)]);
}

/** Gives the new text the line ending that is in use where it goes. */
function withEndingAt(text: string, start: number, replacement: string): string {
  const next = text.indexOf("\n", start);
  const nearest = next >= 0 ? next : text.lastIndexOf("\n");
  return text[nearest - 1] === "\r" ? replacement.replace(/\r?\n/g, "\r\n") : replacement;
}

function lineNumbers(text: string, spans: Span[]): number[] {
  return spans.slice(0, LISTED_LINES).map(([start]) => text.slice(0, start).split("\n").length);
}

/** Replaces an exact match, or else a forgiving one. All that is outside the match stays as it was. */
export function replaceText(text: string, old: string, replacement: string, all: boolean): Replacement {
  const spans = findSpans(text, old);
  const lines = lineNumbers(text, spans);
  if (spans.length === 0) {
    const remedy = "Read the file again, and copy the text with its indentation and without the line numbers.";
    throw new Fault("edit-no-match", "No match: old_text is not in the file.", remedy);
  }
  if (spans.length > 1 && !all) {
    const message = `Several matches: old_text occurs ${spans.length} times, at lines ${lines.join(", ")}.`;
    throw new Fault("edit-ambiguous", message, "Add the lines around the one you mean, or set replace_all.");
  }
  let [result, done] = ["", 0];
  for (const [start, end] of spans) {
    if (start < done) continue;
    result += text.slice(done, start) + withEndingAt(text, start, replacement);
    done = end;
  }
  result += text.slice(done);
  if (result === text) {
    throw new Fault("edit-no-change", "No change: new_text is what the file already has.", "Give the text you want.");
  }
  return { text: result, lines };
}
