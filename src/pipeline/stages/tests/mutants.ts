import type { TestEvidence, TestFacts } from "../../../core/evidence.ts";
import type { SpareJob } from "../../../testbed/spare.ts";
import type { OverlayFile, Testbed } from "../../../testbed/testbed.ts";
import { type Mutant, mutantsOf, statementLines } from "../../../toolchain/syntax/mutants.ts";
import type { Coverage } from "../../../toolchain/tests/report.ts";
import { Change, type ChangedFile } from "../../checks/change.ts";
import { failedTests, idOf, isRed, isWorse, type Results, repositoryChecks, trialOn } from "../../checks/trial.ts";
import type { Uses } from "../../context.ts";

/** A mutant can loop for ever, so its run is ended at twice the time of a clean one, and this much more. */
const GRACE_MS = 5000;

type MutantEvidence = Pick<TestEvidence, "mutants" | "triedEveryMutant" | "uncovered">;

interface MutantRun extends MutantEvidence {
  /** The id of a test, once for each mutant that it caught. */
  catchers: string[];
  /** Why some mutants were not tried. */
  note?: string;
}

/** Where the mutants run, and whether anyone still waits for them. */
interface Place extends Pick<SpareJob, "testbed" | "isWanted"> {
  activity(text: string): void;
}

/**
 * Finds the changed lines that no test runs, and puts small faults on the others to see whether a test notices.
 * Each of `tests` gets the count of those that it caught.
 */
export async function tryMutants(
  { run, report, testbeds }: Uses<"run" | "report" | "testbeds">,
  change: Change,
  suites: Results,
  tests: readonly TestFacts[],
): Promise<MutantEvidence> {
  report.activity("trying mutants");
  const place: Place = { testbed: testbeds.head, isWanted: () => true, activity: (text) => report.activity(text) };
  const { catchers, note, ...evidence } =
    (await testbeds.spare.take<MutantRun>(`mutants since ${change.since}`)) ??
    (await runMutants({ run }, place, change, suites));
  for (const test of tests) test.caught += catchers.filter((id) => id === idOf(test)).length;
  if (note) report.note(note);
  return evidence;
}

export function tryMutantsAhead({ run, tree, testbeds }: Uses<"run" | "tree" | "testbeds">): void {
  const since = run.comparedWith();
  testbeds.spare.start((spare) =>
    spare.offer(`mutants since ${since}`, async () => {
      const { testbed } = spare;
      // A writer may have committed since.
      if (tree.head() !== testbed.commit()) return undefined;
      const change = await Change.since(tree, since);
      const suites: Results = new Map();
      for (const check of await repositoryChecks(testbed, "test")) suites.set(check, await trialOn(testbed, check));
      // Only the stage can tell whether a failure is an old one.
      if ([...suites.values()].some(isRed)) return undefined;
      // Beside other work the mutants take longer. If time may run out, they are left for the check, which has the machine.
      const { mutants, mutationSeconds } = run.config.settings.tests;
      if (2 * (mutants + 1) * durationOf(suites) > mutationSeconds * 1000) return undefined;
      const found = await runMutants({ run }, { ...spare, activity: () => undefined }, change, suites);
      return found.note ? undefined : found;
    }),
  );
}

function durationOf(suites: Results): number {
  return [...suites.values()].reduce((sum, { result }) => sum + result.durationMs, 0);
}

async function runMutants({ run }: Uses<"run">, place: Place, change: Change, suites: Results): Promise<MutantRun> {
  const { mutants: most, mutationSeconds } = run.config.settings.tests;
  const sources = await change.sources();
  if (sources.length === 0) return { mutants: [], catchers: [] };
  const deadline = Date.now() + mutationSeconds * 1000;
  const hasTime = (): boolean => place.isWanted() && Date.now() + durationOf(suites) <= deadline;

  place.activity("measuring what the tests run");
  const uncovered = hasTime() ? await findUncovered(place.testbed, suites, sources) : undefined;
  const candidates = await chooseMutants(sources, uncovered ?? []);
  const found: MutantRun = { mutants: [], catchers: [], uncovered };
  const { mutants } = found;
  let left = candidates.length;
  for (const { content, ...mutant } of candidates) {
    if (mutants.length >= most) break;
    if (!hasTime()) {
      found.note = `\`tests.mutation_seconds\` allowed ${mutants.length} of ${Math.min(most, candidates.length)} mutants.`;
      break;
    }
    left -= 1;
    place.activity(`trying mutant ${mutants.length + 1}`);
    const caught = await isCaught(place.testbed, suites, { path: mutant.file, content }, found.catchers);
    const shown = (code: string): string => run.redact(code.slice(0, 200));
    if (caught === "too-slow") found.note = "A mutant was not counted: the suite ran out of time without it too.";
    else if (caught !== undefined)
      mutants.push({ ...mutant, original: shown(mutant.original), replacement: shown(mutant.replacement), caught });
  }
  return { ...found, triedEveryMutant: left === 0 };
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

/**
 * Adds the tests that fail with the mutant to `catchers`. Undefined for a mutant that only keeps a file from compiling or
 * loading, which shows nothing about any assertion.
 */
async function isCaught(
  head: Testbed,
  suites: Results,
  mutant: OverlayFile,
  catchers: string[],
): Promise<boolean | "too-slow" | undefined> {
  for (const [{ command }, clean] of suites) {
    const timeoutMs = 2 * clean.result.durationMs + GRACE_MS;
    const mutated = await head.test(command, { files: [mutant], timeoutMs });
    if (!isWorse(mutated, clean)) continue;
    const { timedOut } = mutated.result;
    if (timedOut && (await head.test(command, { timeoutMs })).result.timedOut) return "too-slow";
    const unreliable = new Set([...failedTests(clean), ...(clean.flakyTests ?? [])].map(idOf));
    const failed = [...new Set(failedTests(mutated).map(idOf))].filter((id) => !unreliable.has(id));
    catchers.push(...failed);
    return failed.length > 0 || timedOut || !clean.report ? true : undefined;
  }
  return false;
}
