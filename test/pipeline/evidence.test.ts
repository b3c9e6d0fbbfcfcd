import { expect, test } from "@jest/globals";
import { play, probe } from "../../bench/verdicts/case.ts";
import {
  evaluates,
  GIVES_6,
  LIBRARY,
  libraryWith,
  MUL_TEST,
  mulTests,
  testFile,
  withMul,
} from "../../bench/verdicts/projects.ts";
import { runJson } from "../../src/report/json.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { builds, done, plans, swarmFinding, walks, writes } from "../support/scripts/index.ts";

const { s, seen, runPipeline } = usePipeline();

const asked = (agent: string) => seen.calls(agent).filter(({ turn }) => turn === 0);

test("the JSON has each criterion's checks on both commits, and what the new tests are worth", async () => {
  const record = await play(s, {
    repository: LIBRARY,
    plan: { criteria: ["mul(2, 3) is 6", { text: "add(1, 2) is 3", stays: true }] },
    build: withMul(),
    tests: { ...MUL_TEST, "test/sum.test.mjs": testFile('test("sums", () => assert.equal(1 + 1, 2));') },
    testsAnswer: { covers: [{ criterion: 1, tests: ["multiplies"] }] },
    qa: [[GIVES_6], [evaluates("m.add(1, 2)", "3")]],
  });

  expect(runJson(record)).toMatchObject({
    status: "success",
    criteria: [
      {
        text: "mul(2, 3) is 6",
        status: "proved",
        checks: [
          { kind: "probe", onBase: "fails", baseNote: expect.stringMatching(/^Step 1 of 1/), onHead: "passes" },
          { kind: "test", name: "multiplies", onBase: "cannot-load", onHead: "passes", shows: "proved" },
        ],
      },
      { text: "add(1, 2) is 3", status: "held", checks: [{ onBase: "passes", onHead: "passes" }] },
    ],
    tests: { added: 2, failOnBase: 1, provingNothing: ["sums"], mutants: { tried: 1, caught: 1 } },
  });
});

test("a surviving mutant and a line that no test runs go back to the test agent once, and do not block", async () => {
  const body = '{\n  if (a === "x") {\n    return Number.NaN;\n  }\n  return a * b;\n}';
  const record = await play(s, {
    repository: LIBRARY,
    build: withMul(body),
    tests: mulTests('test("gives a number", () => assert.ok(mul(1, 1)));'),
    strongerTests: { "test/more.test.mjs": MUL_TEST["test/mul.test.mjs"] },
    qa: [[GIVES_6]],
  });

  expect(asked("test")).toHaveLength(2);
  expect(asked("test")[1].prompt).toMatch(/math\.mjs:6: `\*` became `\/`[\s\S]*math\.mjs: 4/);
  const { tests, rounds } = record.stages.find(({ kind }) => kind === "tests");
  expect([record.status, rounds, tests.uncovered]).toEqual(["success", [], [{ file: "math.mjs", lines: [4] }]]);
  expect(tests.mutants.map(({ caught }) => caught)).toEqual([true, true]);
});

test("an unproved criterion costs no round, outlasts a follow-up, and is settled by a person's word", async () => {
  const weak = walks([[probe("true")]], ["passed", "not-checked"]);
  const first = await runPipeline(libraryWith(false), {
    ...swarmFinding(),
    planner: plans({ criteria: ["mul(2, 3) is 6"] }),
    backend: builds("Add mul", writes(withMul())),
    qa: weak,
  });

  expect(asked("qa").map(({ prompt }) => /not proved:\s+1\. mul/.test(prompt))).toEqual([false, true]);
  expect(first.record.stages.flatMap(({ rounds }) => rounds)).toEqual([]);
  expect(first.stages).toMatchObject({ qa: "partial", swarm: "passed" });
  expect(first.record.reason).toMatchObject({
    code: "criteria-unproved",
    message: expect.stringContaining('a person has to check C1, "mul(2, 3) is 6": The probe passes on the base too'),
  });

  const followUp = await first.next("Say so in the README", {
    planner: plans({ criteria: ["The README has mul"] }),
    backend: builds("Describe mul", writes({ "README.md": "# Math\n\nIt has mul.\n" })),
    qa: walks([[probe("grep mul README.md")], [probe("true")]], ["passed", "passed", "not-checked"]),
  });
  expect(runJson(followUp.record)).toMatchObject({
    status: "partial",
    criteria: [{ status: "proved" }, { id: "C2", text: "mul(2, 3) is 6", status: "unproved" }],
  });

  await followUp.next("dismiss C2 I tried it.");
  const resumed = await followUp.next("resume", {
    qa: done("As before.", { criteria: [{ number: 3, status: "not-checked", note: "None." }] }),
  });
  expect(runJson(resumed.record)).toMatchObject({ status: "success", criteria: [{}, { dismissedBy: "maintainer" }] });
});

test("a suite that times out on the base too costs no round, and the reviews still happen", async () => {
  const repository = libraryWith("sleep 60", { command_timeout_seconds: 2 });
  const record = await play(s, { repository, build: withMul(), qa: [[GIVES_6]] });

  expect(record.reason.remedy).toContain("command_timeout_seconds");
  expect(record.stages.flatMap(({ rounds }) => rounds)).toEqual([]);
  expect(record.stages.filter(({ kind }) => /tests|qa|swarm/.test(kind)).map(({ status }) => status)).toEqual([
    "partial",
    "passed",
    "passed",
  ]);
});
