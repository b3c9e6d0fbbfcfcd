import { distance } from "fastest-levenshtein";
import type { Problem } from "../config.ts";

/** Where a load collects what is wrong. */
export interface Problems {
  errors: Problem[];
  warnings: Problem[];
}

export function formatProblem({ file, line, message }: Problem): string {
  return `${file}${line === undefined ? "" : `:${line}`}: ${message}`;
}

/** A user's value inside a message: on one line, and short. */
export function quote(value: unknown): string {
  const text = String(value);
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}

/** Normalises a name, so that it is the same for `maxFixLoops`, `max-fix-loops` and `Max_Fix_Loops`. */
export function foldName(name: string): string {
  return name.toLowerCase().replace(/[-_\s]/g, "");
}

/** The valid name that `name` is most likely a typo of. */
export function nearestName(name: string, valid: Iterable<string>): string | undefined {
  const wanted = foldName(name.slice(0, 100));
  let best: { name: string; cost: number } | undefined;
  for (const candidate of valid) {
    const folded = foldName(candidate);
    const cost = distance(wanted, folded);
    const overlaps =
      Math.min(wanted.length, folded.length) >= 4 && (folded.includes(wanted) || wanted.includes(folded));
    const near = overlaps || cost <= Math.max(wanted.length > 3 ? 2 : 1, Math.floor(wanted.length / 3));
    if (near && cost < (best?.cost ?? Number.POSITIVE_INFINITY)) best = { name: candidate, cost };
  }
  return best?.name;
}

/** The advice for an invalid name: the nearest valid name, or the list of them. */
export function suggest(name: string, valid: Iterable<string>): string {
  const names = [...valid];
  const nearest = nearestName(name, names);
  if (nearest) return `Did you mean ${quote(nearest)}?`;
  return `Use one of: ${names.slice(0, 30).join(", ")}${names.length > 30 ? ", …" : "."}`;
}
