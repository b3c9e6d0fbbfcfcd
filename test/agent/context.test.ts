import { afterEach, describe, expect, jest, test } from "@jest/globals";
import sharp from "sharp";
import { z } from "zod";
import { defineTool } from "../../src/agent/tools/define.ts";
import { LIMITS } from "../../src/core/limits.ts";
import { asks, call, httpError, say, stop, submit, together, write } from "../support/model/index.ts";
import { agentWith, done, picture } from "./harness.ts";

const text = (words, shared = false) => ({ type: "text", text: words, shared });
const image = (bytes) => ({ type: "image", bytes });
const tool = (name, run) => defineTool({ name, description: name, schema: z.object({}), ordered: false, run });
const wantsSummary = (request) => request.said.includes("Write a hand-over");
const continued = (request) => request.firstPrompt.includes("<summary>");
const diff = "+ a changed line\n".repeat(2000);

describe("caching", () => {
  test("each turn reads all of the one before from the cache, also after a turn of many calls", async () => {
    const many = together(...Array(LIMITS.toolCallsPerTurn).fill(call("look")));
    const { run, usage } = await agentWith([call("look"), many, many, done]);
    await run({ prompt: [text(diff, true), text("Scope one.")], extraTools: [tool("look", () => "seen")] });
    const cached = usage.map((one) => one.cacheReadTokens + one.cacheWriteTokens);
    expect(usage.map((one) => one.cacheReadTokens)).toEqual([0, ...cached.slice(0, -1)]);
  });

  test("a shared part is paid for once, by the conversation that starts first", async () => {
    const { run, model } = await agentWith(done);
    const scan = (scope, more = {}) => run({ prompt: [text(""), text(diff, true), text(scope)], ...more });
    const others = [];
    await scan("One.", { onStreaming: () => others.push(scan("Two."), scan("Three.")) });
    await Promise.all(others);
    const written = model.requests.map(({ usage }) => usage.cache_creation_input_tokens);
    expect(written).toHaveLength(3);
    expect(written[0]).toBeGreaterThan(diff.length / 4);
    expect(written[1] + written[2]).toBeLessThan(10);
  });
});

describe("resuming", () => {
  test("goes on from the blob, from the cache, after four minutes and a change of AGENTS.md", async () => {
    let now = 0;
    const script = asks([call("read", { path: "AGENTS.md" }), done], submit({ summary: "again" }));
    const { run, tree, last, usage } = await agentWith(script, {
      files: { "AGENTS.md": "Old." },
      options: { now: () => now },
    });
    const first = await run({ prompt: [text(diff)], resumable: true });
    now += 4 * 60_000;
    await tree.writeFile("AGENTS.md", "New.");
    const prompt = [text("Round 1."), image(await picture(40, 30))];
    const second = await run({ prompt, resume: first.conversation, resumable: true });
    expect(second.answer.summary).toBe("again");
    expect(last()).toMatchObject({ ask: 1, turn: 0, prompt: "Round 1.", firstPrompt: diff, images: [prompt[1].bytes] });
    expect(usage.at(-1).cacheReadTokens).toBeGreaterThan(diff.length / 4);
  });

  test.each([
    ["tools", { tools: ["read"] }],
    ["model", { model: "claude-haiku-4-5" }],
  ])("survives a change of %s", async (_, profile) => {
    const { run, last } = await agentWith([call("glob", { pattern: "*" }), done]);
    const { conversation } = await run({ resumable: true });
    await run({ resume: conversation, profile });
    expect(last().ask).toBe(1);
  });

  test("a blob that is not a conversation is a clear fault", async () => {
    const { run, runtime } = await agentWith(done);
    await expect(run({ resume: await runtime.blobs.put('{"version":2}') })).rejects.toMatchObject({
      code: "conversation-unreadable",
    });
  });
});

describe("a full context", () => {
  const filling = (then) => (request) => {
    if (wantsSummary(request)) return say("The legs are on.");
    return continued(request) ? then : call("dump");
  };
  const task = {
    profile: { model: "claude-haiku-4-5" },
    extraTools: [tool("dump", () => `${"sawdust ".repeat(7000)}last line`)],
  };

  test("goes on from a summary, with the task, the changed files and the newest result", async () => {
    const { run, last, model, runtime } = await agentWith(filling(done));
    await run({ ...task, changedFiles: async () => ["shelf/legs.ts"] });
    expect(last().body.messages).toHaveLength(1);
    expect(last().prompt).toMatch(/^Build a shelf\.[\s\S]*The legs are on\.[\s\S]*- shelf\/legs\.ts[\s\S]*last line$/);
    expect(model.requests.at(-2).usage.cache_read_input_tokens).toBeGreaterThan(100_000);
    expect(runtime.ledger.entries.every(({ reserved, charged }) => charged <= reserved)).toBe(true);
  });

  test.each([
    ["a stop reason", stop("model_context_window_exceeded", write("half", "x"))],
    ["a refused request", httpError(400, { message: "prompt is too long" })],
  ])("is also recognised by %s", async (_, reply) => {
    const fault = (request) => (request.turn === 1 && !wantsSummary(request) ? reply : undefined);
    const { run, model, tree } = await agentWith(filling(done), { options: { fault } });
    await run(task);
    expect(model.requests.map(continued)).toEqual([false, false, false, true]);
    expect(await tree.stat("half")).toBeUndefined();
  });

  test("a model that calls a tool instead of summarising is asked again without tools", async () => {
    const { run, last } = await agentWith((request) => {
      if (request.body.tool_choice?.type === "none") return say("Summed up.");
      return continued(request) ? done : call("dump");
    });
    await run(task);
    expect(last().prompt).toContain("Summed up.");
  });

  test("fails after the limit of summaries", async () => {
    const full = stop("model_context_window_exceeded");
    const { run, model } = await agentWith((request) =>
      wantsSummary(request) ? say("So far.") : [call("dump"), full],
    );
    await expect(run(task)).rejects.toMatchObject({ code: "context-full", reach: "agent" });
    expect(model.requests.filter(wantsSummary)).toHaveLength(LIMITS.compactions);
  });

  test("a prompt that cannot fit says so", async () => {
    const { run } = await agentWith(done);
    await expect(run({ ...task, prompt: [text("plank ".repeat(150_000))] })).rejects.toThrow(
      "prompt alone is too long",
    );
  });
});

describe("pictures", () => {
  test("a tall one is scaled before it enters the history, so that more than 20 can follow", async () => {
    const small = await picture(30, 30);
    const { run, last, transcript, runtime } = await agentWith([call("shots"), done]);
    const shots = tool("shots", () => ({ content: Array(25).fill(image(small)) }));
    await run({ prompt: [image(await picture(300, 12_000))], extraTools: [shots] });
    expect((await sharp(last().images[0]).metadata()).height).toBeLessThanOrEqual(2000);
    expect(last().results[0].images).toHaveLength(25);
    expect(await runtime.blobs.get(transcript[0].pictures[0])).toEqual(last().images[0]);
  });

  test("damaged ones, and those beyond the limit of a message, are left out and named", async () => {
    const small = await picture(300, 300);
    const { run, last, runtime } = await agentWith(done);
    const damaged = [image(Buffer.from("no picture")), image(small.subarray(0, 200))];
    await run({ prompt: [...damaged, ...Array(LIMITS.imagesPerMessage + 2).fill(image(small))] });
    expect(last().images).toHaveLength(LIMITS.imagesPerMessage);
    expect([last().prompt.match(/damaged/g).length, last().prompt.match(/as many/g).length]).toEqual([2, 2]);
    expect(runtime.warnings).toEqual([expect.stringContaining("not shown every picture")]);
  });

  test("a reviewer that is resumed with too many goes on from a summary, with the new ones", async () => {
    const { run, last } = await agentWith((request) => (wantsSummary(request) ? say("F1 is open.") : done));
    const [before, after] = [await picture(30, 30), await picture(30, 30, "red")];
    const first = await run({ prompt: [text("Review."), ...Array(55).fill(image(before))], resumable: true });
    await run({ prompt: [text("Round 1."), ...Array(55).fill(image(after))], resume: first.conversation });
    expect(last().prompt).toMatch(/^Review\.[\s\S]*F1 is open\.[\s\S]*Round 1\.$/);
    expect(last().prompt.match(/Round 1/g)).toHaveLength(1);
    expect(last().images).toEqual(Array(55).fill(after));
  });
});

describe("the time limit", () => {
  afterEach(() => jest.useRealTimers());

  test("shortly before it, a slow call is stopped and the agent is asked for its answer", async () => {
    const { run, last } = await agentWith([call("slow"), done]);
    jest.useFakeTimers({ doNotFake: ["nextTick", "setImmediate", "queueMicrotask", "performance", "Date"] });
    const slow = tool("slow", (_, signal) => {
      setImmediate(() => jest.advanceTimersByTime(100_000));
      return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    });
    expect((await run({ extraTools: [slow], timeLimitMs: 120_000 })).answer.summary).toBe("done");
    expect(last().results[0]).toMatchObject({ isError: true, text: expect.stringContaining("Stopped") });
    expect(last().said).toContain("Call `submit` now");
  });
});
