import type { Location } from "../../core/finding.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { filePlace } from "../finding-facts.ts";
import { type Falsy, number, present, shortSha } from "../format.ts";

/** A part of a line. Only `words` are Orchestrate's own: a renderer escapes all the others. */
export type Piece =
  | { kind: "words" | "text" | "code" | "strong"; text: string }
  | { kind: "commit"; text: string; sha: string }
  | { kind: "file"; text: string; location: Location; sha: string | undefined }
  | { kind: "stage"; text: string; stage: StageRecord };

/** One sentence of the summary, which Markdown, HTML and the terminal each write in their own way. */
export type Line = Piece[];

type Value = string | Piece | Line | Falsy;

export function line(words: TemplateStringsArray, ...values: Value[]): Line {
  return words.flatMap((text, index): Line => [{ kind: "words", text }, ...piecesOf(values[index])]);
}

function piecesOf(value: Value): Line {
  if (!value) return [];
  return typeof value === "string" ? [{ kind: "text", text: value }] : [value].flat();
}

/** The values that are present, up to `most` of them, and then a count of the others. */
export function join(values: readonly Value[], separator: string, most = 8): Line {
  const all = present(values.map(piecesOf).map((pieces) => pieces.length > 0 && pieces));
  const kept = all.length > most ? [...all.slice(0, most), line`and ${number(all.length - most)} more`] : all;
  return kept.flatMap((pieces, index): Line => [{ kind: "words", text: index > 0 ? separator : "" }, ...pieces]);
}

export const code = (text: string): Piece => ({ kind: "code", text });
export const strong = (text: string): Piece => ({ kind: "strong", text });
export const commit = (sha: string): Piece => ({ kind: "commit", text: shortSha(sha), sha });

/** A link to wherever that stage's details are shown. */
export const stageLink = (text: string, stage: StageRecord): Piece => ({ kind: "stage", text, stage });

export function file(location: Location, sha: string | undefined): Piece {
  return { kind: "file", text: filePlace(location) ?? "", location, sha };
}

export function plainText(pieces: Line): string {
  return pieces.map(({ text }) => text).join("");
}
