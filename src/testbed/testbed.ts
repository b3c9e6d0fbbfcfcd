import type { CommandResult } from "../sandbox/sandbox.ts";
import { Apps, type AppsOptions } from "./apps.ts";
import { CommandRunner, type RunnerOptions } from "./command-runner.ts";
import { Installer, type InstallerOptions } from "./installer.ts";

export interface TestbedOptions extends RunnerOptions, InstallerOptions, AppsOptions {}

export interface RunIn {
  /** Written to the throwaway tree first. */
  files?: readonly { path: string; content: string }[];
  /** From the repository's root; the default is the app's directory. */
  cwd?: string;
  /** Tests run beside the app when the settings have `app.services`, since they may need a database. */
  isTest?: boolean;
}

/** The places where a run's code is tried. */
export interface Testbeds {
  head: Testbed;
  /** The base commit's, which is checked out when it is first needed. */
  base(): Promise<Testbed>;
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
  run(command: string, { files = [], cwd, isTest }: RunIn = {}): Promise<CommandResult> {
    return this.apps.lease(async (lease) => {
      const needsServices = isTest && this.#options.settings.app.services.length > 0;
      const tree = needsServices ? (await lease.app()).tree : await lease.tree();
      for (const file of files) await tree.writeFile(file.path, file.content);
      return this.runner.execute(tree, command, cwd);
    });
  }

  blockedHosts(): string[] {
    return this.#options.workspace.sandbox.blockedHosts();
  }
}
