import type { Probot } from "probot";
import { Fault } from "../core/fault.ts";
import { type ClientOptions, GitHubClient } from "./client.ts";
import { createProbot } from "./credentials.ts";
import type { AppIdentity } from "./scope.ts";
import { type Credentials, createOctokit } from "./transport.ts";

const VIEWER = "query { viewer { login databaseId } }";

/** The usual remedies speak of the App, which a workflow does not have. */
const REMEDIES = {
  "github-credentials": "Pass the workflow's own token as GITHUB_TOKEN. It works only while its job runs.",
  "github-forbidden": "Give the job the `permissions:` that `orchestrate setup --action` writes.",
  "github-not-found": "Check that it still exists, and that the token is for this repository.",
  "github-rate-limit": "A workflow's token has 1,000 requests an hour. Wait, or give the action an App's credentials.",
};

/** GitHub as a workflow's job sees it, through the job's own token or an installation token that a step has made. */
export class GitHubJobToken extends GitHubClient {
  readonly probot: Probot;
  readonly #token: string;
  #identity: AppIdentity | undefined;

  constructor(token: string, options: ClientOptions) {
    super({ ...options, remedies: REMEDIES });
    this.#token = token;
    this.probot = createProbot({ githubToken: token }, this.transport);
  }

  /** Only GraphQL tells an installation token whose it is. */
  async identity(): Promise<AppIdentity> {
    if (this.#identity) return this.#identity;
    const octokit = createOctokit({ ...this.transport, credentials: this.credentialsFor() });
    const { login, databaseId: id } = (await octokit.graphql<{ viewer: { login: string; databaseId: number } }>(VIEWER))
      .viewer;
    if (!login.endsWith("[bot]")) {
      const message = `The token belongs to ${login}, a person, and GitHub lets only bots write check runs.`;
      throw new Fault("personal-token", message, "Use the workflow's own token, or an App's credentials.", {
        reach: "run",
      });
    }
    const slug = login.slice(0, -"[bot]".length);
    this.#identity = { slug, login, email: this.noReplyAddress({ id, login }), isShared: slug === "github-actions" };
    return this.#identity;
  }

  protected credentialsFor(): Credentials {
    return { token: () => this.gitToken() };
  }

  protected async gitToken(): Promise<string> {
    return this.#token;
  }
}
