import type { Octokit } from "@octokit/rest";
import type { Probot } from "probot";
import { GitHubClient } from "./client.ts";
import { appCredentials, createProbot, installationCredentials, readPrivateKey } from "./credentials.ts";
import { unlessMissing } from "./fault.ts";
import type { Hosts } from "./hosts.ts";
import type { RepositoryAddress } from "./repository.ts";
import { type AppIdentity, PAGE_SIZE } from "./scope.ts";
import type { Credentials, RetryPolicy } from "./transport.ts";
import { createOctokit } from "./transport.ts";

export interface GitHubAppOptions extends Partial<Hosts>, RetryPolicy {
  appId: number | string;
  privateKey: string;
  webhookSecret?: string;
}

export interface AppDetails {
  id: number;
  slug: string;
  url: string;
  permissions: Record<string, string | undefined>;
  events: string[];
}

export interface Installation {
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

/** The App on one GitHub host. Create one per process, since its Probot caches the installations' tokens. */
export class GitHubApp extends GitHubClient {
  readonly probot: Probot;
  readonly #octokit: Octokit;
  #identity: AppIdentity | undefined;
  #details: AppDetails | undefined;

  constructor(options: GitHubAppOptions) {
    super(options);
    const asApp = { ...this.transport, credentials: appCredentials(() => this.probot) };
    const { appId, privateKey, webhookSecret: secret } = options;
    this.probot = createProbot({ appId, privateKey: readPrivateKey(privateKey), secret }, asApp);
    this.#octokit = createOctokit(asApp);
  }

  async details(): Promise<AppDetails> {
    const { data } = await this.#octokit.apps.getAuthenticated();
    const { id, slug = "", html_url: url = "", permissions = {}, events = [] } = data ?? {};
    this.#details = { id: Number(id), slug, url, permissions, events };
    return this.#details;
  }

  /** The bot's account. GitHub shows it to an installation, not to the App's own key. */
  async identity(installationId: number): Promise<AppIdentity> {
    if (this.#identity) return this.#identity;
    const { id: appId, slug } = this.#details ?? (await this.details());
    const login = `${slug}[bot]`;
    const octokit = createOctokit({ ...this.transport, credentials: this.credentialsFor(installationId) });
    const { data } = await octokit.users.getByUsername({ username: login });
    this.#identity = { appId, slug, login, email: this.noReplyAddress({ id: Number(data.id), login }) };
    return this.#identity;
  }

  protected credentialsFor(installationId: number): Credentials {
    return installationCredentials(this.probot, installationId);
  }

  /** Each token is new, and opens only one repository's contents. */
  protected async gitToken({ installationId, repo }: RepositoryAddress, sibling?: string): Promise<string> {
    const permissions = { contents: sibling ? "read" : "write" } as const;
    const narrowed = { installation_id: installationId, repositories: [sibling ?? repo], permissions };
    return (await this.#octokit.apps.createInstallationAccessToken(narrowed)).data.token;
  }

  async installations(): Promise<Installation[]> {
    const all = await this.#octokit.paginate(this.#octokit.apps.listInstallations, { per_page: PAGE_SIZE });
    return all.map(({ account, permissions, suspended_at }) => ({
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
    const pages = this.#octokit.paginate.iterator(this.#octokit.apps.listWebhookDeliveries, { per_page: PAGE_SIZE });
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
