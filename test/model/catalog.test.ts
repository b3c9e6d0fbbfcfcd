import { expect, test } from "@jest/globals";
import { readModelSettings } from "../../src/config/operator/model-settings.ts";
import { readOperator } from "../../src/config/operator/read.ts";
import { createModelClient } from "../../src/model/client.ts";

const client = (settings = {}) =>
  createModelClient({ headers: {}, aliases: {}, prices: {}, retryForMs: 0, ...settings });
const gateway = { baseUrl: "http://127.0.0.1:1" };
const price = { input: 1, output: 2, cacheWrite5m: 3, cacheWrite1h: 4, cacheRead: 5 };

test.each([
  ["opus", "claude-opus-5-5", 4],
  [" Sonnet ", "claude-sonnet-5-5", 2],
  ["haiku", "claude-haiku-5-5", 0.1],
  ["claude-opus-4-7", "claude-opus-4-7", 5],
  ["claude-opus-4.6", "claude-opus-4-6", 5],
  ["claude-sonnet-5", "claude-sonnet-5", 2],
  ["claude-haiku-4-5-20251001", "claude-haiku-4-5-20251001", 1],
  ["global.anthropic.claude-sonnet-5-6", "claude-sonnet-5-6", 2],
  ["us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5", 1],
  ["claude-sonnet-4-6[1m]", "claude-sonnet-4-6", 3],
])("%s is %s at Anthropic's own API", (written, id, input) => {
  expect(client().resolve(written)).toBe(id);
  expect(client().describe(written).price.input).toBe(input);
});

test.each(["global.anthropic.claude-sonnet-4-6", "anthropic/claude-sonnet-4.6", "claude-sonnet-4-6@20260217"])(
  "a gateway gets %s as it is written, at the model's price",
  (id) => {
    expect(client(gateway).describe(id)).toMatchObject({ id, price: { input: 3, output: 15 } });
  },
);

test.each(["claude-opus-9", "claude-opus-5-9", "gpt-5", "constructor", ""])("%j has no price, and is refused", (id) => {
  expect(() => client().resolve(id)).toThrow(
    expect.objectContaining({ reach: "run", remedy: expect.stringContaining("ORCHESTRATE_MODEL_PRICES") }),
  );
});

test("the operator's aliases and prices come before the defaults", () => {
  const own = client({ aliases: { opus: "house-model" }, prices: { "house-model": price, "claude-haiku-5-5": price } });
  expect(own.describe("opus")).toMatchObject({ id: "house-model", price });
  expect(own.describe("haiku")).toMatchObject({ price, longPrompt: undefined });
  expect(own.resolve("sonnet")).toBe("claude-sonnet-5-5");
});

const BEDROCK = { CLAUDE_CODE_USE_BEDROCK: "1" };
const VERTEX = { CLAUDE_CODE_USE_VERTEX: "true", CLOUD_ML_REGION: "global" };
const FOUNDRY = { CLAUDE_CODE_USE_FOUNDRY: "1" };
const withEnv = (env) => createModelClient(readModelSettings(env));

test.each([
  [BEDROCK, "haiku", "global.anthropic.claude-haiku-5-5"],
  [BEDROCK, "claude-opus-4.7", "global.anthropic.claude-opus-4-7"],
  [BEDROCK, "us.anthropic.claude-sonnet-5-6[1m]", "us.anthropic.claude-sonnet-5-6"],
  [{ ...BEDROCK, AWS_REGION: "us-gov-west-1" }, "opus", "us-gov.anthropic.claude-opus-5-5"],
  [
    { ...BEDROCK, ANTHROPIC_DEFAULT_OPUS_MODEL: "eu.anthropic.claude-opus-5-6" },
    "opus",
    "eu.anthropic.claude-opus-5-6",
  ],
  [VERTEX, "global.anthropic.claude-sonnet-5-6", "claude-sonnet-5-6"],
  [VERTEX, "claude-haiku-4-5-20251001", "claude-haiku-4-5@20251001"],
  [FOUNDRY, "sonnet", "claude-sonnet-5-5"],
  [{ CLAUDE_CODE_USE_BEDROCK: "0", ANTHROPIC_DEFAULT_OPUS_MODEL: "claude-opus-5-6" }, "opus", "claude-opus-5-5"],
])("with %j, %s is sent as %s", (env, written, id) => {
  expect([withEnv(env).resolve(written), withEnv(env).resolve(id)]).toEqual([id, id]);
});

test("a deployment's name needs a price, or the name of the model behind it", () => {
  const env = { ...FOUNDRY, ORCHESTRATE_MODEL_HAIKU: "quick" };
  expect(() => withEnv(env).resolve("haiku")).toThrow(expect.objectContaining({ code: "model-price-unknown" }));
  const named = withEnv({ ...env, ORCHESTRATE_MODEL_PRICES: '{"quick": "claude-haiku-4-5"}' });
  expect(named.describe("haiku")).toMatchObject({ id: "quick", price: { input: 1 }, adaptive: false });
});

test.each([
  [BEDROCK, "claude-sonnet-4-6", "older version"],
  [{ ...BEDROCK, ...VERTEX }, "opus", "CLAUDE_CODE_USE_BEDROCK and CLAUDE_CODE_USE_VERTEX"],
  [{ CLAUDE_CODE_USE_BEDROCK: "ture" }, "opus", "CLAUDE_CODE_USE_BEDROCK"],
  [{ ...FOUNDRY, ANTHROPIC_FOUNDRY_RESOURCE: "https://shop.example.com" }, "opus", "ANTHROPIC_FOUNDRY_RESOURCE"],
  [{ ORCHESTRATE_MODEL_PRICES: '{"m": {"input": 1}}' }, "opus", "output"],
])("%j with %s is refused by name", (env, model, words) => {
  expect(() => withEnv(env).resolve(model)).toThrow(words);
});

test("the chosen cloud's credentials are redacted, and another tool's are left alone", async () => {
  const keys = { AWS_SECRET_ACCESS_KEY: "aws-secret", AWS_BEARER_TOKEN_BEDROCK: "api-key" };
  expect((await readOperator({ ...BEDROCK, ...keys })).secrets).toEqual(["aws-secret", "api-key"]);
  expect((await readOperator(keys)).secrets).toEqual([]);
});
