import { expect, test } from "@jest/globals";
import { tryMutants } from "../../src/pipeline/stages/tests/mutants.ts";

const PASSES = { result: { ok: true, timedOut: false, durationMs: 10, output: "" }, report: undefined };
const TIMES_OUT = { result: { ok: false, timedOut: true, durationMs: 5020, output: "" }, report: undefined };

/** The mutants of one line, where each mutated run meets its time limit and a run without one ends as given. */
async function mutantsWhen(unmutated, notes = []) {
  const context = {
    run: { config: { settings: { tests: { mutants: 5, mutationSeconds: 600 } } }, redact: (text) => text },
    report: { activity() {}, note: (text) => notes.push(text) },
    testbeds: {
      head: { once: (_, work) => work(), test: async (_, { files }) => (files ? TIMES_OUT : unmutated) },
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
