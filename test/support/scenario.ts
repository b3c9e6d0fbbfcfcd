import { mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { removeFolder } from "../../src/sandbox/programs.ts";
import { copyEmptyDatabase } from "./database-template.ts";
import { type GitHubStandIn, type StandInOptions, startGitHub } from "./github/stand-in.ts";
import { type ModelOptions, type ModelStandIn, type Script, startModel } from "./model/index.ts";
import { CLI_ENTRY, type Launch, type LogEntry, ServerProcess } from "./server-process.ts";

type Environment = Record<string, string | undefined>;

export interface ScenarioOptions {
  scripts?: Record<string, Script>;
  model?: ModelOptions;
  github?: StandInOptions;
  /** Over the scenario's own. `undefined` takes a variable away. */
  env?: Environment;
  /** Node's arguments before `serve`, such as the path of a built `main.js`. */
  entry?: string[];
  through?: Launch["through"];
  /** Of the first process. */
  role?: "web" | "worker";
  onLog?(entry: LogEntry): void;
}

const POLL_MS = 100;

/** The real server in a process of its own, between the stand-ins for GitHub and the model. */
export class Scenario {
  readonly hub: GitHubStandIn;
  readonly model: ModelStandIn;
  /** A temporary folder, removed on close. */
  readonly dir: string;
  readonly dataDir: string;
  /** Every process that was started, ended ones too. */
  readonly processes: ServerProcess[] = [];
  /** The log entries of them all, in order of arrival. */
  readonly logs: LogEntry[] = [];
  /** The process that gets the webhooks. */
  server: ServerProcess;
  readonly #options: ScenarioOptions;
  #repositories = 0;
  #closed = false;

  constructor(hub: GitHubStandIn, model: ModelStandIn, dir: string, options: ScenarioOptions) {
    this.hub = hub;
    this.model = model;
    this.dir = dir;
    this.dataDir = join(dir, "data");
    this.#options = options;
  }

  /** A repository with a name of its own and, unless files or a folder are given, only a README. */
  repository(options: Parameters<GitHubStandIn["createRepository"]>[0] = {}) {
    const files = options.folder ? undefined : { "README.md": "# Shop\n\nWelcom to the shop.\n" };
    return this.hub.createRepository({ name: `shop-${++this.#repositories}`, files, ...options });
  }

  /** Starts a process without waiting for it or sending it webhooks. */
  launch(args: string[] = [], env: Environment = {}): ServerProcess {
    const own = { HOST: "127.0.0.1", PORT: "0", ORCHESTRATE_DATA_DIR: this.dataDir };
    const launched = new ServerProcess({
      args: [...(this.#options.entry ?? CLI_ENTRY), "serve", ...args],
      through: this.#options.through,
      cwd: this.dir,
      env: { ...this.hub.env, ...this.model.env, ...own, ...this.#options.env, ...env },
      onLog: (entry) => {
        this.logs.push(entry);
        this.#options.onLog?.(entry);
      },
    });
    this.processes.push(launched);
    return launched;
  }

  /** Starts the server on the same data. One that is still running is killed first. */
  async restart(env: Environment = {}): Promise<ServerProcess> {
    await this.kill();
    const { role } = this.#options;
    this.server = this.launch(role ? ["--role", role] : [], env);
    await this.server.listening();
    this.hub.deliverTo(`${this.server.url}/api/github/webhooks`);
    return this.server;
  }

  /** Until the restart, deliveries fail. */
  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<number | string | undefined> {
    // Another test's server may be given the port.
    this.hub.deliverTo(undefined);
    return this.server?.kill(signal);
  }

  /** A worker with a data folder of its own. The scenario needs DATABASE_URL. */
  addWorker(env: Environment = {}): Promise<ServerProcess> {
    const dataDir = join(this.dir, `worker-${this.processes.length}`);
    return this.launch(["--role", "worker"], { ORCHESTRATE_DATA_DIR: dataDir, ...env }).listening();
  }

  /** Gives the first truthy answer. Rejects as soon as a stand-in has a complaint or a process has died by itself. */
  async until<T>(ask: () => T | Promise<T>): Promise<NonNullable<T>> {
    for (;;) {
      const answer = await ask();
      this.#assertSound();
      if (answer) return answer;
      if (this.#closed) throw new Error("The scenario was closed while something was still awaited");
      await sleep(POLL_MS);
    }
  }

  /** Resolves when every delivery has been handled, and every run has ended and is published. */
  idle = () => this.#drained(({ events, runs }) => events + runs === 0);

  /** Resolves when every delivery has been handled. Runs may still be working. */
  eventsHandled = () => this.#drained(({ events }) => events === 0);

  /** Throws what the stand-ins had to complain of. */
  async close(): Promise<void> {
    this.#closed = true;
    try {
      this.#assertSound();
    } finally {
      this.hub.deliverTo(undefined);
      await Promise.all(this.processes.map((process) => process.stop()));
      await Promise.all([this.hub.close(), removeFolder(this.dir)]).finally(() => this.model.close());
    }
  }

  async #drained(isEmpty: (backlog: { events: number; runs: number }) => boolean): Promise<void> {
    await this.until(async () => {
      await this.hub.delivered();
      const delivered = this.hub.deliveries.length;
      const ready = await fetch(`${this.server.url}/readyz`).then(
        (response) => response.json(),
        () => ({}),
      );
      await this.hub.delivered();
      return ready.backlog && isEmpty(ready.backlog) && this.hub.deliveries.length === delivered;
    });
  }

  #assertSound(): void {
    const died = this.processes.filter(({ running, dismissed, url }) => url && !running && !dismissed);
    const problems = [
      ...this.hub.violations.map((violation) => `GitHub: ${violation}`),
      ...this.model.failures.map((failure) => `Model: ${failure}`),
      ...died.map(({ output }) => `A server ended by itself:\n${output.slice(-4000)}`),
    ];
    if (problems.length > 0) throw new Error([...new Set(problems)].join("\n\n"));
  }
}

export async function startScenario(options: ScenarioOptions = {}): Promise<Scenario> {
  const dir = await realpath(await mkdtemp(join(tmpdir(), "orchestrate-")));
  const [hub, model] = await Promise.all([startGitHub(options.github), startModel(options.scripts, options.model)]);
  const scenario = new Scenario(hub, model, dir, options);
  try {
    if (!options.env?.DATABASE_URL) await copyEmptyDatabase(scenario.dataDir);
    await scenario.restart();
    return scenario;
  } catch (error) {
    await scenario.close().catch(() => {});
    throw error;
  }
}
