import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { tempDir } from "../folders.ts";
import type { Files } from "./bare-git.ts";
import { userJson } from "./payloads.ts";
import { StandInRepository } from "./repository.ts";
import { type RepositorySettings, RepositoryState } from "./repository-state.ts";
import { type Failure, type Interceptor, RequestHandler } from "./server.ts";
import { Tokens } from "./tokens.ts";
import { Webhooks } from "./webhooks.ts";
import { APP, World } from "./world.ts";

export type { StandInRepository };

export interface StandInOptions {
  /** `/api/v3`, as on Enterprise Server. */
  apiPrefix?: string;
  /** What the installation has accepted. Defaults to app.yml. */
  permissions?: Record<string, string>;
  tokenLifetimeMs?: number;
}

export interface PlannedFailure extends Failure {
  route: string | RegExp;
  /** `after`: the request takes effect, and only its answer is lost. */
  when?: "before" | "after";
  times?: number;
}

/** GitHub on loopback: its API, git over HTTP and its webhooks, with one App and one installation. */
export class GitHubStandIn {
  readonly botLogin = APP.login;
  readonly installationId = APP.installationId;
  readonly #root = tempDir();
  readonly #world = new World();
  readonly #webhooks = new Webhooks(this.#world);
  readonly #tokens: Tokens;
  readonly #handler: RequestHandler;
  readonly #server = createServer((request, response) => this.#handler.handle(request, response));

  constructor(options: StandInOptions) {
    this.#world.permissions = options.permissions ?? APP.permissions;
    this.#tokens = new Tokens(this.#world, options.tokenLifetimeMs);
    this.#handler = new RequestHandler({ world: this.#world, tokens: this.#tokens, webhooks: this.#webhooks });
  }

  async listen(apiPrefix = ""): Promise<void> {
    // On a loaded machine, closing an idle connection would race with the client's next request on it.
    this.#server.keepAliveTimeout = 0;
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.#world.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    this.#world.apiUrl = this.#world.url + apiPrefix;
  }

  get url() {
    return this.#world.url;
  }
  get env() {
    return {
      APP_ID: String(APP.id),
      PRIVATE_KEY: this.#tokens.privateKey,
      WEBHOOK_SECRET: this.#webhooks.secret,
      GITHUB_API_URL: this.#world.apiUrl,
      GITHUB_SERVER_URL: this.url,
    };
  }
  /** Options for `new GitHubApp`, which then spends no time between attempts. */
  get credentials() {
    const { privateKey } = this.#tokens;
    return { appId: APP.id, privateKey, apiUrl: this.#world.apiUrl, serverUrl: this.url, wait: () => nextTurn() };
  }
  get violations() {
    return this.#world.violations;
  }
  get requests() {
    return this.#handler.requests;
  }
  /** The requests that count against GitHub's limit on creating content, edits and refused ones included. */
  get writes() {
    return this.requests.filter((request) => request.isWrite);
  }
  get deliveries() {
    return this.#webhooks.log;
  }
  get tokens() {
    return this.#tokens.issued;
  }
  get manifests() {
    return this.#world.manifests;
  }

  /** With neither files nor a folder, the repository is empty. Files go on top of the folder's. */
  createRepository(options: RepositorySettings & { files?: Files; folder?: string; message?: string } = {}) {
    const state = new RepositoryState(this.#world, this.#webhooks, this.#root, options);
    if (this.#world.repository(state.owner, state.name)) throw new Error(`${state.fullName} exists: give it a name`);
    const { files, folder, message = "Start the project" } = options;
    const tree = folder && state.git.treeOf(resolve(folder));
    if (files || tree)
      state.git.commit(`refs/heads/${state.defaultBranch}`, { parents: [], by: "maintainer", message, files, tree });
    this.#world.repositories.push(state);
    return new StandInRepository(state, this.#webhooks);
  }

  /** Without an address, deliveries fail, as when the server is down. */
  deliverTo(url: string | undefined): void {
    this.#webhooks.url = url;
  }

  /** Resolves when every webhook sent so far has been answered. */
  delivered = () => this.#webhooks.settled();
  until = <T>(predicate: () => T | Promise<T>, ceilingMs?: number) => this.#world.until(predicate, ceilingMs);
  expireTokens = () => this.#tokens.expire();

  /** Starts a workflow run with one job. Its token ends with it. */
  startWorkflowRun(repo: StandInRepository, permissions: Record<string, string>) {
    const id = this.#world.nextId();
    const token = this.#tokens.issueToJob(repo.state.name, permissions);
    this.#world.workflowRuns.set(id, "in_progress");
    const complete = () => {
      token.expiresAt = 0;
      this.#world.workflowRuns.set(id, "completed");
    };
    return { id, token: token.token, complete };
  }

  redeliver(guid: string): Promise<void> {
    this.#webhooks.redeliver(guid);
    return this.delivered();
  }

  uninstall(): Promise<void> {
    this.#world.installed = false;
    this.#webhooks.send("installation", { action: "deleted", sender: userJson(this.#world, "maintainer") });
    return this.delivered();
  }

  /** Gives the function that removes it again. */
  intercept(interceptor: Interceptor): () => void {
    this.#handler.interceptors.add(interceptor);
    return () => this.#handler.interceptors.delete(interceptor);
  }

  /** Fails the next requests on a route. Gives the function that calls off the rest. */
  fail({ route, when = "before", times = 1, ...failure }: PlannedFailure): () => void {
    let left = times;
    return this.intercept((request, moment) => {
      const matches = typeof route === "string" ? request.route === route : route.test(request.route);
      return matches && moment === when && left-- > 0 ? failure : undefined;
    });
  }

  async close(): Promise<void> {
    await this.#webhooks.close();
    const closed = new Promise((done) => this.#server.close(done));
    this.#server.closeAllConnections();
    await closed;
    rmSync(this.#root, { recursive: true, force: true, maxRetries: 5 });
  }
}

export async function startGitHub(options: StandInOptions = {}): Promise<GitHubStandIn> {
  const standIn = new GitHubStandIn(options);
  await standIn.listen(options.apiPrefix);
  return standIn;
}
