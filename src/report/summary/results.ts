import { testEvidenceOf, testSummaryOf } from "../../core/criteria.ts";
import type { Finding } from "../../core/finding.ts";
import { allFindings, type RunRecord } from "../../core/run-record.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import type { CommandRun, StageRecord, TestCounts } from "../../core/stage-record.ts";
import { findingTally } from "../finding-facts.ts";
import { count, number, present, shorten } from "../format.ts";
import { commandResult, hasBegun, judgedCommit, latestCommands, viewOfShot } from "../stage-facts.ts";
import { code, commit, join, type Line, line, stageLink, strong } from "./line.ts";

const LONGEST_OPINION = 400;

/** A failed criterion is a measurement too, but only the inspector's findings have a rule. */
function isAboutLayout({ source, rule }: Finding): boolean {
  return source === "measurement" && rule !== undefined;
}

/** What code ran and measured: one line each for the checks, the tests, the mutants, the standing checks and the layout. */
export function resultsOfCode(record: RunRecord): Line[] {
  const others = latestCommands(record).filter(({ purpose }) => purpose !== "test");
  return present([
    others.length && line`Checks: ${commands(others, record)}`,
    testsLine(record),
    mutantsLine(record),
    standingLine(record),
    layoutLine(record),
    ...record.stages.map(reproductionLine),
  ]);
}

/** One line for each review, with the commit that its model saw and its own words. */
export function opinions(record: RunRecord): Line[] {
  return record.stages.flatMap((stage) => {
    const { reviews, title: label = stage.name } = factsOf(stage.kind);
    if (!reviews || !hasBegun(stage) || stage.status === "running") return [];
    const judged = judgedCommit(stage);
    const facts = [
      stage.status !== "passed" && strong(stage.status),
      findingTally(stage.findings.filter((finding) => !isAboutLayout(finding))) ||
        (stage.status !== "failed" && "no findings"),
      judged && line`judged at ${checkedCommit(judged, record)}`,
    ];
    const spoke = stage.summary && stage.summary !== record.answer && stage.swarm?.consensusMethod !== "no_findings";
    const words = spoke && line`. “${shorten(stage.summary ?? "", LONGEST_OPINION)}”`;
    return [line`${stageLink(label, stage)}: ${join(facts, "; ")}${words}`];
  });
}

/** The tests on the last commit. A new test that proves nothing is not counted as passed. */
export function countedTests(record: RunRecord): TestCounts {
  const runs = latestCommands(record).filter((run) => run.purpose === "test" && run.commit === record.git.head);
  const sum = (key: keyof TestCounts): number => runs.reduce((total, { counts }) => total + (counts?.[key] ?? 0), 0);
  const passed = Math.max(0, sum("passed") - testSummaryOf(record).provingNothing.length);
  return { passed, failed: sum("failed"), skipped: sum("skipped") };
}

function checkedCommit(sha: string, { git }: RunRecord): Line {
  return line`${commit(sha)}${git.head && sha !== git.head && line`, before the latest commit`}`;
}

function commands(runs: readonly CommandRun[], record: RunRecord): Line {
  const isClean = (run: CommandRun): boolean => run.outcome === "passed" && !run.unfinished;
  const each = runs
    .toSorted((a, b) => Number(isClean(a)) - Number(isClean(b)))
    .map((run) => {
      const result = isClean(run) ? commandResult(run) : strong(commandResult(run));
      return line`${code(run.command)} ${result} on ${checkedCommit(run.commit, record)}`;
    });
  return join(each, "; ");
}

function testsLine(record: RunRecord): Line | undefined {
  const runs = latestCommands(record).filter(({ purpose }) => purpose === "test");
  if (runs.length === 0) return undefined;
  const { added, failOnBase, cannotLoadOnBase, provingNothing } = testSummaryOf(record);
  // With several commands, it is not known whose count holds the tests that prove nothing.
  const counts = runs.length === 1 ? countedTests(record) : undefined;
  const shown = provingNothing.length > 0 ? runs.map((run) => ({ ...run, counts })) : runs;
  const passing = testEvidenceOf(record)?.tests.filter((test) => test.added && test.onBase.outcome === "passes") ?? [];
  const amounts = { fails: failOnBase - cannotLoadOnBase, "cannot load": cannotLoadOnBase, passes: passing.length };
  const onBase = Object.entries(amounts).map(
    ([verb, amount]) =>
      amount > 0 && `${number(amount)} ${amount === 1 ? verb : verb.replace(/(?<=fail|pass)e?s/, "")}`,
  );
  const names = provingNothing.map((name) => line`“${name}”`);
  const nothing = count(names.length, "test proves nothing, and is", "tests prove nothing, and are");
  return join(
    [
      line`Tests: ${commands(shown, record)}`,
      added && line`${count(added, "new test")}${onBase.some(Boolean) && line`; on the base ${join(onBase, ", ")}`}`,
      names.length && line`${strong(`${nothing} not counted`)}: ${join(names, ", ", 20)}`,
    ],
    ". ",
  );
}

function mutantsLine(record: RunRecord): Line | undefined {
  if (!testEvidenceOf(record)) return undefined;
  const { tried, caught } = testSummaryOf(record).mutants;
  if (tried === 0) return line`Mutants: none was tried`;
  const survived = caught < tried && line`, and ${strong(`${tried - caught} survived`)}`;
  return line`Mutants: the tests caught ${`${caught} of ${tried}`} faults planted in the changed lines${survived}`;
}

function standingLine({ standingChecks = [] }: RunRecord): Line | undefined {
  if (standingChecks.length === 0) return undefined;
  const amount = (wanted: string): number => standingChecks.filter(({ outcome }) => outcome === wanted).length;
  const broken = amount("broken") > 0 && line`, and ${strong(`${amount("broken")} broken`)}`;
  return line`Standing checks: ${`${amount("holds")} of ${standingChecks.length}`} passed${broken}`;
}

function layoutLine(record: RunRecord): Line | undefined {
  const stage = record.stages.findLast(({ screenshots }) => screenshots.length > 0);
  const latest = stage?.screenshots.at(-1);
  const findings = allFindings(record).filter(isAboutLayout);
  if (!stage || !latest) return findings.length > 0 ? line`Layout: ${findingTally(findings)}` : undefined;
  const blank = findings.filter(({ rule, status }) => rule === "blank-page" && status !== "fixed");
  const measured = latest.shots.filter(({ route }) => !blank.some(({ location }) => location.route === route));
  const facts = [
    line`${count(new Set(measured.map(viewOfShot)).size, "view")} measured on ${checkedCommit(latest.commit, record)}`,
    findingTally(findings) || "no findings",
    stage.onScreen === "never" && strong("the change was never on screen"),
    stage.onScreen === "not-compared" && strong("the pages could not be compared with the base"),
    stage.onScreen === "same-as-intended" && "the pages look as they did, as the plan intends",
  ];
  return line`${stageLink("Layout", stage)}: ${join(facts, "; ")}`;
}

function reproductionLine({ kind, status, summary, reproduction }: StageRecord): Line | undefined {
  if (kind !== "reproduce" || status === "running" || !summary) return undefined;
  const { passesAfter, kept } = reproduction ?? {};
  const now = passesAfter
    ? `It passes now${kept ? ", and is kept as a regression test" : ""}.`
    : strong("It still fails.");
  return line`Reproduction: ${join([summary, passesAfter !== undefined && now], " ")}`;
}
