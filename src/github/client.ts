import type { Probot } from "probot";
import { type Hosts, resolveHosts } from "./hosts.ts";
import { GitHubRepository, type RepositoryAddress } from "./repository.ts";
import type { AppIdentity } from "./scope.ts";
import { type Credentials, createOctokit, type RetryPolicy, type TransportOptions } from "./transport.ts";

export type ClientOptions = Partial<Hosts> & RetryPolicy & Pick<TransportOptions, "remedies">;

/** Orchestrate's account on one GitHub host: an App, or the token of a workflow's job. */
export abstract class GitHubClient {
  readonly hosts: Hosts;
  abstract readonly probot: Probot;
  protected readonly transport: TransportOptions;

  constructor({ wait, signal, remedies, ...hosts }: ClientOptions) {
    this.hosts = resolveHosts(hosts);
    this.transport = { apiUrl: this.hosts.apiUrl, wait, signal, remedies };
  }

  abstract identity(installationId: number): Promise<AppIdentity>;
  protected abstract credentialsFor(installationId: number): Credentials;
  /** A token to push to the repository or, with `sibling`, to read that other repository of its owner. */
  protected abstract gitToken(address: RepositoryAddress, sibling?: string): Promise<string>;

  /** The address by which GitHub credits a commit to an account. */
  noReplyAddress(user: { id: number; login: string }): string {
    return `${user.id}+${user.login}@users.noreply.${new URL(this.hosts.serverUrl).hostname}`;
  }

  repository(
    address: RepositoryAddress,
    options: Pick<TransportOptions, "signal" | "beforeWrite"> = {},
  ): GitHubRepository {
    const { installationId, owner, repo } = address;
    const transport = { ...this.transport, signal: options.signal ?? this.transport.signal };
    const credentials = this.credentialsFor(installationId);
    const octokit = createOctokit({ ...transport, credentials, beforeWrite: options.beforeWrite });
    const identity = (): Promise<AppIdentity> => this.identity(installationId);
    const gitToken = async (sibling?: string): Promise<string> => {
      const token = await this.gitToken(address, sibling);
      // Git asks for a token just before each attempt at a push.
      await options.beforeWrite?.();
      return token;
    };
    return new GitHubRepository(
      { ...transport, octokit, repo: { owner, repo }, hosts: this.hosts, identity },
      gitToken,
    );
  }
}
