export interface TestCase {
  /** From the repository's root, where it can be known. */
  file?: string;
  /** With its suites before it, joined by " > ". It is the same across commits and checkouts. */
  name: string;
  status: "passed" | "failed" | "skipped";
  message?: string;
}

export interface LoadFailure {
  /** From the repository's root. For Go, the package's folder. */
  file: string;
  message: string;
}

/**
 * Hits by 1-based line, for each file from the repository's root. A file that no test loaded is absent. Only 0 says
 * that a line did not run: of a line that is not listed, nothing is known.
 */
export type Coverage = Map<string, Map<number, number>>;

export interface TestReport {
  tests: TestCase[];
  /** Files or packages that did not load, collect or compile. They are never listed in `tests`. */
  loadFailures: LoadFailure[];
  /** False if a runner started and did not get to its end: `process.exit`, a crash, a timeout or bailing out. */
  complete: boolean;
  /** Only when it was asked for, and every runner's tests were measured. */
  coverage?: Coverage;
}

export const SUITE_SEPARATOR = " > ";

/** Tells apart the tests of one run that share a file and a name, by numbering the second and later ones. */
function numberDuplicates(tests: readonly TestCase[]): TestCase[] {
  const counts = new Map<string, number>();
  return tests.map((test) => {
    const count = (counts.get(keyOf(test)) ?? 0) + 1;
    counts.set(keyOf(test), count);
    return count === 1 ? test : { ...test, name: `${test.name} #${count}` };
  });
}

/** One entry for a test that several runs reported. A failure outweighs a pass, and a pass a skip. */
export function mergeRuns(runs: readonly TestCase[][]): TestCase[] {
  const weight = { skipped: 0, passed: 1, failed: 2 };
  const merged = new Map<string, TestCase>();
  for (const test of runs.flatMap(numberDuplicates)) {
    const known = merged.get(keyOf(test));
    if (!known || weight[test.status] > weight[known.status]) merged.set(keyOf(test), test);
  }
  return [...merged.values()];
}

function keyOf({ file, name }: TestCase): string {
  return `${file}\0${name}`;
}
