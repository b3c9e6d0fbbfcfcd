import { expect, test } from "@jest/globals";
import { resumeRun } from "../../src/core/resume.ts";
import { newRunRecord, parseRunRecord } from "../../src/core/run-record.ts";
import { newStageRecord } from "../../src/core/stage-record.ts";

function ended(status: string, stages: Record<string, string>, extra = {}) {
  const record = newRunRecord({
    id: "run",
    pipeline: "feature",
    mayCommit: true,
    budgetUsd: 5,
    task: { title: "A task", text: "", requester: { name: "maintainer" } },
    git: { defaultBranch: "main", baseBranch: "main", branch: "work", outsidePushes: 3, rescue: "saved" },
  });
  const reason = { code: "findings-open", message: "F001 is open." };
  const rounds = [{ number: 1, findings: ["F001"] }];
  record.stages = Object.entries(stages).map(([kind, status]) => {
    return { ...newStageRecord(kind, kind, [], 3), status, reason, rounds, roundsUsed: 1 };
  });
  return { ...record, status, reason, endedAt: record.createdAt, ...extra };
}

const statuses = (record) => record.stages.map(({ status }) => status);

test("finished stages stay, and the others and the final gate run again with fresh rounds", () => {
  const stages = { plan: "passed", agent: "skipped", qa: "partial", tests: "failed", swarm: "blocked" };
  const before = ended("partial", { ...stages, "final-gate": "passed" });
  const copy = structuredClone(before);
  const record = resumeRun(before, {});

  expect(statuses(record)).toEqual(["passed", "skipped", "pending", "pending", "pending", "pending"]);
  expect(record).toMatchObject({ status: "queued", reason: undefined, endedAt: undefined, budgetUsd: 5 });
  expect(record.git).toMatchObject({ outsidePushes: 0, rescue: undefined });
  expect(record.stages.map(({ roundsUsed, rounds }) => [roundsUsed, rounds.length])).toEqual(Array(6).fill([0, 1]));
  expect(before).toEqual(copy);
});

test("guidance and a budget are added without planning again", () => {
  const record = resumeRun(ended("partial", { plan: "passed" }), { text: "Use a grid.", budgetUsd: 9 });
  expect([statuses(record), record.task.instructions, record.budgetUsd]).toEqual([["passed"], ["Use a grid."], 9]);
});

test.each([
  ["an approval", [], { approve: true }, "passed", true],
  ["a bare resume", [], {}, "passed", false],
  ["a revision, which needs an approval of its own", [], { text: "Smaller.", approve: true }, "pending", false],
  ["an answer", ["Which?"], { text: "That one." }, "pending", false],
  ["an approval while questions are open", ["Which?"], { approve: true }, "pending", false],
])("a waiting run after %s", (_, questions, resumption, plan, approved) => {
  const record = resumeRun(ended("waiting", { plan: "passed" }, { questions }), resumption);
  expect([statuses(record), record.planApproved]).toEqual([[plan], approved]);
});

test("a stored record loads as it was, and a newer or damaged one is refused with the cause", () => {
  const record = ended("partial", { plan: "passed" });
  expect(parseRunRecord(JSON.parse(JSON.stringify(record)))).toEqual(record);
  expect(() => parseRunRecord({ ...record, version: 999 })).toThrow("format 999");
  expect(() => parseRunRecord({ ...record, stages: "none" })).toThrow(/damaged.*stages/);
  expect(() => parseRunRecord(null)).toThrow("damaged");
});
