import { join } from "node:path";
import type { Settings } from "../config/config.ts";
import type { Operator } from "../config/operator/operator.ts";
import { sandboxPolicy } from "../config/operator/policy.ts";
import { expandVariables } from "../config/parsing/variables.ts";
import { Fault, Stop } from "../core/fault.ts";
import { createRedactor, type Redact } from "../core/redact.ts";
import type { Repository } from "../workspace/workspace.ts";
import type { AppLease } from "./apps.ts";
import { InstallCache } from "./install-cache.ts";
import { commandRemedy, failedLookups, withBlockedCause } from "./route-fault.ts";
import { Testbed } from "./testbed.ts";
import { tryRoute } from "./trial-route.ts";

const LOG_CHARACTERS = 20_000;

export interface TrialStep {
  name: "tool" | "install" | "restore" | "service" | "setup" | "dev" | "login" | "open" | "check" | "test";
  /** The command, the tool or the address. */
  detail: string;
}

export interface TrialOptions {
  repository: Repository;
  /** A commit that no agent and no fork has made, since its install is kept. */
  commit: string;
  settings: Settings;
  operator: Operator;
  /** What the operator's grants are matched against. */
  repositoryName: string;
  /** This repository's cache. */
  cacheDir: string;
  signal: AbortSignal;
  /** Called as each step begins. */
  onStep(step: TrialStep): void;
  /** Called every few seconds during a long command, with its output so far. */
  onProgress?(output: string): void;
}

/** All text in it is redacted. */
export interface TrialResult {
  steps: TrialStep[];
  /** The app's address inside the sandbox, once it has answered. */
  url?: string;
  /** A PNG of the first route that answered, also with an error. */
  screenshot?: Buffer;
  /** Empty when the app works. */
  failures: { code: string; message: string; remedy: string }[];
  /** The app's output, or that of the command that failed. */
  log: string;
  notes: string[];
  blockedHosts: string[];
}

/** Installs, starts, checks and tests a clean checkout, as a run would. A fault or a stop is in the result. */
export async function trialStart(options: TrialOptions): Promise<TrialResult> {
  const trial = new TrialLog(createRedactor(options.operator.secrets), options.onStep);
  const attempt = (work: Promise<void>): Promise<void> =>
    work.catch((error: unknown) => {
      options.signal.throwIfAborted();
      trial.fail(error);
    });
  try {
    await withTestbed(options, trial, async (testbed) => {
      const broken = await testbed.installer.install();
      if (broken) throw broken;
      await attempt(testbed.apps.lease((lease) => visitRoutes(options, testbed, lease, trial)));
      if (!trial.result.failures.some(({ code }) => code === "app-setup-failed")) await runChecks(testbed, trial);
    });
  } catch (thrown) {
    trial.fail(options.signal.aborted ? options.signal.reason : thrown);
  }
  for (const text of failedLookups(trial.result.log)) trial.note(text);
  return trial.result;
}

async function withTestbed(
  options: TrialOptions,
  trial: TrialLog,
  work: (testbed: Testbed) => Promise<void>,
): Promise<void> {
  const { repository, commit, settings, operator, cacheDir, signal, onProgress } = options;
  const policy = sandboxPolicy(operator, options.repositoryName, true);
  const packageCacheDir = join(cacheDir, "packages");
  const warn = (text: string): void => trial.note(text);
  const workspace = await repository.checkout(commit, {
    policy,
    packageCacheDir,
    protectedPaths: [],
    readsSiblings: true,
    warn,
  });
  for (const name of ungranted(settings, policy.env)) {
    trial.note(`No secret ${name} is granted to ${options.repositoryName}, so \${${name}} stays as it is written.`);
  }
  const testbed = new Testbed({
    ...{ repository, workspace, settings, operator, policy, start: commit, signal, onProgress },
    kept: { cache: new InstallCache(join(cacheDir, "installs")), fillsAt: commit },
    warn,
    announce: (name, command) => trial.begin(name, command),
  });
  try {
    await work(testbed);
  } finally {
    trial.result.blockedHosts = workspace.sandbox.blockedHosts().map(trial.redact);
    await testbed.apps.close();
    await workspace.close();
  }
}

function ungranted({ app }: Settings, secrets: Record<string, string>): string[] {
  return [...new Set(expandVariables(JSON.stringify([app.env, app.login]), secrets).missing)];
}

async function visitRoutes(
  { settings, signal }: TrialOptions,
  testbed: Testbed,
  lease: AppLease,
  trial: TrialLog,
): Promise<void> {
  const { login, routes } = settings.app;
  const app = await lease.app();
  trial.result.url = trial.redact(app.url);
  try {
    await testbed.apps.browser();
    if (login.length > 0) trial.begin("login", app.url);
    await lease.browser();
    for (const route of new Set(routes.length > 0 ? routes : ["/"])) {
      trial.begin("open", await lease.address(route));
      const { screenshot, fault, note } = await tryRoute(lease, route, { isDefault: routes.length === 0, signal });
      trial.result.screenshot ??= screenshot;
      if (fault) trial.fail(withBlockedCause(fault, app.log(), testbed.blockedHosts()));
      if (note) trial.note(note);
    }
  } finally {
    trial.result.log = app.log();
  }
}

async function runChecks(testbed: Testbed, trial: TrialLog): Promise<void> {
  const commands = await testbed.installer.commands();
  for (const purpose of ["check", "test"] as const) {
    for (const command of commands[purpose]) {
      trial.begin(purpose, command);
      const result = await testbed.run(command, { isTest: purpose === "test" });
      if (result.ok) continue;
      const remedy =
        commandRemedy(result, testbed.blockedHosts()) ??
        `Read the log, and fix the code or set \`commands.${purpose}\`.`;
      const log = `$ ${command}\n${result.output.slice(-LOG_CHARACTERS)}`;
      trial.fail(
        new Fault(`${purpose}-failed`, `The ${purpose} command \`${command}\` ${result.ending}.`, remedy, { log }),
      );
    }
  }
}

/** Collects the result, and redacts all that goes into it. */
class TrialLog {
  readonly result: TrialResult = { steps: [], failures: [], log: "", notes: [], blockedHosts: [] };
  readonly redact: Redact;
  readonly #onStep: TrialOptions["onStep"];

  constructor(redact: Redact, onStep: TrialOptions["onStep"]) {
    this.redact = redact;
    this.#onStep = onStep;
  }

  /** Records a step. Services and set-up start afresh for each check, and are recorded only the first time. */
  begin(name: TrialStep["name"], detail: string): void {
    const step = { name, detail: this.redact(detail) };
    if (this.result.steps.some((earlier) => earlier.name === name && earlier.detail === step.detail)) return;
    this.result.steps.push(step);
    this.#onStep(step);
  }

  note(text: string): void {
    this.result.notes = [...new Set([...this.result.notes, this.redact(text)])];
  }

  /** Anything but a fault or a stop is a bug of ours, and is thrown again. */
  fail(error: unknown): void {
    const fault = error instanceof Stop ? new Fault(error.kind, error.message, "Run the check again.") : error;
    if (!(fault instanceof Fault)) throw fault;
    const { code, message, remedy, log = "" } = fault;
    this.result.failures.push({ code, message: this.redact(message), remedy: this.redact(remedy) });
    this.result.log = [this.result.log, this.redact(log)].filter(Boolean).join("\n\n");
  }
}
