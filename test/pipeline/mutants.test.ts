import { expect, test } from "@jest/globals";
import { tryMutants } from "../../src/pipeline/stages/tests/mutants.ts";

const PASSES = { result: { ok: true, timedOut: false, durationMs: 10, output: "" }, report: undefined };
const TIMES_OUT = { result: { ok: false, timedOut: true, durationMs: 5020, output: "" }, report: undefined };

/** The mutants of one line, where each mutated run meets its time limit and a run without one ends as given. */
async function mutantsWhen(unmutated, notes = [], mutated = TIMES_OUT) {
  const context = {
    run: { config: { settings: { tests: { mutants: 5, mutationSeconds: 600 } } }, redact: (text) => text },
    report: { activity() {}, note: (text) => notes.push(text) },
    testbeds: {
      head: { once: (_, work) => work(), test: async (_, { files }) => (files ? mutated : unmutated) },
      spare: { take: async () => undefined },
    },
  };
  const source = { path: "count.js", text: "exports.next = (n) => n + 1;\n", lines: new Set([1]) };
  const suites = new Map([[{ purpose: "test", command: "node --test" }, PASSES]]);
  return (await tryMutants(context, { since: "base", sources: async () => [source] }, suites, [])).mutants;
}

test("a mutant that runs out of time is caught, unless the machine is too slow for the sound code too", async () => {
  expect(await mutantsWhen(PASSES)).toMatchObject([{ file: "count.js", caught: true }]);
  const notes = [];
  expect(await mutantsWhen(TIMES_OUT, notes)).toEqual([]);
  expect(notes).toEqual([expect.stringContaining("A mutant was not counted")]);
});

test("a test that meets its own time limit catches a mutant only if it passes without it", async () => {
  const tests = [{ name: "counts", file: "count.test.js", status: "failed", message: "Test timed out in 5000ms." }];
  const slow = { result: { ...PASSES.result, ok: false }, report: { complete: true, tests, loadFailures: [] } };

  expect(await mutantsWhen(PASSES, [], slow)).toMatchObject([{ caught: true }]);
  expect(await mutantsWhen(slow, [], slow)).toEqual([]);
});
