import type { RestEndpointMethodTypes } from "@octokit/rest";
import { singleSpaced } from "../core/single-spaced.ts";
import { hasStatus, unlessMissing } from "./fault.ts";
import { withMarker } from "./marker.ts";
import { type AppIdentity, Resource, toWritten, type Written } from "./scope.ts";
import { createOnce } from "./transport.ts";

export interface Issue extends Written {
  number: number;
  title: string;
  state: "open" | "closed";
  isPullRequest: boolean;
}

type NewIssue = { key: string; title: string; body: string };
export type ReactionTarget = { issue: number } | { comment: number } | { reviewComment: number };

type RawIssue = RestEndpointMethodTypes["issues"]["get"]["response"]["data"];

/** Issues, and the conversation of an issue or a pull request. */
export class Issues extends Resource {
  /** Undefined when the issue was deleted, or never existed. */
  async get(number: number): Promise<Issue | undefined> {
    const found = await unlessMissing(this.api.issues.get({ ...this.repo, issue_number: number }));
    return found && toIssue(found.data, await this.scope.identity());
  }

  /** The comments, oldest first. */
  async comments(number: number): Promise<Written[]> {
    const app = await this.scope.identity();
    const all = await this.api.paginate(this.api.issues.listComments, { ...this.listing, issue_number: number });
    return all.map((comment) => toWritten(comment, app));
  }

  async getComment(id: number): Promise<Written | undefined> {
    const found = await unlessMissing(this.api.issues.getComment({ ...this.repo, comment_id: id }));
    return found && toWritten(found.data, await this.scope.identity());
  }

  /** Posts a comment, unless the App already has one with this key on the thread. Gives whichever it is. */
  commentOnce(number: number, key: string, body: string): Promise<Written> {
    const find = async (): Promise<Written | undefined> => (await this.comments(number)).find((c) => c.key === key);
    const create = async (): Promise<Written> => {
      const { data } = await this.api.issues.createComment({
        ...this.repo,
        issue_number: number,
        body: withMarker(body, key),
      });
      return toWritten(data, await this.scope.identity());
    };
    return createOnce({ find, create }, this.scope);
  }

  /** Undefined when the comment was deleted. */
  async editComment(id: number, key: string, body: string): Promise<Written | undefined> {
    const edit = this.api.issues.updateComment({ ...this.repo, comment_id: id, body: withMarker(body, key) });
    const edited = await unlessMissing(edit);
    return edited && toWritten(edited.data, await this.scope.identity());
  }

  /** Reacting twice leaves one reaction. A target that was deleted is no error. */
  async react(target: ReactionTarget, content: "eyes"): Promise<void> {
    const { reactions } = this.api;
    const reaction = { ...this.repo, content };
    await unlessMissing<unknown>(
      "issue" in target
        ? reactions.createForIssue({ ...reaction, issue_number: target.issue })
        : "comment" in target
          ? reactions.createForIssueComment({ ...reaction, comment_id: target.comment })
          : reactions.createForPullRequestReviewComment({ ...reaction, comment_id: target.reviewComment }),
    );
  }

  /** As `openOnce`. `linked` is false where GitHub has no sub-issues, or the parent cannot take one. */
  async createSubIssue(parent: number, child: NewIssue): Promise<Issue & { linked: boolean }> {
    const issue = await this.openOnce(child);
    return { ...issue, linked: await this.#link(parent, issue.id) };
  }

  /** Opens one issue per key. */
  async openOnce(text: NewIssue): Promise<Issue> {
    const app = await this.scope.identity();
    const find = async (): Promise<Issue | undefined> => {
      const { data } = await this.api.issues.listForRepo({ ...this.listing, creator: app.login, state: "all" });
      return data.map((issue) => toIssue(issue, app)).find((issue) => issue.key === text.key);
    };
    const create = async (): Promise<Issue> => {
      const body = withMarker(text.body, text.key);
      return toIssue((await this.api.issues.create({ ...this.repo, title: fitTitle(text.title), body })).data, app);
    };
    return createOnce({ find, create }, this.scope);
  }

  async #link(parent: number, childId: number): Promise<boolean> {
    const find = async (): Promise<unknown> => {
      const { data } = await this.api.issues.listSubIssues({ ...this.listing, issue_number: parent });
      return data.find(({ id }) => Number(id) === childId);
    };
    const create = (): Promise<unknown> =>
      this.api.issues.addSubIssue({ ...this.repo, issue_number: parent, sub_issue_id: childId });
    try {
      await createOnce({ find, create }, this.scope);
      return true;
    } catch (error) {
      if (hasStatus(error, 404, 410, 422)) return false;
      throw error;
    }
  }
}

/** GitHub takes 256 characters on one line. */
export function fitTitle(title: string): string {
  const characters = [...singleSpaced(title)];
  return characters.length <= 256 ? characters.join("") : `${characters.slice(0, 255).join("")}…`;
}

function toIssue(raw: RawIssue, app: AppIdentity): Issue {
  return {
    ...toWritten(raw, app),
    number: raw.number,
    title: raw.title,
    state: raw.state === "open" ? "open" : "closed",
    isPullRequest: raw.pull_request !== undefined,
  };
}
