import { z } from "zod";
import { LIMITS } from "./limits.ts";

export const usageSchema = z.object({
  calls: z.number(),
  /** Input that was neither read from the cache nor written to it. */
  inputTokens: z.number(),
  cacheReadTokens: z.number(),
  cacheWriteTokens: z.number(),
  outputTokens: z.number(),
  costUsd: z.number(),
});
export type Usage = z.infer<typeof usageSchema>;

export function sumUsage(parts: readonly Usage[]): Usage {
  const total = (key: keyof Usage): number => parts.reduce((sum, part) => sum + part[key], 0);
  return {
    calls: total("calls"),
    inputTokens: total("inputTokens"),
    cacheReadTokens: total("cacheReadTokens"),
    cacheWriteTokens: total("cacheWriteTokens"),
    outputTokens: total("outputTokens"),
    costUsd: total("costUsd"),
  };
}

/** The most that one model call can cost. */
export interface CallBound {
  inputUsd: number;
  usdPerOutputToken: number;
  maxTokens: number;
}

export interface Reservation {
  /** What the call may ask for, which is less than was wanted when money is short. */
  maxTokens: number;
  usd: number;
  /** Ends the reservation by charging the real cost, `usd` for a cut stream, 0 for a refused request. */
  charge(usd: number): Promise<void>;
}

export interface Ledger {
  /** Waits while other calls hold the money. Throws a `Fault` of reach `budget` when a cap is reached. */
  reserve(bound: CallBound, signal: AbortSignal): Promise<Reservation>;
  /** All that this run has been charged, calls lost in a crash included. */
  spentUsd(): Promise<number>;
}

/** One cap: what is left after charges, and how much of that is reserved by calls under way. */
export interface Headroom {
  leftUsd: number;
  reservedUsd: number;
}

export type Fit = { kind: "grant"; maxTokens: number; usd: number } | { kind: "wait" } | { kind: "stop"; cap: number };

/** Fits a call under every cap at once. `cap` is the index of the one that stops it. */
export function fitCall(bound: CallBound, caps: readonly Headroom[]): Fit {
  const tokensWithin = (usd: number): number =>
    usd < bound.inputUsd ? 0 : Math.floor((usd - bound.inputUsd) / (bound.usdPerOutputToken || Number.MIN_VALUE));
  const floor = Math.min(LIMITS.minOutputTokens, bound.maxTokens);
  const exhausted = caps.findIndex((cap) => tokensWithin(cap.leftUsd) < floor);
  if (exhausted >= 0) return { kind: "stop", cap: exhausted };
  if (caps.some((cap) => cap.reservedUsd > 0 && tokensWithin(cap.leftUsd - cap.reservedUsd) < bound.maxTokens)) {
    return { kind: "wait" };
  }
  const maxTokens = Math.min(bound.maxTokens, ...caps.map((cap) => tokensWithin(cap.leftUsd)));
  return { kind: "grant", maxTokens, usd: bound.inputUsd + maxTokens * bound.usdPerOutputToken };
}
