import { expect, test } from "@jest/globals";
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
