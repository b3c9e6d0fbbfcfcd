import { join } from "node:path";
import { createPublisher } from "../../../src/app/publish/publisher.ts";
import type { Operator } from "../../../src/config/operator/operator.ts";
import { readOperator } from "../../../src/config/operator/read.ts";
import { Stop } from "../../../src/core/fault.ts";
import { createRedactor } from "../../../src/core/redact.ts";
import { parseRunRecord, type RunRecord } from "../../../src/core/run-record.ts";
import { GitHubApp } from "../../../src/github/app.ts";
import { executeRun } from "../../../src/pipeline/execute.ts";
import type { RunHost } from "../../../src/pipeline/host.ts";
import { openFolderLedger } from "../../../src/store/folder/ledger.ts";
import { folderBlobs } from "../../../src/store/folder/runs.ts";
import type { StandInRepository } from "../github/repository.ts";
import { inheritedEnvironment } from "../server-process.ts";
import { StandIns, type StandInsOptions } from "../stand-ins.ts";
import { REQUESTER, type Run, Thread } from "./thread.ts";

export interface PipelineScenarioOptions extends StandInsOptions {
  /** Over the host's own members. */
  host?: Partial<RunHost>;
  /** Git goes through the GitHub stand-in, which can then fail or refuse, and not straight to the folder. */
  gitOverHttp?: boolean;
}

/**
 * `executeRun` in this process, on a folder host, with real git and a real sandbox. Each ending goes through the real
 * publisher to the GitHub stand-in. There are no webhooks, no queue, no tickets and no comments on a run under way.
 */
export class PipelineScenario extends StandIns<PipelineScenarioOptions> {
  readonly endings: string[] = [];
  readonly #threads = new Map<StandInRepository, Thread>();
  readonly #underWay = new Map<Thread, { stopper: AbortController; ended: Promise<void> }>();
  readonly #crashes: string[] = [];
  #operator: Operator;
  #github: GitHubApp;
  #attempts = 0;

  /** The repository's runs as they were last saved, oldest first. */
  records(repo: StandInRepository): RunRecord[] {
    return this.#threads.get(repo).runs.map(({ record }) => record);
  }

  async send(repo: StandInRepository, number: number, words = ""): Promise<void> {
    if (!this.#threads.has(repo)) this.#threads.set(repo, new Thread(repo, number));
    const thread = this.#threads.get(repo);
    const current = this.#underWay.get(thread);
    if (words === "cancel") return this.stop(repo, new Stop("cancelled", `Cancelled by ${REQUESTER}.`));
    if (current && !words.startsWith("dismiss")) throw new Error("Only a server queues a run behind another");
    const run = thread.obey(number, words);
    if (!run) return;
    const stopper = new AbortController();
    const ended = this.#carryOut(thread, run, stopper.signal)
      .catch((error) => void this.#crashes.push(`The run crashed: ${error?.stack ?? error}`))
      .finally(() => this.#underWay.delete(thread));
    this.#underWay.set(thread, { stopper, ended });
  }

  /** Stops the run under way, as its host does. */
  stop(repo: StandInRepository, reason: Stop): void {
    this.#underWay.get(this.#threads.get(repo)).stopper.abort(reason);
  }

  async idle(): Promise<void> {
    await this.until(() => this.#underWay.size === 0);
  }

  protected async begin(): Promise<void> {
    const own = { ...this.model.env, ORCHESTRATE_DATA_DIR: this.dir };
    this.#operator = await readOperator({ ...inheritedEnvironment(), ...own, ...this.options.env });
    this.#github = new GitHubApp(this.hub.credentials);
  }

  protected async end(): Promise<void> {
    const running = [...this.#underWay.values()];
    for (const { stopper } of running) stopper.abort(new Stop("cancelled", "The scenario is closing."));
    await Promise.all(running.map(({ ended }) => ended));
  }

  protected problems(): string[] {
    return this.#crashes;
  }

  async #carryOut(thread: Thread, run: Run, signal: AbortSignal): Promise<void> {
    const { state } = thread.repo;
    const runDir = join(this.dir, "work", String(++this.#attempts));
    const github = this.#github.repository(thread.repo.address);
    const host: RunHost = {
      operator: this.#operator,
      repositoryName: state.fullName,
      trusted: true,
      remote: this.options.gitOverHttp ? github.remote : { url: state.git.dir },
      branchRules: (branch) => github.branchRules(branch),
      author: { name: this.hub.botLogin, email: "orchestrate@example.com" },
      cacheDir: join(this.dir, "caches", state.name),
      runDir,
      blobs: folderBlobs(join(this.dir, "blobs")),
      ledger: (budgetUsd) => openFolderLedger(join(this.dir, `${run.record.id}.json`), budgetUsd),
      // A resume starts from what was stored, so whatever a record loses on the way to storage is lost here too.
      save: async (record) => void Object.assign(run, { record: parseRunRecord(JSON.parse(JSON.stringify(record))) }),
      progress() {},
      waivers: async () => thread.waivers,
      signal,
      ...this.options.host,
    };
    const ended = await executeRun(run.record, host);
    state.followBranches(this.hub.botLogin);
    await this.#publish(thread, run, ended, host);
    this.endings.push(ended.status);
  }

  async #publish(thread: Thread, run: Run, record: RunRecord, { blobs, runDir }: RunHost): Promise<void> {
    const publisher = createPublisher({
      github: this.#github,
      repository: thread.repo.address,
      thread: run.number,
      issueNumber: thread.issueNumber,
      pullNumber: thread.pullNumber,
      requester: REQUESTER,
      blobs,
      redact: createRedactor(this.#operator.secrets),
      hostEnv: this.#operator.hostEnv,
      workDir: join(runDir, "publish"),
      guard: async () => {},
      loadState: async () => run.published,
      saveState: async (published) => void Object.assign(run, { published }),
      onPullRequest: async (pullNumber) => void Object.assign(thread, { pullNumber }),
      onError: (error) => this.#crashes.push(`Publishing failed: ${error}`),
    });
    await publisher.flush(record).finally(() => publisher.close());
  }
}
