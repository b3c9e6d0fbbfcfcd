import { Fault } from "../core/fault.ts";
import type { ModelSettings, Price } from "./model-settings.ts";

export interface Model {
  /** The id as it is sent to the API. */
  id: string;
  price: Price;
  /** The price of a whole call whose prompt is longer than `overTokens`. */
  longPrompt?: { overTokens: number; price: Price };
  /** Whether calls cost the surcharge for regional inference, or whether only a reply shows that. */
  regional: "no" | "if-reported";
  windowTokens: number;
  maxOutputTokens: number;
  /** The model takes adaptive thinking and an effort. Models before 4.6 refuse them. */
  adaptive: boolean;
}

const DEFAULT_ALIASES = { opus: "claude-opus-5-5", sonnet: "claude-sonnet-5-5", haiku: "claude-haiku-5-5" };
export const ALIASES = Object.keys(DEFAULT_ALIASES);
const LARGE = { windowTokens: 1_000_000, maxOutputTokens: 128_000 };
const SMALL = { windowTokens: 200_000, maxOutputTokens: 64_000 };

function price(input: number, output: number, cacheRead: number): Price {
  return { input, output, cacheRead, cacheWrite5m: input * 1.25, cacheWrite1h: input * 2 };
}

const KNOWN: readonly (Omit<Model, "id" | "adaptive" | "regional"> & { names: string[] })[] = [
  { names: ["claude-opus-5-6", "claude-opus-5-5"], price: price(4, 20, 0.2), ...LARGE },
  { names: ["claude-sonnet-5-6", "claude-sonnet-5-5"], price: price(2, 10, 0.1), ...LARGE },
  {
    names: ["claude-haiku-5-5"],
    price: price(0.1, 0.5, 0.01),
    longPrompt: { overTokens: 100_000, price: price(0.5, 2.5, 0.05) },
    ...LARGE,
  },
  { names: ["claude-opus-5", "claude-opus-4-7"], price: price(5, 25, 0.5), ...LARGE },
  { names: ["claude-opus-4-8", "claude-opus-4-6"], price: price(5, 25, 0.5), ...SMALL },
  { names: ["claude-sonnet-5"], price: price(2, 10, 0.2), ...LARGE },
  { names: ["claude-sonnet-4-6"], price: price(3, 15, 0.3), ...LARGE },
  { names: ["claude-haiku-4-5"], price: price(1, 5, 0.1), ...SMALL },
];

/** The name inside a dotted, dated, Bedrock, Google Cloud or gateway id. */
function plainName(id: string): string | undefined {
  return /(?:^|[./])(claude-[a-z]+(?:[-.]\d{1,2}){1,2})(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?(?:\[1m\])?$/
    .exec(id.toLowerCase())?.[1]
    ?.replace(".", "-");
}

function wireId(id: string, settings: ModelSettings): string {
  const name = plainName(id);
  if (name === undefined || /^claude-[a-z\d-]+\d{8}$/.test(id)) return id;
  // A gateway routes by its own spelling, while Anthropic's API knows only the plain name.
  const gatewaySpelling = !/^claude-/i.test(id) || id.includes("@");
  return settings.baseUrl && gatewaySpelling ? id : name;
}

export function findModel(aliasOrId: string, settings: ModelSettings): Model {
  const aliases = new Map(Object.entries({ ...DEFAULT_ALIASES, ...settings.aliases }));
  const written = aliases.get(aliasOrId.trim().toLowerCase()) ?? aliasOrId.trim();
  const name = plainName(written) ?? written;
  const prices = new Map(Object.entries(settings.prices));
  const ownPrice = prices.get(written) ?? prices.get(name);
  const known = KNOWN.find((entry) => entry.names.includes(name));
  const chosenPrice = ownPrice ?? known?.price;
  if (!chosenPrice) {
    throw new Fault(
      "model-price-unknown",
      `The model "${written}" has no known price, so no budget could be held.`,
      `Use opus, sonnet or haiku, or have the operator add "${written}" to ORCHESTRATE_MODEL_PRICES.`,
      { reach: "run" },
    );
  }
  return {
    id: wireId(written, settings),
    price: chosenPrice,
    longPrompt: ownPrice ? undefined : known?.longPrompt,
    regional: ownPrice ? "no" : "if-reported",
    windowTokens: (known ?? SMALL).windowTokens,
    maxOutputTokens: (known ?? SMALL).maxOutputTokens,
    adaptive: !/claude-(3|[a-z]+-4(-[0-5])?$)/.test(name),
  };
}
