import { Fault } from "../../core/fault.ts";
import { type FindingDraft, keyOf } from "../../core/finding.ts";
import type { CommandRun } from "../../core/stage-record.ts";
import { type AppLease, startFaultOf } from "../../testbed/apps.ts";
import { excerpt, ranNoTests } from "../../toolchain/runner-output.ts";
import { listOf } from "../agents/briefing.ts";
import { type ChecksParts, checkCountAfterFixes, checkSyntax, checkTestList, unreportedFiles } from "./built-in.ts";
import { isAboutTest, suiteNotRun, whyUnfinished } from "./old-failures.ts";
import {
  type Check,
  countsOf,
  failedTests,
  isRed,
  isWorse,
  type Results,
  repositoryChecks,
  type Trial,
  trialOn,
} from "./trial.ts";

export interface CheckOptions {
  /** An empty suite fails even if the base's is empty too. */
  needsTests?: boolean;
}

const INSTALL_KEY = "command:install";
const APP_KEY = "command:app";
const CLEAN =
  "It ran on a clean checkout of the commit, which has no ignored file and no package beyond the manifests.";

/** Runs commands on a clean checkout of the head, and keeps one finding for each that fails there and not on the base. */
export class Checks {
  readonly #parts: ChecksParts;

  constructor(parts: ChecksParts) {
    this.#parts = parts;
  }

  /** The repository's check commands and its suite. */
  async all(options?: CheckOptions): Promise<void> {
    await this.run(await repositoryChecks(this.#parts.testbeds.head, "check", "test"), options);
  }

  /** A stage that has committed a fix answers for the repository's checks too. */
  async afterFixes(): Promise<void> {
    if (this.#parts.report.hasCommittedFix()) await this.all();
  }

  /** Whatever the checks are, the changed files have to parse and the commit has to install. */
  async run(checks: readonly Check[], options: CheckOptions = {}): Promise<void> {
    const { report, testbeds } = this.#parts;
    if (!(await this.#install(checks))) return checkSyntax(this.#parts);
    const suites: Results = new Map();
    let [isComparable, hasFailed] = [true, false];
    for (const check of checks) {
      report.activity(`running ${check.command}`);
      const trial = await trialOn(testbeds.head, check);
      const { outcome, unfinished } = await this.#record(check, trial, options);
      hasFailed ||= outcome === "failed";
      if (check.purpose !== "test") continue;
      suites.set(check, trial);
      // A suite that broke off lacks tests for a reason that is already on the record.
      isComparable &&=
        !unfinished && (outcome !== "failed" || Boolean(trial.report?.complete && !trial.report.loadFailures.length));
    }
    // A syntax error is the likely cause of a command that fails, and then needs no finding of its own.
    await checkSyntax(this.#parts, { addsFindings: !hasFailed });
    if (suites.size > 0 && isComparable) await checkTestList(this.#parts, suites);
  }

  /**
   * Starts the head's app. If the change broke it, that becomes a finding and the result is false. If the base does
   * not start either, no fix round would help, and the fault is thrown.
   */
  async startApp(lease: AppLease): Promise<boolean> {
    const { run, report } = this.#parts;
    report.activity("starting the app");
    const fault = await startFaultOf(lease);
    if (fault && !run.record.plan?.mendsSetup && !(await this.#baseStarts())) {
      const message = `${fault.message} It does not start on the base either.`;
      throw new Fault(fault.code, message, fault.remedy, { log: fault.log, cause: fault });
    }
    const drafts = fault
      ? [{ ...this.#faultFinding(APP_KEY, "The app does not start", fault), remedy: fault.remedy }]
      : [];
    report.reconcile(drafts, (finding) => finding.key === APP_KEY);
    return fault === undefined;
  }

  /** Also true for a base that has no app, since such a base is no excuse for the head. */
  async #baseStarts(): Promise<boolean> {
    const base = await this.#parts.testbeds.base();
    return base.once("starts", async () => !(await base.installer.hasApp()) || !(await base.apps.tryStart()));
  }

  async #install(checks: readonly Check[]): Promise<boolean> {
    const { run, report, testbeds } = this.#parts;
    const broken = await testbeds.head.installer.install();
    const isOld = broken && !run.record.plan?.mendsSetup && (await (await testbeds.base()).installer.install());
    const excuse = isOld ? ({ status: "preexisting", resolution: "It fails on the base too." } as const) : {};
    const drafts = broken ? [{ ...this.#faultFinding(INSTALL_KEY, "The install fails", broken), ...excuse }] : [];
    report.reconcile(drafts, (finding) => finding.key === INSTALL_KEY);
    if (!broken) return true;
    if (checks.length > 0) report.note("The repository's commands could not be run, because the install fails.");
    for (const check of isOld ? checks.filter(({ purpose }) => purpose === "test") : []) {
      const unrun = {
        outcome: "preexisting",
        output: "",
        durationMs: 0,
        unfinished: suiteNotRun(broken.log ?? ""),
      } as const;
      report.stage.commands.push({ ...check, commit: testbeds.head.commit(), ...unrun });
    }
    return false;
  }

  async #record(check: Check, trial: Trial, options: CheckOptions): Promise<CommandRun> {
    const { report, testbeds } = this.#parts;
    const { output, durationMs, timedOut } = trial.result;
    const counts = check.purpose === "test" ? countsOf(trial) : undefined;
    const isEmpty = ranNoTests(counts) && !timedOut && trial.report?.complete !== false;
    const outcome = isEmpty ? "no-tests" : await this.#outcomeOf(check, trial);
    const isOldSuite = outcome === "preexisting" && check.purpose === "test";
    const unfinished = isOldSuite
      ? await whyUnfinished(check.command, trial, () => unreportedFiles(this.#parts))
      : undefined;
    const recorded = {
      ...check,
      commit: testbeds.head.commit(),
      outcome,
      counts,
      output: excerpt(output),
      durationMs,
      unfinished,
    };
    report.stage.commands.push(recorded);
    if (counts && !isRed(trial)) checkCountAfterFixes(this.#parts, recorded);
    const key = keyOf("command", check.command);
    const drafts = outcome === "passed" ? [] : [await this.#commandFinding(key, check, trial, outcome, options)];
    report.reconcile(drafts, (finding) => finding.key === key);
    return recorded;
  }

  async #outcomeOf(check: Check, trial: Trial): Promise<CommandRun["outcome"]> {
    if (check.purpose === "test" ? !isRed(trial) : trial.result.ok)
      return trial.flakeOutput === undefined ? "passed" : "flaky";
    const base = await this.#trialOnBase(check);
    const isTask = failedTests(trial).some((test) => isAboutTest(this.#parts.run.record, test));
    return base && !isTask && !isWorse(trial, base) ? "preexisting" : "failed";
  }

  /** Undefined when the base is no excuse: it cannot be installed, or fixing it is the task. */
  async #trialOnBase(check: Check): Promise<Trial | undefined> {
    const { run, testbeds } = this.#parts;
    if (run.record.plan?.mendsSetup || check.purpose === "command") return undefined;
    const base = await testbeds.base();
    return (await base.installer.install()) ? undefined : trialOn(base, check);
  }

  async #commandFinding(
    key: string,
    check: Check,
    trial: Trial,
    outcome: CommandRun["outcome"],
    { needsTests }: CheckOptions,
  ): Promise<FindingDraft> {
    const { run, report } = this.#parts;
    const name = `\`${check.command}\``;
    const failing = [
      ...failedTests(trial).map((test) => `"${test.name}"`),
      ...(trial.report?.loadFailures ?? []).map(({ file }) => file),
    ];
    const named = failing.length > 0 ? ` Failing: ${run.redact(listOf(failing.slice(0, 20)))}.` : "";
    const cutShort =
      trial.report?.complete === false && !trial.result.timedOut ? " The runner did not get to its end." : "";
    const draft = report.commandFinding({
      key,
      title: `${name} fails`,
      problem: `${name} ${trial.result.ending}.${named}${cutShort}`,
      evidence: excerpt(trial.flakeOutput ?? trial.result.output),
      fix: `Fix the cause, without weakening the check. ${CLEAN}`,
    });
    if (outcome === "flaky") {
      const problem = `${name} failed, and then passed on the same commit.`;
      return { ...draft, title: `${name} is flaky`, problem, status: "flaky", resolution: "It passed when run again." };
    }
    if (outcome === "preexisting")
      return { ...draft, status: "preexisting", resolution: "It fails the same way on the base." };
    if (outcome !== "no-tests") return draft;

    const empty = { ...draft, title: `${name} ran no tests`, problem: "A suite that ran no tests has not passed." };
    const base = needsTests ? undefined : await this.#trialOnBase(check);
    return base && ranNoTests(countsOf(base))
      ? { ...empty, status: "preexisting", resolution: "The base has no tests either." }
      : empty;
  }

  #faultFinding(key: string, title: string, { message, log = "" }: Fault): FindingDraft {
    const told = { problem: message, evidence: excerpt(log), fix: `Fix the cause that the log shows. ${CLEAN}` };
    return this.#parts.report.commandFinding({ key, title, severity: "critical", ...told });
  }
}
