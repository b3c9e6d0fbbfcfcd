import type Anthropic from "@anthropic-ai/sdk";
import type { CallBound, Usage } from "../core/budget.ts";
import type { Model } from "./catalog.ts";
import type { Price } from "./model-settings.ts";
import type { ModelRequest } from "./request.ts";
import { measureTokens } from "./size.ts";

const MILLION = 1_000_000;
const REGIONAL_SURCHARGE = 1.1;

/** The factor on the list price, going by where a reply says that it ran. Without a reply, the highest possible. */
export function priceFactor(model: Model, usage?: Anthropic.Usage): number {
  const geo = usage && (usage.inference_geo || "not_available");
  const isGlobal = {
    yes: false,
    no: true,
    "if-reported": geo === "global" || geo === "not_available",
    "unless-reported": geo === "global",
  }[model.regional];
  return isGlobal ? 1 : REGIONAL_SURCHARGE;
}

function priceAt(model: Model, promptTokens: number): Price {
  return model.longPrompt && promptTokens > model.longPrompt.overTokens ? model.longPrompt.price : model.price;
}

/** The most that a call can cost. It assumes that the cache has expired, and the whole prompt is written to it again. */
export async function boundCall(request: ModelRequest, model: Model, factor: number): Promise<CallBound> {
  const { atMost } = await measureTokens(request);
  const price = priceAt(model, atMost);
  return {
    inputUsd: (factor * atMost * Math.max(price.cacheWrite5m, price.input, price.cacheRead)) / MILLION,
    usdPerOutputToken: (factor * price.output) / MILLION,
    maxTokens: Math.min(request.maxTokens, model.maxOutputTokens),
  };
}

export function promptTokens(usage: Anthropic.Usage): number {
  return usage.input_tokens + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0);
}

export function priceUsage(usage: Anthropic.Usage, model: Model): Usage {
  const price = priceAt(model, promptTokens(usage));
  const read = usage.cache_read_input_tokens ?? 0;
  const written = usage.cache_creation_input_tokens ?? 0;
  // A gateway may choose the longer lifetime by itself.
  const forAnHour = usage.cache_creation?.ephemeral_1h_input_tokens ?? 0;
  const microUsd =
    usage.input_tokens * price.input +
    read * price.cacheRead +
    forAnHour * price.cacheWrite1h +
    (written - forAnHour) * price.cacheWrite5m +
    usage.output_tokens * price.output;
  return {
    calls: 1,
    inputTokens: usage.input_tokens,
    cacheReadTokens: read,
    cacheWriteTokens: written,
    outputTokens: usage.output_tokens,
    costUsd: (priceFactor(model, usage) * microUsd) / MILLION,
  };
}

/** A call whose real usage never arrived. */
export function lostCall(costUsd: number): Usage {
  return { calls: 1, inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0, costUsd };
}
