import { Fault } from "../../core/fault.ts";
import { wait } from "../../core/time.ts";
import type { BackgroundProcess, Command, CommandResult, ScratchTree } from "../../sandbox/sandbox.ts";
import type { AppRecipe } from "./recipe.ts";

type Role = "database" | "service" | "dev" | "proxy";

interface Started {
  role: Role;
  label: string;
  process: BackgroundProcess;
}

/** The processes of one app in its scratch tree, and their output. */
export class AppProcesses {
  /** Aborts with the run's reason, or with a `Fault` as soon as a process that should last has ended. */
  readonly signal: AbortSignal;
  readonly tree: ScratchTree;
  readonly #recipe: AppRecipe;
  readonly #runSignal: AbortSignal;
  readonly #ended = new AbortController();
  readonly #started: Started[] = [];
  readonly #setupLog = new Map<string, string>();
  #stopped: Promise<void> | undefined;

  constructor(tree: ScratchTree, recipe: AppRecipe, signal: AbortSignal) {
    this.tree = tree;
    this.#recipe = recipe;
    this.#runSignal = signal;
    this.signal = AbortSignal.any([signal, this.#ended.signal]);
  }

  async start(role: Role, label: string, command: Command = label): Promise<BackgroundProcess> {
    this.#recipe.announce?.(role === "dev" ? role : "service", label);
    // Some dev servers refuse to start under CI. Others quit at the end of their input unless CI is set.
    const asOnLaptop = role === "dev" && typeof command === "string" && !("CI" in this.#recipe.env);
    const options = { ...this.#commandOptions(), signal: this.#runSignal, keepInputOpen: asOnLaptop };
    const process = await this.tree.start(asOnLaptop ? `unset CI; ${command}` : command, options);
    this.#started.push({ role, label, process });
    process.exited.then(
      ({ ending }) => this.#ended.abort(this.#endedFault(role, label, ending)),
      (error: unknown) => this.#ended.abort(error),
    );
    return process;
  }

  async runSetup(command: string): Promise<CommandResult> {
    if (!this.#setupLog.has(command)) this.#recipe.announce?.("setup", command);
    const timeoutMs = this.#recipe.commandTimeoutMs;
    const result = await this.tree.run(command, { ...this.#commandOptions(), signal: this.signal, timeoutMs });
    this.#setupLog.set(command, result.output);
    return result;
  }

  output(role: Role): string {
    return this.#withRole(role)
      .map(({ process }) => process.output())
      .join("\n");
  }

  /** All output in the order of starting, so that the log ends with the app's own. */
  log(): string {
    const outputs = (role: Role): [string, string][] =>
      this.#withRole(role).map(({ label, process }) => [label, process.output()]);
    return [...outputs("service"), ...this.#setupLog, ...outputs("dev")]
      .map(([label, output]) => `$ ${label}\n${output.trimEnd()}`)
      .join("\n\n");
  }

  async pause(ms: number): Promise<void> {
    await wait(ms, this.signal);
  }

  stop(): Promise<void> {
    this.#stopped ??= Promise.allSettled(this.#started.map(({ process }) => process.stop())).then(() =>
      this.tree.dispose(),
    );
    return this.#stopped;
  }

  #withRole(role: Role): Started[] {
    return this.#started.filter((started) => started.role === role);
  }

  #commandOptions(): { cwd: string; env: Record<string, string> } {
    // Several dev servers open a browser window unless told not to.
    return { cwd: this.#recipe.directory || ".", env: { BROWSER: "none", ...this.#recipe.env } };
  }

  #endedFault(role: Role, label: string, ending: string): Fault {
    const options = { log: this.log() };
    if (role === "database") {
      const remedy = "Read the log. If the app needs no such database, list those that it needs in `app.databases`.";
      return new Fault("app-setup-failed", `The database ${label} ${ending}.`, remedy, { log: this.output(role) });
    }
    if (role === "service") {
      const remedy =
        "Check `app.services`. Each command has to stay in the foreground, and `app.setup` runs after them.";
      return new Fault("app-setup-failed", `The service \`${label}\` ${ending}.`, remedy, options);
    }
    const remedy =
      "Read the log. In .github/orchestrate.yml, set `commands.dev` to a command that keeps serving the app, and put what must run before it in `app.setup`.";
    return new Fault("app-not-started", `The app did not start: \`${label}\` ${ending}.`, remedy, options);
  }
}
