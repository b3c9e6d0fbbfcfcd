import { join } from "node:path";
import type { Browser } from "../browser/browser.ts";
import { DESKTOP } from "../browser/browser.ts";
import type { Settings } from "../config/config.ts";
import type { Operator } from "../config/operator/operator.ts";
import { sandboxPolicy } from "../config/operator/policy.ts";
import { expandVariables } from "../config/parsing/variables.ts";
import { Fault, Stop } from "../core/fault.ts";
import { createRedactor, type Redact } from "../core/redact.ts";
import { commitWorkingFiles, NAMELESS_AUTHOR } from "../workspace/local.ts";
import { openRepository } from "../workspace/repository.ts";
import type { AppLease, Apps } from "./apps.ts";
import { failedLookups, loginWall, statusRemedy } from "./route-fault.ts";
import { Testbed } from "./testbed.ts";

export interface TrialStep {
  name: "install" | "service" | "setup" | "dev" | "login" | "open";
  /** The command, or the address. */
  detail: string;
}

export interface TrialOptions {
  /** A working tree, which is only read. */
  root: string;
  settings: Settings;
  operator: Operator;
  /** What the operator's grants are matched against. */
  repositoryName: string;
  /** An empty folder for the copy and its sandbox, which the caller removes. */
  workDir: string;
  packageCacheDir: string;
  signal: AbortSignal;
  /** Called as each step begins. */
  onStep(step: TrialStep): void;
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

/** Does what a run does before its UI review, on a copy of the working tree. A fault or a stop is in the result. */
export async function trialStart(options: TrialOptions): Promise<TrialResult> {
  const trial = new TrialLog(createRedactor(options.operator.secrets), options.onStep);
  try {
    await withTestbed(options, trial, (testbed) =>
      testbed.apps.lease((lease) => visitRoutes(options, testbed.apps, lease, trial)),
    );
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
  const { root, workDir, settings, operator, packageCacheDir, signal } = options;
  const { hostEnv } = operator;
  const remote = { url: join(workDir, "source.git") };
  await commitWorkingFiles(root, remote.url, hostEnv);
  const folders = { cacheDir: join(workDir, "clone"), runDir: join(workDir, "run") };
  const { redact } = trial;
  const repository = await openRepository({ remote, ...folders, author: NAMELESS_AUTHOR, hostEnv, redact, signal });
  try {
    const start = await repository.fetch("HEAD");
    if (!start) throw new Error("The copy of the working tree has no commit.");
    const policy = sandboxPolicy(operator, options.repositoryName, true);
    const workspace = await repository.checkout(start, { policy, packageCacheDir, protectedPaths: [] });
    for (const name of ungranted(settings, policy.env)) {
      trial.note(`No secret ${name} is granted to ${options.repositoryName}, so \${${name}} stays as it is written.`);
    }
    const testbed = new Testbed({
      ...{ repository, workspace, settings, operator, secrets: policy.env, start, signal },
      warn: (text) => trial.note(text),
      announce: (name, command) => trial.begin(name, command),
    });
    await work(testbed).finally(() => {
      trial.result.blockedHosts = workspace.sandbox.blockedHosts().map(redact);
      return testbed.apps.close();
    });
  } finally {
    await repository.close();
  }
}

function ungranted({ app }: Settings, secrets: Record<string, string>): string[] {
  return [...new Set(expandVariables(JSON.stringify([app.env, app.login]), secrets).missing)];
}

async function visitRoutes(
  { settings, signal }: TrialOptions,
  apps: Apps,
  lease: AppLease,
  trial: TrialLog,
): Promise<void> {
  const { login, routes } = settings.app;
  const app = await lease.app();
  trial.result.url = trial.redact(app.url);
  try {
    await apps.browser();
    if (login.length > 0) trial.begin("login", app.url);
    const browser = await lease.browser();
    for (const route of new Set(routes.length > 0 ? routes : ["/"])) {
      const visit = { route, address: await lease.address(route), signal };
      await openRoute(browser, visit, trial);
    }
  } finally {
    trial.result.log = app.log();
  }
}

async function openRoute(
  browser: Browser,
  { route, address, signal }: { route: string; address: string; signal: AbortSignal },
  trial: TrialLog,
): Promise<void> {
  trial.begin("open", address);
  const viewports = trial.result.screenshot ? [] : [DESKTOP];
  const { arrival, screenshots, accessibilityTree, errorScreen } = await browser.capture(address, {
    signal,
    viewports,
  });
  const { status } = arrival;
  trial.result.screenshot ??= screenshots[0]?.png;
  if (arrival.loginWall) trial.fail(loginWall(route, arrival, ""));
  else if (status >= 400) {
    trial.fail(new Fault("route-failed", `The route ${route} gives ${status}.`, statusRemedy(status)));
  } else if (errorScreen) {
    const message = `The route ${route} shows an error screen: "${errorScreen}".`;
    trial.fail(new Fault("route-failed", message, statusRemedy(status)));
  } else if (accessibilityTree.trim() === "") trial.note(`The route ${route} shows no text and no control.`);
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

  begin(name: TrialStep["name"], detail: string): void {
    const step = { name, detail: this.redact(detail) };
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
