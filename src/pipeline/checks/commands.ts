import type { Fault } from "../../core/fault.ts";
import type { FindingDraft } from "../../core/finding.ts";
import type { CommandRun } from "../../core/stage-record.ts";
import type { CommandResult } from "../../sandbox/sandbox.ts";
import type { RunIn, Testbed } from "../../testbed/testbed.ts";
import { excerpt, hasNewFailure, ranNoTests, readTestCounts } from "../../toolchain/runner-output.ts";
import { announce, note, type Run, type StageRun } from "../context.ts";
import { defaultFixer, keyOf, reconcile } from "../findings/report.ts";

export interface Check {
  purpose: CommandRun["purpose"];
  command: string;
}

export interface Trial {
  result: CommandResult;
  /** The first attempt, when it failed and the second passed. */
  flake?: CommandResult;
}

const INSTALL_KEY = "command:install";

export async function repositoryChecks(run: Run, ...purposes: ("check" | "test")[]): Promise<Check[]> {
  const commands = await run.testbed.commands();
  return purposes.flatMap((purpose) => commands[purpose].map((command) => ({ purpose, command })));
}

/** Runs a check on the tree as it is now. A failing suite gets a second chance, unless it ran out of time. */
export async function attempt(testbed: Testbed, { purpose, command }: Check, files?: RunIn["files"]): Promise<Trial> {
  const isTest = purpose === "test";
  const first = await testbed.run(command, { isTest, files });
  if (first.ok || first.timedOut || !isTest) return { result: first };
  const second = await testbed.run(command, { isTest, files });
  return second.ok ? { result: second, flake: first } : { result: second };
}

/** A check's result on the head. It is run once for each commit, however many stages ask. */
function trialOfHead(testbed: Testbed, check: Check): Promise<Trial> {
  return testbed.once(`${check.purpose} ${check.command}`, () => attempt(testbed, check));
}

export type Results = Map<Check, CommandResult>;

/** How the repository's checks and tests come out on the head. */
export async function resultsOfHead(run: Run): Promise<Results> {
  const results: Results = new Map();
  for (const check of await repositoryChecks(run, "check", "test")) {
    results.set(check, (await trialOfHead(run.testbed, check)).result);
  }
  return results;
}

/** Whether a check that is run again has a failure that it did not have before. */
export function isWorse(now: CommandResult, before: CommandResult): boolean {
  return !now.ok && (before.ok || hasNewFailure(now.output, before.output));
}

/** Runs the checks on the head, and keeps one finding for each that fails. */
export async function runChecks(at: StageRun, checks: readonly Check[]): Promise<void> {
  const { run, stage } = at;
  if (checks.length === 0) return;
  const broken = await run.testbed.install();
  reconcile(at, broken ? [await installFinding(at, broken)] : [], (finding) => finding.key === INSTALL_KEY);
  if (broken) return note(stage, "The repository's commands could not be run, because the install fails.");

  for (const check of checks) {
    announce(at, `running ${check.command}`);
    const trial = await trialOfHead(run.testbed, check);
    const { output, durationMs } = trial.result;
    const counts = check.purpose === "test" ? readTestCounts(output) : undefined;
    const outcome = ranNoTests(counts) ? "no-tests" : await outcomeOf(run, check, trial);
    const commit = run.workspace.head();
    stage.commands.push({ ...check, commit, outcome, counts, output: excerpt(output), durationMs });
    const key = keyOf("command", check.command);
    const drafts = outcome === "passed" ? [] : [await commandFinding(at, key, check, trial, outcome)];
    reconcile(at, drafts, (finding) => finding.key === key);
    if (trial.result.ok && counts) watchCount(at, check, counts.passed);
  }
}

/** Code that ends the test process early makes a suite pass without touching a test, but not with as many tests. */
function watchCount(at: StageRun, { command }: Check, passed: number): void {
  const { stage, run } = at;
  const had = stage.commands.find((earlier) => earlier.command === command)?.counts?.passed ?? 0;
  const peopleActed = stage.roundsUsed < stage.rounds.length || run.record.git.outsidePushes > 0;
  const dropped = stage.rounds.length > 0 && passed < had && !peopleActed && run.record.testChanges.length === 0;
  const key = keyOf("command", "count", command);
  const draft: FindingDraft = {
    key,
    source: "command",
    severity: "major",
    title: `\`${command}\` runs fewer tests`,
    problem: `It passed ${had} tests before the fixes, and passes only ${passed} now.`,
    evidence: stage.commands.at(-1)?.output ?? "",
    fix: "Undo what keeps the other tests from running.",
    location: {},
    fixAgent: defaultFixer(at),
  };
  reconcile(at, dropped ? [draft] : [], (finding) => finding.key === key);
}

async function outcomeOf(run: Run, check: Check, { result, flake }: Trial): Promise<CommandRun["outcome"]> {
  if (result.ok) return flake ? "flaky" : "passed";
  const base = await resultOnBase(run, check);
  return base && !isWorse(result, base) ? "preexisting" : "failed";
}

/** Undefined when the base is no excuse: it cannot be installed, or mending it is the task. */
async function resultOnBase(run: Run, check: Check): Promise<CommandResult | undefined> {
  if (run.record.plan?.mendsSetup || check.purpose === "command") return undefined;
  const base = await run.baseTestbed();
  return (await base.install()) ? undefined : (await trialOfHead(base, check)).result;
}

async function commandFinding(
  at: StageRun,
  key: string,
  check: Check,
  { result, flake }: Trial,
  outcome: CommandRun["outcome"],
): Promise<FindingDraft> {
  const name = `\`${check.command}\``;
  const draft: FindingDraft = {
    key,
    source: "command",
    severity: "major",
    title: `${name} fails`,
    problem: `${name} ${result.ending}.`,
    evidence: excerpt((flake ?? result).output),
    fix: "Mend the cause, without weakening the check.",
    location: {},
    fixAgent: defaultFixer(at),
  };
  if (outcome === "flaky") {
    const problem = `${name} failed, and then passed on the same commit.`;
    return { ...draft, title: `${name} is flaky`, problem, status: "flaky", resolution: "It passed when run again." };
  }
  if (outcome === "preexisting")
    return { ...draft, status: "preexisting", resolution: "It fails the same way on the base." };
  if (outcome !== "no-tests") return draft;

  const empty = { ...draft, title: `${name} ran no tests`, problem: "A suite that ran no tests has not passed." };
  // The tests stage has to leave some. Elsewhere, a suite that was empty before is not this change's fault.
  const base = at.stage.kind === "tests" ? undefined : await resultOnBase(at.run, check);
  return base && ranNoTests(readTestCounts(base.output))
    ? { ...empty, status: "preexisting", resolution: "The base has no tests either." }
    : empty;
}

async function installFinding(at: StageRun, fault: Fault): Promise<FindingDraft> {
  const old = !at.run.record.plan?.mendsSetup && (await (await at.run.baseTestbed()).install()) !== undefined;
  const excuse = old ? ({ status: "preexisting", resolution: "It fails on the base too." } as const) : {};
  return { ...faultFinding(at, INSTALL_KEY, "The install fails", fault), ...excuse };
}

export function faultFinding(at: StageRun, key: string, title: string, fault: Fault): FindingDraft {
  const evidence = excerpt(fault.log ?? "");
  const told = { problem: fault.message, evidence, fix: "Mend the cause that the log shows." };
  return { key, source: "command", severity: "critical", title, ...told, location: {}, fixAgent: defaultFixer(at) };
}
