import { Fault } from "../../core/fault.ts";
import { type FindingDraft, keyOf } from "../../core/finding.ts";
import type { CommandRun } from "../../core/stage-record.ts";
import type { CommandResult } from "../../sandbox/sandbox.ts";
import { type AppLease, startFaultOf } from "../../testbed/apps.ts";
import type { RunIn, Testbed, Testbeds } from "../../testbed/testbed.ts";
import { excerpt, hasNewFailure, ranNoTests, readTestCounts } from "../../toolchain/runner-output.ts";
import type { StageReport } from "../findings/report.ts";
import type { RunState } from "../run/state.ts";

export interface Check {
  purpose: CommandRun["purpose"];
  command: string;
}

export interface Trial {
  result: CommandResult;
  /** The first attempt, when it failed and the second passed. */
  flake?: CommandResult;
}

export type Results = Map<Check, CommandResult>;

export interface CheckOptions {
  /** An empty suite fails even if the base's is empty too. */
  needsTests?: boolean;
}

const INSTALL_KEY = "command:install";
const APP_KEY = "command:app";

/** Runs a check on the tree as it is now. A failing suite gets a second chance, unless it ran out of time. */
export async function attempt(testbed: Testbed, { purpose, command }: Check, files?: RunIn["files"]): Promise<Trial> {
  const isTest = purpose === "test";
  const first = await testbed.run(command, { isTest, files });
  if (first.ok || first.timedOut || !isTest) return { result: first };
  const second = await testbed.run(command, { isTest, files });
  return second.ok ? { result: second, flake: first } : { result: second };
}

/** A check is run once for each commit, however many stages ask. */
function trialOn(testbed: Testbed, check: Check): Promise<Trial> {
  return testbed.once(`${check.purpose} ${check.command}`, () => attempt(testbed, check));
}

export async function repositoryChecks(testbed: Testbed, ...purposes: ("check" | "test")[]): Promise<Check[]> {
  const commands = await testbed.installer.commands();
  return purposes.flatMap((purpose) => commands[purpose].map((command) => ({ purpose, command })));
}

/** How the repository's checks and tests come out on the testbed's commit. */
export async function resultsOn(testbed: Testbed): Promise<Results> {
  const results: Results = new Map();
  for (const check of await repositoryChecks(testbed, "check", "test")) {
    results.set(check, (await trialOn(testbed, check)).result);
  }
  return results;
}

/** True if a check that is run again has a failure that it did not have before. */
export function isWorse(now: CommandResult, before: CommandResult): boolean {
  return !now.ok && (before.ok || hasNewFailure(now.output, before.output));
}

/** Runs commands on the head for one stage, and keeps one finding for each that fails there and not on the base. */
export class Checks {
  readonly #run: RunState;
  readonly #report: StageReport;
  readonly #testbeds: Testbeds;

  constructor(run: RunState, report: StageReport, testbeds: Testbeds) {
    this.#run = run;
    this.#report = report;
    this.#testbeds = testbeds;
  }

  /** The repository's check commands and its suite. */
  async all(options?: CheckOptions): Promise<void> {
    await this.run(await repositoryChecks(this.#testbeds.head, "check", "test"), options);
  }

  /** A stage that has committed a fix answers for the repository's checks too. */
  async afterFixes(): Promise<void> {
    if (this.#report.hasCommittedFix()) await this.all();
  }

  async run(checks: readonly Check[], options: CheckOptions = {}): Promise<void> {
    const [report, { head }] = [this.#report, this.#testbeds];
    if (checks.length === 0) return;
    const broken = await head.installer.install();
    report.reconcile(broken ? [await this.#installFinding(broken)] : [], (finding) => finding.key === INSTALL_KEY);
    if (broken) return report.note("The repository's commands could not be run, because the install fails.");

    for (const check of checks) {
      report.activity(`running ${check.command}`);
      const trial = await trialOn(head, check);
      const { output, durationMs } = trial.result;
      const counts = check.purpose === "test" ? readTestCounts(output) : undefined;
      const outcome = ranNoTests(counts) ? "no-tests" : await this.#outcomeOf(check, trial);
      report.stage.commands.push({
        ...check,
        commit: head.commit(),
        outcome,
        counts,
        output: excerpt(output),
        durationMs,
      });
      const key = keyOf("command", check.command);
      const drafts = outcome === "passed" ? [] : [await this.#commandFinding(key, check, trial, outcome, options)];
      report.reconcile(drafts, (finding) => finding.key === key);
      if (trial.result.ok && counts) this.#compareCount(check, counts.passed);
    }
  }

  /**
   * Starts the head's app. If the change broke it, that becomes a finding and the result is false. If the base does
   * not start either, no fix round would help, and the fault is thrown.
   */
  async startApp(lease: AppLease): Promise<boolean> {
    this.#report.activity("starting the app");
    const fault = await startFaultOf(lease);
    if (fault && !this.#run.record.plan?.mendsSetup && !(await this.#baseStarts())) {
      const message = `${fault.message} It does not start on the base either.`;
      throw new Fault(fault.code, message, fault.remedy, { log: fault.log, cause: fault });
    }
    const drafts = fault
      ? [{ ...this.#faultFinding(APP_KEY, "The app does not start", fault), remedy: fault.remedy }]
      : [];
    this.#report.reconcile(drafts, (finding) => finding.key === APP_KEY);
    return fault === undefined;
  }

  /** Also true for a base that has no app, since such a base is no excuse for the head. */
  async #baseStarts(): Promise<boolean> {
    const base = await this.#testbeds.base();
    return base.once("starts", async () => !(await base.installer.hasApp()) || !(await base.apps.tryStart()));
  }

  /** A fix can make a suite pass by ending the test process early. The lower count of passed tests gives that away. */
  #compareCount({ command }: Check, passed: number): void {
    const [{ stage }, { git, testChanges }] = [this.#report, this.#run.record];
    const had = stage.commands.find((earlier) => earlier.command === command)?.counts?.passed ?? 0;
    const peopleActed = stage.roundsUsed < stage.rounds.length || git.outsidePushes > 0;
    const dropped = stage.rounds.length > 0 && passed < had && !peopleActed && testChanges.length === 0;
    const draft = this.#report.commandFinding({
      key: keyOf("command", "count", command),
      title: `\`${command}\` runs fewer tests`,
      problem: `It passed ${had} tests before the fixes, and passes only ${passed} now.`,
      evidence: stage.commands.at(-1)?.output ?? "",
      fix: "Undo what keeps the other tests from running.",
    });
    this.#report.reconcile(dropped ? [draft] : [], (finding) => finding.key === draft.key);
  }

  async #outcomeOf(check: Check, { result, flake }: Trial): Promise<CommandRun["outcome"]> {
    if (result.ok) return flake ? "flaky" : "passed";
    const base = await this.#resultOnBase(check);
    return base && !isWorse(result, base) ? "preexisting" : "failed";
  }

  /** Undefined when the base is no excuse: it cannot be installed, or fixing it is the task. */
  async #resultOnBase(check: Check): Promise<CommandResult | undefined> {
    if (this.#run.record.plan?.mendsSetup || check.purpose === "command") return undefined;
    const base = await this.#testbeds.base();
    return (await base.installer.install()) ? undefined : (await trialOn(base, check)).result;
  }

  async #commandFinding(
    key: string,
    check: Check,
    { result, flake }: Trial,
    outcome: CommandRun["outcome"],
    { needsTests }: CheckOptions,
  ): Promise<FindingDraft> {
    const name = `\`${check.command}\``;
    const draft = this.#report.commandFinding({
      key,
      title: `${name} fails`,
      problem: `${name} ${result.ending}.`,
      evidence: excerpt((flake ?? result).output),
      fix: "Mend the cause, without weakening the check.",
    });
    if (outcome === "flaky") {
      const problem = `${name} failed, and then passed on the same commit.`;
      return { ...draft, title: `${name} is flaky`, problem, status: "flaky", resolution: "It passed when run again." };
    }
    if (outcome === "preexisting")
      return { ...draft, status: "preexisting", resolution: "It fails the same way on the base." };
    if (outcome !== "no-tests") return draft;

    const empty = { ...draft, title: `${name} ran no tests`, problem: "A suite that ran no tests has not passed." };
    const base = needsTests ? undefined : await this.#resultOnBase(check);
    return base && ranNoTests(readTestCounts(base.output))
      ? { ...empty, status: "preexisting", resolution: "The base has no tests either." }
      : empty;
  }

  async #installFinding(fault: Fault): Promise<FindingDraft> {
    const draft = this.#faultFinding(INSTALL_KEY, "The install fails", fault);
    const old = !this.#run.record.plan?.mendsSetup && (await (await this.#testbeds.base()).installer.install());
    return old ? { ...draft, status: "preexisting", resolution: "It fails on the base too." } : draft;
  }

  #faultFinding(key: string, title: string, { message, log = "" }: Fault): FindingDraft {
    const told = { problem: message, evidence: excerpt(log), fix: "Mend the cause that the log shows." };
    return this.#report.commandFinding({ key, title, severity: "critical", ...told });
  }
}
