import { z } from "zod";
import type { Environment } from "../../core/environment.ts";
import type { ModelSettings, Price } from "../../model/model-settings.ts";
import { isHttpAddress } from "../mcp.ts";
import { isProblem, parseFile } from "../parsing/document.ts";
import { nonNegative, validate } from "../parsing/fields.ts";
import { badSetting, listVariable, numberVariable, textVariable } from "./variables.ts";

const ALIAS_VARIABLES = {
  opus: "ORCHESTRATE_MODEL_OPUS",
  sonnet: "ORCHESTRATE_MODEL_SONNET",
  haiku: "ORCHESTRATE_MODEL_HAIKU",
};

/** The cache's prices default to the API's usual multiples of the input price. */
const priceSchema = z
  .strictObject({
    input: nonNegative,
    output: nonNegative,
    cacheWrite5m: nonNegative.optional(),
    cacheWrite1h: nonNegative.optional(),
    cacheRead: nonNegative.optional(),
  })
  .transform(
    ({ input, output, cacheWrite5m = input * 1.25, cacheWrite1h = input * 2, cacheRead = input / 10 }): Price => ({
      input,
      output,
      cacheWrite5m,
      cacheWrite1h,
      cacheRead,
    }),
  );

function readPrices(env: Environment): Record<string, Price> {
  const parsed = parseFile({ path: "prices.json", text: textVariable(env, "ORCHESTRATE_MODEL_PRICES") ?? "{}" });
  const result = isProblem(parsed) ? undefined : validate(z.record(z.string(), priceSchema), parsed);
  if (result?.value) return result.value;
  const cause = result?.invalid[0]?.path.length ? `: ${result.invalid[0].problem.message}` : " is not a JSON object.";
  throw badSetting(
    `ORCHESTRATE_MODEL_PRICES${cause}`,
    'Write it as {"model-id": {"input": 3, "output": 15}}, in US dollars per million tokens.',
  );
}

function readHeaders(env: Environment): Record<string, string> {
  const headers = listVariable(env, "ANTHROPIC_CUSTOM_HEADERS", /\n/).map((line, index) => {
    const [, name, value] = /^([\w!#$%&'*+.^`|~-]+)\s*:\s*(.*)$/.exec(line) ?? [];
    if (name) return [name, value];
    throw badSetting(
      `Line ${index + 1} of ANTHROPIC_CUSTOM_HEADERS is not a header.`,
      'Write one "Name: value" on each line.',
    );
  });
  return Object.fromEntries(headers);
}

export function readModelSettings(env: Environment): ModelSettings {
  const baseUrl = textVariable(env, "ANTHROPIC_BASE_URL");
  if (baseUrl && !isHttpAddress(baseUrl))
    throw badSetting("ANTHROPIC_BASE_URL is not an address.", "Start it with https:// or http://.");
  const aliases = Object.entries(ALIAS_VARIABLES).map(([alias, name]) => [alias, textVariable(env, name)]);
  return {
    apiKey: textVariable(env, "ANTHROPIC_API_KEY"),
    authToken: textVariable(env, "ANTHROPIC_AUTH_TOKEN"),
    baseUrl,
    workspaceId: textVariable(env, "ANTHROPIC_WORKSPACE_ID"),
    headers: readHeaders(env),
    aliases: Object.fromEntries(aliases.filter(([, id]) => id)),
    prices: readPrices(env),
    retryForMs: numberVariable(env, "ORCHESTRATE_MODEL_PATIENCE_SECONDS", 600, 86_400) * 1000,
  };
}
