import { once } from "node:events";
import { createServer } from "node:http";
import { afterEach, beforeEach, describe, expect, test } from "@jest/globals";
import { readModelSettings } from "../../src/config/operator/model-settings.ts";
import { Stop } from "../../src/core/fault.ts";
import { findModel } from "../../src/model/catalog.ts";
import { createModelClient } from "../../src/model/client.ts";
import { priceUsage } from "../../src/model/cost.ts";
import {
  costing,
  cutStream,
  endEarly,
  hang,
  httpError,
  type ModelStandIn,
  say,
  spendLimit,
  startModel,
  streamError,
} from "../support/model/index.ts";
import { listingLedger } from "../support/model/runtime.ts";

let model: ModelStandIn;
let elapsed: number;
let fault: () => unknown;
const clock = {
  now: () => elapsed,
  async sleep(ms) {
    elapsed += ms;
  },
};

beforeEach(async () => {
  elapsed = 0;
  fault = () => undefined;
  model = await startModel({ carpenter: say("Hello.") }, { fault: () => fault() });
});
afterEach(() => model.close());

const asking = (text) => [{ role: "user", content: [{ type: "text", text }] }];

function caller(settings = {}, capUsd = 20) {
  const client = createModelClient({ ...model.settings, ...settings }, clock);
  const ledger = listingLedger(capUsd);
  const usage = [];
  const base = { model: "opus", effort: "high", maxTokens: 16_000, sharedBlocks: [], tools: [] };
  const send = (request = {}, options = {}) =>
    client.send(
      { ...base, system: "You are a carpenter.", messages: asking("Hello?"), ...request },
      { ledger, signal: new AbortController().signal, onUsage: (one) => usage.push(one), ...options },
    );
  return { send, ledger, usage };
}

async function serving(handler, use) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    await use(`http://127.0.0.1:${server.address().port}`);
  } finally {
    server.closeAllConnections();
    server.close();
  }
}

describe("requests", () => {
  test("a gateway gets the token and the operator's headers", async () => {
    await caller({ apiKey: undefined, authToken: model.settings.apiKey, headers: { "X-Team": "web" } }).send();
    expect(model.requests[0].headers["x-team"]).toBe("web");
  });

  test("a gateway can be authorised by a header alone", async () => {
    const headers = { authorization: `Bearer ${model.settings.apiKey}` };
    expect((await caller({ apiKey: undefined, headers }).send()).stopReason).toBe("end_turn");
  });

  test("a key for several workspaces is told its workspace, or the run stops and names the setting", async () => {
    await model.close();
    model = await startModel({ carpenter: say("Hello.") }, { workspaceId: "wrkspc_1" });
    await expect(caller().send()).rejects.toMatchObject({
      reach: "run",
      remedy: expect.stringContaining("ANTHROPIC_WORKSPACE_ID"),
    });
    const { send } = caller(readModelSettings({ ...model.env, ANTHROPIC_WORKSPACE_ID: "wrkspc_1" }));
    expect((await send()).stopReason).toBe("end_turn");
  });

  test("thinking and effort go only to the models that take them", async () => {
    const { send } = caller();
    await send({ model: "claude-sonnet-4-6" });
    await send({ model: "claude-haiku-4-5", maxTokens: 128_000 });
    expect(model.requests[0].body).toMatchObject({ thinking: { type: "adaptive" }, output_config: { effort: "high" } });
    expect(model.requests[1].body).not.toHaveProperty("thinking");
    expect(model.requests[1].body.max_tokens).toBe(64_000);
  });
});

describe("faults that pass", () => {
  test("two minutes of overload are ridden out, and cost nothing", async () => {
    fault = () => (elapsed < 120_000 ? httpError(529, { headers: {} }) : undefined);
    const { send, ledger, usage } = caller();
    expect((await send()).content.at(-1).text).toBe("Hello.");
    expect(model.requests.length).toBeLessThan(15);
    expect(ledger.entries.slice(0, -1).map(({ charged }) => charged)).toEqual(Array(model.requests.length - 1).fill(0));
    expect(usage).toHaveLength(1);
  });

  test.each([
    ["an error as the first event", streamError({ reaches: "nothing" })],
    ["an error after message_start", streamError({ reaches: "start" })],
    ["a cut before the first event", { ...cutStream(), reaches: "nothing" }],
    ["an end after message_start", { ...endEarly(), reaches: "start" }],
  ])("two minutes of streams with %s are ridden out, at the cost that the API reported", async (_, reply) => {
    fault = () => (elapsed < 120_000 ? reply : undefined);
    const { send, ledger, usage } = caller();
    expect((await send({ messages: asking("plank ".repeat(2000)) })).content.at(-1).text).toBe("Hello.");
    const billed = model.requests.flatMap((request) => request.usage ?? []);
    const microUsd = billed.map(
      (one) =>
        one.input_tokens * 4 +
        one.cache_creation_input_tokens * 5 +
        one.cache_read_input_tokens * 0.2 +
        one.output_tokens * 20,
    );
    expect(model.requests.length).toBeGreaterThan(5);
    expect(usage).toHaveLength(billed.length);
    expect((await ledger.spentUsd()) * 1e6).toBeCloseTo(microUsd.reduce((sum, one) => sum + one));
  });

  test("an overload in the middle of a reply is ridden out too, and charged for what had arrived", async () => {
    fault = () => (elapsed < 120_000 ? { ...streamError(), ...say("plank ".repeat(1000)) } : undefined);
    const { send, usage } = caller();
    await send();
    const generated = model.requests[0].usage.output_tokens;
    expect(usage[0].outputTokens).toBeGreaterThanOrEqual(generated);
    expect(usage[0].outputTokens).toBeLessThan(generated * 1.5);
  });

  test("connections that are reset before any answer are ridden out, and cost nothing", () =>
    serving(
      (request) => request.socket.destroy(),
      async (baseUrl) => {
        const { send, ledger } = caller({ baseUrl, retryForMs: 120_000 });
        await expect(send()).rejects.toThrow(/in 120 s/);
        expect(await ledger.spentUsd()).toBe(0);
      },
    ));

  test("a rate limit's retry-after is obeyed", async () => {
    model.inject(httpError(429, { headers: { "retry-after": "42" } }));
    await caller().send();
    expect(elapsed).toBe(42_000);
  });

  test.each([
    ["is cut", cutStream()],
    ["ends early", endEarly()],
  ])("a stream that %s is sent again, and charged its reservation", async (_, reply) => {
    model.inject(reply);
    const { send, ledger, usage } = caller();
    expect((await send()).content.at(-1).text).toBe("Hello.");
    const [lost, good] = ledger.entries;
    expect(lost.charged).toBe(lost.reserved);
    expect(usage.map(({ costUsd }) => costUsd)).toEqual([lost.reserved, good.charged]);
  });
});

describe("faults that last", () => {
  test.each([
    ["model-spend-limit", "run", spendLimit()],
    ["model-spend-limit", "run", httpError(402)],
    ["model-spend-limit", "run", httpError(400, { message: "You have reached your specified API usage limits." })],
    ["model-retention", "run", httpError(400, { message: "This model requires 30-day data retention." })],
    ["model-account", "run", httpError(400, { errorCode: "organization_on_hold" })],
    ["model-account", "run", httpError(400, { message: "This organization has been disabled." })],
    ["model-account", "run", httpError(400, { errorCode: "cmek_key_disabled" })],
    ["model-account", "run", httpError(400, { errorCode: "inference_geo_required" })],
    ["model-account", "run", httpError(400, { errorCode: "claude_code_key_creator_not_member" })],
    ["model-spend-limit", "run", streamError({ reaches: "nothing", error: { type: "billing_error", message: "No" } })],
    ["model-request-refused", "agent", httpError(400, { errorCode: "request_json_values_limit_exceeded" })],
    ["model-forbidden", "run", httpError(403)],
    ["model-not-found", "run", httpError(404)],
    ["model-unavailable", "run", httpError(429, { headers: { "retry-after": "86400" } })],
    ["context-full", "agent", httpError(413)],
    ["model-request-refused", "agent", httpError(400)],
  ])("%s has reach %s, is not retried and is free", async (code, reach, reply) => {
    model.inject(reply);
    const { send, ledger } = caller();
    await expect(send()).rejects.toMatchObject({ code, reach });
    expect(ledger.entries).toMatchObject([{ charged: 0 }]);
  });

  test.each([
    ["a wrong key", { apiKey: "wrong-key" }, "model-key"],
    ["no key", { apiKey: undefined, baseUrl: undefined }, "model-key"],
    ["a key with a line break", { apiKey: "two-halves\nof-a-key" }, "model-misconfigured"],
    ["an address that is none", { baseUrl: "not an address" }, "model-misconfigured"],
  ])("%s stops the run at once, and the key is not shown", async (_, settings, code) => {
    const { send, ledger } = caller(settings);
    const error = await send().catch((caught) => caught);
    expect(error).toMatchObject({ code, reach: "run", remedy: expect.stringContaining("ANTHROPIC_") });
    expect(error.message).not.toMatch(/wrong-key|two-halves/);
    expect([elapsed, await ledger.spentUsd()]).toEqual([0, 0]);
  });

  test("an address that serves a web page is named as the cause, and is free", () =>
    serving(
      (_, response) => response.writeHead(200, { "content-type": "text/html" }).end("<h1>Sign in</h1>"),
      async (baseUrl) => {
        const { send, ledger } = caller({ baseUrl });
        await expect(send()).rejects.toThrow("text/html");
        expect(ledger.entries).toMatchObject([{ charged: 0 }]);
      },
    ));

  test("overload beyond the operator's patience stops the run, with the cause", async () => {
    fault = () => httpError(529, { headers: {} });
    await expect(caller({ retryForMs: 60_000 }).send()).rejects.toMatchObject({
      code: "model-unavailable",
      reach: "run",
      message: expect.stringMatching(/in 60 s \(529: overloaded/),
    });
  });

  test("an API that cannot be reached costs nothing", async () => {
    const gone = await startModel();
    await gone.close();
    const { send, ledger } = caller({ baseUrl: gone.url, retryForMs: 5000 });
    await expect(send()).rejects.toThrow("ECONNREFUSED");
    expect(await ledger.spentUsd()).toBe(0);
  });

  test("a gateway that cuts every stream is given up on before it drains the budget", async () => {
    fault = cutStream;
    const { send, ledger } = caller();
    await expect(send()).rejects.toMatchObject({ code: "model-unavailable" });
    expect(ledger.entries).toHaveLength(5);
  });

  test("an abort in mid-stream rejects with its reason, and is charged the reservation", async () => {
    model.inject(hang());
    const controller = new AbortController();
    const reason = new Stop("cancelled", "Cancelled.");
    const { send, ledger } = caller();
    await expect(send({}, { signal: controller.signal, onStreaming: () => controller.abort(reason) })).rejects.toBe(
      reason,
    );
    expect(ledger.entries[0].charged).toBe(ledger.entries[0].reserved);
  });

  test("an abort ends the wait between attempts", async () => {
    model.inject(httpError(429, { headers: { "retry-after": "500" } }));
    const controller = new AbortController();
    const reason = new Stop("handed-back", "Shutting down.");
    const charge = async () => void setImmediate(() => controller.abort(reason));
    const ledger = { reserve: async () => ({ maxTokens: 100, usd: 1, charge }) };
    const request = { model: "opus", system: "carpenter", tools: [], messages: asking("?"), sharedBlocks: [] };
    await expect(createModelClient(model.settings).send(request, { ledger, signal: controller.signal })).rejects.toBe(
      reason,
    );
  });
});

describe("money", () => {
  const long = "plank ".repeat(20_000);

  test.each([
    ["opus", long, { write: 5, read: 0.2, input: 4, output: 20 }],
    ["haiku", long, { write: 0.125, read: 0.01, input: 0.1, output: 0.5 }],
    ["haiku", long.repeat(4), { write: 0.625, read: 0.05, input: 0.5, output: 2.5 }],
  ])("%s is charged its list prices (case %#)", async (name, text, price) => {
    model.script({ carpenter: costing(1000, say("Hello.")) });
    const { send, usage } = caller();
    await send({ model: name, messages: asking(text) });
    await send({ model: name, messages: asking(text) });
    const { cacheWriteTokens: tokens, inputTokens } = usage[0];
    const rest = inputTokens * price.input + 1000 * price.output;
    expect(tokens).toBeGreaterThanOrEqual(text.length / 4);
    expect(usage[0].costUsd * 1e6).toBeCloseTo(tokens * price.write + rest);
    expect(usage[1].costUsd * 1e6).toBeCloseTo(tokens * price.read + rest);
  });

  test("a cache entry that is reported to last an hour is charged at that price", () => {
    const cache_creation = { ephemeral_1h_input_tokens: 600, ephemeral_5m_input_tokens: 400 };
    const used = { input_tokens: 0, output_tokens: 0, cache_creation_input_tokens: 1000, cache_creation };
    expect(priceUsage(used, findModel("opus", model.settings)).costUsd * 1e6).toBeCloseTo(600 * 8 + 400 * 5);
  });

  test("inference in the US only costs a tenth more, and even the first call stays within the budget", async () => {
    await model.close();
    model = await startModel({ carpenter: costing(128_000, say("Hello.")) }, { inferenceGeo: "us" });
    const { send, ledger, usage } = caller({}, 1);
    await send({ maxTokens: 128_000 });
    expect(usage[0].costUsd * 1e6).toBeCloseTo(1.1 * (usage[0].inputTokens * 4 + usage[0].outputTokens * 20));
    expect(await ledger.spentUsd()).toBeGreaterThan(0.99);
    expect(await ledger.spentUsd()).toBeLessThanOrEqual(1);
  });

  test("a first call reserves enough for a token in every byte", async () => {
    const { send, ledger } = caller();
    await send({ messages: asking("木".repeat(10_000)) });
    expect(ledger.entries[0].reserved * 1e6).toBeGreaterThan(30_000 * 5 + 16_000 * 20);
  });

  test("a later call reserves within 2% of its cost, when the cache has lapsed and all output is used", async () => {
    const { send, ledger } = caller();
    const first = await send({ messages: asking(long) });
    model.script({ carpenter: costing(16_000, say("Hello.")) });
    const messages = [...asking(long), { role: "assistant", content: first.content }, ...asking("And now?")];
    await send({ messages, effort: "low", counted: { messages: 2, tokens: first.contextTokens } });
    const { reserved, charged } = ledger.entries[1];
    expect(model.requests[1].usage.cache_read_input_tokens).toBe(0);
    expect(reserved).toBeGreaterThanOrEqual(charged);
    expect(reserved).toBeLessThan(charged * 1.02);
  });

  test("a call shrinks to the money that is left, and none is made below the floor", async () => {
    model.script({ carpenter: costing(16_000, say("Hello.")) });
    const { send, ledger } = caller({}, 0.2);
    await send();
    await expect(send()).rejects.toMatchObject({ reach: "budget" });
    expect(model.requests).toHaveLength(1);
    expect(model.requests[0].body.max_tokens).toBeLessThan(10_000);
    expect(await ledger.spentUsd()).toBeLessThanOrEqual(0.2);
  });
});
