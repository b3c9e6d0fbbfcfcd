import type { Span } from "./traced-run.ts";

/** The spans with the most time between them of which each begins only after the one before has ended. */
export function longestChain(spans: readonly Span[]): Span[] {
  const byEnd = spans.toSorted((a, b) => a.end - b.end);
  // For each span, the best chain among it and those that end before it.
  const best: { ms: number; chain: Span[] }[] = [];
  for (const [index, span] of byEnd.entries()) {
    const before = best[byEnd.slice(0, index).findLastIndex(({ end }) => end <= span.start)] ?? { ms: 0, chain: [] };
    const withIt = { ms: before.ms + span.end - span.start, chain: [...before.chain, span] };
    best.push(index > 0 && best[index - 1].ms > withIt.ms ? best[index - 1] : withIt);
  }
  return best.at(-1)?.chain ?? [];
}
