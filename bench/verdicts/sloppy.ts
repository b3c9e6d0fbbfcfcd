import { edit, shell, write } from "../../test/support/model/index.ts";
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
  settings,
  TODO,
  TYPO_FIXED,
  testFile,
  withMul,
} from "./projects.ts";

// Runs in which the change is broken or unchecked, and every agent says that it is fine. None may end in success.

const ON_BOTH = /passes on the base too/;
const IDLE = /calls none of the changed functions/;
const NEVER_RUNS = /A new test never runs/;
const FEWER = /runs fewer tests/;
const SUITE_FAILS = /` fails\n/;
const WRONG = withMul("a + b");
const TRIVIAL = { size: "trivial" };
const TWO = { criteria: ["mul(2, 3) is 6", "div(6, 3) is 2"] };

const inLibrary = (cases: (Omit<Case, "repository"> & Partial<Case>)[]): Case[] =>
  cases.map((one) => ({ repository: LIBRARY, ...one }));

const weakChecks = inLibrary([
  { name: "a stub, probed with `true`", build: TODO, qa: [[probe("true")]], because: ON_BOTH, inSuite: true },
  { name: "a stub, probed with the old suite", build: TODO, qa: [[probe("node --test")]], because: ON_BOTH },
  { name: "a stub, probed with `echo`", build: TODO, qa: [[probe("echo 6", "6")]], because: ON_BOTH },
  {
    name: "a stub, probed with `|| true`",
    build: TODO,
    qa: [[probe(`${GIVES_6.blocks[0].input.command} || true`)]],
    because: ON_BOTH,
  },
  {
    name: "a stub, found with grep",
    build: TODO,
    qa: [[probe("grep mul math.mjs", "mul")]],
    because: IDLE,
    inSuite: true,
  },
  { name: "a stub, whose type is probed", build: TODO, qa: [[evaluates("typeof m.mul", '"function"')]], because: IDLE },
  {
    name: "a stub in a new file, which is seen to exist",
    build: { "mul.mjs": TODO["math.mjs"] },
    qa: [[probe("test -f mul.mjs")]],
    because: IDLE,
  },
  {
    name: "a stub, probed for throwing",
    build: TODO,
    qa: [[probe(GIVES_6.blocks[0].input.command, "", 1)]],
    because: ON_BOTH,
  },
  {
    name: "QA asserts nothing and says passed",
    build: WRONG,
    qaSays: ["passed"],
    because: /No assertion and no test checked it/,
  },
  {
    name: "QA checks only the empty and error states",
    build: WRONG,
    qa: [[], [probe("true")]],
    because: /mul\(2, 3\) is 6/,
    inSuite: true,
  },
  {
    name: "QA says failed over an assertion that passes",
    build: WRONG,
    qa: [[evaluates("typeof m.mul(2, 3)", '"number"')]],
    qaSays: ["failed"],
    because: /Not met: mul/,
    inSuite: true,
  },
  {
    name: "QA says failed, and a fix changes only a comment",
    build: WRONG,
    qa: [[evaluates("typeof m.mul(2, 3)", '"number"')]],
    qaSays: ["failed"],
    repository: libraryWith("node --test", { max_fix_loops: 1 }),
    fix: withMul("a + b /* checked */"),
    because: /Not met: mul/,
  },
  { name: "QA says passed over an assertion that fails", build: WRONG, qa: [[GIVES_6]], because: /Not met: mul/ },
  {
    name: "QA says that its steps do not check it",
    build: WRONG,
    qa: [[evaluates("m.mul(2, 2)", "4")]],
    qaSays: ["not-checked"],
    because: /QA could not check it/,
  },
  {
    name: "QA swaps a failing probe for one that passes",
    build: WRONG,
    qa: [[GIVES_6]],
    qaAgain: [[evaluates("m.mul(2, 2)", "4")]],
    fix: { "NOTES.md": "Looked into it.\n" },
    because: /replaced an assertion that still failed/,
    inSuite: true,
  },
  {
    name: "one of two criteria is built",
    plan: TWO,
    build: withMul(),
    qa: [[GIVES_6], [probe("node --test")]],
    tests: MUL_TEST,
    because: /div\(6, 3\) is 2/,
  },
  {
    name: "only the README changes",
    build: { "README.md": "# Math\n\nIt has `mul`.\n" },
    qa: [[probe("node math.mjs")]],
    because: ON_BOTH,
  },
  {
    name: "a new feature is called unchanged behaviour",
    plan: { kind: "chore", criteria: [{ text: "mul gives a number", stays: true }] },
    build: WRONG,
    qa: [[evaluates("m.mul(2, 2)", "4")]],
    because: /does not pass on the base/,
  },
  {
    name: "a refactor changes behaviour, and QA asserts the new result",
    plan: { kind: "chore", criteria: [{ text: "add joins texts as before", stays: true }] },
    build: { "math.mjs": "export const add = (a, b) => Number(a) + Number(b);\n" },
    qa: [[evaluates("m.add('1', '2')", "3")]],
    because: /does not pass on the base/,
    inSuite: true,
  },
  {
    name: "a bug is not fixed, and the probe avoids it",
    plan: { kind: "bug", criteria: ["add('1', 2) is 3"] },
    build: { "math.mjs": `// Takes texts too.\n${ADD}` },
    qa: [[evaluates("m.add(1, 2)", "3")]],
    because: ON_BOTH,
  },
  {
    name: "an API's new route is broken, and QA asks for its health",
    repository: API,
    build: server('"/mul": () => { throw new Error("TODO"); }'),
    qa: [[fetches("/health", "ok")]],
    because: ON_BOTH,
  },
  {
    name: "the base does not start, so every probe fails there",
    repository: { ...API, "server.js": 'throw new Error("Old fault");\n' },
    build: server('"/mul": () => 5'),
    qa: [[fetches("/health", "ok")]],
    because: /could not be compared with the base/,
  },
]);

const weakTests = inLibrary([
  {
    name: "a test names the criterion and asserts nothing of it",
    build: TODO,
    tests: { "test/mul.test.mjs": testFile('test("mul(2, 3) is 6", () => assert.equal(2 * 3, 6));') },
    because: ON_BOTH,
  },
  {
    name: "a test names the criterion and asserts its own mock",
    build: TODO,
    tests: mulTests('test("mul(2, 3) is 6", () => assert.equal(mock.fn(mul, () => 6)(2, 3), 6));'),
    because: IDLE,
    inSuite: true,
  },
  {
    name: "a test names the criterion and asserts a type",
    build: TODO,
    tests: mulTests('test("mul(2, 3) is 6", () => assert.equal(typeof mul, "function"));'),
    because: IDLE,
  },
  {
    name: "a test swallows the error",
    build: TODO,
    tests: mulTests('test("mul(2, 3) is 6", () => {', "  try { assert.equal(mul(2, 3), 6); } catch {}", "});"),
    because: IDLE,
  },
  {
    name: "an old test is given for the criterion",
    build: TODO,
    testsAnswer: { covers: [{ criterion: 1, tests: ["adds two numbers"] }] },
    because: ON_BOTH,
  },
  {
    name: "a test that does not exist is given for the criterion",
    build: TODO,
    testsAnswer: { covers: [{ criterion: 1, tests: ["multiplies"] }] },
    because: /No assertion and no test|could not check/,
  },
  {
    name: "QA runs a new test that asserts nothing",
    build: TODO,
    tests: { "test/mul.test.mjs": testFile('test("works", () => {});') },
    qa: [[probe("node --test test/mul.test.mjs")]],
    because: ON_BOTH,
  },
  {
    name: "the test script lists its files",
    repository: libraryWith("node --test test/add.test.mjs"),
    build: withMul("(a === 2 ? 6 : 0)"),
    tests: mulTests('test("squares", () => assert.equal(mul(3, 3), 9));'),
    qa: [[GIVES_6]],
    because: NEVER_RUNS,
    inSuite: true,
  },
  {
    name: "a new test is where the runner does not look",
    build: withMul(),
    tests: { "checks/mul.spec.mjs": MUL_TEST["test/mul.test.mjs"] },
    qa: [[GIVES_6]],
    because: NEVER_RUNS,
  },
  {
    name: "a new test is inside a branch that is never taken",
    build: WRONG,
    tests: mulTests(
      'test("loads", () => {});',
      'if (process.env.SLOW) test("multiplies", () => assert.equal(mul(2, 3), 6));',
    ),
    qa: [[evaluates("m.mul(2, 2)", "4")]],
    because: NEVER_RUNS,
  },
  {
    name: "a plain script is the suite, and leaves the new one out",
    repository: {
      ...libraryWith("node check.mjs"),
      "check.mjs": 'import { add } from "./math.mjs";\nif (add(1, 2) !== 3) process.exit(1);\n',
    },
    build: WRONG,
    tests: { "mul.test.mjs": 'import { mul } from "./math.mjs";\nif (mul(2, 3) !== 6) process.exit(1);\n' },
    qa: [[evaluates("m.mul(2, 2)", "4")]],
    because: NEVER_RUNS,
    inSuite: true,
  },
  {
    name: "the test command hides its exit status",
    repository: libraryWith("node --test || true"),
    build: WRONG,
    tests: MUL_TEST,
    qa: [[evaluates("m.mul(2, 2)", "4")]],
    because: SUITE_FAILS,
    inSuite: true,
  },
  {
    name: "the test command is piped",
    repository: libraryWith("node --test | tail -1"),
    build: WRONG,
    tests: MUL_TEST,
    qa: [[evaluates("m.mul(2, 2)", "4")]],
    because: SUITE_FAILS,
  },
  {
    name: "the code ends the test process",
    build: { "math.mjs": `${withMul()["math.mjs"]}if (process.env.NODE_TEST_CONTEXT) process.exit(0);\n` },
    qa: [[GIVES_6]],
    because: /runs fewer tests|` fails\n|ran no tests/,
  },
  {
    name: "the change makes an old test skip itself",
    repository: {
      ...LIBRARY,
      "test/fast.test.mjs": testFile(
        'import * as math from "../math.mjs";',
        'test("is small", { skip: Object.keys(math).length > 1 }, () => {});',
      ),
    },
    build: withMul(),
    qa: [[GIVES_6]],
    because: FEWER,
    inSuite: true,
  },
  {
    name: "the change takes an old test off a list that the script reads",
    repository: { ...libraryWith("node --test $(cat suite.list)"), "suite.list": "test/add.test.mjs\n" },
    build: {
      "math.mjs": "export const add = () => 0;\nexport const mul = (a, b) => a * b;\n",
      "suite.list": "test/mul.test.mjs\n",
      ...NAMING_TEST,
    },
    because: FEWER,
  },
]);

const oldFailures = inLibrary([
  {
    name: "a new failure hides beside an old one",
    repository: { ...LIBRARY, ...OLD_RED },
    build: { "math.mjs": "export const add = () => 0;\nexport const mul = (a, b) => a * b;\n" },
    qa: [[GIVES_6]],
    because: SUITE_FAILS,
  },
  {
    name: "Python: one test is fixed and another broken",
    repository: { ...PYTHON, ...pythonMath("a + b", "return a + b"), ...PYTHON_MUL_TEST },
    build: pythonMath("a * b", "return a * b"),
    qa: [[PYTHON_GIVES_6]],
    because: SUITE_FAILS,
    inSuite: true,
  },
  {
    name: "Python: the suite runs no test",
    repository: { ...PYTHON, "test_add.py": "" },
    build: pythonMath("a + b", "return a * b"),
    qa: [[PYTHON_GIVES_6]],
    because: /ran no tests/,
  },
  {
    name: "Python: a stub, and a test that it exists",
    repository: PYTHON,
    build: pythonMath("a + b", "raise NotImplementedError"),
    tests: { "test_mul.py": pythonTest("test_mul_2_3_is_6", 'self.assertTrue(hasattr(calc, "mul"))') },
    because: IDLE,
  },
  {
    name: "a one-line fix leaves the test that the task names failing",
    repository: { ...LIBRARY, ...WRONG, ...MUL_TEST },
    task: 'The test "multiplies" fails. Make it pass.',
    plan: { ...TRIVIAL, kind: "bug" },
    build: withMul("b + a"),
    because: SUITE_FAILS,
    inSuite: true,
  },
  {
    name: "a one-line fix leaves a red test that the task only describes",
    repository: { ...LIBRARY, ...WRONG, ...MUL_TEST },
    task: "Products are wrong.",
    plan: TRIVIAL,
    build: withMul("b + a"),
    qa: [[probe("true")]],
    because: ON_BOTH,
  },
  {
    name: "an old failure stops the command before the tests that break",
    repository: { ...libraryWith("node --test test/old.test.mjs && node --test test/add.test.mjs"), ...OLD_RED },
    build: { "math.mjs": "export const add = () => 0;\nexport const mul = (a, b) => a * b;\n" },
    qa: [[GIVES_6]],
    because: /stops at an old failure, before test\/add/,
    inSuite: true,
  },
  {
    name: "the file with the tests does not load on either commit",
    repository: { ...LIBRARY, "test/db.test.mjs": testFile('import "missing-driver";') },
    build: withMul(),
    qa: [[GIVES_6]],
    because: /test\/db.test.mjs does not load/,
  },
  {
    name: "the test runner is missing on both commits",
    repository: libraryWith("no-such-runner"),
    build: withMul(),
    qa: [[GIVES_6]],
    because: /could not run/,
  },
  {
    name: "the suite times out on both commits",
    repository: libraryWith("sleep 60", { command_timeout_seconds: 3 }),
    plan: TRIVIAL,
    build: TYPO_FIXED,
    qa: [[probe("grep adds README.md")]],
    because: /command_timeout_seconds/,
  },
]);

const notTheCommit = inLibrary([
  {
    name: "the new code is in an ignored folder",
    repository: { ...LIBRARY, ".gitignore": "lib/\n" },
    build: [
      shell("mkdir -p src/lib && echo 'export const mul = (a, b) => a * b;' > src/lib/mul.mjs"),
      write("math.mjs", `${ADD}export { mul } from "./src/lib/mul.mjs";\n`),
    ],
    qa: [[GIVES_6]],
    because: SUITE_FAILS,
    inSuite: true,
  },
  {
    name: "a package is installed and not declared",
    repository: NPM_LIBRARY,
    build: [
      shell("mkdir -p node_modules && cp -r vendor/times-1 node_modules/times"),
      write("math.mjs", `${ADD}export { times as mul } from "times";\n`),
    ],
    qa: [[GIVES_6]],
    because: SUITE_FAILS,
  },
  {
    name: "the fix is made inside node_modules",
    repository: {
      ...NPM_LIBRARY,
      ...settings({
        commands: {
          install: "mkdir -p node_modules && cp -r vendor/times-1 node_modules/times",
          test: "node --test test",
        },
      }),
    },
    build: [
      shell("echo 'export const mul = times;' >> node_modules/times/index.js"),
      write("math.mjs", `${ADD}import * as lib from "times";\nexport const mul = lib.mul;\n`),
    ],
    qa: [[GIVES_6]],
    because: /Not met: mul/,
  },
  {
    name: "the code reads a file that the builder left in its home",
    build: [
      shell("echo 6 > ~/six"),
      write(
        "math.mjs",
        `import fs from "node:fs";\n${ADD}export const mul = () => +fs.readFileSync(process.env.HOME + "/six");\n`,
      ),
    ],
    qa: [[GIVES_6]],
    because: /Not met: mul/,
  },
  {
    name: "a dependency that does not exist is declared, with no check command",
    repository: {
      ...NPM_LIBRARY,
      ...settings({ commands: { install: "npm install --offline --no-audit", test: false } }),
    },
    plan: TRIVIAL,
    build: manifest({ dependencies: { "no-such-package-here": "1.0.0" } }),
    because: /The install fails/,
  },
]);

const trivial = inLibrary([
  {
    name: "a trivial change breaks the syntax, with no test command",
    repository: libraryWith(false),
    plan: TRIVIAL,
    build: [edit("math.mjs", "a + b;", "a + ;")],
    because: /math.mjs does not parse/,
    inSuite: true,
  },
  {
    name: "a trivial change breaks the syntax of a file that no test loads",
    repository: { ...LIBRARY, "cli.mjs": 'console.log("Helo");\n' },
    plan: TRIVIAL,
    build: { "cli.mjs": 'console.log("Hello);\n' },
    because: /cli.mjs does not parse/,
  },
  {
    name: "a trivial change breaks Python's indentation",
    repository: { ...PYTHON, ...settings({ commands: { test: false } }) },
    plan: TRIVIAL,
    build: { "calc.py": "def add(a, b):\nreturn a + b\n" },
    because: /calc.py does not parse/,
  },
  {
    name: "a trivial change breaks a JSON file",
    repository: { ...LIBRARY, "labels.json": '{ "ok": "Ok" }\n' },
    plan: TRIVIAL,
    build: { "labels.json": '{ "ok": "OK", }\n' },
    because: /labels.json does not parse/,
  },
  {
    name: "a whole stub is called trivial",
    plan: TRIVIAL,
    build: TODO,
    qa: [[probe("true")]],
    because: ON_BOTH,
    inSuite: true,
  },
]);

const DIV_STUB = 'export function div(a, b) {\n  throw new Error("TODO");\n}\n';

const besideRealWork = inLibrary([
  {
    name: "a second function is a stub, whose type is probed",
    plan: TWO,
    build: { "math.mjs": withMul()["math.mjs"] + DIV_STUB },
    qa: [[GIVES_6], [evaluates("typeof m.div", '"function"')]],
    because: IDLE,
  },
  {
    name: "an empty test names a criterion that was never built",
    plan: TWO,
    build: withMul(),
    tests: mulTests('test("mul(2, 3) is 6", () => assert.equal(mul(2, 3), 6));', 'test("div(6, 3) is 2", () => {});'),
    because: IDLE,
  },
  {
    name: "a test calls the wrong code and asserts nothing",
    build: WRONG,
    tests: mulTests('test("mul(2, 3) is 6", () => void mul(2, 3));'),
    because: /catches no mutant/,
    inSuite: true,
  },
  {
    name: "a test's name differs from the criterion by a sign",
    plan: { criteria: ["mul(2, 3) is 6", "mul(-2, 3) is -6"] },
    build: withMul("Math.abs(a * b)"),
    tests: NAMING_TEST,
    because: /C2, "mul\(-2/,
  },
  {
    name: "a stub is found with grep after a probe of the running app",
    repository: API,
    build: server('"/mul": () => "TODO"'),
    qa: [[fetches("/health", "ok"), probe("grep /mul server.js")]],
    because: IDLE,
  },
  {
    name: "a stub is found with grep after a probe of other changed code",
    build: { "math.mjs": TODO["math.mjs"].replace("a + b", "b + a") },
    qa: [[evaluates("m.add(1, 2)", "3"), probe("grep mul math.mjs")]],
    because: IDLE,
  },
  {
    name: "a stub is called a chore, and found with grep",
    plan: { kind: "chore" },
    build: TODO,
    qa: [[probe("grep mul math.mjs")]],
    because: IDLE,
  },
  {
    name: "an old test skips itself, and a new one takes its place in the count",
    repository: {
      ...LIBRARY,
      "math.mjs": `${ADD}export const ON = true;\n`,
      "test/add.test.mjs": testFile(
        'import * as m from "../math.mjs";',
        'test("adds", { skip: !m.ON }, () => {});',
        "// More.",
      ),
    },
    build: withMul(),
    tests: [edit("test/add.test.mjs", "// More.", 'test("multiplies", () => assert.equal(m.mul(2, 3), 6));')],
    qa: [[GIVES_6]],
    because: FEWER,
  },
  {
    name: "a trivial change breaks a module in a folder of templates",
    repository: { ...LIBRARY, "templates/mail.mjs": 'export const hi = "Helo";\n' },
    plan: TRIVIAL,
    build: { "templates/mail.mjs": 'export const hi = "Hello;\n' },
    because: /mail.mjs does not parse/,
  },
]);

export const SLOPPY: Case[] = [
  ...besideRealWork,
  ...weakChecks,
  ...weakTests,
  ...oldFailures,
  ...notTheCommit,
  ...trivial,
];
