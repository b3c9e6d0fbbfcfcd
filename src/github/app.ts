import type { Octokit } from "@octokit/rest";
import type { Probot } from "probot";
import { appCredentials, createProbot, installationCredentials, readPrivateKey } from "./credentials.ts";
import { unlessMissing } from "./fault.ts";
import { type Hosts, resolveHosts } from "./hosts.ts";
import { GitHubRepository, type RepositoryAddress } from "./repository.ts";
import type { AppIdentity } from "./scope.ts";
import type { RetryPolicy } from "./transport.ts";
import { createOctokit, type TransportOptions } from "./transport.ts";

export interface GitHubAppOptions extends Partial<Hosts>, RetryPolicy {
  appId: number | string;
  privateKey: string;
  webhookSecret?: string;
}

export interface AppDetails {
  id: number;
  slug: string;
  name: string;
  url: string;
  permissions: Record<string, string | undefined>;
  events: string[];
}

export interface Installation {
  id: number;
  account: string;
  /** The permissions that its owner has accepted, which can be less than the App now asks for. */
  permissions: Record<string, string | undefined>;
  suspended: boolean;
}

export interface Delivery {
  /** The id is text, because it is too large for a number. */
  id: string;
  /** The `X-GitHub-Delivery` header, which a redelivery shares with its original. */
  guid: string;
  event: string;
  deliveredAt: string;
  succeeded: boolean;
}

export type RepositoryOptions = Pick<TransportOptions, "signal" | "beforeWrite">;

/** The App on one GitHub host. Create one per process, since its Probot caches the installations' tokens. */
export class GitHubApp {
  readonly hosts: Hosts;
  readonly probot: Probot;
  readonly #transport: TransportOptions;
  readonly #octokit: Octokit;
  #identity: AppIdentity | undefined;
  #details: AppDetails | undefined;

  constructor(options: GitHubAppOptions) {
    this.hosts = resolveHosts(options);
    this.#transport = { apiUrl: this.hosts.apiUrl, wait: options.wait, signal: options.signal };
    const asApp = { ...this.#transport, credentials: appCredentials(() => this.probot) };
    const { appId, privateKey, webhookSecret: secret } = options;
    this.probot = createProbot({ appId, privateKey: readPrivateKey(privateKey), secret }, asApp);
    this.#octokit = createOctokit(asApp);
  }

  async details(): Promise<AppDetails> {
    const { data } = await this.#octokit.apps.getAuthenticated();
    const { id, slug = "", name = "", html_url: url = "", permissions = {}, events = [] } = data ?? {};
    this.#details = { id: Number(id), slug, name, url, permissions, events };
    return this.#details;
  }

  /** The bot's account. GitHub shows it to an installation, not to the App's own key. */
  async identity(installationId: number): Promise<AppIdentity> {
    if (this.#identity) return this.#identity;
    const { id: appId, slug } = this.#details ?? (await this.details());
    const login = `${slug}[bot]`;
    const credentials = installationCredentials(this.probot, installationId);
    const octokit = createOctokit({ ...this.#transport, credentials });
    const { data } = await octokit.users.getByUsername({ username: login });
    this.#identity = { appId, slug, login, email: this.noReplyAddress({ id: Number(data.id), login }) };
    return this.#identity;
  }

  /** The address by which GitHub credits a commit to an account. */
  noReplyAddress(user: { id: number; login: string }): string {
    return `${user.id}+${user.login}@users.noreply.${new URL(this.hosts.serverUrl).hostname}`;
  }

  repository(address: RepositoryAddress, options: RepositoryOptions = {}): GitHubRepository {
    const { installationId: installation_id, owner, name: repo } = address;
    const transport = { ...this.#transport, signal: options.signal ?? this.#transport.signal };
    const credentials = installationCredentials(this.probot, installation_id);
    const octokit = createOctokit({ ...transport, credentials, beforeWrite: options.beforeWrite });
    const identity = (): Promise<AppIdentity> => this.identity(installation_id);
    const gitToken = async (sibling?: string): Promise<string> => {
      const permissions = { contents: sibling ? "read" : "write" } as const;
      const narrowed = { installation_id, repositories: [sibling ?? repo], permissions };
      const { token } = (await this.#octokit.apps.createInstallationAccessToken(narrowed)).data;
      // Git asks for a token just before each attempt at a push.
      await options.beforeWrite?.();
      return token;
    };
    return new GitHubRepository(
      { ...transport, octokit, repo: { owner, repo }, hosts: this.hosts, identity },
      gitToken,
    );
  }

  async installations(): Promise<Installation[]> {
    const all = await this.#octokit.paginate(this.#octokit.apps.listInstallations, { per_page: 100 });
    return all.map(({ id, account, permissions, suspended_at }) => ({
      id: Number(id),
      account: account?.login ?? account?.name ?? "",
      permissions,
      suspended: Boolean(suspended_at),
    }));
  }

  /** The id of the installation that reaches a repository, if one does. */
  async installationOn(owner: string, repo: string): Promise<number | undefined> {
    const answer = await unlessMissing(this.#octokit.apps.getRepoInstallation({ owner, repo }));
    return answer && Number(answer.data.id);
  }

  /** Where GitHub sends the App's webhooks. */
  async webhookUrl(): Promise<string | undefined> {
    return (await this.#octokit.apps.getWebhookConfigForApp()).data.url;
  }

  /** Every delivery attempt since that time, newest first. */
  async deliveries(since: Date): Promise<Delivery[]> {
    const deliveries: Delivery[] = [];
    const pages = this.#octokit.paginate.iterator(this.#octokit.apps.listWebhookDeliveries, { per_page: 100 });
    for await (const { data } of pages) {
      const recent = data.filter((delivery) => Date.parse(delivery.delivered_at) >= since.getTime());
      for (const { id, guid, event, delivered_at: deliveredAt, status_code: status } of recent) {
        deliveries.push({ id: String(id), guid, event, deliveredAt, succeeded: status >= 200 && status < 300 });
      }
      if (recent.length < data.length) break;
    }
    return deliveries;
  }

  /** The events of which no attempt arrived, once each, oldest first. */
  async missedDeliveries(since: Date): Promise<Delivery[]> {
    const attempts = (await this.deliveries(since)).reverse();
    const arrived = new Set(attempts.filter((attempt) => attempt.succeeded).map((attempt) => attempt.guid));
    const missed = attempts.filter((attempt) => !arrived.has(attempt.guid));
    return [...new Map(missed.map((attempt) => [attempt.guid, attempt])).values()];
  }

  async redeliver(id: string): Promise<void> {
    await this.#octokit.request(`POST /app/hook/deliveries/${encodeURIComponent(id)}/attempts`);
  }
}
