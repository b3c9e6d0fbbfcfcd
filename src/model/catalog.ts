import { Fault } from "../core/fault.ts";
import type { Cloud, ModelSettings, Price } from "./model-settings.ts";

export interface Model {
  /** The id as it is sent to the API. */
  id: string;
  price: Price;
  /** The price of a whole call whose prompt is longer than `overTokens`. */
  longPrompt?: { overTokens: number; price: Price };
  /** Whether calls cost the surcharge for regional inference, or how that follows from a reply's `inference_geo`. */
  regional: "yes" | "no" | "if-reported" | "unless-reported";
  windowTokens: number;
  maxOutputTokens: number;
  /** The model takes adaptive thinking and an effort. Models before 4.6 refuse them. */
  adaptive: boolean;
}

const DEFAULT_ALIASES = { opus: "claude-opus-5-5", sonnet: "claude-sonnet-5-5", haiku: "claude-haiku-5-5" };
export const ALIASES = Object.keys(DEFAULT_ALIASES);
const LARGE = { windowTokens: 1_000_000, maxOutputTokens: 128_000 };
const SMALL = { windowTokens: 200_000, maxOutputTokens: 64_000 };

/** Writing to the cache costs fixed multiples of the input price. */
export function listPrice(input: number, output: number, cacheRead: number): Price {
  return { input, output, cacheRead, cacheWrite5m: input * 1.25, cacheWrite1h: input * 2 };
}

const KNOWN: readonly (Omit<Model, "id" | "adaptive" | "regional"> & { names: string[] })[] = [
  { names: ["claude-opus-5-6", "claude-opus-5-5"], price: listPrice(4, 20, 0.2), ...LARGE },
  { names: ["claude-sonnet-5-6", "claude-sonnet-5-5"], price: listPrice(2, 10, 0.1), ...LARGE },
  {
    names: ["claude-haiku-5-5"],
    price: listPrice(0.1, 0.5, 0.01),
    longPrompt: { overTokens: 100_000, price: listPrice(0.5, 2.5, 0.05) },
    ...LARGE,
  },
  { names: ["claude-opus-5", "claude-opus-4-7"], price: listPrice(5, 25, 0.5), ...LARGE },
  { names: ["claude-opus-4-8", "claude-opus-4-6"], price: listPrice(5, 25, 0.5), ...SMALL },
  { names: ["claude-sonnet-5"], price: listPrice(2, 10, 0.2), ...LARGE },
  { names: ["claude-sonnet-4-6"], price: listPrice(3, 15, 0.3), ...LARGE },
  { names: ["claude-haiku-4-5"], price: listPrice(1, 5, 0.1), ...SMALL },
];

/** The name inside a dotted, dated, Bedrock, Google Cloud or gateway id. */
function plainName(id: string): string | undefined {
  return /(?:^|[./])(claude-[a-z]+(?:[-.]\d{1,2}){1,2})(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?(?:\[1m\])?$/
    .exec(id.toLowerCase())?.[1]
    ?.replace(".", "-");
}

function wireId(id: string, { cloud, baseUrl }: ModelSettings): string {
  // Foundry's ids are the names of deployments, which can be anything.
  const name = cloud?.name === "foundry" ? undefined : plainName(id);
  if (name === undefined) return id;
  if (cloud?.name === "bedrock") {
    return /(^|[./])anthropic\.claude-/.test(id) ? id : `${cloud.profilePrefix}.anthropic.${name}`;
  }
  // Vertex puts an @ before an older model's date.
  if (cloud) return name + (/[-@](\d{8})/.exec(id)?.[0].replace("-", "@") ?? "");
  if (/^claude-[a-z\d-]+\d{8}$/.test(id)) return id;
  // A gateway routes by its own spelling, while Anthropic's API knows only the plain name.
  const gatewaySpelling = !/^claude-/i.test(id) || id.includes("@");
  return baseUrl && gatewaySpelling ? id : name;
}

function regionalPricing(id: string, cloud: Cloud | undefined): Model["regional"] {
  if (!cloud) return "if-reported";
  // Nothing in a Foundry request shows whether its deployment is in a data zone.
  if (cloud.name === "foundry") return "unless-reported";
  const isGlobal = cloud.name === "vertex" ? cloud.region === "global" : /(^|\/)global\./.test(id);
  return isGlobal ? "no" : "yes";
}

function unpriced(written: string, cloud: Cloud | undefined): Fault {
  const example = cloud ? `, as in {"${written}": "claude-opus-5-5"} if that is the model behind it` : "";
  return new Fault(
    "model-price-unknown",
    `The model "${written}" has no known price, so no budget could be held.`,
    `Use opus, sonnet or haiku, or have the operator add "${written}" to ORCHESTRATE_MODEL_PRICES${example}.`,
    { reach: "run" },
  );
}

export function findModel(aliasOrId: string, settings: ModelSettings): Model {
  const { cloud } = settings;
  const aliases = new Map(Object.entries({ ...DEFAULT_ALIASES, ...settings.aliases }));
  const written = aliases.get(aliasOrId.trim().toLowerCase()) ?? aliasOrId.trim();
  const id = wireId(cloud ? written.replace(/\[1m\]$/, "") : written, settings);
  const prices = new Map(Object.entries(settings.prices));
  const entry = prices.get(written) ?? prices.get(id) ?? prices.get(plainName(written) ?? written);
  const ownPrice = typeof entry === "string" ? undefined : entry;
  const name = plainName(typeof entry === "string" ? entry : written) ?? written;
  const known = KNOWN.find(({ names }) => names.includes(name));
  const chosenPrice = ownPrice ?? known?.price;
  if (!chosenPrice) throw unpriced(written, cloud);
  if (cloud?.name === "bedrock" && /claude-(3|[a-z]+-4(-[0-6])?$)/.test(name)) {
    const message = `Amazon Bedrock serves ${name} only through an older version of the Messages API.`;
    const remedy = "Choose Claude 4.7 or later, in the profile or in ORCHESTRATE_MODEL_OPUS, _SONNET or _HAIKU.";
    throw new Fault("model-not-found", message, remedy, { reach: "run" });
  }
  return {
    id,
    price: chosenPrice,
    longPrompt: ownPrice ? undefined : known?.longPrompt,
    regional: ownPrice ? "no" : regionalPricing(id, cloud),
    windowTokens: (known ?? SMALL).windowTokens,
    maxOutputTokens: (known ?? SMALL).maxOutputTokens,
    adaptive: !/claude-(3|[a-z]+-4(-[0-5])?$)/.test(name),
  };
}
