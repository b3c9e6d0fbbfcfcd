import { diffArrays } from "diff";
import { Fault } from "../../core/fault.ts";
import { INVALID, plainTypography } from "../../core/text.ts";
import type { Splice, TextFile } from "./text-file.ts";

export interface Edit {
  splices: Splice[];
  /** The line on which each match began. */
  lines: number[];
  /** Tells the model when the result differs from what it typed. */
  remark: string | undefined;
}

type Span = [start: number, end: number];

/** A line's end with the space before it, a word with any apostrophes inside, or one other character. */
const TOKEN = /[^\S\n]*\n|[\p{L}\p{N}_\uFFFD]+(?:['‘’][\p{L}\p{N}_\uFFFD]+)*|./gsu;
const MAX_CHANGED_TOKENS = 2000;
const LISTED_LINES = 10;

function spansOf(text: string, wanted: string): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(wanted); wanted && at >= 0; at = text.indexOf(wanted, at + 1)) {
    spans.push([at, at + wanted.length]);
  }
  return spans;
}

/** The text with plain typography and no space or CR at a line's end, and where each of its lines began in the original. */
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
    loose: plainTypography(kept.join("\n")),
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
  return exact.length > 0 ? exact : looseSpans(text, wanted);
}

function looseSpans(text: string, wanted: string): Span[] {
  const { loose, original } = loosen(text);
  return spansOf(loose, loosen(wanted).loose).map(([start, end]) => [original(start), original(end)]);
}

/** Converts text to the line ending that is in use at a place in the file. */
function withEndingAt(text: string, start: number, added: string): string {
  const next = text.indexOf("\n", start);
  const nearest = next >= 0 ? next : text.lastIndexOf("\n");
  return text[nearest - 1] === "\r" ? added.replace(/\r?\n/g, "\r\n") : added;
}

/**
 * The changes within one match. Where the file differs from `old` (typography, line endings, invalid bytes), only the
 * tokens that differ between `old` and `replacement` are replaced, and the rest stays as the file has it.
 */
function splicesIn(text: string, [start, end]: Span, old: string, replacement: string): Splice[] {
  const found = text.slice(start, end);
  if (found === withEndingAt(text, start, old) && !found.includes(INVALID)) {
    return [{ start, end, text: withEndingAt(text, start, replacement) }];
  }
  const [actual = [], typed = [], wanted = []] = [found, old, replacement].map((part) => part.match(TOKEN) ?? []);
  const changes = diffArrays(typed, wanted, { maxEditLength: MAX_CHANGED_TOKENS });
  if (!changes || actual.length !== typed.length) throw inexact(found);
  const inserted = new Set(changes.flatMap(({ added, value }) => (added ? value : [])));
  const changesQuotes = changes.some(
    ({ added, removed, value }) => (added || removed) && value.some((one) => /^['"`]$/.test(one)),
  );
  const splices: Splice[] = [];
  let [position, token] = [start, 0];
  for (const [index, { added, removed, count, value }] of changes.entries()) {
    const tokens = added ? [] : actual.slice(token, token + count);
    const own = tokens.join("");
    // A word that is only moved would lose its typography, and a kept quote could become a string's new delimiter.
    const isMoved = (one: string): boolean =>
      plainTypography(one) !== one && /\S/.test(one) && inserted.has(plainTypography(one));
    if (
      removed ? tokens.some(isMoved) : changesQuotes && tokens.some((one) => /^[‘’“”]$/.test(one) && !old.includes(one))
    ) {
      throw inexact(found);
    }
    if (added || removed) {
      const put = added ? withEndingAt(text, position, value.join("")) : "";
      splices.push({ start: position, end: position + own.length, text: put });
    } else if (index > 0 && index < changes.length - 1 && !/[\p{L}\p{N}]/u.test(own)) {
      // Punctuation between two changes may agree by chance, and a typographic quote must not land in new code.
      if (loosen(own).loose !== own.replace(/[^\S\n]*\n/g, "\n")) throw inexact(found);
    }
    position += own.length;
    if (!added) token += count;
  }
  return splices;
}

function inexact(found: string): Fault {
  const message =
    "old_text differs from the file in quotes, dashes or spaces, and it is unclear which of them to keep.";
  return new Fault("edit-inexact", message, "Copy the file's text exactly, or make smaller edits.", { log: found });
}

/** Finds an exact match, or else a forgiving one, and works out the smallest changes that make the edit. */
export function findEdit(file: Pick<TextFile, "text" | "warning">, old: string, wanted: string, all: boolean): Edit {
  const { text } = file;
  const matches = findSpans(text, old);
  const lines = matches.slice(0, LISTED_LINES).map(([start]) => text.slice(0, start).split("\n").length);
  if (matches.length === 0) {
    const remedy = "Read the file again, and copy the text with its indentation and without the line numbers.";
    throw new Fault("edit-no-match", "No match: old_text is not in the file.", remedy, { log: file.warning });
  }
  if (matches.length > 1 && !all) {
    const message = `Several matches: old_text occurs ${matches.length} times, at lines ${lines.join(", ")}.`;
    throw new Fault("edit-ambiguous", message, "Add the lines around the one you mean, or set replace_all.");
  }
  const spans: Span[] = [];
  for (const span of matches) if (span[0] >= (spans.at(-1)?.[1] ?? 0)) spans.push(span);
  const splices = spans.flatMap((span) => splicesIn(text, span, old, wanted));
  if (splices.every((splice) => text.slice(splice.start, splice.end) === splice.text)) {
    throw new Fault("edit-no-change", "No change: new_text is what the file already has.", "Give the text you want.");
  }
  const retyped = spans.some((span) => text.slice(...span).replace(/[ \t\r]/g, "") !== old.replace(/[ \t\r]/g, ""));
  const remark = "The file has typographic quotes, dashes or spaces where old_text has plain ones. They were kept.";
  const left = all ? looseSpans(text, old).length - matches.length : 0;
  const leftAlone = `${left} more differ from old_text in quotes, dashes, spaces or line endings, and were not changed.`;
  return { splices, lines, remark: retyped ? remark : left > 0 ? leftAlone : undefined };
}
