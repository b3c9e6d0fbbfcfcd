import { setTimeout as sleep } from "node:timers/promises";
import { removeFolder } from "../../src/sandbox/programs.ts";
import { tempDir } from "./folders.ts";
import { type GitHubStandIn, type StandInOptions, type StandInRepository, startGitHub } from "./github/stand-in.ts";
import { type ModelOptions, type ModelStandIn, type Script, startModel } from "./model/index.ts";
import { README } from "./projects/paths.ts";

export type Environment = Record<string, string | undefined>;

export interface StandInsOptions {
  scripts?: Record<string, Script>;
  model?: ModelOptions;
  github?: StandInOptions;
  /** The operator's variables, over the scenario's own. `undefined` takes a variable away. */
  env?: Environment;
}

const POLL_MS = 50;

/** The stand-ins for GitHub and the model. A subclass puts Orchestrate between them: a server, or only its pipeline. */
export abstract class StandIns<Options extends StandInsOptions = StandInsOptions> {
  hub: GitHubStandIn;
  model: ModelStandIn;
  /** A temporary folder, removed on close. */
  dir: string;
  protected options: Options;
  #repositories = 0;
  #closed = false;

  /** The status with which each run has ended. */
  abstract readonly endings: string[];
  /** Says `/orchestrate <words>` on an issue or a pull request, without waiting for the run. */
  abstract send(repo: StandInRepository, number: number, words?: string): Promise<void>;
  /** Resolves when every run has ended and is published. */
  abstract idle(): Promise<void>;
  protected abstract begin(): Promise<void>;
  protected abstract end(): Promise<void>;
  protected abstract problems(): string[];

  async start(options: Options): Promise<this> {
    this.options = options;
    this.dir = tempDir();
    [this.hub, this.model] = await Promise.all([
      startGitHub(options.github),
      startModel(options.scripts, options.model),
    ]);
    try {
      await this.begin();
      return this;
    } catch (error) {
      await this.close().catch(() => {});
      throw error;
    }
  }

  /** A repository with a name of its own and, unless files or a folder are given, only a README. */
  repository(options: Parameters<GitHubStandIn["createRepository"]>[0] = {}) {
    const files = options.folder ? undefined : README;
    return this.hub.createRepository({ name: `shop-${++this.#repositories}`, files, ...options });
  }

  /** Gives the first truthy answer. Rejects as soon as a stand-in has a complaint or Orchestrate has crashed. */
  async until<T>(ask: () => T | Promise<T>): Promise<NonNullable<T>> {
    for (;;) {
      const answer = await ask();
      this.#assertSound();
      if (answer) return answer;
      if (this.#closed) throw new Error("The scenario was closed while something was still awaited");
      await sleep(POLL_MS);
    }
  }

  /** Throws what the stand-ins had to complain of. */
  async close(): Promise<void> {
    if (this.#closed || !this.hub) return;
    this.#closed = true;
    try {
      this.#assertSound();
    } finally {
      await this.end();
      await Promise.all([this.hub.close(), removeFolder(this.dir)]).finally(() => this.model.close());
    }
  }

  #assertSound(): void {
    const problems = [
      ...this.hub.violations.map((violation) => `GitHub: ${violation}`),
      ...this.model.failures.map((failure) => `Model: ${failure}`),
      ...this.problems(),
    ];
    if (problems.length > 0) throw new Error([...new Set(problems)].join("\n\n"));
  }
}
