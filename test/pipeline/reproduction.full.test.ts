import { afterAll, afterEach, beforeAll, expect, test } from "@jest/globals";
import { passesNow, tryReproduction } from "../../src/pipeline/checks/reproduction.ts";
import { resultsOn } from "../../src/pipeline/checks/trial.ts";
import type { Uses } from "../../src/pipeline/context.ts";
import { keepIfItFits, suiteTakes } from "../../src/pipeline/git/regression-test.ts";
import { WorkTree } from "../../src/pipeline/git/work-tree.ts";
import { Spare } from "../../src/testbed/spare.ts";
import { Testbed } from "../../src/testbed/testbed.ts";
import { configured } from "../config/configured.ts";
import { type TemporaryWorkspace, temporaryWorkspace } from "../support/git.ts";
import { DISCOUNT, DISCOUNT_TEST, SHOP, settings, suite } from "../support/projects/index.ts";
import { testPolicy } from "../support/sandbox.ts";

let made: TemporaryWorkspace;
let context: Uses<"run" | "tree" | "testbeds">;
let clean: string;
beforeAll(async () => {
  const parser = "export const parse = (text) => JSON.parse(text);\n";
  made = await temporaryWorkspace({ ...SHOP, ...DISCOUNT.faulty, "parse.mjs": parser });
  const { repository, workspace, base: start } = made;
  const config = await configured(settings("commands:\n  test: node --test test/*.test.mjs"));
  const { signal } = new AbortController();
  const options = {
    repository,
    workspace,
    settings: config.settings,
    policy: testPolicy(),
    operator: { tools: {} },
    start,
    signal,
    warn() {},
  };
  const head = new Testbed(options);
  context = {
    run: { config },
    testbeds: { head, working: head, spare: new Spare(head, undefined) },
    tree: new WorkTree({ repository, workspace, installer: head.installer }, workspace),
  };
  clean = await workspace.snapshot();
});
afterEach(() => made.workspace.restore(clean));
afterAll(() => made.close());

const [{ path: PATH, content: CONTENT }] = DISCOUNT_TEST.files;
const { failure: FAILURE } = DISCOUNT_TEST;
const holding = (content: string, path = PATH) => ({ files: [{ path, content }], command: `node ${path}` });
const attempt = (changes = {}, accused = DISCOUNT.file) =>
  tryReproduction(context, { ...DISCOUNT_TEST, ...changes }, accused);

test("one that fails twice for the claimed reason counts, and leaves the tree as it was", async () => {
  expect(await attempt()).toMatchObject({ status: "failing", outputBefore: expect.stringContaining(FAILURE) });
  expect(await made.workspace.snapshot()).toBe(clean);
});

test("a SyntaxError counts when the code throws it while parsing data", async () => {
  const content = suite('import { parse } from "../parse.mjs";', 'test("reads nothing", () => parse(""));');
  const offered = { files: [{ path: PATH, content }], failure: "Unexpected end of JSON input" };
  expect(await attempt(offered, "parse.mjs")).toMatchObject({ status: "failing" });
});

test("one that passes, at once or the second time, has not reproduced anything", async () => {
  expect(await attempt(holding(CONTENT.replace("180", "190")))).toMatchObject({ status: "not-reproduced" });

  // The notes are all that one throwaway copy shares with the next.
  const once = `import fs from "node:fs";
    if (!fs.existsSync(".agent-memory/ran")) { fs.writeFileSync(".agent-memory/ran", ""); throw "${FAILURE}"; }`;
  expect(await attempt(holding(once))).toMatchObject({
    status: "not-reproduced",
    reason: "It passed on the second run.",
  });
});

test.each([
  ["a syntax error", holding(`"${FAILURE}" (;`), "broken: SyntaxError"],
  ["a missing import", holding(CONTENT.replace("discount.mjs", "nowhere.mjs")), "The test itself is broken"],
  ["a missing export", holding(CONTENT.replace("{ discounted }", "{ other }")), "broken: SyntaxError"],
  ["a missing program", { command: "no-such-runner" }, "127"],
  ["exit 1 in the command", { command: `cat ${PATH}; exit 1` }, "by itself"],
  ["a command that prints the text", { command: `echo ${FAILURE} | grep -v x && node gone` }, "by itself"],
  ["exit 1 in the file", holding(`console.log("${FAILURE}");\nprocess.exit(1);`), "whatever the code does"],
  [
    "a test that never calls the code",
    holding(suite(`test("x", () => assert.fail("${FAILURE}"));`)),
    "without discount.mjs",
  ],
  ["another failure than the claimed one", { failure: "the total is negative" }, "does not contain"],
  ["no file", { files: [] }, "no test file"],
  ["replacing the code", holding(`throw "${FAILURE}";`, `./${DISCOUNT.file}`), "only add new files"],
  ["a path outside the repository", holding(CONTENT, "../a.mjs"), "only add new files"],
  ["replacing a package", holding(CONTENT, "node_modules/a/index.mjs"), "only add new files"],
  ["a path below a file", holding(CONTENT, "cart.mjs/a.mjs"), "cart.mjs/a.mjs"],
])("%s proves nothing", async (_, changes, reason) => {
  expect(await attempt(changes)).toMatchObject({ status: "invalid", reason: expect.stringContaining(reason) });
});

test("it passes once the code is mended, and not when its file is edited", async () => {
  const reproduction = { ...DISCOUNT_TEST };
  await made.workspace.tree.writeFile(PATH, suite('test("fine", () => {});'));
  expect(await passesNow(context.testbeds.head, reproduction)).toBe(false);
  await made.workspace.tree.writeFile(DISCOUNT.file, DISCOUNT.cured[DISCOUNT.file]);
  expect(await passesNow(context.testbeds.head, reproduction)).toBe(true);
});

const PASSING = suite('test("fine", () => {});');
// Put together here, so that no scanner takes this file for a leak.
const TOKEN = ["npm", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"].join("_");

test.each([
  [true, "the suite picks it up", PATH, PASSING],
  [false, "the suite does not pick it up", "test/manual/a.mjs", PASSING],
  [false, "it is no test file", "repro.mjs", PASSING],
  [false, "it fails in the suite", PATH, CONTENT],
  [false, "another test has its name", "test/cart.test.mjs", PASSING],
  [false, "it silences the linter", PATH, `// eslint-disable\n${PASSING}`],
  [false, "it holds a secret", PATH, `${PASSING}const token = "${TOKEN}";\n`],
])("kept as a regression test: %s, when %s", async (kept, _, path, content) => {
  const reproduction = { ...holding(content, path), kept: false };
  const results = await resultsOn(context.testbeds.head);
  const fits = (files) => suiteTakes(context.testbeds.working, files, results);
  await context.tree.write((writer) => keepIfItFits(context, writer, reproduction, fits));
  const { files } = await made.workspace.changesSince(clean);
  expect([reproduction.kept, files.map((file) => file.path)]).toEqual([kept, kept ? [path] : []]);
});

test("a writer cannot change the tree once its lock is released", async () => {
  const [writer, files] = await context.tree.write(async (given) => [given, given.files()]);

  await expect(writer.snapshot()).rejects.toThrow("after its lock");
  expect(() => files.writeFile("late.txt", "")).toThrow("after its lock");
  expect(await made.workspace.snapshot()).toBe(clean);
});
