import { type FindingDraft, keyOf } from "../../core/finding.ts";
import type { CommandRun } from "../../core/stage-record.ts";
import type { Testbeds } from "../../testbed/testbeds.ts";
import { isManifest, isTestFile, matcher } from "../../toolchain/files.ts";
import { syntaxError } from "../../toolchain/syntax/parse.ts";
import { languageOf } from "../../toolchain/syntax/tree.ts";
import type { FileDiff } from "../../workspace/workspace.ts";
import type { StageReport } from "../findings/report.ts";
import type { WorkTree } from "../git/work-tree.ts";
import type { RunState } from "../run/state.ts";
import { Change, isFixture } from "./change.ts";
import { describeTests, lostCount, lostTests, type Shortfall, unloadedFiles, unrunTests } from "./missing-tests.ts";
import { type Results, repositoryChecks, type Trial, trialOn } from "./trial.ts";

// The checks that need no command of the repository's: changed files parse, and no test is left out of the suite.

export interface ChecksParts {
  run: RunState;
  report: StageReport;
  tree: WorkTree;
  testbeds: Testbeds;
}

const SYNTAX = "syntax";
const LOST_KEY = "command:tests-lost";
const UNRUN_KEY = "command:tests-not-run";
/** Each costs a run of the suite. */
const MOST_FILES_TRIED = 5;

const isProse = matcher("**/*.{md,rst,txt}");
/** By their names these hold tests, as opposed to the helpers and data beside them. */
const holdsTests = matcher(
  "**/*[._-]{test,spec}.{js,cjs,mjs,jsx,ts,tsx,py,rb,php,sh}",
  "**/test[_-]*.{js,cjs,mjs,py,rb,sh}",
);

/** Keeps one finding for each changed file that does not parse, unless it did not parse before either. */
export async function checkSyntax({ run, report, tree }: ChecksParts, { addsFindings = true } = {}): Promise<void> {
  const drafts: FindingDraft[] = [];
  const change = await Change.since(tree, run.comparedWith());
  const isOurs = (path: string): boolean => run.record.files.some((file) => file.path === path);
  for (const { path, text, before } of await change.written(
    (path) => isOurs(path) && (languageOf(path) !== undefined || /\.(json|ya?ml)$/.test(path)),
  )) {
    const error = await syntaxError(path, text);
    if (!error || (before !== undefined && (await syntaxError(path, before)))) continue;
    const problem = run.redact(`Line ${error.line}: ${error.message}`);
    const evidence = run.redact(text.split("\n")[error.line - 1]?.slice(0, 500) ?? "");
    const facts = {
      key: keyOf(SYNTAX, path),
      title: `${path} does not parse`,
      problem,
      evidence,
      fix: "Correct the syntax.",
    };
    drafts.push(report.commandFinding({ ...facts, severity: "critical", location: { file: path, line: error.line } }));
  }
  const known = new Set(report.stage.findings.map(({ key }) => key));
  report.reconcile(
    drafts.filter(({ key }) => addsFindings || known.has(key)),
    ({ key }) => key.startsWith(`${SYNTAX}:`),
  );
}

/** Keeps one finding for the tests that no longer run, and one for the added tests that never did. */
export async function checkTestList(parts: ChecksParts, suites: Results): Promise<void> {
  const { run, report } = parts;
  const keep = (
    key: string,
    tests: readonly Shortfall[],
    told: Pick<FindingDraft, "title" | "problem" | "fix">,
  ): void => {
    const location = { file: tests[0]?.file, line: tests[0]?.line };
    const draft = report.commandFinding({ key, ...told, evidence: run.redact(describeTests(tests)), location });
    report.reconcile(tests.length > 0 ? [draft] : [], (finding) => finding.key === key);
  };
  keep(LOST_KEY, await findLost(parts, suites), {
    title: "The suite runs fewer tests",
    problem: "These tests run on the base, and no longer do.",
    fix: "Undo what keeps them from running.",
  });
  keep(UNRUN_KEY, await findUnrun(parts, suites), {
    title: "A new test never runs",
    problem: "The change adds these tests, but the test command skips them or does not pick them up.",
    fix: "Put them where the test command finds them, or add them to its list, and make them pass.",
  });
}

/** A fix can also drop tests that the base never had. Fewer passing tests than at the stage's first check give that away. */
export function checkCountAfterFixes({ run, report }: ChecksParts, { command, counts, output }: CommandRun): void {
  const [{ stage }, { git, testChanges }] = [report, run.record];
  const [had = 0, passed = 0] = [
    stage.commands.find((first) => first.command === command)?.counts?.passed,
    counts?.passed,
  ];
  const peopleActed = stage.roundsUsed < stage.rounds.length || git.outsidePushes > 0;
  const dropped = stage.rounds.length > 0 && passed < had && !peopleActed && testChanges.length === 0;
  const draft = report.commandFinding({
    key: keyOf("command", "count", command),
    title: `\`${command}\` runs fewer tests`,
    problem: `It passed ${had} tests before the fixes, and passes only ${passed} now.`,
    evidence: output,
    fix: "Undo what keeps the other tests from running.",
  });
  report.reconcile(dropped ? [draft] : [], (finding) => finding.key === draft.key);
}

async function findLost({ run, report, tree, testbeds }: ChecksParts, suites: Results): Promise<Shortfall[]> {
  const { git, testChanges } = run.record;
  const files = await tree.diff();
  if (files.every(({ path }) => isProse(path) && !isManifest(path))) return [];
  const base = await testbeds.base();
  if (await base.installer.install()) return [];
  report.activity("running the suite on the base");
  const onBase: Trial[] = [];
  for (const check of await repositoryChecks(base, "test")) onBase.push(await trialOn(base, check));

  const pathsOf = (diffs: readonly FileDiff[]): string[] =>
    diffs.flatMap(({ path, oldPath }) => [path, oldPath ?? path]);
  const ours = new Set(pathsOf(await tree.history.diff(git.start ?? tree.head(), tree.head())));
  const agreed = new Set(testChanges.map(({ file }) => file));
  const accounted = new Set(pathsOf(files).filter((path) => isTestFile(path) && (agreed.has(path) || !ours.has(path))));
  const head = [...suites.values()];
  if (onBase.some((trial) => trial.report)) {
    return lostTests(onBase, head, files, (file) => (file === undefined ? accounted.size > 0 : accounted.has(file)));
  }
  return accounted.size > 0 ? [] : lostCount(onBase, head);
}

async function findUnrun({ run, tree, testbeds }: ChecksParts, suites: Results): Promise<Shortfall[]> {
  const inPullRequest = new Set(run.record.files.map(({ path }) => path));
  const change = await Change.since(tree, run.comparedWith());
  const head = [...suites.values()];
  // A merge brings in the base's new tests, which are not this change's.
  const added = (await change.addedTests()).filter(({ file }) => inPullRequest.has(file));
  const byName = head.some(({ report }) => report) ? added : [];
  const reported = new Set(head.flatMap(({ report }) => report?.tests.map(({ file }) => file) ?? []));
  const unknown = change.files
    .filter(({ path, status }) => status === "added" && inPullRequest.has(path) && holdsTests(path) && !isFixture(path))
    .map(({ path }) => path)
    .filter((path) => !reported.has(path) && !byName.some(({ file }) => file === path));
  return [
    ...unrunTests(byName, head),
    ...(await unloadedFiles(testbeds.head, suites, unknown.slice(0, MOST_FILES_TRIED))),
  ];
}

/** The repository's test files that none of its test commands reported on. */
export async function unreportedFiles({ tree, testbeds }: ChecksParts): Promise<string[]> {
  const reported = new Set<string | undefined>();
  for (const check of await repositoryChecks(testbeds.head, "test")) {
    for (const { file } of (await trialOn(testbeds.head, check)).report?.tests ?? []) reported.add(file);
  }
  // Without files in the report, nothing can be said of any one file.
  if (reported.has(undefined)) return [];
  return (await tree.history.listFiles(tree.head())).filter(
    (path) => holdsTests(path) && !isFixture(path) && !reported.has(path),
  );
}
