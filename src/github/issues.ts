import type { RestEndpointMethodTypes } from "@octokit/rest";
import { hasStatus, unlessMissing } from "./fault.ts";
import { withMarker } from "./marker.ts";
import { createOnce } from "./retry.ts";
import { type AppIdentity, type Scope, toWritten, type Written } from "./scope.ts";

export interface Issue extends Written {
  id: number;
  number: number;
  title: string;
  state: "open" | "closed";
  labels: string[];
  isPullRequest: boolean;
}

export interface Comment extends Written {
  id: number;
}

export type ReactionTarget = { issue: number } | { comment: number } | { reviewComment: number };
export type Reaction = "+1" | "-1" | "laugh" | "confused" | "heart" | "hooray" | "rocket" | "eyes";

type Raw<K extends "get" | "getComment"> = RestEndpointMethodTypes["issues"][K]["response"]["data"];

/** Issues, and the conversation of an issue or a pull request. */
export class Issues {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** Undefined when the issue was deleted, or never existed. */
  async get(number: number): Promise<Issue | undefined> {
    const { octokit, repo, identity } = this.#scope;
    const found = await unlessMissing(octokit.issues.get({ ...repo, issue_number: number }));
    return found && toIssue(found.data, await identity());
  }

  /** The comments, oldest first. */
  async comments(number: number): Promise<Comment[]> {
    const { octokit, repo, identity } = this.#scope;
    const app = await identity();
    const all = await octokit.paginate(octokit.issues.listComments, { ...repo, issue_number: number, per_page: 100 });
    return all.map((comment) => toComment(comment, app));
  }

  async getComment(id: number): Promise<Comment | undefined> {
    const { octokit, repo, identity } = this.#scope;
    const found = await unlessMissing(octokit.issues.getComment({ ...repo, comment_id: id }));
    return found && toComment(found.data, await identity());
  }

  /** Posts a comment, unless the App already has one with this key on the thread. Gives whichever it is. */
  commentOnce(number: number, key: string, body: string): Promise<Comment> {
    const { octokit, repo, identity } = this.#scope;
    const find = async (): Promise<Comment | undefined> => (await this.comments(number)).find((c) => c.key === key);
    const create = async (): Promise<Comment> => {
      const { data } = await octokit.issues.createComment({
        ...repo,
        issue_number: number,
        body: withMarker(body, key),
      });
      return toComment(data, await identity());
    };
    return createOnce({ find, create }, this.#scope);
  }

  /** Undefined when the comment was deleted. */
  async editComment(id: number, key: string, body: string): Promise<Comment | undefined> {
    const { octokit, repo, identity } = this.#scope;
    const edit = octokit.issues.updateComment({ ...repo, comment_id: id, body: withMarker(body, key) });
    const edited = await unlessMissing(edit);
    return edited && toComment(edited.data, await identity());
  }

  /** Reacting twice leaves one reaction. A target that was deleted is no error. */
  async react(target: ReactionTarget, content: Reaction): Promise<void> {
    const { reactions } = this.#scope.octokit;
    const reaction = { ...this.#scope.repo, content };
    await unlessMissing<unknown>(
      "issue" in target
        ? reactions.createForIssue({ ...reaction, issue_number: target.issue })
        : "comment" in target
          ? reactions.createForIssueComment({ ...reaction, comment_id: target.comment })
          : reactions.createForPullRequestReviewComment({ ...reaction, comment_id: target.reviewComment }),
    );
  }

  /** Opens one issue per key. `linked` is false where GitHub has no sub-issues, or the parent cannot take one. */
  async createSubIssue(
    parent: number,
    child: { key: string; title: string; body: string },
  ): Promise<Issue & { linked: boolean }> {
    const { octokit, repo, identity } = this.#scope;
    const app = await identity();
    const find = async (): Promise<Issue | undefined> => {
      const { data } = await octokit.issues.listForRepo({ ...repo, creator: app.login, state: "all", per_page: 100 });
      return data.map((issue) => toIssue(issue, app)).find((issue) => issue.key === child.key);
    };
    const create = async (): Promise<Issue> => {
      const body = withMarker(child.body, child.key);
      return toIssue((await octokit.issues.create({ ...repo, title: fitTitle(child.title), body })).data, app);
    };
    const issue = await createOnce({ find, create }, this.#scope);
    return { ...issue, linked: await this.#link(parent, issue.id) };
  }

  async #link(parent: number, childId: number): Promise<boolean> {
    const { octokit, repo } = this.#scope;
    const where = { ...repo, issue_number: parent };
    const find = async (): Promise<unknown> =>
      (await octokit.issues.listSubIssues({ ...where, per_page: 100 })).data.find(({ id }) => Number(id) === childId);
    const create = (): Promise<unknown> => octokit.issues.addSubIssue({ ...where, sub_issue_id: childId });
    try {
      await createOnce({ find, create }, this.#scope);
      return true;
    } catch (error) {
      if (hasStatus(error, 404, 410, 422)) return false;
      throw error;
    }
  }
}

/** GitHub takes 256 characters on one line. */
export function fitTitle(title: string): string {
  const characters = [...title.replace(/\s+/g, " ").trim()];
  return characters.length <= 256 ? characters.join("") : `${characters.slice(0, 255).join("")}…`;
}

function toIssue(raw: Raw<"get">, app: AppIdentity): Issue {
  return {
    ...toWritten(raw, app),
    id: Number(raw.id),
    number: raw.number,
    title: raw.title,
    state: raw.state === "open" ? "open" : "closed",
    labels: raw.labels.map((label) => (typeof label === "string" ? label : (label.name ?? ""))),
    isPullRequest: raw.pull_request !== undefined,
  };
}

function toComment(raw: Raw<"getComment">, app: AppIdentity): Comment {
  return { ...toWritten(raw, app), id: Number(raw.id) };
}
