import { join } from "node:path";
import { copyEmptyDatabase } from "./database-template.ts";
import type { StandInRepository } from "./github/repository.ts";
import { CLI_ENTRY, type Launch, type LogEntry, ServerProcess } from "./server-process.ts";
import { type Environment, StandIns, type StandInsOptions } from "./stand-ins.ts";

export interface ScenarioOptions extends StandInsOptions {
  /** Node's arguments before `serve`, such as the path of a built `main.js`. */
  entry?: string[];
  through?: Launch["through"];
  /** Of the first process. */
  role?: "web" | "worker";
  onLog?(entry: LogEntry): void;
}

/** Asking the server for its backlog costs it a query, so this is the pause between two asks while a run works. */
const QUIET_MS = 500;

/** The real server in a process of its own, between the stand-ins for GitHub and the model. */
export class Scenario extends StandIns<ScenarioOptions> {
  /** Every process that was started, ended ones too. */
  readonly processes: ServerProcess[] = [];
  /** The log entries of them all, in order of arrival. */
  readonly logs: LogEntry[] = [];
  /** The process that gets the webhooks. */
  server: ServerProcess;

  get dataDir() {
    return join(this.dir, "data");
  }

  get endings(): string[] {
    return this.logs.filter(({ msg }) => msg === "Run ended").map(({ status }) => String(status));
  }

  async send(repo: StandInRepository, number: number, words = ""): Promise<void> {
    await repo.comment(number, `/orchestrate ${words}`.trim());
  }

  /** Starts a process without waiting for it or sending it webhooks. */
  launch(args: string[] = [], env: Environment = {}): ServerProcess {
    const own = { HOST: "127.0.0.1", PORT: "0", ORCHESTRATE_DATA_DIR: this.dataDir };
    const launched = new ServerProcess({
      args: [...(this.options.entry ?? CLI_ENTRY), "serve", ...args],
      through: this.options.through,
      cwd: this.dir,
      env: { ...this.hub.env, ...this.model.env, ...own, ...this.options.env, ...env },
      onLog: (entry) => {
        this.logs.push(entry);
        this.options.onLog?.(entry);
      },
    });
    this.processes.push(launched);
    return launched;
  }

  /** Starts the server on the same data. One that is still running is killed first. */
  async restart(env: Environment = {}): Promise<ServerProcess> {
    await this.kill();
    const { role } = this.options;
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

  /** Resolves when every delivery has been handled, and every run has ended and is published. */
  idle(): Promise<void> {
    return this.#drained(({ events, runs }) => events + runs === 0);
  }

  /** Resolves when every delivery has been handled. Runs may still be working. */
  eventsHandled = () => this.#drained(({ events }) => events === 0);

  protected async begin(): Promise<void> {
    if (!this.options.env?.DATABASE_URL) await copyEmptyDatabase(this.dataDir);
    await this.restart();
  }

  protected async end(): Promise<void> {
    this.hub.deliverTo(undefined);
    await Promise.all(this.processes.map((process) => process.stop()));
  }

  protected problems(): string[] {
    const died = this.processes.filter(({ running, dismissed, url }) => url && !running && !dismissed);
    return died.map(({ output }) => `A server ended by itself:\n${output.slice(-4000)}`);
  }

  async #drained(isEmpty: (backlog: { events: number; runs: number }) => boolean): Promise<void> {
    let askedAt = Number.NEGATIVE_INFINITY;
    await this.until(async () => {
      const isWorking = ["Run taken", "Stage changed", "Fix round"].includes(this.logs.at(-1)?.msg);
      if (isWorking && performance.now() - askedAt < QUIET_MS) return false;
      askedAt = performance.now();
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
}

/** For benchmarks and the demo, and for a test that needs a server of its own. Others call `useScenario`. */
export const startScenario = (options: ScenarioOptions = {}) => new Scenario().start(options);
