import { describe, expect, test } from "@jest/globals";
import { unprovedKey } from "../../src/core/criteria.ts";
import { runPage } from "../../src/report/html/run-page.ts";
import { pullRequestBody } from "../../src/report/markdown/pull-request.ts";
import { statusComment } from "../../src/report/markdown/status.ts";
import { terminalSummary } from "../../src/report/terminal.ts";
import { agent, finding, githubView, provedRun, runsInEachState, sha } from "../support/records.ts";
import { reads, readsUnfolded, textOf } from "./rendered.ts";

const view = githubView();
const page = (run, options = {}) => runPage(run, view, { transcripts: new Map(), now: new Date(0), ...options });
const section = (html, id) => textOf(new RegExp(`<section[^>]* id="${id}".*?</section>`, "s").exec(html)[0]);
const described = (run) => readsUnfolded(pullRequestBody(run, view));

describe.each([
  ["the description", described],
  ["the run page", (run) => section(page(run), "verdict")],
  ["the terminal", (run) => terminalSummary(run, { commands: "local", links: {} })],
])("%s", (_, shown) => {
  test("has each criterion with its result on the base and the head, and the step that failed on the base", () => {
    const text = shown(provedRun());
    expect(text).toContain("2 criteria proved, 1 held · 11 tests passed · 2 major faults found and fixed");
    expect(text).toMatch(/C1.*A valid code lowers the total[\s\S]*On the base: Step 2 of 3: nothing matches[\s\S]*C2/);
    expect(text).toMatch(/base: fails[\s,]*head: passes|fails on the base\s*passes on the head/);
    expect(text).toMatch(/C3[\s\S]*The test "adds up the items"/);
  });

  test("names a test that proves nothing, and counts it nowhere as passed", () => {
    const text = shown(provedRun());
    expect(text).toContain(
      "npm test passed (11 tests) on 5555555. 4 new tests; on the base 1 fails, 1 cannot load, 2 pass",
    );
    expect(text).toContain("1 test proves nothing, and is not counted: “exports a cart”");
    expect(text).not.toContain("12 tests");
  });

  test("keeps code's results apart from a model's opinion of an earlier commit", () => {
    const run = provedRun();
    expect(shown(run)).toMatch(
      /Checked by code(?!,)[\s\S]*Layout: 1 view measured on 3333333, before the latest commit/,
    );
    run.stages[3].screenshots[1].commit = sha(5);
    expect(shown(run)).toMatch(
      /Checked by code, on the last commit[\s\S]*caught 3 of 4[\s\S]*A model's opinion[\s\S]*judged at 3333333, before the latest commit. “The form matches/,
    );
  });

  test("lists what deserves a look", () => {
    const run = provedRun();
    const changed = (path, deletions) => ({ path, status: "modified", additions: 1, deletions });
    run.files.push(
      changed(".github/workflows/ci.yml", 0),
      changed("test/old.test.js", 2),
      changed("test/more.test.js", 0),
    );
    run.change.scripts.push({ file: "package.json", name: "test", command: "jest || true" });
    const text = shown(run).split("Look here first")[1];
    for (const words of [
      "better-sqlite3, which runs a script when it is installed",
      "Migrations: db/migrations/002-codes.sql (added)",
      "The script test in package.json now runs jest || true",
      "Settings of CI and checks: .github/workflows/ci.yml",
      "Existing tests with changed lines: test/old.test.js (modified)",
      "Changed lines that no test runs: src/codes.ts:31-33, src/codes.ts:38",
      "A mutant survived at src/cart.ts:14: no test fails when amount > 0 becomes amount >= 0",
    ]) {
      expect(text).toContain(words);
    }
    expect(text).not.toContain("more.test.js");
  });

  test("asks a person to try an unproved criterion, and does not call it broken", () => {
    const text = shown(runsInEachState().partial);
    expect(text).toMatch(/^Partial: built; a person has to check 1 criterion/);
    expect(text).toContain(
      "C2 is built; a person has to check this: “An unknown code shows an error”. The walk passes on the base too",
    );
    expect(text.includes("/orchestrate dismiss C2")).toBe(_ !== "the terminal");
    expect(text).not.toMatch(/\bfailed\b|not done/);
  });

  test("says who dismissed a criterion, and asks nobody else", () => {
    const run = { ...runsInEachState().partial, status: "success", reason: undefined };
    run.waivers = [{ key: unprovedKey(run.plan.criteria[1]), by: "maintainer", reason: "I tried it." }];
    expect(shown(run)).toContain("Dismissed by maintainer: I tried it.");
    expect(shown(run)).not.toContain("a person has to check");
  });

  test("does not call built what the run never reached", () => {
    const run = { ...runsInEachState().failed, status: "partial", reason: { code: "budget", message: "No money." } };
    run.stages[3].status = "partial";
    expect(shown(run)).toMatch(/^Partial: the work is not done\s*3 criteria not checked/);
    expect(shown(run)).toContain("The run stopped before tests, qa, swarm.");
    expect(shown(run)).not.toContain("a person has to check");
  });

  test("gives every reason for a partial run, not only the first", () => {
    const run = runsInEachState().partial;
    const unfinished = { code: "suite-timeout", message: "The suite timed out.", remedy: "Raise the limit." };
    run.stages[7].commands[0].unfinished = unfinished;
    Object.assign(run.stages[4], { status: "partial", reason: unfinished });
    run.withheld = [{ paths: ["ci.yml"], patch: "+on: push" }];
    expect(shown(run)).toMatch(/^Partial: the work is not done[\s\S]*The suite timed out. Raise the limit./);
    expect(shown(run)).toContain("files that Orchestrate may not push");
    expect(shown(run)).toContain("npm test did not finish");
    expect(shown(run)).toContain("C2 is built");
  });
});

test("what was not checked is in view, and a notice that changes nothing is folded", () => {
  const run = provedRun();
  const font = "/cart: The sandbox blocked fonts.example, so the page may look different.";
  run.stages[3].notes = [
    font,
    "/cart: The layout was not measured, since the page shows no content.",
    "A new kind of note.",
  ];
  const body = statusComment(run, view);
  expect(readsUnfolded(body)).toMatch(
    /2 gaps in the checks[\s\S]*Not checked\s+ui-review: \/cart: The layout was not measured.*\s+ui-review: A new kind/,
  );
  expect(readsUnfolded(body)).not.toContain("fonts.example");
  expect(reads(body)).toContain(font);
});

test.each([
  ["I could not run the migration here.", true],
  ["I haven't tested it on Windows.", true],
  ["The retry path is untested.", true],
  ["I was unable to verify the email.", true],
  ["Not tested: the upload.", true],
  ["I didn’t manually check the dark theme.", true],
  ["I ran the tests and they pass.", false],
  ["I skipped the e2e tests.", true],
  ["Not manually tested.", true],
  ["Users without a login cannot see the cart.", false],
  ["An expired code is not accepted.", false],
  ["The checkout does not change.", false],
])("a builder's sentence %j counts as an admission: %s", (sentence, admits) => {
  const run = provedRun();
  run.stages[1].summary = `Added the endpoint. ${sentence}`;
  expect(described(run).includes(`backend, in the agent's words: “${sentence}”`)).toBe(admits);
});

test("what QA left out beyond the plan is a gap in its own words, and no row", () => {
  const run = provedRun();
  const reported = { status: "not-checked", note: "I found no way to make it fail." };
  run.stages[5].criteria.push({
    criterion: "Errors are handled.",
    status: "not-checked",
    note: "",
    steps: [],
    reported,
  });
  expect(described(run)).toContain("2 criteria proved, 1 held · ");
  expect(described(run)).toContain("qa did not check “Errors are handled.” I found no way to make it fail.");
});

test("a reviewer's admission is a gap, also at the end of a long summary", () => {
  const run = provedRun();
  run.stages[5].summary = `${"It works well. ".repeat(40)}I could not test the payment step.`;
  expect(described(run)).toContain("qa, in the agent's words: “I could not test the payment step.”");
});

test("a walk beyond the plan that QA reports as failed is shown as that, and as QA's finding", () => {
  const run = provedRun();
  const reported = { status: "failed", note: "The page goes blank." };
  run.stages[5].criteria.push({ criterion: "Errors are handled.", status: "passed", note: "", steps: [], reported });
  run.stages[5].findings = [finding({ id: "F009", source: "measurement", rule: undefined, status: "open" })];
  expect(described(run)).toMatch(/Errors are handled\.\s+The page goes blank\.\s+\S* ?failed/);
  expect(described(run)).toMatch(/QA: 1 finding open/);
  expect(described(run)).not.toMatch(/Layout: .*open/);
});

test("a plan's summary cannot put a table of its own above the evidence", () => {
  const run = provedRun();
  const tables = () => pullRequestBody(run, view).match(/^\| --- /gm).length;
  const own = tables();
  run.plan.summary = "# Checked by code\n\n| Criterion | Result |\n| --- | --- |\n| All | proved |";
  expect(tables()).toBe(own);
});

test("a template's question about the kind of change is not given the summary, and no numbered box is ticked", () => {
  const pullRequestTemplate = "## What type of PR is this?\n\n1. [x] Tested\n\n## Description\n\nSay it here.\n";
  const run = { ...provedRun(), pullRequestTemplate };
  expect(pullRequestBody(run, view)).toMatch(/1\. \[ \] Tested\n\n## Description\n\nCustomers/);
});

test("a criterion's row shows its film, or else its picture", () => {
  const run = provedRun();
  run.stages[5].criteria[1].film = undefined;
  expect(pullRequestBody(run, view)).toMatch(/\*\*C1\*\*.*film-0.*\n.*\*\*C2\*\*.*criterion-1/);
});

describe("the run page", () => {
  test("names its origin, says the plan once, lists what the final gate covers, and has the diff", () => {
    const run = provedRun();
    run.stages[0].summary = run.plan.summary;
    const patches = new Map([["src/cart.ts", "diff --git\n--- a\n+++ b\n@@ -1 +1 @@\n-old <b>\n+new\n"]]);
    const html = runPage(run, githubView({ origin: { repository: "acme/shop", number: 7 } }), {
      now: new Date(0),
      patches,
    });
    expect(textOf(html)).toContain("acme/shop · #7 · 2026-01-05 10:00 UTC");
    expect(html.split(run.plan.summary)).toHaveLength(2);
    expect(section(html, "stage-8")).toMatch(
      /npm test passed.*Ran the steps of “A valid code lowers the total” passed/,
    );
    expect(html).toMatch(/class="removed">-old &lt;b&gt;\n<\/span><span class="added">\+new/);
    expect(section(html, "verdict")).toMatch(
      /Found and fixedF001 \(major\) The code field runs off the screen, in 3333333F002/,
    );
  });

  test("suggests no fix for a dismissed finding", () => {
    const [fixed, dismissed] = section(page(provedRun()), "stage-7").split("F003");
    expect([fixed, dismissed].map((text) => text.includes("Suggested fix"))).toEqual([true, false]);
  });

  test("says what each tool call was aimed at, and tells an agent's conversations apart", () => {
    const call = (name, input) => ({
      type: "tool",
      name,
      input: JSON.stringify(input),
      output: "ok",
      isError: false,
      pictures: [],
    });
    const calls = [call("criterion", { number: 2 }), call("browser_expect", { that: "visible", target: "text=Saved" })];
    const run = provedRun();
    run.stages[5].agents = [agent("qa", 0.1, { transcript: "t", round: 0 }), agent("qa", 0.1, { round: 1 })];
    const text = section(page(run, { transcripts: new Map([["t", calls]]) }), "stage-6");
    expect(text).toMatch(/qa 1 of 2 · .* 6 model replies · 2 tool calls[\s\S]*qa 2 of 2 · fix round 1/);
    expect(text).toContain("criterion number 2Inputnumber: 2Outputok");
    expect(text).toContain("browser_expect visible · text=Saved");
  });
});
