import { type FindingDraft, isAtLeast, keyOf } from "../../../core/finding.ts";
import type { ReadonlyDeep } from "../../../core/run-record.ts";
import { INVALID, plainTypography } from "../../../core/text.ts";
import type { WorkTree } from "../../git/work-tree.ts";
import type { Charge, Citation } from "./answers.ts";

/** Less than this, such as a lone brace, is in every file and proves nothing. */
const SHORTEST_QUOTE = 4;

export interface Quoted {
  line: number;
  endLine: number;
  /** The whole lines that hold the quote. */
  code: string;
  /** The quote is all of those lines, and they show every byte, so a suggestion may replace them. */
  whole: boolean;
}

const squeeze = (text: string): string => plainTypography(text).replace(/[\s\0␀]+/g, "");

/** Finds a quote whatever its spacing. Of several places, the one nearest to the claimed line is taken. */
export function findQuote(content: string, quote: string, nearLine: number): Quoted | undefined {
  const lines = content.split(/\r?\n/);
  // Where a file has invalid bytes, a model may copy their placeholder, or write the letters that it takes them for.
  const isLossy = content.includes(INVALID);
  const reduce = (text: string): string => squeeze(isLossy ? text.replace(/\P{ASCII}/gu, "") : text);
  const squeezed = lines.map(reduce);
  const whole = squeezed.join("");
  let offset = 0;
  const ends = squeezed.map((line) => {
    offset += line.length;
    return offset;
  });
  // Models copy the diff's signs, or the line numbers of the read tool, along with the code.
  for (const form of [quote, quote.replace(/^\+/gm, ""), quote.replace(/^\s*\d+[\t|:→]/gm, "")]) {
    const needle = reduce(form);
    if (needle.length < SHORTEST_QUOTE) continue;
    let best: { first: number; at: number } | undefined;
    let first = 0;
    for (let at = whole.indexOf(needle); at >= 0; at = whole.indexOf(needle, at + 1)) {
      while ((ends[first] ?? Infinity) <= at) first++;
      if (!best || Math.abs(first + 1 - nearLine) < Math.abs(best.first + 1 - nearLine)) best = { first, at };
    }
    if (!best) continue;
    const stop = best.at + needle.length;
    const last = ends.findIndex((end) => end >= stop);
    const code = lines.slice(best.first, last + 1).join("\n");
    return { line: best.first + 1, endLine: last + 1, code, whole: reduce(code) === needle && !/[\uFFFD␀]/.test(code) };
  }
  return undefined;
}

/** Looks a citation up in the head. */
export async function locate(
  tree: WorkTree,
  { file, line, quote }: Citation,
): Promise<(Quoted & { file: string }) | undefined> {
  const given = tree.relative(file);
  // A diff's header puts `b/` before the path.
  for (const path of new Set([given, given.replace(/^[ab]\//, "")])) {
    const content = await tree.history.readText(tree.head(), path);
    const found = content && findQuote(content, quote, line);
    if (found) return { ...found, file: path };
  }
  return undefined;
}

/** A charge as a finding, or undefined when the code that it quotes does not exist. */
export async function substantiate(
  tree: WorkTree,
  charge: Charge,
  by: string,
  fixAgent: string,
): Promise<FindingDraft | undefined> {
  const found = await locate(tree, charge);
  if (!found) return undefined;
  const { file, line, endLine, code, whole } = found;
  const { title, severity, problem, fix, replacement } = charge;
  // A replacement for part of a line cannot be offered as a suggestion, which replaces whole lines.
  const suggestion = replacement !== undefined && whole ? { before: code, after: replacement.replace(/\n$/, "") } : {};
  return {
    key: keyOf("code", file, code),
    source: "model",
    ...{ title, severity, problem, fix, fixAgent, ...suggestion },
    evidence: code,
    location: { file, line, endLine },
    debate: { label: "disputed", scanners: [by], arguments: [], ruling: "" },
  };
}

type Described = ReadonlyDeep<Pick<FindingDraft, "title" | "problem" | "location" | "evidence">>;

const FILLER = /^(?:when|with|that|this|from|into|then|than|which|will|does|have|been|also|because|without)$/;

function wordsOf({ title, problem }: Described): Set<string> {
  const words = `${title} ${problem}`.toLowerCase().match(/[\p{L}\d]{4,}/gu) ?? [];
  return new Set(words.filter((word) => !FILLER.test(word)));
}

/** Two charges are one when they are about the same code and say much the same. One line can hold two faults. */
export function isSameFault(a: Described, b: Described): boolean {
  const overlap =
    (a.location.line ?? 0) <= (b.location.endLine ?? 0) && (b.location.line ?? 0) <= (a.location.endLine ?? 0);
  return a.location.file === b.location.file && overlap && saysTheSame(a, b);
}

/** The same for a finding about another commit, whose line numbers say nothing about this one. */
export function isRepeatOf(earlier: Described, charge: Described): boolean {
  const [old, now] = [squeeze(earlier.evidence), squeeze(charge.evidence)];
  const sameCode = earlier.location.file === charge.location.file && (old.includes(now) || now.includes(old));
  return sameCode && saysTheSame(earlier, charge);
}

function saysTheSame(a: Described, b: Described): boolean {
  const [ours, theirs] = [wordsOf(a), wordsOf(b)];
  const common = [...ours].filter((word) => theirs.has(word)).length;
  return common * 4 >= Math.min(ours.size, theirs.size);
}

/** Likeness of words is a guess, so the duplicate's own account is kept for the advocates and the fixer. */
export function mergeInto(kept: Pick<FindingDraft, "severity" | "problem" | "debate">, duplicate: FindingDraft): void {
  if (!kept.problem.includes(duplicate.problem)) kept.problem += `\n\nAlso charged: ${duplicate.problem}`;
  if (isAtLeast(duplicate.severity, kept.severity)) kept.severity = duplicate.severity;
  if (kept.debate)
    kept.debate.scanners = [...new Set([...kept.debate.scanners, ...(duplicate.debate?.scanners ?? [])])];
}
