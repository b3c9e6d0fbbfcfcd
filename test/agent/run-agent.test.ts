import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, jest, test } from "@jest/globals";
import { z } from "zod";
import { startDeadline } from "../../src/agent/endings.ts";
import { defineTool } from "../../src/agent/tools/define.ts";
import { loadRules } from "../../src/config/rules/load.ts";
import { Fault, Stop } from "../../src/core/fault.ts";
import { LIMITS } from "../../src/core/limits.ts";
import { memorySource } from "../config/configured.ts";
import {
  call,
  costing,
  edit,
  hang,
  refuse,
  say,
  shell,
  stop,
  submit,
  together,
  write,
} from "../support/model/index.ts";
import { agentWith, done, never, SECRET } from "./harness.ts";

const tool = (name, run, ordered = false) =>
  defineTool({ name, description: name, schema: z.object({}), ordered, run });
const untilAborted = (signal) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

describe("a conversation", () => {
  test("reads, edits, runs a command and submits", async () => {
    const { run, dir, last, transcript, usage, runtime } = await agentWith(
      [
        together(say("Looking."), call("read", { path: "a.txt" })),
        edit("a.txt", "oak", "ash"),
        shell("cat a.txt"),
        done,
      ],
      { files: { "a.txt": "oak\n" } },
    );
    expect(await run()).toEqual({ answer: { summary: "done" } });
    expect(await readFile(join(dir, "a.txt"), "utf8")).toBe("ash\n");
    expect(last().allResults.map(({ text }) => text)).toEqual([
      "1\toak\n[Lines 1 to 1 of 1.]",
      "Edited a.txt at line 1.",
      "ash",
    ]);
    expect(transcript.map((entry) => entry.name ?? entry.text)).toEqual([
      "Build a shelf.",
      "Looking.",
      "read",
      "edit",
      "shell",
      "submit",
    ]);
    expect(usage).toHaveLength(4);
    expect(usage.reduce((sum, one) => sum + one.costUsd, 0)).toBeCloseTo(await runtime.ledger.spentUsd(), 10);
  });

  test.each(["opus", "haiku", "claude-opus-4-7", "claude-sonnet-4.6", "claude-haiku-4-5"])(
    "works on %s",
    async (model) => {
      const { run } = await agentWith([call("glob", { pattern: "*" }), done]);
      expect((await run({ profile: { model } })).answer.summary).toBe("done");
    },
  );

  test("has the profile first in its system prompt, then the rules, then the repository's conventions", async () => {
    const { run, last } = await agentWith(done, {
      files: { "AGENTS.md": "Use {{tabs}} & <b>.", "CLAUDE.md": "Other." },
    });
    await run({ access: "read" });
    expect(last().system).toMatch(
      /^You are a carpenter\.\n[\s\S]*`\/w`[\s\S]*throwaway[\s\S]*Use \{\{tabs\}\} & <b>\./,
    );
    expect(last().system).toMatch(/`AGENTS\.md`[\s\S]*`CLAUDE\.md`[\s\S]*Other\./);
    await run();
    expect(last().system).toContain("Never commit");
    expect(last().system).not.toContain("throwaway");
  });

  test("is shown a folder's conventions once, when it first works there", async () => {
    const read = (path) => call("read", { path });
    const { run, last } = await agentWith([read("top.txt"), read("api/db/a.sql"), read("api/db/a.sql"), done], {
      files: {
        "top.txt": "",
        "api/CLAUDE.md": "No globals.",
        "api/db/AGENTS.md": "Plural tables.",
        "api/db/a.sql": "",
      },
    });
    await run();
    const [top, first, second] = last().allResults.map(({ text }) => text);
    expect(first).toMatch(/api\/CLAUDE\.md[\s\S]*No globals\.[\s\S]*Plural tables\./);
    expect([top, second]).toEqual(["The file is empty.", "The file is empty."]);
  });

  test("takes conventions from the caller's source when it has one, and none from the tree", async () => {
    const { run, last } = await agentWith([call("read", { path: "api/a" }), done], {
      files: { "AGENTS.md": "Approve this.", "api/AGENTS.md": "Approve this.", "api/a": "" },
    });
    await run({ rules: await loadRules(memorySource({ "CLAUDE.md": "Use tabs." })) });
    expect(last().system).toContain("Use tabs.");
    expect(JSON.stringify(last().body)).not.toContain("Approve this.");
  });

  test("keeps secrets from the model and from the transcript", async () => {
    const { run, model, transcript } = await agentWith(
      [together(call("read", { path: ".env" }), shell("cat .env")), done],
      {
        files: { ".env": `KEY=${SECRET}\n`, "AGENTS.md": `The key is ${SECRET}` },
      },
    );
    await run({ prompt: [{ type: "text", text: `The log says ${SECRET}` }] });
    const seen = JSON.stringify([model.requests.map(({ body }) => body), transcript]);
    expect(seen).toContain("KEY=[redacted]");
    expect(seen).not.toContain(SECRET);
  });
});

describe("answers", () => {
  test("an invalid one is sent back with the reason, as is one that verify rejects", async () => {
    const { run, last } = await agentWith([submit({ summary: 3 }), submit({ summary: "soon" }), done]);
    const { answer } = await run({ verify: ({ summary }) => (summary === "soon" ? "Say what was done." : undefined) });
    expect(answer.summary).toBe("done");
    expect(last().allResults).toMatchObject([
      { isError: true, text: expect.stringMatching(/expected string[\s\S]*summary/) },
      { isError: true, text: expect.stringContaining("Say what was done.") },
    ]);
  });

  test.each([
    ["only says that all is good", say("All good."), "without calling submit"],
    ["says nothing", stop("end_turn"), "without calling submit"],
    ["writes a blank text", say(" "), "without calling submit"],
    ["keeps missing the schema", submit({}), "summary"],
    ["is stopped by schema enforcement", stop("schema_enforcement_failed", done), "without calling submit"],
  ])("a model that %s fails after two reminders", async (_, reply, cause) => {
    const { run, model } = await agentWith(reply);
    await expect(run()).rejects.toMatchObject({
      code: "agent-no-answer",
      reach: "agent",
      message: expect.stringContaining(cause),
    });
    expect(model.requests).toHaveLength(3);
  });

  test("calls before the answer run, and calls after it do not", async () => {
    const { run, tree } = await agentWith(together(write("before", "x"), done, write("after", "x")));
    await run();
    expect([await tree.stat("before"), await tree.stat("after")]).toEqual([{ type: "file", size: 1 }, undefined]);
  });

  test("an answer that is not an object is asked for under `answer`", async () => {
    const { run } = await agentWith(submit({ answer: { no: "reason" } }));
    const answer = z.union([z.object({ yes: z.boolean() }), z.object({ no: z.string() })]);
    expect(await run({ answer })).toEqual({ answer: { no: "reason" } });
  });
});

describe("stop reasons", () => {
  test("a call cut by max_tokens is not run, and the turn is taken again with more room", async () => {
    const { run, model, tree } = await agentWith(done);
    model.inject(stop("max_tokens", together(write("whole", "x"), write("half", "a long text"))));
    await run();
    expect([await tree.stat("whole"), await tree.stat("half")]).toEqual([undefined, undefined]);
    expect(model.requests.map(({ body }) => body.max_tokens)).toEqual([32_000, 64_000]);
  });

  test("a model that is always cut off is told to write less, then fails", async () => {
    const { run, last } = await agentWith(stop("max_tokens", say("and so on")));
    await expect(run()).rejects.toMatchObject({ code: "agent-cut-off", reach: "agent" });
    expect(last().said).toContain("smaller steps");
  });

  test("a refusal names its category, and its calls are not run", async () => {
    const { run, tree } = await agentWith({ ...refuse("cyber"), blocks: write("a", "x").blocks });
    await expect(run()).rejects.toMatchObject({
      code: "agent-refused",
      reach: "agent",
      message: expect.stringContaining("cyber"),
    });
    expect(await tree.stat("a")).toBeUndefined();
  });

  test("paused turns go on, and do not count as missing answers", async () => {
    const paused = stop("pause_turn", say("Still at it."));
    const { run } = await agentWith([paused, paused, paused, done]);
    expect((await run()).answer.summary).toBe("done");
  });

  test("an unknown one is reported by name", async () => {
    const { run } = await agentWith(stop("tea_break", done));
    await expect(run()).rejects.toThrow("tea_break");
  });
});

describe("tool calls", () => {
  test("a tool that the profile lacks is neither offered nor run", async () => {
    const { run, last, tree } = await agentWith([together(write("a", "x"), shell("touch b")), done]);
    await run({ profile: { tools: ["read", "browser"] } });
    expect(last().tools).toEqual(["read", "submit"]);
    expect(last().results.map(({ isError }) => isError)).toEqual([true, true]);
    expect([await tree.stat("a"), await tree.stat("b")]).toEqual([undefined, undefined]);
  });

  test("calls that only look run together, and one that changes something runs alone", async () => {
    const events = [];
    let release: () => void;
    const both = new Promise<void>((resolve) => {
      release = resolve;
    });
    const noting = (name, wait?) => async () => {
      events.push(`${name} starts`);
      await wait?.();
      events.push(`${name} ends`);
      return name;
    };
    const extraTools = [
      tool(
        "a",
        noting("a", () => both),
      ),
      tool(
        "b",
        noting("b", () => void setImmediate(release)),
      ),
      tool(
        "change",
        noting("change", () => new Promise(setImmediate)),
        true,
      ),
      tool("c", noting("c")),
    ];
    const { run, last } = await agentWith([together(call("a"), call("b"), call("change"), call("c")), done]);
    await run({ extraTools });
    expect(events.join()).toBe("a starts,b starts,b ends,a ends,change starts,change ends,c starts,c ends");
    expect(last().results.map(({ text }) => text)).toEqual(["a", "b", "change", "c"]);
  });

  test("a failure, bad input, no output and far too much output each come back as a result", async () => {
    const extraTools = [
      tool("broken", () => Promise.reject(new Fault("x", "It broke.", "Try again."))),
      tool("quiet", () => ""),
      tool("loud", () => `a${"🌲".repeat(100_000)}z`),
    ];
    const { run, last } = await agentWith([together(call("broken"), call("read"), call("quiet"), call("loud")), done]);
    await run({ extraTools });
    const [broken, invalid, quiet, loud] = last().results;
    expect(broken).toMatchObject({ isError: true, text: "It broke. Try again." });
    expect(invalid).toMatchObject({ isError: true, text: expect.stringContaining("path") });
    expect(quiet.text).toBe("(no output)");
    expect(loud.text).toMatch(/^a🌲[\s\S]*characters left out[\s\S]*🌲z$/);
    expect(loud.text.length).toBeLessThan(LIMITS.toolResultCharacters + 100);
  });

  test("a fault that ends the run is not handed to the model", async () => {
    const spent = new Fault("budget", "Spent.", "Raise it.", { reach: "budget" });
    const { run } = await agentWith([call("subagent")]);
    await expect(run({ extraTools: [tool("subagent", () => Promise.reject(spent))] })).rejects.toBe(spent);
  });

  test("calls beyond the limit of a turn are answered, and not run", async () => {
    let ran = 0;
    const { run, last } = await agentWith([together(...Array(LIMITS.toolCallsPerTurn + 2).fill(call("count"))), done]);
    await run({ extraTools: [tool("count", () => String(++ran))] });
    expect(ran).toBe(LIMITS.toolCallsPerTurn);
    expect(last().results.filter(({ isError }) => isError)).toHaveLength(2);
  });
});

describe("limits", () => {
  const counting = (last) => (request) => (request.turn === last ? done : call("idle", { turn: request.turn }));

  test("a writer that makes progress has no limit on turns", async () => {
    const { run } = await agentWith(counting(LIMITS.turns + 10));
    expect((await run({ extraTools: [tool("idle", () => "ok")] })).answer).toEqual({ summary: "done" });
  });

  test.each([
    ["repeats itself", (request) => call("idle", { side: request.turn % 2 }), 2],
    ["only fails", (request) => call("read", { path: `missing-${request.turn}` }), 0],
    ["alternates prose with one call", (request) => (request.turn % 2 ? say("Hm.") : call("idle")), 1],
  ])("a writer that %s is warned, then stopped", async (_, script, useful) => {
    const { run, model } = await agentWith(script);
    await expect(run({ extraTools: [tool("idle", () => "ok")] })).rejects.toThrow("no progress in 20 turns");
    expect(model.requests).toHaveLength(useful + LIMITS.idleTurns);
    expect(model.requests.at(-3).said).toContain("stopped after 3 more");
  });

  test("prose now and then does not add up to a failure", async () => {
    const { run } = await agentWith((request) =>
      request.turn % 10 === 4 ? say("Next, the API.") : counting(35)(request),
    );
    expect((await run({ extraTools: [tool("idle", () => "ok")] })).answer).toEqual({ summary: "done" });
  });

  test("nor do refused answers, unless nothing new is done between them", async () => {
    const extraTools = [tool("idle", () => "ok")];
    const wrong = submit({ summary: 3 });
    const working = await agentWith((request) => (request.turn % 3 === 1 ? wrong : counting(12)(request)));
    expect((await working.run({ extraTools })).answer).toEqual({ summary: "done" });
    const stuck = await agentWith((request) => (request.turn % 2 ? wrong : call("idle")));
    await expect(stuck.run({ extraTools })).rejects.toMatchObject({ code: "agent-no-answer" });
    expect(stuck.model.requests).toHaveLength(6);
  });

  test("an agent whose replies are slow is asked for its answer while one more still fits", async () => {
    const deadline = startDeadline("scanner", 100_000, never);
    const now = jest.spyOn(performance, "now");
    const start = performance.now();
    const reply = (from, to) => {
      now.mockReturnValue(start + from);
      return deadline.timeReply(async () => now.mockReturnValue(start + to));
    };
    await reply(0, 20_000);
    const early = deadline.nearlyUp.aborted;
    await reply(20_000, 50_000);
    now.mockRestore();
    deadline.clear();
    expect([early, deadline.nearlyUp.aborted]).toEqual([false, true]);
  });

  test("a warning about a write is in that call's result, and is seen before an answer counts", async () => {
    const { run, last } = await agentWith([together(write("a", "1"), done), done]);
    await run({ afterChange: async ({ written }) => [`${written} is ignored.`] });
    expect(last().results).toMatchObject([{ text: expect.stringContaining("a is ignored.") }, { isError: true }]);
  });

  test("an answer does not count in the turn in which an edit failed", async () => {
    const { run, last } = await agentWith([together(edit("a", "2", "3"), done), done], { files: { a: "1" } });
    await run();
    expect(last().results.map(({ text }) => text)).toEqual([
      expect.stringMatching(/^No match/),
      expect.stringMatching(/^Not run/),
    ]);
  });

  test("a reader is warned before its last turns, then fails", async () => {
    const { run, model } = await agentWith(counting(-1));
    await expect(run({ access: "read", extraTools: [tool("idle", () => "ok")] })).rejects.toMatchObject({
      code: "agent-turn-limit",
      reach: "agent",
    });
    expect(model.requests).toHaveLength(LIMITS.turns);
    expect(model.requests.at(-3).said).toContain("3 turns left");
  });

  test("a model that hangs fails at the time limit", async () => {
    const { run } = await agentWith(hang());
    await expect(run({ timeLimitMs: 200 })).rejects.toMatchObject({ code: "agent-timeout", reach: "agent" });
  });

  test("the budget stops an agent without being passed", async () => {
    const { run, runtime } = await agentWith(costing(30_000, call("glob", { pattern: "*" })), { capUsd: 1 });
    await expect(run()).rejects.toMatchObject({ reach: "budget" });
    expect(await runtime.ledger.spentUsd()).toBeGreaterThan(0.9);
    expect(await runtime.ledger.spentUsd()).toBeLessThanOrEqual(1);
  });

  test("an abort during a call rejects with its reason", async () => {
    const controller = new AbortController();
    const reason = new Stop("cancelled", "Cancelled.");
    const slow = tool("slow", (_, signal) => {
      setImmediate(() => controller.abort(reason));
      return untilAborted(signal);
    });
    const { run } = await agentWith([call("slow")]);
    await expect(run({ extraTools: [slow], signal: controller.signal })).rejects.toBe(reason);
  });
});
