import { expect, test } from "@jest/globals";
import { createRedactor } from "../../src/core/redact.ts";
import { addLesson, emptyMemory, MEMORY_LIMITS, standingKey, takeInMerge } from "../../src/core/team-memory.ts";
import { MEMORY_REF, readMemory, updateMemory } from "../../src/workspace/memory-ref.ts";
import { tempDir } from "../support/folders.ts";
import { git } from "../support/git.ts";
import { finding, record, sha, stage } from "../support/records.ts";

const SECRET = "a-secret-of-the-operator";
const lesson = (text: string) => ({ text, author: "maintainer", source: "#1", paths: [] });

function open(files = {}) {
  const url = tempDir(files);
  git(url, "init");
  const author = { name: "maintainer", email: "maintainer@example.com" };
  return { remote: { url }, author, hostEnv: process.env, redact: createRedactor([SECRET]) };
}

test("updates at the same time are all kept, each under its own id and without secrets", async () => {
  const access = open();
  const texts = ["One", "Two", "Three", `The key is ${SECRET}`];
  await Promise.all(texts.map((text) => updateMemory(access, (memory) => addLesson(memory, lesson(text)))));

  const { lessons } = await readMemory(access);
  expect(lessons.map(({ id }) => id)).toEqual(["L1", "L2", "L3", "L4"]);
  expect(lessons.map(({ text }) => text).sort()).toEqual(["One", "The key is [redacted]", "Three", "Two"]);
});

test("a damaged memory is not overwritten", async () => {
  const access = open({ "memory.json": '{ "version": 1, "lessons": [{ "id": 7 }] }' });
  const inClone = (...args: string[]) => git(access.remote.url, ...args);
  inClone("add", ".");
  inClone("-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com", "commit", "-m", "Damage it");
  inClone("update-ref", MEMORY_REF, "HEAD");

  await expect(updateMemory(access, (memory) => addLesson(memory, lesson("One")))).rejects.toMatchObject({
    code: "memory-damaged",
    message: expect.stringContaining("lessons.0.id"),
  });
  expect(inClone("rev-parse", MEMORY_REF)).toBe(inClone("rev-parse", "HEAD"));
});

test("a full memory refuses a lesson, and drops none", () => {
  const memory = emptyMemory();
  for (let index = 0; index < MEMORY_LIMITS.lessons; index++) addLesson(memory, lesson(`Rule ${index}`));
  expect(() => addLesson(memory, lesson("One more"))).toThrow("which is the limit");
  expect([addLesson(memory, lesson("rule  0")).id, memory.lessons.length]).toEqual(["L1", MEMORY_LIMITS.lessons]);
});

test("a merge adds what was proved, retires what was changed on purpose, and counts once", () => {
  const steps = [{ action: "command", command: "true", exitCode: 0, outputIncludes: "" }];
  const walk = (criterion: string, outcome: string) => {
    return { criterion, steps, status: "passed", note: "", commit: sha(2), runsChange: true, onBase: { outcome } };
  };
  const old = ["Planned", "Dismissed", ...Array.from({ length: MEMORY_LIMITS.checks }, (_, index) => `Old ${index}`)];
  const checks = old.map((criterion, index) => ({ id: `S${index + 1}`, criterion, steps, source: "#1", files: [] }));
  const memory = { ...emptyMemory(), checks, nextCheck: 500 };
  const key = standingKey({ criterion: "Dismissed" });
  const run = record({
    comparesWithBase: true,
    git: { head: sha(2), pushed: sha(2) },
    plan: { criteria: ["Proved", "Unproved"], retiredChecks: [{ id: "S1", reason: "" }] },
    stages: [
      stage("qa", "qa", {
        criteria: [walk("Proved", "fails"), walk("Unproved", "passes")],
        findings: [finding({ key })],
      }),
    ],
  });

  expect(takeInMerge(memory, [run], "#7", [key])).toMatchObject({
    added: [{ id: "S500", criterion: "Proved", source: "#7", steps }],
    retired: [{ criterion: "Planned" }, { criterion: "Dismissed" }],
    dropped: ["Old 0"],
  });
  expect(memory.checks).toHaveLength(MEMORY_LIMITS.checks);
  expect(takeInMerge(memory, [run], "#7", [key])).toEqual({ added: [], retired: [], dropped: [] });
});
