import { describe, expect, test } from "@jest/globals";
import { reported, SIGN, scripts } from "./reported.ts";

const file = (body) =>
  `const { test, describe, it, before } = require("node:test");\nconst assert = require("node:assert");\n${body}\n`;
const passing = file('test("adds", () => {});');
const mixed = file(`describe("cart", () => { it("adds", () => {}); it("adds", () => {}); it.skip("later", () => {}); });
test("outer", async (t) => { await t.test("inner", () => assert.equal(1, 2)); });`);
const MIXED = [
  "failed test/a.test.js: outer",
  "failed test/a.test.js: outer > inner",
  "passed test/a.test.js: cart > adds",
  "passed test/a.test.js: cart > adds #2",
  "skipped test/a.test.js: cart > later",
];

describe("node:test", () => {
  test.each([
    ["node --test", 1],
    ["node test/a.test.js", 1],
    ["node --test --test-reporter=spec test/*.js || true", 0],
    ["NODE_OPTIONS=--no-warnings node --test", 1],
    ["npm test", 1],
    ["sh run.sh", 1],
    ["node run.js", 0],
  ])("`%s` names its tests, and keeps its status and output", async (command, exitCode) => {
    const files = {
      "test/a.test.js": mixed,
      "package.json": scripts({ test: "NODE_OPTIONS=--no-warnings node --test" }),
      "run.sh": "cd test && node --test a.test.js",
      "run.js":
        'require("node:test").run({ files: ["test/a.test.js"] }).compose(require("node:test/reporters").tap).pipe(process.stdout);',
    };
    const { result, report, tests } = await reported(files, command);
    expect(tests).toEqual(MIXED);
    expect(report).toMatchObject({ complete: true, loadFailures: [] });
    expect(report.tests.find(({ name }) => name === "outer > inner").message).toContain("1 == 2");
    expect(result).toMatchObject({ exitCode, output: expect.stringContaining("inner") });
  });

  test.each(["node --test", "node a.test.mjs; node b.test.js"])(
    "`%s` keeps a file that does not load apart",
    async (command) => {
      const files = {
        "a.test.mjs": 'import test from "node:test";\nimport { mul } from "./m.mjs";\ntest("x", () => mul());',
        "m.mjs": "",
        "b.test.js": passing,
      };
      const { report, tests } = await reported(files, command);
      expect(tests).toEqual(["passed b.test.js: adds"]);
      expect(report.loadFailures).toEqual([{ file: "a.test.mjs", message: expect.stringContaining("mul") }]);
      expect(report.complete).toBe(true);
    },
  );

  test.each([
    ["node --test", 'test("one", () => {}); test("two", () => process.exit(0)); test("three", () => assert.fail());'],
    ["node --test", 'process.exit(0); test("one", () => assert.fail());'],
    ["node a.test.js", 'process.exit(0); test("one", () => assert.fail());'],
    ["node --test || true", 'test("one", () => process.kill(process.pid, "SIGKILL"));'],
  ])("`%s` is incomplete after %s", async (command, body) => {
    const { result, report } = await reported({ "a.test.js": file(body) }, command);
    expect([result.ok, report.complete]).toEqual([true, false]);
  });

  test("is incomplete when the parent is stopped before the next file starts", async () => {
    const files = {
      "a.test.js": `${passing}process.on("exit", () => process.kill(process.ppid));`,
      "b.test.js": passing,
    };
    const { report } = await reported(files, "node --test --test-concurrency=1 || true");
    expect(report.complete).toBe(false);
  });

  test("a failed hook and an error after the last test are failures", async () => {
    const files = {
      "a.test.js": file('describe("db", () => { before(() => assert.fail("down")); it("reads", () => {}); });'),
      "b.test.js": file('test("late", () => { setTimeout(() => { throw new Error("late"); }); });'),
    };
    const { tests } = await reported(files, "node --test");
    expect(tests.filter((line) => line.startsWith("failed")).join()).toMatch(/a\.test\.js: db.*b\.test\.js/);
    expect(tests).not.toContain("passed a.test.js: db > reads");
  });

  test("a script of bare assertions is one test, and a helper is none", async () => {
    const files = {
      "test/a.js": 'require("assert").equal(1, 2);',
      "test/b.js": 'require("assert")(1);',
      "test/data.js": "",
    };
    const { tests, report } = await reported(files, "node --test");
    expect(tests).toEqual(["failed test/a.js: test/a.js", "passed test/b.js: test/b.js"]);
    expect(report.complete).toBe(true);
  });

  test.each([false, true])("a runner that a test starts is not reported (coverage: %s)", async (coverage) => {
    const spawning = file(`test("spawns", () => {
      const { spawnSync } = require("node:child_process");
      for (const env of [{ ...process.env, NODE_TEST_CONTEXT: undefined }, { PATH: process.env.PATH }]) {
        assert.equal(spawnSync("node", ["fixture.js"], { env }).status, 1);
      }
    });`);
    const { tests } = await reported({ "a.test.js": spawning, "fixture.js": mixed }, "node --test", { coverage });
    expect(tests).toEqual(["passed a.test.js: spawns"]);
  });

  test("workspaces are added up, with paths from the root, and the caller's NODE_OPTIONS stay", async () => {
    const files = {
      "app/package.json": JSON.stringify({ workspaces: ["a", "b"] }),
      "app/a/package.json": scripts({ test: "node --test" }, { name: "a" }),
      "app/b/package.json": scripts({ test: "node --test" }, { name: "b" }),
      "app/a/x.test.js": passing,
      "app/b/x.test.js": file('test("titled", () => assert.equal(process.title, "mine"));'),
    };
    const { tests } = await reported(files, "npm test --workspaces", {
      directory: "app",
      env: { NODE_OPTIONS: "--title=mine" },
    });
    expect(tests).toEqual(["passed app/a/x.test.js: adds", "passed app/b/x.test.js: titled"]);
  });

  test("a command without a known runner has no report, and no program that the machine lacks", async () => {
    const { result, report } = await reported(
      { "check.js": "console.log(1)" },
      "node check.js; command -v pipenv; exit 3",
    );
    expect([result.exitCode, result.output.trim(), report]).toEqual([3, "1", undefined]);
  });

  test("a command that is killed after its runner ended is incomplete", async () => {
    const { report } = await reported({ "a.test.js": passing }, "node --test; kill -9 $$");
    expect(report).toMatchObject({ complete: false, tests: [{ name: "adds" }] });
  });
});

describe("coverage", () => {
  const files = { "sign.js": `${SIGN}module.exports = sign;\n`, "other.js": "", "cli.js": 'require("./sign.js")(-1);' };

  test("tells the lines that ran from those that did not, and leaves out a file that was not loaded", async () => {
    const own = { ...files, "a.test.js": file('test("one", () => require("./sign.js")(1));') };
    const { report, unrun } = await reported(own, "node --test", { coverage: true });
    expect(unrun("sign.js")).toEqual([4, 8, 9]);
    expect(report.coverage.get("sign.js").get(6)).toBe(1);
    expect([...report.coverage.keys()].sort()).toEqual(["a.test.js", "sign.js"]);
    expect((await reported(own, "node --test")).report.coverage).toBeUndefined();
  });

  test("of the repository's own does not count the hooks", async () => {
    const own = { ...files, "a.test.js": file('test("one", () => require("./sign.js")(1));') };
    const { result, tests } = await reported(own, "node --test --experimental-test-coverage");
    expect([tests.length, result.output.match(/\w+\.c?js(?= +\|)/g)]).toEqual([1, expect.arrayContaining(["sign.js"])]);
    expect(result.output).not.toContain("preload.cjs");
  });

  test("counts a program that a test starts, and is absent when that program is killed", async () => {
    const starting = file('test("one", () => { require("node:child_process").spawnSync("node", ["cli.js"]); });');
    const own = { ...files, "a.test.js": starting };
    expect((await reported(own, "node --test", { coverage: true })).unrun("sign.js")).toEqual([6, 8, 9]);
    const killed = await reported({ ...own, "cli.js": "process.kill(process.pid);" }, "node --test", {
      coverage: true,
    });
    expect(killed.report).toEqual({ tests: [expect.anything()], loadFailures: [], complete: true });
  });
});

describe("JUnit XML", () => {
  const xml = `<?xml version="1.0"?><testsuites><testsuite name="Cart"><testsuite name="Tax" file="spec/tax.rb">
    <testcase name="rounds &amp; adds"/><testcase classname="Tax" name="zero"><failure message="\u001b[31mno">at 1&#27;</failure></testcase>
    </testsuite><testcase name="later"><skipped/></testcase></testsuite></testsuites>`;

  test.each(["out/*.xml", "./out/new.xml", "out", "**/out/*.xml"])(
    "`%s` finds what the command wrote, and no older file",
    async (junit) => {
      const files = { "app/sample": xml, "app/out/old.xml": '<testsuite><testcase name="stale"/></testsuite>' };
      const { tests, report } = await reported(files, "cat sample > out/new.xml", { directory: "app", junit });
      expect(tests).toEqual([
        "failed app/spec/tax.rb: Tax > zero",
        "passed app/spec/tax.rb: Tax > rounds & adds",
        "skipped undefined: Cart > later",
      ]);
      expect(report.tests[1].message).toBe("no\nat 1");
      expect(report.complete).toBe(true);
    },
  );

  test("a committed file is no report, and one that was cut off is incomplete", async () => {
    expect((await reported({ "r.xml": xml }, "true", { junit: "r.xml" })).report).toBeUndefined();
    expect((await reported({ sample: xml }, "head -c 150 sample > r.xml", { junit: "r.xml" })).report.complete).toBe(
      false,
    );
  });

  test("tests that a known runner reported are not counted again", async () => {
    const command = "node --test --test-reporter=junit --test-reporter-destination=r.xml";
    expect((await reported({ "a.test.js": passing }, command, { junit: "r.xml" })).tests).toEqual([
      "passed a.test.js: adds",
    ]);
  });
});
