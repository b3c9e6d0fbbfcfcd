import { sha256 } from "../../../core/digest.ts";
import type { TestEvidence, TestFacts } from "../../../core/evidence.ts";
import type { Testbed } from "../../../testbed/testbed.ts";
import { type Mutant, mutantsOf, statementLines } from "../../../toolchain/syntax/mutants.ts";
import type { Coverage } from "../../../toolchain/tests/report.ts";
import { Change, type ChangedFile } from "../../checks/change.ts";
import { failedTests, idOf, isRed, isWorse, type Results, repositoryChecks, trialOn } from "../../checks/trial.ts";
import type { Uses } from "../../context.ts";

/**
 * A mutant can loop for ever, so its run is ended at this many times the length of a clean one, and some more. Beside the
 * spare's, a suite that uses every core takes twice as long.
 */
const [SLOWDOWN, GRACE_MS] = [3, 5000];

type Context = Uses<"run" | "report" | "tree" | "testbeds">;
type MutantEvidence = Pick<TestEvidence, "mutants" | "triedEveryMutant" | "uncovered">;

interface MutantResult {
  /** Undefined for a mutant that only keeps a file from compiling or loading, which shows nothing about any assertion. */
  caught: boolean | "too-slow" | undefined;
  /** The ids of the tests that fail with it. */
  catchers: string[];
}

const nameOf = ({ file, content }: Mutant): string => `mutant ${file} ${sha256(content)}`;

/** Says whether one more run of the suites fits into `tests.mutation_seconds`, counted from now. */
function startClock({ run }: Uses<"run">, suites: Results): () => boolean {
  const deadline = Date.now() + run.config.settings.tests.mutationSeconds * 1000;
  const durationMs = [...suites.values()].reduce((sum, { result }) => sum + result.durationMs, 0);
  return () => Date.now() + durationMs <= deadline;
}

/**
 * Finds the changed lines that no test runs, and puts small faults on the others to see whether a test notices.
 * Each of `tests` gets the count of those that it caught.
 */
export async function tryMutants(
  context: Context,
  change: Change,
  suites: Results,
  tests: readonly TestFacts[],
): Promise<MutantEvidence> {
  const { run, report, testbeds } = context;
  if ((await change.sources()).length === 0) return { mutants: [] };
  const most = run.config.settings.tests.mutants;
  const hasTime = startClock(context, suites);
  report.activity("measuring what the tests run");
  const { uncovered, candidates } = await planMutants(testbeds.head, testbeds.head, change, suites, hasTime());
  const mutants: MutantEvidence["mutants"] = [];
  let left = candidates.length;
  for (const candidate of candidates) {
    if (mutants.length >= most) break;
    report.activity(`trying mutant ${mutants.length + 1}`);
    const result =
      (await testbeds.spare.take<MutantResult>(nameOf(candidate))) ??
      (hasTime() ? await tryMutant(testbeds.head, suites, candidate) : undefined);
    if (!result) continue;
    left -= 1;
    const { caught, catchers } = result;
    const { content: _, original, replacement, ...mutant } = candidate;
    const shown = (code: string): string => run.redact(code.slice(0, 200));
    for (const test of tests) if (catchers.includes(idOf(test))) test.caught += 1;
    if (caught === "too-slow") report.note("A mutant was not counted: the suite ran out of time without it too.");
    else if (caught !== undefined)
      mutants.push({ ...mutant, original: shown(original), replacement: shown(replacement), caught });
  }
  if (left > 0 && mutants.length < most)
    report.note(
      `\`tests.mutation_seconds\` allowed ${mutants.length} of ${Math.min(most, candidates.length)} mutants.`,
    );
  return { mutants, uncovered, triedEveryMutant: left === 0 };
}

/** Has the spare testbed try the mutants from the last to the first, until it meets the check. */
export function shareMutants({ run, tree, testbeds }: Uses<"run" | "tree" | "testbeds">): void {
  const { head, spare } = testbeds;
  const most = run.config.settings.tests.mutants;
  if (most === 0) return;
  const since = run.comparedWith();
  spare.start(async ({ testbed, offer, isWanted }) => {
    // A writer may have committed since.
    if (tree.head() !== testbed.commit()) return;
    const change = await Change.since(tree, since);
    if ((await change.sources()).length === 0) return;
    const suites: Results = new Map();
    for (const check of await repositoryChecks(testbed, "test")) suites.set(check, await trialOn(testbed, check));
    const hasTime = startClock({ run }, suites);
    // Only the stage can tell whether a failure is an old one.
    if ([...suites.values()].some(isRed) || !isWanted() || !hasTime()) return;
    const { candidates } = await planMutants(head, testbed, change, suites, true);
    for (const candidate of candidates.slice(0, most).reverse())
      if (hasTime()) await offer(nameOf(candidate), () => tryMutant(testbed, suites, candidate));
  });
}

/** The coverage is measured once for each commit, `on` the testbed that asks first. */
function planMutants(
  head: Testbed,
  on: Testbed,
  change: Change,
  suites: Results,
  hasTime: boolean,
): Promise<{ uncovered: TestEvidence["uncovered"]; candidates: Mutant[] }> {
  return head.once(`mutants since ${change.since}`, async () => {
    const sources = await change.sources();
    const measure = (testbed: Testbed): Promise<TestEvidence["uncovered"]> => findUncovered(testbed, suites, sources);
    // A fault of the spare must not fail the check.
    const uncovered = hasTime
      ? await (on === head ? measure(head) : measure(on).catch(() => measure(head)))
      : undefined;
    return { uncovered, candidates: await chooseMutants(sources, uncovered ?? []) };
  });
}

/** Undefined unless every test command gave its coverage. */
async function findUncovered(
  testbed: Testbed,
  suites: Results,
  sources: readonly ChangedFile[],
): Promise<TestEvidence["uncovered"]> {
  const coverages: Coverage[] = [];
  for (const [{ command }, { report }] of suites) {
    const coverage = report && (await testbed.test(command, { coverage: true })).report?.coverage;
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

async function tryMutant(testbed: Testbed, suites: Results, { file, content }: Mutant): Promise<MutantResult> {
  for (const [{ command }, clean] of suites) {
    const timeoutMs = SLOWDOWN * clean.result.durationMs + GRACE_MS;
    const mutated = await testbed.test(command, { files: [{ path: file, content }], timeoutMs });
    if (!isWorse(mutated, clean)) continue;
    const { timedOut } = mutated.result;
    // Running out of time, as a suite or as one test, may be the machine's doing.
    const isSlow = timedOut || failedTests(mutated).some(({ message = "" }) => /timed? ?out/i.test(message));
    const control = isSlow ? await testbed.test(command, { timeoutMs }) : clean;
    if (isSlow && (control.result.timedOut || !isWorse(mutated, control))) return { caught: "too-slow", catchers: [] };
    const unreliable = new Set([...failedTests(clean), ...failedTests(control), ...(clean.flakyTests ?? [])].map(idOf));
    const catchers = [...new Set(failedTests(mutated).map(idOf))].filter((id) => !unreliable.has(id));
    return { caught: catchers.length > 0 || timedOut || !clean.report ? true : undefined, catchers };
  }
  return { caught: false, catchers: [] };
}
