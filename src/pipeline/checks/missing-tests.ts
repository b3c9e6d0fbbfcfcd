import type { Testbed, TestRun } from "../../testbed/testbed.ts";
import { isDeclaredAs } from "../../toolchain/syntax/tests.ts";
import type { TestCase } from "../../toolchain/tests/report.ts";
import type { FileDiff } from "../../workspace/workspace.ts";
import type { AddedTest } from "./change.ts";
import { countsOf, idOf, isWorse, type Results } from "./trial.ts";

// A green suite says nothing of the tests that it left out.

const LISTED = 30;

export interface Shortfall {
  name: string;
  file?: string;
  line?: number;
}

const ran = (runs: readonly TestRun[]): TestCase[] =>
  runs.flatMap(({ report }) => report?.tests ?? []).filter(({ status }) => status !== "skipped");

export function describeTests(tests: readonly Shortfall[]): string {
  const lines = tests.slice(0, LISTED).map(({ file, name }) => (file && file !== name ? `${file}: ${name}` : name));
  return [...lines, ...(tests.length > LISTED ? [`and ${tests.length - LISTED} more`] : [])].join("\n");
}

/**
 * The tests that ran on the base and not on the head. A file that ran as many tests as before has only renamed some.
 * `isAccounted` is true for a file whose edits are in plain view: a person made them, or a reviewer agreed to them.
 */
export function lostTests(
  base: readonly TestRun[],
  head: readonly TestRun[],
  files: readonly FileDiff[],
  isAccounted: (file: string | undefined) => boolean,
): Shortfall[] {
  const moved = new Map(files.map(({ oldPath, path }) => [oldPath ?? path, path]));
  const before = ran(base).map((test) => ({ ...test, file: test.file && (moved.get(test.file) ?? test.file) }));
  const now = ran(head);
  const [ids, names] = [new Set(now.map(idOf)), new Set(now.map(({ name }) => name))];
  const skipped = new Set(
    head
      .flatMap(({ report }) => report?.tests ?? [])
      .filter(({ status }) => status === "skipped")
      .map(idOf),
  );
  const count = (tests: readonly TestCase[], file: string): number => tests.filter((test) => test.file === file).length;
  return before.filter((test) => {
    if (ids.has(idOf(test)) || isAccounted(test.file)) return false;
    if (skipped.has(idOf(test))) return true;
    if (test.file === undefined) return !names.has(test.name);
    const hasMoved = names.has(test.name) && files.some(({ path }) => path === test.file);
    return !hasMoved && count(now, test.file) < count(before, test.file);
  });
}

/** The same for a runner that gives no names: the count of the tests that ran must not fall. */
export function lostCount(base: readonly TestRun[], head: readonly TestRun[]): Shortfall[] {
  const total = (runs: readonly TestRun[]): number =>
    runs.map(countsOf).reduce((sum, counts) => sum + (counts ? counts.passed + counts.failed : 0), 0);
  const [had, has] = [total(base), total(head)];
  return has < had ? [{ name: `${had} tests ran on the base, and only ${has} run now.` }] : [];
}

/** The added tests that no runner reports as run. */
export function unrunTests(added: readonly AddedTest[], head: readonly TestRun[]): Shortfall[] {
  const now = ran(head);
  return added
    .filter(({ file, title }) => !now.some((test) => isDeclaredAs(test, file, title)))
    .map(({ file, title, line }) => ({ file, name: title, line }));
}

/**
 * The new test files that the suite never loads, for files in which no test can be found by name. Each is replaced with
 * text that no language reads: a suite that does not notice has not run it.
 */
export async function unloadedFiles(
  testbed: Testbed,
  results: Results,
  paths: readonly string[],
): Promise<Shortfall[]> {
  const unloaded: Shortfall[] = [];
  for (const path of paths) {
    const noticed = await testbed.once(`loads ${path}`, async () => {
      for (const [{ command }, was] of results) {
        if (isWorse(await testbed.test(command, { files: [{ path, content: ")]} (not code\n" }] }), was)) return true;
      }
      return false;
    });
    if (!noticed) unloaded.push({ file: path, name: path });
  }
  return unloaded;
}
