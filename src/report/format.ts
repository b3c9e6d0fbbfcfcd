import { stripVTControlCharacters } from "node:util";
import type { Usage } from "../core/budget.ts";
import { singleSpaced } from "../core/single-spaced.ts";

/** Control characters, and the overrides that make text read in another order than it has. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text without colour codes, control characters or half characters, and with plain line ends. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replaceAll(/\r\n?|[\u2028\u2029]/g, "\n")
    .replaceAll(UNPRINTABLE, "")
    .replaceAll(/\p{Cs}/gu, "\ufffd");
}

/** Printable text on one line. */
export function oneLine(text: string): string {
  return singleSpaced(printable(text));
}

/** At most `length` UTF-16 units, the ellipsis included, and never half a character. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/\p{Cs}$/u, "")}…`;
}

const LONGEST_TITLE = 120;

/** The title of a task that has none: the start of its first line. */
export function titleOf(task: string): string {
  return shorten(oneLine(task.split("\n", 1).join("")), LONGEST_TITLE);
}

export function number(value: number): string {
  return value.toLocaleString("en-US");
}

export function count(amount: number, one: string, many = `${one}s`): string {
  return `${number(amount)} ${amount === 1 ? one : many}`;
}

export function usd(amount: number): string {
  return amount > 0 && amount < 0.005 ? "under $0.01" : `$${amount.toFixed(2)}`;
}

export function shortSha(sha: string): string {
  return sha.slice(0, 7);
}

export function dateTime(iso: string): string {
  return `${iso.slice(0, 16).replace("T", " ")} UTC`;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** How long a stage took, or has taken until `now`. */
export function elapsed(span: { status: string; startedAt?: string; endedAt?: string }, now?: Date): string {
  const end = span.endedAt ?? (span.status === "running" ? now?.toISOString() : undefined);
  return span.startedAt && end ? duration(Date.parse(end) - Date.parse(span.startedAt)) : "";
}

export const USAGE_COLUMNS = ["Calls", "Tokens in", "Cached", "Tokens out", "Cost"];

/** One value for each of `USAGE_COLUMNS`. */
export function usageCells(usage: Usage): string[] {
  const input = usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
  const cached = input === 0 ? 0 : Math.floor((100 * usage.cacheReadTokens) / input);
  return [number(usage.calls), number(input), `${cached}%`, number(usage.outputTokens), usd(usage.costUsd)];
}

/** "2 tests passed, 1 failed": the amounts that are not zero, with the noun after the first. */
export function tally(amounts: Record<string, number>, one: string, many?: string): string {
  return Object.entries(amounts)
    .filter(([, amount]) => amount > 0)
    .map(([label, amount], index) => `${index === 0 ? count(amount, one, many) : number(amount)} ${label}`)
    .join(", ");
}

export type Falsy = false | undefined | "" | 0;

export function present<T>(items: readonly (T | Falsy)[]): T[] {
  return items.filter((item): item is T => Boolean(item));
}
