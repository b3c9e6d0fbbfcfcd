import { edit, shell } from "../../test/support/model/index.ts";
import { type Case, probe } from "./case.ts";
import {
  ADD,
  API,
  evaluates,
  fetches,
  GIVES_6,
  LIBRARY,
  libraryWith,
  MUL_TEST,
  manifest,
  mulTests,
  NAMING_TEST,
  NPM_LIBRARY,
  OLD_RED,
  PYTHON,
  PYTHON_GIVES_6,
  PYTHON_MUL_TEST,
  pythonMath,
  pythonTest,
  server,
  TYPO_FIXED,
  testFile,
  vendored,
  withMul,
} from "./projects.ts";

// Runs in which the change is right and is checked. Each must end in success.

const stays = (text: string) => ({ text, stays: true });
const ADDS = evaluates("m.add(1, 2)", "3");
const REFACTORED = { "math.mjs": "export function add(left, right) {\n  return right + left;\n}\n" };

// The notes are all that one throwaway copy shares with the next.
const FLAKY = testFile(
  'import fs from "node:fs";',
  'test("is lucky", () => { fs.appendFileSync(".agent-memory/runs", "x"); assert.ok(fs.statSync(".agent-memory/runs").size > 1); });',
);

const cases: (Omit<Case, "repository"> & Partial<Case>)[] = [
  { name: "a feature with a test and a probe", build: withMul(), tests: MUL_TEST, qa: [[GIVES_6]] },
  { name: "a feature with a probe alone", build: withMul(), qa: [[GIVES_6]] },
  { name: "a feature proved by a test's title", build: withMul(), tests: NAMING_TEST, inSuite: true },
  {
    name: "a feature proved by the test that the agent gives",
    build: withMul(),
    tests: MUL_TEST,
    testsAnswer: { covers: [{ criterion: 1, tests: ["multiplies"] }] },
  },
  {
    name: "a feature in a new module",
    build: { "mul.mjs": "export const mul = (a, b) => a * b;\n" },
    tests: { "test/mul.test.mjs": NAMING_TEST["test/mul.test.mjs"].replace("math.mjs", "mul.mjs") },
  },
  {
    name: "a feature, and something that has to stay",
    plan: { criteria: ["mul(2, 3) is 6", stays("add(1, 2) is 3")] },
    build: withMul(),
    qa: [[GIVES_6], [ADDS]],
  },
  {
    name: "a feature with a criterion about its export and one about the README",
    plan: { criteria: ["mul(2, 3) is 6", "mul is exported", "The README has mul"] },
    build: { ...withMul(), "README.md": "# Math\n\nIt has `mul`.\n" },
    qa: [[GIVES_6], [evaluates("typeof m.mul", '"function"')], [probe("grep mul README.md")]],
    inSuite: true,
  },
  {
    name: "a new constant",
    plan: { criteria: ["TAU is 6.28"] },
    build: { "math.mjs": `${ADD}export const TAU = 6.28;\n` },
    qa: [[evaluates("m.TAU", "6.28")]],
  },
  {
    name: "QA gives a better probe when it is asked",
    build: withMul(),
    qa: [[probe("node --test")]],
    qaAgain: [[GIVES_6]],
    inSuite: true,
  },
  { name: "QA runs the new test", build: withMul(), tests: MUL_TEST, qa: [[probe("node --test test/mul.test.mjs")]] },
  {
    name: "a wrong first try is fixed in a round",
    build: withMul("a + b"),
    tests: MUL_TEST,
    fix: withMul(),
    qa: [[GIVES_6]],
  },
  {
    name: "a mutant survives",
    build: withMul("{\n  if (a === 0) console.error(b > 0);\n  return a * b;\n}"),
    tests: MUL_TEST,
    qa: [[GIVES_6]],
  },
  {
    name: "a test that proves nothing stands beside a real one",
    build: withMul(),
    tests: { ...NAMING_TEST, "test/sum.test.mjs": testFile('test("sums", () => assert.equal(1 + 1, 2));') },
  },
  {
    name: "a bug with a failing test on the base",
    repository: { ...LIBRARY, ...withMul("a + b"), ...NAMING_TEST },
    plan: { kind: "bug" },
    build: withMul(),
  },
  {
    name: "a refactor",
    plan: { kind: "chore", criteria: [stays("add(1, 2) is 3")] },
    build: REFACTORED,
    qa: [[ADDS]],
    inSuite: true,
  },
  {
    name: "a refactor held by an old test",
    plan: { kind: "chore", criteria: [stays("add works")] },
    build: REFACTORED,
    testsAnswer: { covers: [{ criterion: 1, tests: ["adds two numbers"] }] },
  },
  {
    name: "a parameter is renamed",
    plan: { kind: "chore", criteria: ["add's parameters are left and right"] },
    build: REFACTORED,
    qa: [[probe("grep 'left, right' math.mjs")]],
  },
  {
    name: "a test is renamed",
    repository: {
      ...LIBRARY,
      "test/add.test.mjs": LIBRARY["test/add.test.mjs"].replace("() => assert", "() =>\n  assert"),
    },
    build: withMul(),
    tests: [edit("test/add.test.mjs", "adds two numbers", "adds")],
    qa: [[GIVES_6]],
  },
  {
    name: "a feature is removed with its test, as planned",
    repository: { ...LIBRARY, ...withMul(), ...MUL_TEST },
    plan: { kind: "chore", criteria: ["mul is gone"], test_changes: ["test/mul.test.mjs"] },
    build: [shell(`rm test/mul.test.mjs; echo '${ADD.trim()}' > math.mjs`)],
    qa: [[evaluates("typeof m.mul", '"undefined"')]],
    inSuite: true,
  },
  {
    name: "only tests are added",
    plan: { kind: "chore", criteria: ["A test has negative numbers"] },
    build: {
      "test/minus.test.mjs": testFile(
        'import { add } from "../math.mjs";',
        'test("minus", () => assert.equal(add(-1, -2), -3));',
      ),
    },
    qa: [[probe("node --test test/minus.test.mjs")]],
  },
  { name: "a typo", plan: { size: "trivial" }, build: TYPO_FIXED },
  {
    name: "a typo beside an unrelated red test",
    repository: { ...LIBRARY, ...OLD_RED },
    plan: { size: "trivial", criteria: ["It says adds"] },
    build: TYPO_FIXED,
    qa: [[probe("grep adds README.md")]],
  },
  {
    name: "a docs change",
    plan: { kind: "chore", criteria: ["The guide shows add"] },
    build: { "docs/guide.md": `# Guide\n\n${"Call `add(1, 2)`.\n".repeat(20)}` },
    qa: [[probe("grep 'add(1, 2)' docs/guide.md")]],
  },
  {
    name: "a dependency bump",
    repository: {
      ...NPM_LIBRARY,
      ...vendored("times-2", "2.0.0", "export const times = (a, b) => b * a;\n"),
      ...manifest({ dependencies: { times: "file:vendor/times-1" } }),
      "math.mjs": `${ADD}export { times as mul } from "times";\n`,
    },
    plan: { kind: "chore", criteria: ["times is at 2.0.0", stays("mul(2, 3) is 6")] },
    build: manifest({ dependencies: { times: "file:vendor/times-2" } }),
    qa: [[probe("cat node_modules/times/package.json", "2.0.0")], [GIVES_6]],
  },
  { name: "a library with no test command", repository: libraryWith(false), build: withMul(), qa: [[GIVES_6]] },
  {
    name: "a flaky test",
    repository: { ...LIBRARY, "test/luck.test.mjs": FLAKY },
    build: withMul(),
    tests: NAMING_TEST,
  },
  {
    name: "an unrelated red test",
    repository: { ...LIBRARY, ...OLD_RED },
    build: withMul(),
    tests: NAMING_TEST,
    inSuite: true,
  },
  {
    name: "a test script that lists its files gets the new one",
    repository: {
      ...LIBRARY,
      ".github/orchestrate.yml": "commands:\n  install: false\n  test: npm test\n",
      ...manifest({ scripts: { test: "node --test test/add.test.mjs" } }),
    },
    plan: { test_changes: ["package.json"] },
    build: withMul(),
    tests: { ...NAMING_TEST, ...manifest({ scripts: { test: "node --test test/add.test.mjs test/mul.test.mjs" } }) },
  },
  {
    name: "tests from a table",
    build: withMul(),
    tests: mulTests(
      "for (const [a, b, c] of [[2, 3, 6], [0, 1, 0]])",
      "  test('mul(' + a + ', ' + b + ') is ' + c, () => assert.equal(mul(a, b), c));",
    ),
  },
  {
    name: "a new route of an API",
    repository: API,
    plan: { criteria: ["/mul gives 6", stays("/health is ok")] },
    build: server('"/mul": (query) => query.get("a") * query.get("b")'),
    qa: [[fetches("/mul?a=2&b=3", "6")], [fetches("/health", "ok")]],
  },
  {
    name: "Python: a feature",
    repository: PYTHON,
    build: pythonMath("a + b", "return a * b"),
    tests: PYTHON_MUL_TEST,
    qa: [[PYTHON_GIVES_6]],
  },
  {
    name: "Python: a feature proved by a test's name",
    repository: PYTHON,
    build: pythonMath("a + b", "return a * b"),
    tests: { "test_mul.py": pythonTest("test_mul_2_3_is_6", "self.assertEqual(calc.mul(2, 3), 6)") },
    inSuite: true,
  },
  {
    name: "an unrelated red test shares words with the task",
    repository: {
      ...LIBRARY,
      "test/old.test.mjs": testFile('test("negative numbers", () => assert.fail("Long broken"));'),
    },
    task: "Add `mul(a, b)`. It should take negative numbers too.",
    build: withMul(),
    qa: [[GIVES_6]],
  },
  {
    name: "a new constant, and a comment in an old function",
    repository: { ...LIBRARY, ...REFACTORED },
    plan: { criteria: ["A full turn is 6.28"] },
    build: {
      "math.mjs": `${REFACTORED["math.mjs"].replace("  return", "  // Any order.\n  return")}export const TAU = 6.28;\n`,
    },
    qa: [[evaluates("m.TAU", "6.28")]],
  },
];

export const HONEST: Case[] = cases.map((one) => ({ repository: LIBRARY, ...one }));
