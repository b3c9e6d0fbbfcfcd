import { describe, expect, test } from "@jest/globals";
import { checkRun } from "../../src/report/markdown/check-run.ts";
import { statusComment } from "../../src/report/markdown/status.ts";
import { finding, githubView, partialRun, record, sha, stage, successfulRun } from "../support/records.ts";
import { hazards, reads, readsUnfolded } from "./rendered.ts";

const view = githubView();
const atAGlance = (run, seen = view) => readsUnfolded(statusComment(run, seen));
const inFull = (run, seen = view) => reads(statusComment(run, seen));

describe("the status comment", () => {
  test("of a success has the verdict, the chain, the results and each fix round in view", () => {
    const text = atAGlance(successfulRun());
    expect(text).toMatch(/^Success: nothing blocking is open\n[\s\S]*\nplan ✓ → backend ✓ → .* → final-gate ✓\n/);
    expect(text).toContain("npm test passed (12 tests) on 5555555");
    expect(text).toMatch(/ui-review 1\nF001 The code field runs off the screen\n3333333\ncleared/);
    expect(text).not.toMatch(/Not checked|Left for a person|Tokens in/);
  });

  test("names the commit that a model judged when the head has moved on", () => {
    const text = atAGlance(successfulRun());
    expect(text).toContain("judged at 3333333, before the latest commit");
    expect(text).toMatch(/Swarm review: .*judged at 5555555\n/);
  });

  test("folds the criteria with their steps and pictures, the files and the cost", () => {
    const seen = githubView({ totalCostUsd: 5, parent: { title: "Checkout", url: "https://github.test/1" } });
    const text = inFull(successfulRun(), seen);
    expect(text).toContain('type "TEN" into role=textbox[name="Code"]');
    expect(statusComment(successfulRun(), view)).toMatch(/<a href="([^"]*criterion-0[^"]*)"><img src="\1"/);
    expect(text).toContain("2 files changed, +64 −3");
    expect(text).toContain("swarm\n12\n200,000\n80%\n5,000\n$0.60");
    expect(text).toMatch(/part of Checkout .* \$3\.01 \(\$5\.00 over all runs\)/);
  });

  test("counts the time of stages that overlap once, and not a wait between them", () => {
    const during = (from, to) =>
      stage(`at ${from}`, "agent", { startedAt: `2026-01-05T${from}:00Z`, endedAt: `2026-01-05T${to}:00Z` });
    const stages = [
      during("10:00", "10:05"),
      during("10:01", "10:02"),
      during("10:03", "10:06"),
      during("18:00", "18:01"),
    ];
    expect(atAGlance(record({ status: "success", stages }))).toContain(" · 7 min 0 s · ");
  });

  test("of a partial run lists what is open, what was tried and what to do", () => {
    const body = statusComment(
      partialRun(),
      githubView({ reviewRequested: ["maintainer"], mentions: ["acme/web", "a b"] }),
    );
    const text = readsUnfolded(body);
    expect(text).toContain(
      "[ ] F002 (major) A discount can make the total negative · src/cart.ts:12\ntotal() subtracts",
    );
    expect(body).toContain(`/blob/${sha(4)}/src/cart.ts#L12`);
    expect(text).toContain("Round 3, fixer made a change in 7777777: Rounded before subtracting.");
    expect(text).toContain("swarm (partial) → final-gate (blocked)");
    expect(text).toContain("A review was requested from maintainer.");
    expect(text).toContain("/orchestrate dismiss F002 <reason>");
    expect(new Set(hazards(body))).toEqual(new Set(["@acme"]));
  });

  test("counts what an earlier review found and is still open", () => {
    const run = { ...partialRun(), earlierFindings: [finding({ id: "F000", severity: "critical" })] };
    expect(atAGlance(run)).toMatch(/^Partial: 2 findings are open[\s\S]*\[ \] F000[\s\S]*\[ \] F002/);
  });

  test("never shows as passing what is flaky, old, minor, waived, skipped or not checked", () => {
    const run = successfulRun();
    const [, backend, , ui, tests, qa] = run.stages;
    const ran = (command, outcome) => ({
      ...tests.commands[0],
      command,
      outcome,
      counts: undefined,
      output: `log of ${command}`,
    });
    tests.commands.push(ran("lint", "preexisting"), ran("e2e", "flaky"), ran("unit", "no-tests"));
    ui.findings.push(
      finding({ id: "F010", severity: "minor" }),
      finding({ id: "F011", status: "waived", resolution: "By design" }),
    );
    run.stages[6] = stage("swarm", "swarm", {
      dependsOn: ["qa"],
      status: "skipped",
      reason: { code: "skipped", message: "The change is trivial." },
    });
    qa.criteria[1].status = "not-checked";
    Object.assign(backend, { status: "skipped", reason: { code: "skipped", message: "No backend work." } });
    const text = atAGlance(run);
    expect(text).toContain(
      "1 criterion passed, 1 not checked · 12 tests passed · 1 major fault found and fixed · 1 finding waived · 1 gap in the checks",
    );
    expect(text).toContain("UI review: 1 finding open, 1 waived");
    for (const line of [
      "lint fails, as it does on the base",
      "e2e is flaky",
      "unit ran no tests",
      "An unknown code shows an error\nThe message appears under the field.\nnot checked",
    ]) {
      expect(text).toContain(line);
    }
    expect(text).toContain("backend (skipped)");
    expect(text).toContain("Skipped swarm: The change is trivial.");
    expect(inFull(run)).toContain("backend\nskipped\nNo backend work.");
    expect(inFull(run)).toMatch(/F011 .* waived\nBy design[\s\S]*log of lint/);
  });

  test("of a failure gives the cause and the cure once, with the log", () => {
    const reason = { code: "app", message: "The app did not start.", remedy: "Set `app.dev`.", log: "EADDRINUSE" };
    const run = record({
      status: "failed",
      reason,
      stages: [stage("ui-review", "ui-review", { status: "failed", reason })],
    });
    expect(atAGlance(run)).toMatch(/^Failed in ui-review\nui-review: The app did not start. Set app.dev.\n/);
    expect(atAGlance(run).match(/did not start/g)).toHaveLength(1);
    expect(inFull(run)).toContain("EADDRINUSE");
  });

  test("asks the planner's questions, or for approval of the plan", () => {
    const waiting = record({ status: "waiting", plan: successfulRun().plan });
    expect(atAGlance({ ...waiting, questions: ["Which currency?"] })).toMatch(
      /Which currency\?[\s\S]*resume <your answers>/,
    );
    expect(atAGlance(waiting)).toMatch(
      /needs approval[\s\S]*A valid code lowers the total[\s\S]*\/orchestrate approve/,
    );
    expect(atAGlance(waiting, { commands: "local", links: {} })).toContain("\norchestrate resume approves the plan");
  });

  test("shows an answer, children, and a bug that was not reproduced", () => {
    const run = record({
      status: "unchanged",
      answer: "It is done in `cart.ts`.",
      children: [{ id: "2", title: "Tax rules", url: "https://github.test/8" }],
      stages: [stage("reproduce", "reproduce", { summary: "Not reproduced: the test passes on the base." })],
    });
    expect(atAGlance(run)).toMatch(
      /^Unchanged[\s\S]*done in cart.ts[\s\S]*Not reproduced: the test passes[\s\S]*Tax rules/,
    );
  });

  test("draws a pipeline that branches, without the edges that others imply", () => {
    const stages = [
      stage("plan", "plan"),
      stage('api"] --> x', "agent", { dependsOn: ["plan"], status: "running", activity: "editing" }),
      stage("docs", "agent", { dependsOn: ["plan"] }),
      stage("final-gate", "final-gate", { dependsOn: ["plan", "docs"], status: "pending" }),
    ];
    const body = statusComment(record({ status: "running", stages }), view);
    expect(body).toContain("```mermaid\nflowchart LR\n");
    expect(body.match(/\w+ --> \w+/g)).toEqual(["s0 --> s1", "s0 --> s2", "s1 --> s3", "s2 --> s3"]);
    expect(statusComment(successfulRun(), view)).not.toContain("mermaid");
  });
});

test.each([
  ["queued", undefined],
  ["running", undefined],
  ["waiting", "action_required"],
  ["success", "success"],
  ["unchanged", "neutral"],
  ["partial", "action_required"],
  ["failed", "failure"],
  ["cancelled", "cancelled"],
])("the check run of a %s run concludes with %s", (status, conclusion) => {
  const check = checkRun(record({ status }), view);
  expect(check.conclusion).toBe(conclusion);
  expect(check.title.toLowerCase()).toContain(status);
});

test("the check run tells a time limit from a failure, and lists what is open", () => {
  const check = checkRun({ ...partialRun(), reason: { code: "time-limit", message: "Time is up." } }, view);
  expect(check.conclusion).toBe("timed_out");
  expect(reads(check.summary)).toMatch(/Time is up.[\s\S]*F002/);
});
