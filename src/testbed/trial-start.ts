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
import type { AppSession } from "./apps.ts";
import { failedLookups } from "./failed-lookups.ts";
import { loginWall, statusRemedy } from "./route-fault.ts";
import { Testbed } from "./testbed.ts";

export interface RehearsalStep {
  name: "install" | "service" | "setup" | "dev" | "login" | "open";
  /** The command, or the address. */
  detail: string;
}

export interface RehearsalOptions {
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
  /** Told of each step as it begins. */
  onStep(step: RehearsalStep): void;
}

/** All of its text is redacted. */
export interface Rehearsal {
  steps: RehearsalStep[];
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
export async function rehearse(options: RehearsalOptions): Promise<Rehearsal> {
  const account = new Account(createRedactor(options.operator.secrets), options.onStep);
  try {
    await withTestbed(options, account, (testbed) =>
      testbed.withSession((session) => visitRoutes(testbed, session, account)),
    );
  } catch (thrown) {
    account.fail(options.signal.aborted ? options.signal.reason : thrown);
  }
  for (const text of failedLookups(account.rehearsal.log)) account.note(text);
  return account.rehearsal;
}

async function withTestbed(
  options: RehearsalOptions,
  account: Account,
  work: (testbed: Testbed) => Promise<void>,
): Promise<void> {
  const { root, workDir, settings, operator, packageCacheDir, signal } = options;
  const { hostEnv } = operator;
  const remote = { url: join(workDir, "source.git") };
  await commitWorkingFiles(root, remote.url, hostEnv);
  const folders = { cacheDir: join(workDir, "clone"), runDir: join(workDir, "run") };
  const { redact } = account;
  const repository = await openRepository({ remote, ...folders, author: NAMELESS_AUTHOR, hostEnv, redact, signal });
  try {
    const start = await repository.fetch("HEAD");
    if (!start) throw new Error("The copy of the working tree has no commit.");
    const policy = sandboxPolicy(operator, options.repositoryName, true);
    const workspace = await repository.checkout(start, { policy, packageCacheDir, protectedPaths: [] });
    for (const name of ungranted(settings, policy.env)) {
      account.note(`No secret ${name} is granted to ${options.repositoryName}, so \${${name}} stays as it is written.`);
    }
    const testbed = new Testbed({
      ...{ repository, workspace, settings, operator, secrets: policy.env, start, signal },
      warn: (text) => account.note(text),
      announce: (name, command) => account.begin(name, command),
    });
    await work(testbed).finally(() => {
      account.rehearsal.blockedHosts = workspace.sandbox.blockedHosts().map(redact);
      return testbed.close();
    });
  } finally {
    await repository.close();
  }
}

function ungranted({ app }: Settings, secrets: Record<string, string>): string[] {
  return [...new Set(expandVariables(JSON.stringify([app.env, app.login]), secrets).missing)];
}

async function visitRoutes(testbed: Testbed, session: AppSession, account: Account): Promise<void> {
  const { login, routes } = testbed.options.settings.app;
  const app = await session.app();
  account.rehearsal.url = account.redact(app.url);
  try {
    await testbed.browser();
    if (login.length > 0) account.begin("login", app.url);
    const browser = await session.browser();
    for (const route of new Set(routes.length > 0 ? routes : ["/"])) {
      const visit = { route, address: await session.address(route), signal: testbed.options.signal };
      await openRoute(browser, visit, account);
    }
  } finally {
    account.rehearsal.log = app.log();
  }
}

async function openRoute(
  browser: Browser,
  { route, address, signal }: { route: string; address: string; signal: AbortSignal },
  account: Account,
): Promise<void> {
  account.begin("open", address);
  const viewports = account.rehearsal.screenshot ? [] : [DESKTOP];
  const { arrival, screenshots, accessibilityTree, errorScreen } = await browser.capture(address, {
    signal,
    viewports,
  });
  const { status } = arrival;
  account.rehearsal.screenshot ??= screenshots[0]?.png;
  if (arrival.loginWall) account.fail(loginWall(route, arrival, ""));
  else if (status >= 400) {
    account.fail(new Fault("route-failed", `The route ${route} gives ${status}.`, statusRemedy(status)));
  } else if (errorScreen) {
    const message = `The route ${route} shows an error screen: "${errorScreen}".`;
    account.fail(new Fault("route-failed", message, statusRemedy(status)));
  } else if (accessibilityTree.trim() === "") account.note(`The route ${route} shows no text and no control.`);
}

/** Redacts whatever goes into the result. */
class Account {
  readonly rehearsal: Rehearsal = { steps: [], failures: [], log: "", notes: [], blockedHosts: [] };
  readonly redact: Redact;
  readonly #onStep: RehearsalOptions["onStep"];

  constructor(redact: Redact, onStep: RehearsalOptions["onStep"]) {
    this.redact = redact;
    this.#onStep = onStep;
  }

  begin(name: RehearsalStep["name"], detail: string): void {
    const step = { name, detail: this.redact(detail) };
    this.rehearsal.steps.push(step);
    this.#onStep(step);
  }

  note(text: string): void {
    this.rehearsal.notes = [...new Set([...this.rehearsal.notes, this.redact(text)])];
  }

  /** Anything but a fault or a stop is a bug of ours, and is thrown again. */
  fail(error: unknown): void {
    const fault = error instanceof Stop ? new Fault(error.kind, error.message, "Run the check again.") : error;
    if (!(fault instanceof Fault)) throw fault;
    const { code, message, remedy, log = "" } = fault;
    this.rehearsal.failures.push({ code, message: this.redact(message), remedy: this.redact(remedy) });
    this.rehearsal.log = [this.rehearsal.log, this.redact(log)].filter(Boolean).join("\n\n");
  }
}
