import pLimit from "p-limit";
import type { Commands, Settings } from "../config/config.ts";
import { resolveCommands } from "../config/detect.ts";
import type { Operator } from "../config/operator/operator.ts";
import { sha256 } from "../core/digest.ts";
import { Fault } from "../core/fault.ts";
import { type CommandResult, NO_PROJECT, type SandboxPolicy, type ScratchTree } from "../sandbox/sandbox.ts";
import { isManifest } from "../toolchain/files.ts";
import { type Supplied, ToolSupply } from "../toolchain/supply.ts";
import { filesAt, type Repository, type Workspace } from "../workspace/workspace.ts";
import type { CommandRunner } from "./command-runner.ts";
import { type InstallCache, removeInstalled } from "./install-cache.ts";
import { commandRemedy, unreachableRemedy } from "./route-fault.ts";

export interface InstallerOptions {
  repository: Repository;
  workspace: Workspace;
  settings: Settings;
  operator: Pick<Operator, "tools">;
  policy: SandboxPolicy;
  /** Check and test commands are detected at this commit first, so that a later commit cannot remove one. */
  start: string;
  /** Any commit reads kept installs, but only `fillsAt` writes one: a commit that no agent and no fork has made. */
  kept?: { cache: InstallCache; fillsAt: string | undefined };
  /** What was detected at each commit. The checkouts of one run share this. */
  detected?: Map<string, Promise<Commands>>;
  /** No agent writes here, so whatever the install makes from the sources is removed and made again for each commit. */
  clean?: boolean;
  signal: AbortSignal;
  warn(note: string): void;
  /** Called as each command that installs or starts the app begins. */
  announce?(step: "tool" | "install" | "restore" | "service" | "setup" | "dev", command: string): void;
}

/** Finds a checkout's commands, and keeps its tools and installed packages up to date with its head. */
export class Installer {
  readonly #options: InstallerOptions;
  readonly #runner: CommandRunner;
  readonly #supply: ToolSupply;
  readonly #detected: Map<string, Promise<Commands>>;
  readonly #oneAtATime = pLimit(1);
  #tools: { wanted: string; supplied: Supplied } | undefined;
  #environment = NO_PROJECT;
  #builtAll = true;
  #last: { commit: string; key: string; fault: Fault | undefined } | undefined;

  constructor(options: InstallerOptions, runner: CommandRunner) {
    const { workspace, operator, policy, signal } = options;
    this.#options = options;
    this.#runner = runner;
    this.#detected = options.detected ?? new Map();
    this.#supply = new ToolSupply({
      ...{ store: operator.tools, hostEnv: policy.hostEnv, toolchains: policy.toolchains, signal },
      announce: (tool) => options.announce?.("tool", tool),
      async probe(command) {
        const { ok, output } = await workspace.tree.run(`cd /; ${command}`, { signal, timeoutMs: 60_000 });
        return ok ? output.trim() : undefined;
      },
    });
  }

  async commands(): Promise<Commands> {
    const { workspace, start } = this.#options;
    const [now, first] = await Promise.all([this.#detect(workspace.head()), this.#detect(start)]);
    const kept = (purpose: "check" | "test"): string[] => (first[purpose].length > 0 ? first : now)[purpose];
    return { ...now, check: kept("check"), test: kept("test") };
  }

  async hasApp(): Promise<boolean> {
    const commands = await this.commands();
    return commands.dev.length > 0 || commands.staticDir !== undefined;
  }

  /** The databases that can be started. A detected one whose server cannot be had is left out, with a note. */
  async databases(): Promise<NonNullable<Commands["databases"]>> {
    await this.install();
    const { databases = [] } = await this.commands();
    return databases.filter(({ kind }) => !this.#tools?.supplied.problems.get(kind)?.missing);
  }

  /** Installs unless the packages are current. A failure is returned, not thrown: not every caller needs packages. */
  install(): Promise<Fault | undefined> {
    const { workspace, clean, signal } = this.#options;
    return this.#oneAtATime(async () => {
      const [last, commit] = [this.#last, workspace.head()];
      if (last?.commit === commit) return last.fault;
      const commands = await this.commands();
      const key = await this.#keyOf(commit, commands, await this.#configure(commands));
      const keepPackages = last?.key === key && !last.fault;
      if (last && clean) await workspace.tree.run(removeInstalled({ keepPackages }), { signal, timeoutMs: 600_000 });
      let fault: Fault | undefined;
      if (!last) fault = await this.#firstInstall(commit, key, commands);
      else fault = await (keepPackages ? this.#rebuild(commands) : this.#runInstall(commands));
      this.#last = { commit, key, fault };
      return fault;
    });
  }

  /** A throwaway copy of the tree as it is now, with its packages. */
  async scratch(): Promise<ScratchTree> {
    await this.install();
    return this.#options.workspace.scratch();
  }

  #detect(commit: string): Promise<Commands> {
    const { repository, settings, policy } = this.#options;
    const commands = this.#detected.get(commit) ?? resolveCommands(filesAt(repository, commit), settings, policy);
    this.#detected.set(commit, commands);
    return commands;
  }

  /** Gives every later command of the sandbox, an agent's too, the project's tools and variables. */
  async #configure({ tools = {}, paths = [], env = {}, databases = [], warnings = [] }: Commands): Promise<Supplied> {
    const { workspace, policy, warn } = this.#options;
    for (const { file, message } of warnings) warn(`${file}: ${message}`);
    const wanted = JSON.stringify([tools, paths, env]);
    if (this.#tools?.wanted === wanted) return this.#tools.supplied;
    const supplied = await this.#supply.supply(tools);
    for (const { text } of supplied.problems.values()) warn(text);
    const startsAll = databases.every(({ kind }) => !supplied.problems.get(kind)?.missing);
    const variables = { ...supplied.env, ...(startsAll && env), ...policy.env, ...this.#runner.env() };
    this.#environment = { ...supplied, paths, env: variables };
    await workspace.sandbox.configure(this.#environment);
    this.#tools = { wanted, supplied };
    return supplied;
  }

  /** Two commits with the same key need the same packages. */
  async #keyOf(commit: string, { install, envFiles, build }: Commands, { identity, env }: Supplied): Promise<string> {
    const { repository, settings, policy } = this.#options;
    const manifests = install.length > 0 ? await manifestsHash(repository, commit) : "";
    const host = [process.arch, process.version, policy.toolchains, identity];
    const variables = [env, policy.env, this.#runner.env()];
    return sha256(JSON.stringify([manifests, settings.app.directory, envFiles, install, build, host, variables]));
  }

  /** The tree is still as it was checked out, so a kept install can go into it, and this one can be kept. */
  async #firstInstall(commit: string, packagesKey: string, commands: Commands): Promise<Fault | undefined> {
    const { workspace, repository, policy, kept, announce, signal } = this.#options;
    // Without a sandbox each tree has a path of its own, and installs write that path into their files.
    if (!kept || policy.mode === "none" || commands.install.length === 0) return this.#runInstall(commands);
    const sources = await workspace.snapshot();
    const key = commands.installScript ? sha256(packagesKey + sources) : packagesKey;
    const install = { key, sources, tree: workspace.tree, signal };
    const found = await kept.cache.exclusive(key, async () => {
      if (kept.cache.has(key)) return "kept";
      const fills = commit === kept.fillsAt && (await repository.diff(commit, sources)).length === 0;
      if (!fills) return "missing";
      const fault = await this.#runInstall(commands);
      if (!fault && this.#builtAll) await kept.cache.save(install);
      return fault;
    });
    if (found !== "kept" && found !== "missing") return found;
    if (found === "kept") announce?.("restore", "the packages of an earlier install");
    const restored = found === "kept" ? await kept.cache.restore(install) : undefined;
    if (restored === "everything") return undefined;
    return restored ? this.#rebuild(commands) : this.#runInstall(commands);
  }

  /** Makes again what the install made from the sources, for a commit that needs the same packages. */
  #rebuild(commands: Commands): Promise<Fault | undefined> {
    if (!commands.installScript) return this.#runInstall({ ...commands, install: commands.installHooks ?? [] });
    return this.#options.clean ? this.#runInstall(commands) : Promise.resolve(undefined);
  }

  async #runInstall({
    envFiles = [],
    install,
    optionalInstall = [],
    build = [],
  }: Commands): Promise<Fault | undefined> {
    const { workspace, announce, warn } = this.#options;
    this.#builtAll = true;
    for (const command of [...envFiles, ...install, ...build]) {
      announce?.("install", command);
      const result = await this.#runner.execute(workspace.tree, command);
      if (result.ok) continue;
      if (optionalInstall.includes(command)) await workspace.sandbox.configure({ ...this.#environment, paths: [] });
      else if (install.includes(command)) return this.#installFault(command, result);
      // A build fails when the code is wrong, which the checks then show with the rest.
      this.#builtAll = false;
      warn(`\`${command}\` ${result.ending}, so what it makes is missing.`);
    }
    return undefined;
  }

  #installFault(command: string, result: CommandResult): Fault {
    const tools = [...(this.#tools?.supplied.problems.values() ?? [])];
    const missing = result.exitCode === 127 ? tools.find(({ missing }) => missing) : undefined;
    const { sandbox } = this.#options.workspace;
    const remedy =
      missing?.text ??
      unreachableRemedy(sandbox.unreachableHosts()) ??
      commandRemedy(result, sandbox.blockedHosts()) ??
      "Fix the install, or set `commands.install` in .github/orchestrate.yml.";
    return new Fault("install-failed", `The install command \`${command}\` ${result.ending}.`, remedy, {
      log: result.output,
    });
  }
}

export async function manifestsHash(repository: Repository, commit: string): Promise<string> {
  const hashes: string[] = [];
  for (const path of (await repository.listFiles(commit)).filter(isManifest)) {
    hashes.push(path, sha256((await repository.readFile(commit, path)) ?? ""));
  }
  return sha256(JSON.stringify(hashes));
}
