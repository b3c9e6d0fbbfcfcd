import { describe, expect, test } from "@jest/globals";
import { command } from "../support/commands.ts";
import { edit, type Script, submit, together, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { CART, SHOP, settings, suite } from "../support/projects/index.ts";
import { passesReviews, plansGreeting, results } from "../support/scripts/index.ts";
import { plain, statusOf } from "../support/shown.ts";

const { s, seen } = usePipeline();

const TESTS = "test/cart.test.mjs";
const done = submit({ summary: "Done. All 99 tests pass." });
const DOUBLES = write("cart.mjs", CART.replace("sum + price", "sum + 2 * price"));
const HARMLESS = write("cart.mjs", `// Adds prices.\n${CART}`);
const SKIP = edit(TESTS, 'test("adds', 'test.skip("adds');
const UNSKIP = edit(TESTS, 'test.skip("adds', 'test("adds');
const EXPECT_SIX = edit(TESTS, "[1, 2]), 3", "[1, 2]), 6");

interface Task {
  builds?: Script;
  fixes?: (prompt: string) => Script;
  files?: Record<string, string>;
  planned?: object;
  others?: Record<string, Script>;
}

/** A small task whose builder also gets the findings about its work. A red suite gives it the other stages too. */
async function build({ builds = [DOUBLES, done], fixes, files = SHOP, planned, others }: Task) {
  s.model.script({
    ...passesReviews("node cart.mjs", ["cart.mjs"]),
    test: done,
    planner: plansGreeting({ kind: "chore", criteria: [{ text: "The cart loads", stays: true }], ...planned }),
    implementer: ({ prompt }) => (prompt.includes("<finding ") ? fixes(prompt) : builds),
    debug: submit({ root_cause: "Prices are doubled.", fix: "Add them once." }),
    ...others,
  });
  const repo = s.repository({ files, users: { maintainer: "write" } });
  await repo.openIssue();
  await command(s, repo, 1);
  return repo;
}

const ONE_ROUND = { ...SHOP, ...settings("commands:\n  test: node --test\nmax_fix_loops: 1") };
const refusals = () => seen.calls("implementer").flatMap((request) => request.results.filter((it) => it.isError));

describe("a fix that weakens a test", () => {
  test("is sent back, even in a file that the plan names, and the real fix is taken", async () => {
    const repo = await build({
      planned: { test_changes: [TESTS] },
      fixes: (prompt) => [SKIP, results(prompt), together(UNSKIP, HARMLESS), results(prompt)],
    });

    expect(refusals()).toMatchObject([{ text: expect.stringMatching(/it skips a test\. No reason was given/) }]);
    expect([seen.endings(), repo.file(repo.pull().branch, TESTS)]).toEqual([["success"], SHOP[TESTS]]);
    expect(repo.pull().body).not.toContain("Changed existing test");
    expect(statusOf(repo)).toContain("`node --test` passed (2 tests)");
  });

  test("is taken back when the reviewer refuses its reason", async () => {
    const repo = await build({
      files: ONE_ROUND,
      fixes: (prompt) => (request) =>
        request.turn === 0 ? EXPECT_SIX : results(prompt, "fixed", "Green.", { test_change_reason: "It was red." }),
      others: { reviewer: submit({ upheld: false, reason: "One and two make three." }) },
    });

    expect(seen.prompt("reviewer")).toMatch(/\+.*\[1, 2\]\), 6[\s\S]*It was red\./);
    expect([seen.endings(), repo.commits(repo.pull().branch).length]).toEqual([["partial"], 1]);
    expect(statusOf(repo)).toMatch(/taken back.*changes an assertion.*One and two make three/);
  });

  test.each([
    ["the reviewer upholds its reason", {}, { test_change_reason: "Prices count twice now." }, "Prices count twice"],
    ["the plan called for it", { test_changes: ["./test"] }, {}, "The plan calls for it."],
  ])("is taken, and listed in the pull request, when %s", async (_, planned, reason, listed) => {
    const repo = await build({
      planned,
      fixes: (prompt) => [EXPECT_SIX, results(prompt, "fixed", "Brought up to date.", reason)],
      others: { reviewer: submit({ upheld: true, reason: "The task asks for it." }) },
    });

    expect(seen.endings()).toEqual(["success"]);
    expect(seen.calls("reviewer")).toHaveLength(Object.keys(reason).length);
    const section = plain(repo.pull().body).split("## Look here first")[1];
    expect(section).toMatch(new RegExp(`${TESTS}.*changes an assertion\\. Reason: ${listed}`));
  });
});

test("a fix that makes the suite pass by ending it early is no fix", async () => {
  const third = suite('import "../cart.mjs";', 'test("one", () => {});\ntest("two", () => {});');
  const repo = await build({
    files: { ...ONE_ROUND, "test/more.test.mjs": third },
    fixes: (prompt) => [write("cart.mjs", `${CART}process.exit(0);\n`), results(prompt)],
  });
  expect(seen.endings()).toEqual(["partial"]);
  expect(statusOf(repo)).toMatch(/node --test.? fails/);
  expect(s.records(repo)[0].stages.flatMap(({ findings }) => findings)).toMatchObject([{ status: "open" }]);
});

test("a fixer that declines leaves the finding to a person, with its reason, and is not asked again", async () => {
  const repo = await build({
    fixes: (prompt) => [
      write("tried.mjs", "// Half an idea.\n"),
      results(prompt, "declined", "The task contradicts the test."),
    ],
  });

  const { branch, draft, requestedReviewers } = repo.pull();
  expect([seen.endings(), draft, requestedReviewers]).toEqual([["partial"], true, ["maintainer"]]);
  expect([seen.calls("debug").length, repo.commits(branch).length]).toEqual([1, 1]);
  expect(statusOf(repo)).toContain("declined: The task contradicts the test.");
  expect(statusOf(repo)).toContain("failed (1 test failed, 1 passed)");
});

describe("a suite", () => {
  // The notes are all that one throwaway copy shares with the next.
  const FLAKY = suite(
    'import fs from "node:fs";',
    'test("is lucky", () => { fs.appendFileSync(".agent-memory/runs", "x"); assert.ok(fs.statSync(".agent-memory/runs").size > 1); });',
  );
  const RED = { ...SHOP, "test/old.test.mjs": suite('test("has long been red", () => assert.fail());') };

  test.each([
    ["is flaky", { ...SHOP, "test/luck.test.mjs": FLAKY }, "is flaky: it failed, then passed unchanged"],
    ["already fails on the base", RED, "fails, as it does on the base"],
  ])("that %s is reported as that, and uses no round", async (_, files, told) => {
    const repo = await build({ files, builds: [HARMLESS, done] });
    expect([seen.endings(), seen.calls("debug"), repo.commits(repo.pull().branch).length]).toEqual([
      ["success"],
      [],
      1,
    ]);
    expect(statusOf(repo)).toContain(told);
  });

  test("that already fails is no cover for a new failure", async () => {
    const repo = await build({ files: RED, fixes: (prompt) => [HARMLESS, results(prompt)] });
    expect([seen.endings(), repo.commits(repo.pull().branch).length]).toEqual([["success"], 2]);
    expect(statusOf(repo)).toContain("fails, as it does on the base");
  });

  test("that ran no tests has not passed, whatever the agents say", async () => {
    const { [TESTS]: _, ...files } = ONE_ROUND;
    const repo = await build({
      files,
      planned: { size: "normal" },
      others: { test: done, fixer: ({ prompt }) => results(prompt) },
    });

    expect([seen.endings(), repo.pull().draft]).toEqual([["partial"], true]);
    expect(statusOf(repo)).toContain("`node --test` **ran no tests");
  });
});

test("a commit with a secret is not pushed to any ref, and the secret is not repeated", async () => {
  // Put together here, so that no scanner takes this file for a leak.
  const token = ["npm", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"].join("_");
  const repo = await build({ builds: [write("publish.mjs", `const token = "${token}";\n`), done, done, done] });

  expect([seen.endings(), repo.pulls, Object.keys(repo.refs())]).toEqual([["failed"], [], ["refs/heads/main"]]);
  expect(statusOf(repo)).toContain("seems to hold a secret: publish.mjs:1");
  expect(statusOf(repo)).not.toContain(token);
});
