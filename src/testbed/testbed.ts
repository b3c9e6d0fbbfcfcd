import semver from "semver";
import type { Browser } from "../browser/browser.ts";
import type { Commands, Settings } from "../config/config.ts";
import { resolveCommands } from "../config/detect.ts";
import type { Operator } from "../config/operator/operator.ts";
import { expandVariables } from "../config/parsing/variables.ts";
import { Fault } from "../core/fault.ts";
import type { CommandResult, ScratchTree, Tree } from "../sandbox/sandbox.ts";
import { isManifest } from "../toolchain/files.ts";
import type { Repository, Workspace } from "../workspace/workspace.ts";
import { filesAt } from "../workspace/workspace.ts";
import type { Address } from "./app/recipe.ts";
import { AppSession } from "./apps.ts";

/** Enough for the runner's list of failures to survive. The record keeps less. */
const COMMAND_OUTPUT_BYTES = 1024 * 1024;

export interface TestbedOptions {
  repository: Repository;
  workspace: Workspace;
  settings: Settings;
  operator: Operator;
  /** The granted test secrets, which `${NAME}` in the settings refers to. */
  secrets: Record<string, string>;
  /** Commands are detected here first, so that a later commit cannot make a check go away. */
  start: string;
  signal: AbortSignal;
  warn(note: string): void;
  /** Told of each command that installs or starts the app, as it begins. */
  announce?(step: "install" | "service" | "setup" | "dev", command: string): void;
}

export interface RunIn {
  /** Written to the throwaway tree first. */
  files?: readonly { path: string; content: string }[];
  /** From the repository's root; the default is the app's directory. */
  cwd?: string;
  /** It may need `app.services`, such as a database. */
  isTest?: boolean;
}

/** One checkout's installed packages, commands, app and browser. */
export class Testbed {
  readonly options: TestbedOptions;
  /** Where the app was found when it was last started. */
  lastStart: { commit: string; address: Address } | undefined;
  readonly #remembered = new Map<string, Promise<unknown>>();
  #installed: Promise<{ commit: string; fault: Fault | undefined } | undefined> = Promise.resolve(undefined);
  #lastTurn: Promise<void> = Promise.resolve();
  #browser: Promise<Browser> | undefined;

  constructor(options: TestbedOptions) {
    this.options = options;
  }

  /** Does a piece of work once for each head. */
  once<T>(name: string, work: () => Promise<T>): Promise<T> {
    const key = `${this.options.workspace.head()} ${name}`;
    if (!this.#remembered.has(key)) this.#remembered.set(key, work());
    return this.#remembered.get(key) as Promise<T>;
  }

  commands(): Promise<Commands> {
    const { repository, workspace, settings, start } = this.options;
    const at = (commit: string): Promise<Commands> => resolveCommands(filesAt(repository, commit), settings);
    return this.once("commands", async () => {
      const now = await at(workspace.head());
      if (workspace.head() === start) return now;
      const first = await at(start);
      const kept = (purpose: "check" | "test"): string[] => (first[purpose].length > 0 ? first : now)[purpose];
      return { ...now, check: kept("check"), test: kept("test") };
    });
  }

  async hasApp(): Promise<boolean> {
    const commands = await this.commands();
    return commands.dev.length > 0 || commands.staticDir !== undefined;
  }

  /** Installs unless the packages are current. A failure is a value, since not every caller needs them. */
  async install(): Promise<Fault | undefined> {
    const { repository, workspace } = this.options;
    this.#installed = this.#installed.then(async (last) => {
      const commit = workspace.head();
      if (last?.commit === commit) return last;
      const current =
        last && !last.fault && !(await repository.diff(last.commit, commit)).some((file) => isManifest(file.path));
      return { commit, fault: current ? undefined : await this.#runInstall() };
    });
    return (await this.#installed)?.fault;
  }

  async #runInstall(): Promise<Fault | undefined> {
    const { install, nodeRange, warnings = [] } = await this.commands();
    for (const { file, message } of warnings) this.options.warn(`${file}: ${message}`);
    if (nodeRange) await this.#compareNode(nodeRange);
    for (const command of install) {
      this.options.announce?.("install", command);
      const result = await this.execute(this.options.workspace.tree, command);
      if (result.ok) continue;
      const remedy = "Mend the install, or set `commands.install` in .github/orchestrate.yml.";
      return new Fault("install-failed", `The install command \`${command}\` ${result.ending}.`, remedy, {
        log: result.output,
      });
    }
    return undefined;
  }

  async #compareNode(wanted: string): Promise<void> {
    const version = (await this.execute(this.options.workspace.tree, "node --version")).output.trim();
    if (semver.valid(version) && semver.validRange(wanted) && !semver.satisfies(version, wanted)) {
      this.options.warn(`The repository asks for Node ${wanted}, and the sandbox has ${version}.`);
    }
  }

  /** Fills in `${NAME}` and `${NAME:-default}` from the granted secrets. Any other name is left for the app. */
  expand(text: string): string {
    return expandVariables(text, this.options.secrets).text;
  }

  env(): Record<string, string> {
    const { env } = this.options.settings.app;
    return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, this.expand(value)]));
  }

  execute(tree: Tree, command: string, cwd?: string, env: Record<string, string> = {}): Promise<CommandResult> {
    const { settings, signal } = this.options;
    return tree.run(command, {
      signal,
      cwd: cwd ?? settings.app.directory,
      env: { CI: "true", ...this.env(), ...env },
      timeoutMs: settings.commandTimeoutSeconds * 1000,
      maxOutputBytes: COMMAND_OUTPUT_BYTES,
    });
  }

  async scratch(): Promise<ScratchTree> {
    await this.install();
    return this.options.workspace.scratch();
  }

  /** Runs a command on a throwaway copy of the tree as it is now. */
  run(command: string, { files = [], cwd, isTest }: RunIn = {}): Promise<CommandResult> {
    return this.withSession(async (session) => {
      const needsServices = isTest && this.options.settings.app.services.length > 0;
      const tree = needsServices ? (await session.app()).tree : await session.tree();
      for (const file of files) await tree.writeFile(file.path, file.content);
      return this.execute(tree, command, cwd);
    });
  }

  async withSession<T>(work: (session: AppSession) => Promise<T>, signal = this.options.signal): Promise<T> {
    const session = new AppSession(this, signal);
    try {
      return await work(session);
    } finally {
      await session.release();
    }
  }

  /** The app and the tests share the sandbox's ports, so they take turns. Resolves to the function that ends the turn. */
  async takeTurn(): Promise<() => void> {
    const before = this.#lastTurn;
    let end = (): void => undefined;
    this.#lastTurn = new Promise((resolve) => {
      end = resolve;
    });
    await before;
    return end;
  }

  browser(): Promise<Browser> {
    const { operator, workspace } = this.options;
    this.#browser ??= import("../browser/open.ts").then(({ openBrowser }) =>
      openBrowser({ executable: operator.browser, hostEnv: operator.hostEnv, sandbox: workspace.sandbox }),
    );
    return this.#browser;
  }

  async close(): Promise<void> {
    await this.#browser?.then((browser) => browser.close()).catch(() => undefined);
  }
}
