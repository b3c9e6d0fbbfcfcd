import { describe, expect, test } from "@jest/globals";
import { reported, SIGN, scripts } from "./reported.ts";

const MIXED = [
  "failed test/a.test.js: cart > fails",
  "passed test/a.test.js: cart > adds",
  "skipped test/a.test.js: cart > later",
];
const cart = `describe("cart", () => {
  it("adds", () => { if (sign(1) !== 1) throw new Error("wrong"); });
  it("fails", () => { throw new Error("no stock"); });
  it.skip("later", () => {});
});`;
const common = {
  "sign.js": `${SIGN}module.exports = sign;\n`,
  "test/a.test.js": `const sign = require("../sign.js");\n${cart}`,
};
const modules = {
  "sign.js": `${SIGN}export default sign;\n`,
  "test/a.test.js": `import sign from "../sign.js";\n${cart}`,
};

describe.each([
  { runner: "jest", files: common, summary: /1 failed, 1 skipped, 1 passed/, bail: "--bail -i", reporter: "--json" },
  {
    runner: "vitest run --globals",
    files: modules,
    summary: /1 failed \| 1 passed/,
    bail: "--bail=1",
    reporter: "--reporter=json",
  },
  { runner: "mocha", files: common, summary: /1 passing/, bail: "--bail", reporter: "--reporter json" },
])("$runner", ({ runner, files, summary, bail, reporter }) => {
  const run = (more, flags = "", options = {}) =>
    reported(
      { ...files, "package.json": scripts({ test: `NODE_OPTIONS=--no-warnings ${runner} ${flags}` }), ...more },
      "npm test",
      options,
    );

  test("names its tests and measures coverage, and keeps its status and output", async () => {
    const { result, report, tests, unrun } = await run({}, "", { coverage: true });
    expect(result).toMatchObject({ exitCode: 1, output: expect.stringMatching(summary) });
    expect(tests).toEqual(MIXED);
    expect(report).toMatchObject({ complete: true, loadFailures: [] });
    expect(report.tests.find(({ status }) => status === "failed").message).toContain("no stock");
    expect(unrun("sign.js").filter((line) => line !== 8)).toEqual([4, 9]);
  });

  test("keeps a reporter that the script names", async () => {
    const { result, tests } = await run({}, reporter);
    expect(tests).toEqual(MIXED);
    expect(result.output).toMatch(/"(numFailedTests|failures)": ?1/);
  });

  test("keeps a file that does not load apart", async () => {
    const { report, tests } = await run({ "test/b.test.js": 'require("./missing.js");' });
    expect(report.loadFailures).toEqual([{ file: "test/b.test.js", message: expect.stringContaining("missing.js") }]);
    // Mocha then runs nothing at all.
    expect([tests, report.complete]).toEqual(runner === "mocha" ? [[], false] : [MIXED, true]);
  });

  test("is incomplete when it bails out", async () => {
    const { report } = await run({ "test/b.test.js": 'it("also fails", () => { throw new Error("no"); });' }, bail);
    expect(report.complete).toBe(false);
  });

  test("never takes process.exit(0) for a pass", async () => {
    const { report } = await run({ "test/a.test.js": 'it("leaves", () => process.exit(0));' });
    expect(report.complete && report.tests.every(({ status }) => status === "passed")).toBe(false);
  });
});

test("Vitest in threads covers TypeScript, keeps the settings' reporters, and reports an unhandled error", async () => {
  const files = {
    "vitest.config.mjs": 'export default { test: { pool: "threads", reporters: ["tap-flat"] } };',
    "sign.ts": `interface Unused {\n  a: 1;\n}\n${SIGN.replace("(n)", "(n: number)")}export { sign, unused };\n`,
    "a.test.ts": `import { test } from "vitest"; import { sign } from "./sign";
      test.each([1, 2])("sign of %i", async (n) => { sign(n); if (n === 1) Promise.reject(new Error("stray")); await new Promise((r) => setTimeout(r)); });`,
  };
  const { result, tests, unrun } = await reported(files, "npx vitest run", { coverage: true });
  expect(result.output).toContain("TAP version");
  expect(tests).toEqual([
    "failed a.test.ts: (outside any test)",
    "passed a.test.ts: sign of 1",
    "passed a.test.ts: sign of 2",
  ]);
  expect(unrun("sign.ts").filter((line) => line !== 11)).toEqual([7, 12]);
});

test.each(["", "--coverageProvider=v8"])("Jest's own coverage is as it was, beside ours %s", async (flag) => {
  const files = { ...common, "test/b.test.js": 'it("more", () => {});' };
  const { result, unrun } = await reported(files, `npx jest -w 2 --coverage ${flag}`, { coverage: true });
  expect(result.output).toMatch(/sign\.js .*\| 4(-5)?,(9|8-10) /);
  expect(unrun("sign.js").filter((line) => line !== 8)).toEqual([4, 9]);
});

test("Mocha in parallel names each test once", async () => {
  const { tests, report } = await reported(
    { ...common, "test/b.test.js": 'it("more", () => {});' },
    "npx mocha --parallel -j 2",
  );
  expect(tests).toEqual([...MIXED, "passed test/b.test.js: more"].sort());
  expect(report.complete).toBe(true);
});

describe("Playwright", () => {
  const files = {
    "playwright.config.js": 'module.exports = { retries: 1, reporter: "list", projects: [{ name: "phone" }] };',
    "a.spec.js": `const { test, expect } = require("playwright/test");
      test.describe("cart", () => {
        test("adds", () => {});
        test("second time", ({}, { retry }) => expect(retry).toBe(1));
        test("fails", () => expect("no stock").toBe(""));
        test.skip("later", () => {});
      });`,
  };

  test("names each test once, by its last attempt, and has no coverage", async () => {
    const { result, report, tests } = await reported(files, "npx playwright test", { coverage: true });
    expect(tests).toEqual([
      "failed a.spec.js: phone > cart > fails",
      "passed a.spec.js: phone > cart > adds",
      "passed a.spec.js: phone > cart > second time",
      "skipped a.spec.js: phone > cart > later",
    ]);
    expect([report.complete, report.coverage]).toEqual([true, undefined]);
    expect(result).toMatchObject({ exitCode: 1, output: expect.stringContaining("1 flaky") });
  });

  test("runs nothing when a file does not load", async () => {
    const { report, unloaded } = await reported(
      { ...files, "b.spec.js": 'require("./missing.js");' },
      "npx playwright test",
    );
    expect([report.tests, unloaded, report.complete]).toEqual([[], ["b.spec.js"], false]);
  });

  test("is incomplete when it stops at the first failure", async () => {
    const more = { "b.spec.js": 'require("playwright/test").test("more", () => {});' };
    expect((await reported({ ...files, ...more }, "npx playwright test -x -j 1 --retries 0")).report.complete).toBe(
      false,
    );
  });
});

const SIGN_PY = "def sign(n):\n    if n < 0:\n        return -1\n    return 1\n";
const CART_PY = `import unittest
from sign import sign
class CartTest(unittest.TestCase):
    def test_adds(self): self.assertEqual(sign(1), 1)
    def test_fails(self): self.fail("no stock")
    @unittest.skip("later")
    def test_later(self): pass
if __name__ == "__main__": unittest.main()
`;
const python = { "src/sign.py": SIGN_PY, "test_cart.py": CART_PY };
const CART = [
  "failed test_cart.py: CartTest > test_fails",
  "passed test_cart.py: CartTest > test_adds",
  "skipped test_cart.py: CartTest > test_later",
];

describe("Python", () => {
  test.each([
    "PYTHONPATH=src python3 -m pytest",
    "PYTHONPATH=src pytest --junitxml=own.xml",
    "PYTHONPATH=src python3 -m unittest",
    "PYTHONPATH=src python3 test_cart.py",
    "make test",
  ])("`%s` names its tests and measures coverage", async (command) => {
    const Makefile = "test:\n\tPYTHONPATH=src python3 -m unittest discover\n";
    const { result, report, tests, unrun } = await reported({ ...python, Makefile }, command, { coverage: true });
    expect(result).toMatchObject({ ok: false, output: expect.stringContaining("no stock") });
    expect(tests).toEqual(CART);
    expect(report.complete).toBe(true);
    expect(unrun("src/sign.py")).toEqual([3]);
  });

  test("the caller's PYTHONPATH and the repository's sitecustomize still apply", async () => {
    const files = { ...python, "src/sitecustomize.py": 'print("customized")' };
    const { result, tests } = await reported(files, "python3 -m unittest", { env: { PYTHONPATH: "src" } });
    expect([tests, result.output.match(/customized/g)]).toEqual([CART, ["customized"]]);
  });

  test("a virtual environment reports although the script replaces PYTHONPATH", async () => {
    const before = "python3 -m venv --without-pip .venv";
    expect((await reported(python, "PYTHONPATH=src .venv/bin/python -m unittest", { before })).tests).toEqual(CART);
  });

  test.each([
    ["python3 -m unittest", CART, true],
    ["python3 -m pytest", [], false],
    ["python3 test_new.py", [], false],
  ])("`%s` keeps a file that does not load apart", async (command, expected, complete) => {
    const files = { ...python, "test_new.py": "import unittest\nfrom sign import mul\n" };
    const { report, tests } = await reported(files, command, { env: { PYTHONPATH: "src" } });
    expect(report.loadFailures).toEqual([{ file: "test_new.py", message: expect.stringContaining("mul") }]);
    expect([tests, report.complete]).toEqual([expected, complete]);
  });

  test.each([
    ["python3 -m unittest", "os._exit(0)"],
    ["python3 -m unittest -f", "1 / 0"],
    ["python3 -m pytest", "os._exit(0)"],
    ["python3 -m pytest", '__import__("pytest").exit("done", 0)'],
    ["python3 -m pytest -x", "1 / 0"],
  ])("`%s` is incomplete after %s", async (command, body) => {
    const files = {
      "test_a.py": `import os, unittest\nclass T(unittest.TestCase):\n  def test_a(self): ${body}\n  def test_b(self): pass\n`,
    };
    expect((await reported(files, command)).report.complete).toBe(false);
  });

  test("pytest names each case of a table, fails a test for its teardown, and ignores a runner inside a test", async () => {
    const source = `import pytest, subprocess, sys
@pytest.fixture
def db():
    yield
    raise OSError("still open")
@pytest.mark.parametrize("text", ["a::b", "c"])
def test_table(text): pass
def test_closes(db): pass
def test_spawns(): assert subprocess.run([sys.executable, "-m", "unittest", "test_cart"], cwd="..").returncode == 1
`;
    const { tests } = await reported({ ...python, "app/test_a.py": source }, "python3 -m pytest", {
      directory: "app",
      env: { PYTHONPATH: "src" },
    });
    expect(tests).toEqual([
      "failed app/test_a.py: test_closes",
      "passed app/test_a.py: test_spawns",
      "passed app/test_a.py: test_table[a::b]",
      "passed app/test_a.py: test_table[c]",
    ]);
  });

  test("unittest fails a test for its subtest, and a class for its set-up", async () => {
    const source = `import unittest
class A(unittest.TestCase):
    def test_each(self):
        for n in (0, 1, 2):
            with self.subTest(n=n): self.assertEqual(n, 0)
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("down")
    def test_reads(self): pass
`;
    expect((await reported({ "test_a.py": source }, "python3 -m unittest")).tests).toEqual([
      "failed test_a.py: A > test_each",
      "failed test_a.py: B > setUpClass",
    ]);
  });
});

describe("go test", () => {
  const files = {
    "go.mod": "module example.test/shop\n\ngo 1.19\n",
    "sign/sign.go": "package sign\n\nfunc Sign(n int) int {\n\tif n < 0 {\n\t\treturn -1\n\t}\n\treturn 1\n}\n",
    "sign/sign_test.go": `package sign
import "testing"
func TestAdds(t *testing.T) { t.Log("quiet"); Sign(1) }
func TestCart(t *testing.T) { t.Run("one item", func(t *testing.T) { t.Error("no stock") }) }
func TestLater(t *testing.T) { t.Skip() }
`,
  };
  const other = (body) => ({
    "other/a_test.go": `package other\nimport ("os"; "testing")\nvar _ = os.Exit\nfunc TestA(t *testing.T) { ${body} }\nfunc TestB(t *testing.T) {}\n`,
  });
  const TESTS = [
    "failed sign/sign_test.go: TestCart",
    "failed sign/sign_test.go: TestCart > one_item",
    "passed sign/sign_test.go: TestAdds",
    "skipped sign/sign_test.go: TestLater",
  ];

  test("names its tests and measures coverage, and prints what it prints without -v", async () => {
    const { result, report, tests, unrun } = await reported(files, "go test ./...", { coverage: true });
    expect(tests).toEqual(TESTS);
    expect([result.exitCode, report.complete, unrun("sign/sign.go")]).toEqual([1, true, [5, 6]]);
    expect(result.output).toMatch(
      /^--- FAIL: TestCart .*\n +--- FAIL: TestCart\/one_item .*\n +sign_test.go:4: no stock\nFAIL\n/,
    );
    expect(result.output).not.toMatch(/quiet|"Action"/);
  });

  test("keeps a package that does not compile apart, and the script's own flags", async () => {
    const { result, report, tests } = await reported({ ...files, ...other("Mul()") }, "go test -v ./...");
    expect([tests, report.complete]).toEqual([TESTS, true]);
    expect(report.loadFailures).toEqual([{ file: "other", message: expect.stringContaining("undefined: Mul") }]);
    expect(result.output).toMatch(/=== RUN +TestAdds\n.*quiet/);
  });

  test.each(["os.Exit(1)", 'panic("no")'])("is incomplete after %s", async (body) => {
    const { report, tests } = await reported({ ...files, ...other(body) }, "go test ./other");
    expect([report.complete, tests.map((line) => line.split(" ")[0])]).toEqual([false, ["failed"]]);
  });
});
