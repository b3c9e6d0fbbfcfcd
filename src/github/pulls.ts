import type { RestEndpointMethodTypes } from "@octokit/rest";
import { hasStatus, unlessMissing } from "./fault.ts";
import { fitTitle } from "./issues.ts";
import { withMarker } from "./marker.ts";
import { type AppIdentity, Resource, toWritten, type Written } from "./scope.ts";
import { createOnce } from "./transport.ts";

export interface PullRequest extends Written {
  number: number;
  nodeId: string;
  state: "open" | "closed";
  merged: boolean;
  draft: boolean;
  head: { ref: string; sha: string };
  base: { ref: string; sha: string };
  /** True if its branch is in another repository, which may have been deleted. */
  fromFork: boolean;
  /** Logins, and teams as `org/slug`, whose review is still awaited. */
  requestedReviewers: string[];
}

export interface PullRequestText {
  key: string;
  title: string;
  body: string;
}

type Methods = RestEndpointMethodTypes["pulls"];
type RawPull = Methods["get"]["response"]["data"] | Methods["list"]["response"]["data"][number];

export class Pulls extends Resource {
  async get(number: number): Promise<PullRequest | undefined> {
    const found = await unlessMissing(this.api.pulls.get({ ...this.repo, pull_number: number }));
    return found && toPull(found.data, await this.scope.identity());
  }

  /** The pull requests from a branch of this repository, closed ones too, newest first. */
  async forBranch(branch: string): Promise<PullRequest[]> {
    const app = await this.scope.identity();
    const { data } = await this.api.pulls.list({ ...this.listing, head: `${this.repo.owner}:${branch}`, state: "all" });
    return data.map((pull) => toPull(pull, app)).filter((pull) => !pull.fromFork && pull.head.ref === branch);
  }

  async openForBranch(branch: string): Promise<PullRequest | undefined> {
    return (await this.forBranch(branch)).find((pull) => pull.state === "open");
  }

  /** Gives the branch's open pull request, or else opens a draft: a normal one where drafts are refused. */
  openOnce(branch: string, base: string, text: PullRequestText): Promise<PullRequest> {
    const wanted = {
      ...this.repo,
      head: branch,
      base,
      title: fitTitle(text.title),
      body: withMarker(text.body, text.key),
    };
    const find = (): Promise<PullRequest | undefined> => this.openForBranch(branch);
    const create = async (draft = true): Promise<PullRequest> => {
      try {
        return toPull((await this.api.pulls.create({ ...wanted, draft })).data, await this.scope.identity());
      } catch (error) {
        if (!hasStatus(error, 422)) throw error;
        if (draft && /draft pull requests/i.test(error.detail)) return create(false);
        const openedMeanwhile = await find();
        if (openedMeanwhile) return openedMeanwhile;
        throw error;
      }
    };
    return createOnce({ find, create }, this.scope);
  }

  async describe(number: number, key: string, body: string): Promise<void> {
    await this.api.pulls.update({ ...this.repo, pull_number: number, body: withMarker(body, key) });
  }

  async markReady(pull: Pick<PullRequest, "nodeId">): Promise<void> {
    const mutation =
      "mutation ($id: ID!) { markPullRequestReadyForReview(input: { pullRequestId: $id }) { clientMutationId } }";
    await this.api.graphql(mutation, { id: pull.nodeId });
  }

  /** GitHub's own patch of each file, by path. Large and binary files have none. */
  async patches(number: number): Promise<Map<string, string>> {
    const files = await this.api.paginate(this.api.pulls.listFiles, { ...this.listing, pull_number: number });
    return new Map(files.flatMap((file) => (file.patch ? [[file.filename, file.patch]] : [])));
  }

  /** Takes logins, and teams as `org/slug`, and gives those that GitHub refused. */
  async requestReviewers(number: number, names: readonly string[]): Promise<string[]> {
    const ownTeam = `${this.repo.owner.toLowerCase()}/`;
    // Only a team's slug is sent, which would name the wrong team if it belongs to another organisation.
    const refused = names.filter((name) => name.includes("/") && !name.toLowerCase().startsWith(ownTeam));
    const candidates = names.filter((name) => !refused.includes(name));
    if (candidates.length === 0 || (await this.#request(number, candidates))) return refused;
    // One bad name fails the whole request, and GitHub does not say which.
    for (const name of candidates) {
      if (candidates.length === 1 || !(await this.#request(number, [name]))) refused.push(name);
    }
    return refused;
  }

  async #request(number: number, names: string[]): Promise<boolean> {
    const find = async (): Promise<unknown> => {
      const awaited = (await this.get(number))?.requestedReviewers.map((name) => name.toLowerCase()) ?? [];
      return names.every((name) => awaited.includes(name.toLowerCase())) || undefined;
    };
    const reviewers = names.filter((name) => !name.includes("/"));
    const team_reviewers = names.flatMap((name) => name.split("/").slice(1, 2));
    const create = (): Promise<unknown> =>
      this.api.pulls.requestReviewers({ ...this.repo, pull_number: number, reviewers, team_reviewers });
    try {
      await createOnce({ find, create }, this.scope);
      return true;
    } catch (error) {
      if (hasStatus(error, 404, 422) || (hasStatus(error, 403) && error.code === "github-forbidden")) return false;
      throw error;
    }
  }
}

function toPull(raw: RawPull, app: AppIdentity): PullRequest {
  const teams = (raw.requested_teams ?? []).map((team) => `${raw.base.repo.owner.login}/${team.slug}`);
  return {
    ...toWritten(raw, app),
    number: raw.number,
    nodeId: raw.node_id,
    state: raw.state === "open" ? "open" : "closed",
    merged: Boolean(raw.merged_at),
    draft: raw.draft === true,
    head: { ref: raw.head.ref, sha: raw.head.sha },
    base: { ref: raw.base.ref, sha: raw.base.sha },
    fromFork: raw.head.repo?.id !== raw.base.repo.id,
    requestedReviewers: [...(raw.requested_reviewers ?? []).map((user) => user.login), ...teams],
  };
}
