import { findModel } from "../../src/model/catalog.ts";
import { priceUsage } from "../../src/model/cost.ts";
import type { RecordedRequest } from "../../test/support/model/index.ts";
import { printTable, sum, whole } from "./figures.ts";

const LIST_PRICES = { headers: {}, aliases: {}, prices: {}, retryForMs: 0 };

/** Cached or not. */
export function inputTokens(requests: readonly RecordedRequest[]): number {
  return sum(
    requests.map(({ usage }) => usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens),
  );
}

export function cachedShare(requests: readonly RecordedRequest[]): number {
  return sum(requests.map(({ usage }) => usage.cache_read_input_tokens)) / inputTokens(requests);
}

/** What the stand-in reported, at list prices. */
export function costUsd(requests: readonly RecordedRequest[]): number {
  return sum(requests.map(({ usage, model }) => priceUsage(usage, findModel(model, LIST_PRICES)).costUsd));
}

export function printCalls(requests: readonly RecordedRequest[]): void {
  const rows = requests.map((request) => {
    const { agent, model, ask, turn, usage } = request;
    const tokens = [usage.cache_read_input_tokens, usage.cache_creation_input_tokens, usage.input_tokens];
    const cents = (costUsd([request]) * 100).toFixed(2);
    return [`${agent} ${ask}.${turn}`, model, ...[...tokens, usage.output_tokens].map(whole), cents];
  });
  printTable([["Call", "Model", "Cache read", "Cache write", "Other input", "Output", "Cents"], ...rows]);
}
