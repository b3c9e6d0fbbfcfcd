import pLimit from "p-limit";
import semver from "semver";
import type { Commands, Settings } from "../config/config.ts";
import { resolveCommands } from "../config/detect.ts";
import { Fault } from "../core/fault.ts";
import type { ScratchTree } from "../sandbox/sandbox.ts";
import { isManifest } from "../toolchain/files.ts";
import { filesAt, type Repository, type Workspace } from "../workspace/workspace.ts";
import type { CommandRunner } from "./command-runner.ts";

export interface InstallerOptions {
  repository: Repository;
  workspace: Workspace;
  settings: Settings;
  /** Check and test commands are detected at this commit first, so that a later commit cannot remove one. */
  start: string;
  warn(note: string): void;
  /** Called as each command that installs or starts the app begins. */
  announce?(step: "install" | "service" | "setup" | "dev", command: string): void;
}

/** Finds a checkout's commands, and keeps its installed packages up to date with its head. */
export class Installer {
  readonly #options: InstallerOptions;
  readonly #runner: CommandRunner;
  readonly #commands = new Map<string, Promise<Commands>>();
  readonly #oneAtATime = pLimit(1);
  #last: { commit: string; fault: Fault | undefined } | undefined;

  constructor(options: InstallerOptions, runner: CommandRunner) {
    this.#options = options;
    this.#runner = runner;
  }

  commands(): Promise<Commands> {
    const head = this.#options.workspace.head();
    const commands = this.#commands.get(head) ?? this.#detect(head);
    this.#commands.set(head, commands);
    return commands;
  }

  async hasApp(): Promise<boolean> {
    const commands = await this.commands();
    return commands.dev.length > 0 || commands.staticDir !== undefined;
  }

  /** Installs unless the packages are current. A failure is returned, not thrown: not every caller needs packages. */
  install(): Promise<Fault | undefined> {
    const { repository, workspace } = this.#options;
    return this.#oneAtATime(async () => {
      const [last, commit] = [this.#last, workspace.head()];
      if (last?.commit === commit) return last.fault;
      const current =
        last && !last.fault && !(await repository.diff(last.commit, commit)).some((file) => isManifest(file.path));
      this.#last = { commit, fault: current ? undefined : await this.#runInstall() };
      return this.#last.fault;
    });
  }

  /** A throwaway copy of the tree as it is now, with its packages. */
  async scratch(): Promise<ScratchTree> {
    await this.install();
    return this.#options.workspace.scratch();
  }

  async #detect(head: string): Promise<Commands> {
    const { repository, settings, start } = this.#options;
    const now = await resolveCommands(filesAt(repository, head), settings);
    if (head === start) return now;
    const first = await resolveCommands(filesAt(repository, start), settings);
    const kept = (purpose: "check" | "test"): string[] => (first[purpose].length > 0 ? first : now)[purpose];
    return { ...now, check: kept("check"), test: kept("test") };
  }

  async #runInstall(): Promise<Fault | undefined> {
    const { workspace, warn, announce } = this.#options;
    const { install, nodeRange, warnings = [] } = await this.commands();
    for (const { file, message } of warnings) warn(`${file}: ${message}`);
    if (nodeRange) await this.#compareNode(nodeRange);
    for (const command of install) {
      announce?.("install", command);
      const result = await this.#runner.execute(workspace.tree, command);
      if (result.ok) continue;
      const remedy = "Mend the install, or set `commands.install` in .github/orchestrate.yml.";
      return new Fault("install-failed", `The install command \`${command}\` ${result.ending}.`, remedy, {
        log: result.output,
      });
    }
    return undefined;
  }

  async #compareNode(wanted: string): Promise<void> {
    const { workspace, warn } = this.#options;
    const version = (await this.#runner.execute(workspace.tree, "node --version")).output.trim();
    if (semver.valid(version) && semver.validRange(wanted) && !semver.satisfies(version, wanted)) {
      warn(`The repository asks for Node ${wanted}, and the sandbox has ${version}.`);
    }
  }
}
