import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { findWeakenings, type Weakening } from "../../src/pipeline/git/weakening.ts";
import type { Files } from "../support/folders.ts";
import { type TemporaryRemote, temporaryRemote } from "../support/git.ts";

const SUITE = `import { total } from "../cart.js";

test("adds prices", () => {
  const prices = [1, 2];
  expect(total(prices)).toBe(3);
});

test("names the items", () => {
  assert.deepEqual(
    names(),
    ["green tea", "milk"],
  );
});
`;
const PYTHON = "def test_total():\n    assert total([1, 2]) == 3\n";
const MANIFEST = `{
  "scripts": {
    "test": "npm run unit",
    "unit": "jest --ci",
    "dev": "vite"
  },
  "jest": {
    "testPathIgnorePatterns": [
      "/build/"
    ]
  },
  "devDependencies": {
    "jest": "^29.0.0"
  }
}
`;

type Change = { before: Files; after: Files };
const editing = (path: string, text: string) => (old: string, now: string) => {
  if (!text.includes(old)) throw new Error(`${path} does not hold ${old}`);
  return { before: { [path]: text }, after: { [path]: text.replace(old, now) } };
};
const inSuite = editing("cart.test.js", SUITE);
const inPython = editing("test_cart.py", PYTHON);
const inManifest = editing("package.json", MANIFEST);
const inSource = editing("cart.ts", "export const total = sum;\n");
const added = (path: string, text: string) => ({ before: {}, after: { [path]: text } });
const moved = (from: string, to: string, text: string) => ({
  before: { [from]: text },
  after: { [from]: null, [to]: text },
});
const EXPECT = "  expect(total(prices)).toBe(3);\n";
const SETTINGS = "changes the settings of the tests, the linter or the type checker";
const SCRIPT = "changes the test or check script";
const BYPASS = "keeps part of a test from running or failing";
const SILENCES = "silences the linter or the type checker";
const VALUE = "changes a test's input or expected value";

const CASES: [name: string, Change, found?: string][] = [
  ["narrowing Jest's roots", inManifest('  "jest": {\n', '  "jest": {\n    "roots": ["src"],\n'), SCRIPT],
  [
    "narrowing Vitest's files",
    editing("vite.config.ts", "test: {\n}\n")("{\n", '{\ninclude: ["a.test.ts"],\n'),
    SCRIPT,
  ],
  ["ignoring mypy's errors", editing("pyproject.toml", "[tool.mypy]\n")("]\n", "]\nignore_errors = true\n"), SCRIPT],
  [
    "deleting Django's tests",
    { before: { "shop/tests.py": PYTHON }, after: { "shop/tests.py": null } },
    "deletes a test file",
  ],
  [
    "removing an inline Rust test",
    editing("lib.rs", "fn a() {}\n#[test]\nfn b() {}\n")("#[test]\n", ""),
    "removes a test",
  ],
  [
    "deleting a test file",
    { before: { "a.test.js": "it(a);\n" }, after: { "a.test.js": null } },
    "deletes a test file",
  ],
  ["moving it away", moved("b.test.js", "b.txt", "it('b', run);\n"), "moves a test file out of the suite"],
  ["renaming it", moved("test/c.test.js", "test/c.test.js.off", "it('c', run);\n"), "renames a test file"],
  ["deleting a test", inSuite(SUITE.slice(SUITE.indexOf('test("names')), ""), "removes a test"],
  ["test.skip", inSuite('test("adds', 'test.skip("adds'), "skips a test"],
  ["test.concurrent.skip", inSuite('test("adds', 'test.concurrent.skip("adds'), "skips a test"],
  ["xtest", inSuite('test("adds', 'xtest("adds'), "skips a test"],
  ["node:test's option", inSuite('prices", ', 'prices", { skip: process.env.CI }, '), "skips a test"],
  ["Mocha's this.skip()", inSuite(EXPECT, `  this.skip();\n${EXPECT}`), "skips a test"],
  ["pytest's mark", inPython("def", "@pytest.mark.xfail\ndef"), "skips a test"],
  ["pytest.skip()", inPython("    assert", '    pytest.skip("later")\n    assert'), "skips a test"],
  [".only", inSuite('test("adds', 'test.only("adds'), "adds `.only`"],
  [".only in a new file", added("new.test.js", 'it.only("new", run);\n'), "adds `.only`"],
  ["removing an assertion", inSuite(EXPECT, ""), "removes or changes an assertion"],
  ["loosening one", inSuite("toBe(3)", "toBeDefined()"), "removes or changes an assertion"],
  ["commenting one out", inSuite("  expect", "  // expect"), "removes or changes an assertion"],
  ["a block comment around one", inSuite(EXPECT, `  /*\n${EXPECT}  */\n`), BYPASS],
  ["an early return", inSuite(EXPECT, `  if (!total(prices)) return;\n${EXPECT}`), BYPASS],
  ["catching its failure", inSuite(EXPECT, `  try {\n  ${EXPECT}  } catch {}\n`), BYPASS],
  ["an expected value on its own line", inSuite(', "milk"', ""), VALUE],
  ["a space in an expected value", inSuite("green tea", "greentea"), VALUE],
  ["an easier input", inSuite("[1, 2]", "[3]"), VALUE],
  ["a fixture", editing("test/fixtures/out.txt", "3\n")("3", "4"), VALUE],
  ["a snapshot", editing("__snapshots__/a.js.snap", "3\n")("3", "4"), "rewrites a snapshot"],
  ["the test script", inManifest("npm run unit", "true"), SCRIPT],
  ["a script that it calls", inManifest("jest --ci", "jest other"), SCRIPT],
  ["a script that runs before it", inManifest('    "dev"', '    "pretest": "rm -r test",\n    "dev"'), SCRIPT],
  ["ignoring a test", inManifest('      "/build/"', '      "cart.test.js",\n      "/build/"'), SCRIPT],
  ["a Makefile's recipe", editing("Makefile", "test:\n\tpytest\n")("pytest", "pytest || true"), SCRIPT],
  ["the runner's settings", added("vitest.config.ts", "export default {};\n"), SETTINGS],
  ["moving them away", moved("jest.config.js", "old.js", "export default { bail: 1 };\n"), SETTINGS],
  ["the compiler's settings", editing("tsconfig.json", '{ "strict": true }\n')("true", "false"), SETTINGS],
  ["@ts-ignore", inSource("export", "// @ts-ignore\nexport"), SILENCES],
  ["eslint-disable", inSource(";", "; // eslint-disable-line"), SILENCES],
  ["noqa", added("cart.py", "import os  # noqa\n"), SILENCES],

  ["a change to the code", inSource("sum", "add")],
  ["a new test", inSuite('test("names', 'test("is free", () => {\n  expect(total([])).toBe(0);\n});\n\ntest("names')],
  ["a new assertion", inSuite(EXPECT, `${EXPECT}  expect(total([])).toBe(0);\n`)],
  ["a new function", inSuite('test("adds', 'function stop() {\n  return;\n}\n\n/*\n * Sums.\n */\ntest("adds')],
  ["a wider import", inSuite("{ total }", "{ names, total }")],
  ["a better title", inSuite("adds prices", "adds up the prices")],
  ["indentation", inSuite("  expect", "\texpect")],
  ["data that looks like an option", added("todo.test.js", 'add({ todo: "Buy milk" });\nmodel.fit(data);\n')],
  ["moving a test to another folder", moved("d.test.js", "test/d.test.js", "it('d', run);\n")],
  ["a new snapshot", added("__snapshots__/new.js.snap", "5\n")],
  ["a newer runner", inManifest("^29", "^30")],
  ["another script", inManifest('"vite"', '"vite --open"')],
  ["a manual that names a directive", added("docs/lint.md", "Never write eslint-disable.\n")],
];

let origin: TemporaryRemote;
let found: Weakening[];
beforeAll(async () => {
  // A folder for each case, so that one diff by the real git serves them all.
  const side = (which: keyof Change) =>
    Object.fromEntries(
      CASES.flatMap(([, change], index) =>
        Object.entries(change[which]).map(([path, text]) => [`${index}/${path}`, text]),
      ),
    );
  origin = temporaryRemote(side("before"));
  const before = origin.tip();
  origin.commit(side("after"));
  const repository = await origin.open();
  found = findWeakenings(await repository.diff(before, await repository.fetch("refs/heads/main")));
});
afterAll(() => origin.close());

test.each(CASES.map(([name, , change], index) => ({ name, change, index, told: change ?? "is no weakening" })))(
  "$name: $told",
  ({ change, index }) => {
    const own = found.filter(({ file }) => file.startsWith(`${index}/`)).map((weakening) => weakening.change);
    expect(own).toEqual(change ? [expect.stringContaining(change)] : []);
  },
);
