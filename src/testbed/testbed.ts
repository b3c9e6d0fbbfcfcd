import type { Operator } from "../config/operator/operator.ts";
import type { CommandResult, Tree } from "../sandbox/sandbox.ts";
import type { TestReport } from "../toolchain/tests/report.ts";
import { runWithReport } from "../toolchain/tests/run.ts";
import { Apps, type AppsOptions } from "./apps.ts";
import { CommandRunner, type RunnerOptions } from "./command-runner.ts";
import { Installer, type InstallerOptions } from "./installer.ts";

export interface TestbedOptions extends RunnerOptions, InstallerOptions, AppsOptions {
  operator: Operator;
}

/** A file to lay over a tree. Without content, the file is removed. */
export interface OverlayFile {
  path: string;
  content: Uint8Array | string | undefined;
}

export interface RunIn {
  /** Laid over the throwaway tree first. */
  files?: readonly OverlayFile[];
  /** From the repository's root; the default is the app's directory. */
  cwd?: string;
  /** Tests run beside the app when the settings have `app.services`, since they may need a database. */
  isTest?: boolean;
}

export interface TestRun {
  result: CommandResult;
  /** The tests by name. Undefined when no known runner reported. */
  report: TestReport | undefined;
}

export async function layOver(tree: Tree, files: readonly OverlayFile[], runner: CommandRunner): Promise<Tree> {
  for (const { path, content } of files) {
    if (content !== undefined) await tree.writeFile(path, content);
    else await runner.execute(tree, 'rm -f -- "$FILE"', { cwd: ".", env: { FILE: path } });
  }
  return tree;
}

/** One checkout's installed packages, commands, app and browser. */
export class Testbed {
  readonly runner: CommandRunner;
  readonly installer: Installer;
  readonly apps: Apps;
  readonly #options: TestbedOptions;
  readonly #results = new Map<string, Promise<unknown>>();

  constructor(options: TestbedOptions) {
    this.#options = options;
    this.runner = new CommandRunner(options);
    this.installer = new Installer(options, this.runner);
    this.apps = new Apps(options, this.installer, this.runner);
  }

  commit(): string {
    return this.#options.workspace.head();
  }

  /** Does a piece of work once for each commit, and remembers its result. */
  once<T>(name: string, work: () => Promise<T>): Promise<T> {
    const key = `${this.commit()} ${name}`;
    if (!this.#results.has(key)) this.#results.set(key, work());
    return this.#results.get(key) as Promise<T>;
  }

  /** Runs a command on a throwaway copy of the tree as it is now. */
  run(command: string, options: RunIn = {}): Promise<CommandResult> {
    return this.#inCopy(options, (tree) => this.runner.execute(tree, command, { cwd: options.cwd }));
  }

  /** As `run`, for a test command, whose results are read by name. */
  test(
    command: string,
    options: Pick<RunIn, "files"> & { coverage?: boolean; timeoutMs?: number } = {},
  ): Promise<TestRun> {
    const { settings, signal } = this.#options;
    const { files, coverage, timeoutMs } = options;
    const wanted = { command, directory: settings.app.directory, junit: settings.tests.junit, coverage, signal };
    return this.#inCopy({ files, isTest: true }, (tree) =>
      runWithReport(tree, (hooked, env) => this.runner.execute(tree, hooked, { env, timeoutMs }), wanted),
    );
  }

  #inCopy<T>({ files = [], isTest }: RunIn, work: (tree: Tree) => Promise<T>): Promise<T> {
    return this.apps.lease(async (lease) => {
      const needsServices = isTest && this.#options.settings.app.services.length > 0;
      const tree = needsServices ? (await lease.app()).tree : await lease.tree();
      return work(await layOver(tree, files, this.runner));
    });
  }

  blockedHosts(): string[] {
    return this.#options.workspace.sandbox.blockedHosts();
  }
}
