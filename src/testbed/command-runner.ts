import type { Settings } from "../config/config.ts";
import { expandVariables } from "../config/parsing/variables.ts";
import type { CommandResult, RunOptions, SandboxPolicy, Tree } from "../sandbox/sandbox.ts";

/** Large enough to hold a runner's whole list of failures. The record keeps less. */
const COMMAND_OUTPUT_BYTES = 1024 * 1024;

export interface RunnerOptions {
  settings: Settings;
  /** Its `env` has the granted test secrets, which `${NAME}` in the settings refers to. */
  policy: SandboxPolicy;
  /** Called every few seconds during a command, with its output so far. */
  onProgress?(output: string): void;
  signal: AbortSignal;
}

/** Runs the repository's commands with the directory, variables and time limit from its settings. */
export class CommandRunner {
  readonly #options: RunnerOptions;

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  /** Fills in `${NAME}` and `${NAME:-default}` from the granted secrets. Any other name is left for the app. */
  expand(text: string): string {
    return expandVariables(text, this.#options.policy.env).text;
  }

  env(): Record<string, string> {
    const { env } = this.#options.settings.app;
    return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, this.expand(value)]));
  }

  execute(
    tree: Tree,
    command: string,
    { cwd, env, timeoutMs = Infinity }: Partial<RunOptions> = {},
  ): Promise<CommandResult> {
    const { settings, signal, onProgress } = this.#options;
    return tree.run(command, {
      signal,
      onProgress,
      cwd: cwd ?? settings.app.directory,
      env: { CI: "true", ...this.env(), ...env },
      timeoutMs: Math.min(timeoutMs, settings.commandTimeoutSeconds * 1000),
      maxOutputBytes: COMMAND_OUTPUT_BYTES,
    });
  }
}
