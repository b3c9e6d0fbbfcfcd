import { Writable } from "node:stream";
import { expect, jest, test } from "@jest/globals";
import { runJson } from "../../src/report/json.ts";
import { createProgress } from "../../src/report/progress.ts";
import { terminalSummary } from "../../src/report/terminal.ts";
import { partialRun, record, sha, stage } from "../support/records.ts";

function screen(columns?: number) {
  const stream = Object.assign(
    new Writable({
      write(chunk, _, done) {
        stream.text += chunk;
        done();
      },
    }),
    { text: "", columns },
  );
  return stream;
}

test("plain progress has one line for each change, and no control codes", () => {
  const stream = screen();
  const progress = createProgress({ stream, live: false });
  const tests = stage("tests", "tests", { status: "pending" });
  const run = record({ status: "running", stages: [tests] });
  const fixing = { roundsUsed: 1, rounds: [{ number: 1, findings: [] }], activity: "fixing\u001b[2J" };
  for (const change of [{}, { status: "running" }, {}, fixing, { status: "passed" }]) {
    Object.assign(tests, change);
    run.costUsd += 0.25;
    progress.update(run);
  }
  progress.stop();
  expect(stream.text.replaceAll(/\[[^$]+ s, /g, "[")).toBe(
    "[$0.50] tests: running\n[$1.00] tests: running, fix round 1 of 3 (fixing)\n[$1.25] tests: passed (1 fix round)\n",
  );
});

test("plain progress gives a sign of life while nothing changes, until it is stopped", () => {
  jest.useFakeTimers();
  const stream = screen();
  const progress = createProgress({ stream, live: false });
  jest.advanceTimersByTime(9000);
  progress.stop();
  jest.advanceTimersByTime(9000);
  jest.useRealTimers();
  expect(stream.text).toMatch(/^\[8(\.0)? s\] still working\n$/);
});

test("live progress leaves the stages, the time and the cost on the screen, within its width", () => {
  const stream = screen(50);
  const progress = createProgress({ stream, live: true });
  progress.update(partialRun());
  progress.stop();
  expect(stream.text).toMatch(/✓ plan +1 min 0 s {2}passed\n[\s\S]*! swarm [\s\S]*\d s · \$3\.01 of \$10\.00/);
  expect(stream.text).toContain("…\n");
});

test("the summary names what is open, and commands that work in a terminal", () => {
  const reason = { code: "x", message: "Stopped.", remedy: "Comment `/orchestrate resume` to go on." };
  const text = terminalSummary({ ...partialRun(), reason }, { commands: "local", links: {} });
  expect(text).toMatch(
    /^Partial: 1 finding is open\n[\s\S]*F002 \(major, proved, open\) A discount.*\n {2}src\/cart.ts:12\n/,
  );
  expect(text).toContain("Run `orchestrate resume` to go on.");
  expect(text).not.toMatch(/\/orchestrate|orchestrate dismiss/);
});

test("the JSON document has the fixed fields", () => {
  const document = runJson(partialRun());
  expect(document).toMatchObject({
    status: "partial",
    branch: "orchestrate/7-discount-codes",
    head: sha(7),
    costUsd: 3.01,
  });
  expect(document.stages[6]).toMatchObject({
    name: "swarm",
    status: "partial",
    fixRounds: 3,
    findings: [{ id: "F002", status: "open", label: "proved", location: { line: 12 } }, { status: "dismissed" }],
  });
});
