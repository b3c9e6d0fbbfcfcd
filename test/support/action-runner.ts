import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { tempDir } from "./folders.ts";
import type { StandInRepository } from "./github/repository.ts";
import { CLI_ENTRY, inheritedEnvironment, projectPath } from "./server-process.ts";
import { type Environment, StandIns } from "./stand-ins.ts";

export const WORKFLOW = parse(readFileSync(projectPath("examples/workflow.yml"), "utf8"));

export interface JobOptions {
  /** Defaults to the newest event that a person caused. */
  event?: { name: string; payload: object };
  permissions?: Record<string, string>;
  env?: Environment;
}

/** Plays GitHub's runners: each job has an empty disk, a workflow token with the workflow's permissions, and no App. */
export class ActionRunner extends StandIns {
  readonly endings: string[] = [];
  readonly #running = new Set<{ signal(name: NodeJS.Signals): void; ended: Promise<unknown> }>();

  /** A repository whose owner has let workflows open pull requests. */
  override repository(options: Parameters<StandIns["repository"]>[0] = {}) {
    const repo = super.repository(options);
    repo.state.workflowsMayOpenPulls = true;
    return repo;
  }

  /** A workflow's payload names no installation. */
  lastEvent(name?: string) {
    const { event, body } = this.hub.deliveries.findLast(
      ({ event, body }) => JSON.parse(body).sender.type !== "Bot" && event === (name ?? event),
    );
    return { name: event, payload: { ...JSON.parse(body), installation: undefined } };
  }

  /** A new machine for one job, on which steps can be started. */
  startJob(repo: StandInRepository, options: JobOptions = {}) {
    const { event = this.lastEvent(), permissions = WORKFLOW.jobs.run.permissions } = options;
    const workflowRun = this.hub.startWorkflowRun(repo, permissions);
    const disk = tempDir({ "event.json": JSON.stringify(event.payload), "summary.md": "" });
    const env = {
      ...inheritedEnvironment(),
      ...this.model.env,
      ...this.options.env,
      GITHUB_API_URL: this.hub.env.GITHUB_API_URL,
      GITHUB_SERVER_URL: this.hub.url,
      GITHUB_EVENT_NAME: event.name,
      GITHUB_EVENT_PATH: join(disk, "event.json"),
      GITHUB_REPOSITORY: repo.state.fullName,
      GITHUB_RUN_ID: String(workflowRun.id),
      GITHUB_STEP_SUMMARY: join(disk, "summary.md"),
      ...options.env,
    };
    const step = (command: string[], own: Environment) => this.#spawn(command, disk, { ...env, ...own });
    const own = { GITHUB_TOKEN: workflowRun.token, ORCHESTRATE_DATA_DIR: join(disk, "data") };
    const action = (...args: string[]) => step([process.execPath, ...CLI_ENTRY, "action", ...args], own);
    return { ...workflowRun, disk, step, action, summary: () => readFileSync(env.GITHUB_STEP_SUMMARY, "utf8") };
  }

  /** One job with one step, `orchestrate action`. */
  async job(repo: StandInRepository, options: JobOptions = {}, ...args: string[]) {
    const job = this.startJob(repo, options);
    const ended = await job.action(...args).ended.finally(job.complete);
    return { ...job, ...ended };
  }

  async send(repo: StandInRepository, number: number, words = ""): Promise<void> {
    await repo.comment(number, `/orchestrate ${words}`);
    const job = this.startJob(repo);
    void job.action().ended.finally(job.complete);
  }

  async idle(): Promise<void> {
    await this.until(() => this.#running.size === 0);
  }

  protected async begin(): Promise<void> {}

  protected async end(): Promise<void> {
    for (const step of this.#running) step.signal("SIGKILL");
    await Promise.all([...this.#running].map(({ ended }) => ended));
  }

  protected problems(): string[] {
    return [];
  }

  #spawn([program, ...args]: string[], cwd: string, env: Environment) {
    const GITHUB_OUTPUT = join(tempDir({ output: "" }), "output");
    const child = spawn(program, args, { cwd, env: { ...env, GITHUB_OUTPUT }, stdio: ["ignore", "pipe", "pipe"] });
    let log = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        log += text;
      });
    }
    const ended = once(child, "close").then(([status]) => {
      this.#running.delete(step);
      const lines = [...readFileSync(GITHUB_OUTPUT, "utf8").matchAll(/^(.*?)=(.*)$/gm)];
      const outputs = Object.fromEntries(lines.map(([, name, value]) => [name, value]));
      if (outputs.status) this.endings.push(outputs.status);
      return { status, log, outputs };
    });
    const step = { ended, signal: (name: NodeJS.Signals) => void child.kill(name) };
    this.#running.add(step);
    return step;
  }
}
