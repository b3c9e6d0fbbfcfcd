import { z } from "zod";
import type { Environment } from "../../core/environment.ts";
import { isRecord } from "../../core/json.ts";
import { listPrice } from "../../model/catalog.ts";
import type { ModelSettings, Price } from "../../model/model-settings.ts";
import { isProblem, parseFile } from "../parsing/document.ts";
import { nonNegative, validate } from "../parsing/fields.ts";
import { addressVariable, readCloud } from "./cloud.ts";
import { badSetting, listVariable, numberVariable, textVariable } from "./variables.ts";

const ALIAS_VARIABLES = {
  opus: ["ORCHESTRATE_MODEL_OPUS", "ANTHROPIC_DEFAULT_OPUS_MODEL"],
  sonnet: ["ORCHESTRATE_MODEL_SONNET", "ANTHROPIC_DEFAULT_SONNET_MODEL"],
  haiku: ["ORCHESTRATE_MODEL_HAIKU", "ANTHROPIC_DEFAULT_HAIKU_MODEL"],
} as const;

/** The cache's prices default to the API's usual multiples of the input price. */
const priceSchema = z
  .strictObject({
    input: nonNegative,
    output: nonNegative,
    cacheWrite5m: nonNegative.optional(),
    cacheWrite1h: nonNegative.optional(),
    cacheRead: nonNegative.optional(),
  })
  .transform(({ input, output, ...cache }): Price => ({ ...listPrice(input, output, input / 10), ...cache }));

function readPrices(env: Environment): ModelSettings["prices"] {
  const parsed = parseFile({ path: "prices.json", text: textVariable(env, "ORCHESTRATE_MODEL_PRICES") ?? "{}" });
  const remedy = 'Write it as {"model-id": {"input": 3, "output": 15}}, in US dollars per million tokens.';
  if (isProblem(parsed) || !isRecord(parsed.value))
    throw badSetting("ORCHESTRATE_MODEL_PRICES is not a JSON object.", remedy);
  const entries = Object.entries(parsed.value).map(([id, entry]) => {
    const schema: z.ZodType<Price | string> = /^claude-/.test(String(entry)) ? z.string() : priceSchema;
    const { value, invalid } = validate(z.record(z.string(), schema), { ...parsed, value: { [id]: entry } });
    if (invalid) throw badSetting(`ORCHESTRATE_MODEL_PRICES: ${invalid[0]?.message}`, remedy);
    return value;
  });
  return Object.assign({}, ...entries);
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
  const cloud = readCloud(env);
  // Claude Code's variables count only with a cloud, where they name what the account has access to.
  const aliases = Object.entries(ALIAS_VARIABLES).map(([alias, [own, claudeCode]]) => [
    alias,
    textVariable(env, own) ?? (cloud && textVariable(env, claudeCode)),
  ]);
  return {
    cloud,
    apiKey: textVariable(env, "ANTHROPIC_API_KEY"),
    authToken: textVariable(env, "ANTHROPIC_AUTH_TOKEN"),
    baseUrl: addressVariable(env, "ANTHROPIC_BASE_URL"),
    workspaceId: textVariable(env, "ANTHROPIC_WORKSPACE_ID"),
    headers: readHeaders(env),
    aliases: Object.fromEntries(aliases.filter(([, id]) => id)),
    prices: readPrices(env),
    retryForMs: numberVariable(env, "ORCHESTRATE_MODEL_PATIENCE_SECONDS", 600, 86_400) * 1000,
  };
}
