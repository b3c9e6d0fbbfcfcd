import Anthropic from "@anthropic-ai/sdk";
import { afterEach, beforeEach, expect, test } from "@jest/globals";
import sharp from "sharp";
import { renderPrompt } from "../../src/config/prompts.ts";
import { call, conversations, type ModelStandIn, say, startModel } from "../support/model/index.ts";

// The scenarios prove something only as long as the stand-in refuses what the API refuses.
let model: ModelStandIn;
let now: number;
beforeEach(async () => {
  now = 0;
  model = await startModel({ carpenter: call("saw") }, { now: () => now });
});
afterEach(() => model.close());

const text = (words, extra = {}) => ({ type: "text", text: words, ...extra });
const user = (...content) => ({ role: "user", content });
const marked = { cache_control: { type: "ephemeral" } };
const tools = [{ name: "saw", input_schema: { type: "object" } }];
const send = (fields = {}) =>
  new Anthropic({ apiKey: model.settings.apiKey, baseURL: model.url, maxRetries: 0 }).messages
    .stream({
      model: "claude-opus-5-5",
      max_tokens: 99,
      system: "carpenter",
      tools,
      messages: [user(text("Go"))],
      ...fields,
    })
    .finalMessage();

async function afterTurns(turns) {
  const messages = [user(text("Go"))];
  for (let turn = 0; turn < turns; turn++) {
    const { content } = await send({ messages });
    const result = { type: "tool_result", tool_use_id: content.at(-1).id, content: "sawn" };
    messages.push({ role: "assistant", content }, user(result));
  }
  return messages;
}

async function expectRefused(fields, words) {
  await expect(send(fields)).rejects.toMatchObject({ status: 400, apiMessage: expect.stringContaining(words) });
  expect(model.failures.splice(0)).toHaveLength(1);
}

const withProperties = (properties) => ({ tools: [{ name: "saw", input_schema: { type: "object", properties } }] });

test.each([
  [{ temperature: 1 }, "temperature"],
  [{ tool_choice: { type: "any" } }, "forced"],
  [{ thinking: { type: "enabled", budget_tokens: 1024 } }, "enabled"],
  [{ model: "claude-haiku-4-5", thinking: { type: "adaptive" } }, "adaptive"],
  [{ max_tokens: 200_000 }, "max_tokens"],
  [{ tools: [{ ...tools[0], name: "a.b" }] }, "a.b"],
  [withProperties({ point: { type: "array", items: [{ type: "number" }, { type: "number" }] } }), "2020-12"],
  [withProperties({ size: { type: "number", minimum: 0, exclusiveMinimum: true } }), "2020-12"],
  [withProperties({ "filter[name]": { type: "string" } }), "Property keys"],
  [{ messages: [user(text("Go")), { role: "assistant", content: "{" }] }, "prefill"],
  [{ messages: [user(text(" "))] }, "whitespace"],
  [{ messages: [user(text("\ud83c"))] }, "surrogate"],
  [{ messages: [user(...Array(5).fill(text("Go", marked)))] }, "maximum of 4"],
])("refuses %j", expectRefused);

test("refuses changed history, and takes moved markers and dropped thinking", async () => {
  const messages = await afterTurns(3);
  const without = (at) => messages.with(at, { role: "assistant", content: messages[at].content.slice(1) });
  const bound = "bound to a different conversation";
  await expectRefused({ messages: messages.with(0, user(text("Stop"))) }, bound);
  await expectRefused({ messages, system: "carpenter, today" }, bound);
  await expectRefused({ messages, tools: [] }, bound);
  await expectRefused({ messages: without(3) }, bound);
  await expectRefused({ messages: messages.with(6, user(text("Never mind"))) }, "tool_result");
  expect((await send({ messages: without(1).with(0, user(text("Go", marked))) })).stop_reason).toBe("tool_use");
});

test("refuses a picture in a result that is an error", async () => {
  const messages = await afterTurns(1);
  const png = await sharp({ create: { width: 4, height: 4, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: png.toString("base64") } };
  const result = { ...messages[2].content[0], content: [text("Jammed"), image] };
  await send({ messages: messages.with(2, user(result)) });
  await expectRefused({ messages: messages.with(2, user({ ...result, is_error: true })) }, "must be type text");
});

test("refuses a large image only once there are more than 20", async () => {
  const image = async (height) => {
    const png = await sharp({ create: { width: 4, height, channels: 3, background: "red" } })
      .png()
      .toBuffer();
    return { type: "image", source: { type: "base64", media_type: "image/png", data: png.toString("base64") } };
  };
  const twenty = [await image(2001), ...Array(19).fill(await image(4))];
  await send({ messages: [user(...twenty)] });
  await expectRefused({ messages: [user(...twenty, twenty[1])] }, "2000");
  await expectRefused({ messages: [user(await image(8001))] }, "8000");
});

test("reads from the cache only a long enough prefix that is marked, near and not expired", async () => {
  const read = async (...blocks) => (await send({ messages: [user(...blocks)] })).usage.cache_read_input_tokens > 0;
  const long = "plank ".repeat(1000);
  expect([await read(text("Go", marked)), await read(text("Go", marked))]).toEqual([false, false]);
  expect([await read(text(long, marked)), await read(text(long), text("more", marked))]).toEqual([false, true]);
  expect(await read(text(long))).toBe(false);
  expect(await read(text(long), ...Array(25).fill(text("far")), text("end", marked))).toBe(false);
  now += 301_000;
  expect(await read(text(long, marked))).toBe(false);
});

test("knows a built-in agent by its profile, and a repeated conversation by its prompt", async () => {
  model.script({ planner: conversations(say("first"), say("second")), test: say("wrong agent") });
  const system = renderPrompt("../planner").replace(/^---\n[\s\S]*?\n---\n\s*/, "");
  const reply = async (prompt) => (await send({ system, messages: [user(text(prompt))] })).content.at(-1).text;
  expect([await reply("a"), await reply("b"), await reply("a")]).toEqual(["first", "second", "first"]);
});

test.each([
  ["has no script", {}, /has no script/],
  ["throws", { carpenter: () => JSON.parse("{") }, /"carpenter" failed[\s\S]*JSON/],
  ["runs out of turns", { carpenter: [] }, /no reply for this turn/],
])("closing fails when an agent %s", async (_, scripts, message) => {
  await model.close();
  model = await startModel(scripts);
  await expect(send()).rejects.toMatchObject({ status: 400 });
  await expect(model.close()).rejects.toThrow(message);
  model.failures.length = 0;
});
