import type { MutantResult, TestEvidence, TestFacts } from "../../../core/evidence.ts";
import type { OverlayFile, Testbed } from "../../../testbed/testbed.ts";
import { type Mutant, mutantsOf, statementLines } from "../../../toolchain/syntax/mutants.ts";
import type { Coverage } from "../../../toolchain/tests/report.ts";
import type { Change, ChangedFile } from "../../checks/change.ts";
import { failedTests, idOf, isWorse, type Results } from "../../checks/trial.ts";
import type { Uses } from "../../context.ts";

/** A mutant can loop for ever, so its run is ended at twice the time of a clean one, and this much more. */
const GRACE_MS = 5000;

type Context = Uses<"run" | "report" | "testbeds">;

/**
 * Finds the changed lines that no test runs, and puts small faults on the others to see whether a test notices.
 * Each of `tests` gets the count of those that it caught.
 */
export async function tryMutants(
  context: Context,
  change: Change,
  suites: Results,
  tests: readonly TestFacts[],
): Promise<Pick<TestEvidence, "mutants" | "triedEveryMutant" | "uncovered">> {
  const { run, report, testbeds } = context;
  const { mutants: most, mutationSeconds } = run.config.settings.tests;
  const sources = await change.sources();
  if (sources.length === 0) return { mutants: [] };
  const deadline = Date.now() + mutationSeconds * 1000;
  const cleanMs = [...suites.values()].reduce((sum, { result }) => sum + result.durationMs, 0);
  const hasTime = (): boolean => Date.now() + cleanMs <= deadline;

  report.activity("measuring what the tests run");
  const uncovered = hasTime() ? await findUncovered(testbeds.head, suites, sources) : undefined;
  const candidates = await chooseMutants(sources, uncovered ?? []);
  const mutants: MutantResult[] = [];
  let left = candidates.length;
  for (const { content, ...mutant } of candidates) {
    if (mutants.length >= most) break;
    if (!hasTime()) {
      report.note(
        `\`tests.mutation_seconds\` allowed ${mutants.length} of ${Math.min(most, candidates.length)} mutants.`,
      );
      break;
    }
    left -= 1;
    report.activity(`trying mutant ${mutants.length + 1}`);
    const caught = await isCaught(testbeds.head, suites, { path: mutant.file, content }, tests);
    const shown = (code: string): string => run.redact(code.slice(0, 200));
    if (caught !== undefined)
      mutants.push({ ...mutant, original: shown(mutant.original), replacement: shown(mutant.replacement), caught });
  }
  return { mutants, triedEveryMutant: left === 0, uncovered };
}

/** Undefined unless every test command gave its coverage. */
async function findUncovered(
  head: Testbed,
  suites: Results,
  sources: readonly ChangedFile[],
): Promise<TestEvidence["uncovered"]> {
  const coverages: Coverage[] = [];
  for (const [{ command }, { report }] of suites) {
    const coverage = report && (await head.test(command, { coverage: true })).report?.coverage;
    if (!coverage) return undefined;
    coverages.push(coverage);
  }
  const uncovered: NonNullable<TestEvidence["uncovered"]> = [];
  for (const { path, text, lines: changed } of sources) {
    const statements = (await statementLines(path, text)) ?? new Set();
    // No line runs in a file that no test loads.
    const isUnrun = (line: number): boolean =>
      coverages.every((files) => !files.has(path) || files.get(path)?.get(line) === 0);
    const lines = [...changed].filter((line) => statements.has(line) && isUnrun(line));
    if (lines.length > 0) uncovered.push({ file: path, lines });
  }
  return uncovered;
}

/** Each file's most telling mutant comes before any file's second. */
async function chooseMutants(
  sources: readonly ChangedFile[],
  uncovered: NonNullable<TestEvidence["uncovered"]>,
): Promise<Mutant[]> {
  const ranked: [rank: number, mutant: Mutant][] = [];
  for (const { path, text, lines } of sources) {
    const unrun = new Set(uncovered.find(({ file }) => file === path)?.lines);
    ranked.push(...(await mutantsOf(path, text, new Set([...lines].filter((line) => !unrun.has(line))))).entries());
  }
  return ranked.toSorted(([a], [b]) => a - b).map(([, mutant]) => mutant);
}

/** Undefined for a mutant that only keeps a file from compiling or loading: that shows nothing about any assertion. */
async function isCaught(
  head: Testbed,
  suites: Results,
  mutant: OverlayFile,
  tests: readonly TestFacts[],
): Promise<boolean | undefined> {
  for (const [{ command }, clean] of suites) {
    const mutated = await head.test(command, { files: [mutant], timeoutMs: 2 * clean.result.durationMs + GRACE_MS });
    if (!isWorse(mutated, clean)) continue;
    const unreliable = new Set([...failedTests(clean), ...(clean.flakyTests ?? [])].map(idOf));
    const catchers = new Set(
      failedTests(mutated)
        .map(idOf)
        .filter((id) => !unreliable.has(id)),
    );
    for (const test of tests) if (catchers.has(idOf(test))) test.caught += 1;
    return catchers.size > 0 || mutated.result.timedOut || !clean.report ? true : undefined;
  }
  return false;
}
