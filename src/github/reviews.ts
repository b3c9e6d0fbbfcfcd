import type { RestEndpointMethodTypes } from "@octokit/rest";
import { withMarker } from "./marker.ts";
import { type AppIdentity, Resource, toWritten, type Written } from "./scope.ts";
import { createOnce } from "./transport.ts";

export interface ReviewComment extends Written {
  reviewId: number | undefined;
  /** The first comment of its thread, when it is a reply. */
  inReplyTo: number | undefined;
  path: string;
  /** The line on the newest commit, or the original line if that code has changed. */
  line: number | undefined;
  diffHunk: string;
}

export interface ReviewThread {
  /** The id of its first comment. */
  id: number;
  nodeId: string;
  resolved: boolean;
  /** The login of the person who resolved it. Absent when this App did. */
  resolvedBy: string | undefined;
  /** The comments, oldest first. */
  comments: ReviewComment[];
}

export interface Review extends Written {
  /** `COMMENTED`, `CHANGES_REQUESTED`, `APPROVED`, `DISMISSED` or `PENDING`. */
  state: string;
}

export interface InlineComment {
  key: string;
  path: string;
  line: number;
  startLine?: number;
  body: string;
}

export interface NewReview {
  key: string;
  commit: string;
  body: string;
  comments: InlineComment[];
}

interface ThreadNode {
  id: string;
  isResolved: boolean;
  resolvedBy: { login: string } | null;
  comments: { nodes: { fullDatabaseId: string }[] };
}

interface ThreadPage {
  repository: {
    pullRequest: { reviewThreads: { nodes: ThreadNode[]; pageInfo: { hasNextPage: boolean; endCursor: string } } };
  };
}

const THREADS = `query ($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId } } }
    pageInfo { hasNextPage endCursor }
  } } }
}`;

/** A pull request's reviews and inline threads. */
export class Reviews extends Resource {
  async list(number: number): Promise<Review[]> {
    const app = await this.scope.identity();
    const all = await this.api.paginate(this.api.pulls.listReviews, { ...this.listing, pull_number: number });
    return all.map((raw) => ({ ...toWritten(raw, app), state: raw.state }));
  }

  /** Every inline comment, oldest first. */
  async comments(number: number): Promise<ReviewComment[]> {
    const app = await this.scope.identity();
    const all = await this.api.paginate(this.api.pulls.listReviewComments, { ...this.listing, pull_number: number });
    return all.map((raw) => toReviewComment(raw, app)).sort((a, b) => a.id - b.id);
  }

  async threads(number: number): Promise<ReviewThread[]> {
    const app = await this.scope.identity();
    // Only GraphQL knows what is resolved. The comments are read second, so that every thread finds its own.
    const nodes = await this.#threadNodes(number);
    const comments = nodes.length > 0 ? await this.comments(number) : [];
    const threads = nodes.map((node): ReviewThread => {
      const id = Number(node.comments.nodes[0]?.fullDatabaseId);
      const resolver = node.isResolved ? node.resolvedBy?.login : undefined;
      return {
        id,
        nodeId: node.id,
        resolved: node.isResolved,
        resolvedBy: resolver === app.login ? undefined : resolver,
        comments: comments.filter((comment) => (comment.inReplyTo ?? comment.id) === id),
      };
    });
    return threads.filter((thread) => thread.comments.length > 0);
  }

  /** Submits one review per key. It only comments, since an App cannot approve or block its own pull request. */
  submitOnce(number: number, review: NewReview): Promise<Review> {
    const comments = review.comments.map(({ key, path, line, startLine, body }) => ({
      path,
      line,
      side: "RIGHT",
      body: withMarker(body, key),
      ...(startLine !== undefined && startLine < line && { start_line: startLine, start_side: "RIGHT" }),
    }));
    const wanted = { commit_id: review.commit, body: withMarker(review.body, review.key), comments };
    const find = async (): Promise<Review | undefined> => (await this.list(number)).find((r) => r.key === review.key);
    const create = async (): Promise<Review> => {
      const { data } = await this.api.pulls.createReview({
        ...this.repo,
        pull_number: number,
        event: "COMMENT",
        ...wanted,
      });
      return { ...toWritten(data, await this.scope.identity()), state: data.state };
    };
    return createOnce({ find, create }, this.scope);
  }

  /** Answers in the thread that starts with comment `threadId`, once per key. */
  replyOnce(number: number, threadId: number, key: string, body: string): Promise<ReviewComment> {
    const find = async (): Promise<ReviewComment | undefined> =>
      (await this.comments(number)).find((comment) => comment.inReplyTo === threadId && comment.key === key);
    const create = async (): Promise<ReviewComment> => {
      const reply = { ...this.repo, pull_number: number, comment_id: threadId, body: withMarker(body, key) };
      return toReviewComment(
        (await this.api.pulls.createReplyForReviewComment(reply)).data,
        await this.scope.identity(),
      );
    };
    return createOnce({ find, create }, this.scope);
  }

  async resolve(thread: Pick<ReviewThread, "nodeId">): Promise<void> {
    const mutation = "mutation ($id: ID!) { resolveReviewThread(input: { threadId: $id }) { clientMutationId } }";
    await this.api.graphql(mutation, { id: thread.nodeId });
  }

  async #threadNodes(number: number, after?: string): Promise<ThreadNode[]> {
    const page = await this.api.graphql<ThreadPage>(THREADS, { ...this.repo, number, after });
    const { nodes, pageInfo } = page.repository.pullRequest.reviewThreads;
    return pageInfo.hasNextPage ? [...nodes, ...(await this.#threadNodes(number, pageInfo.endCursor))] : nodes;
  }
}

type RawComment = RestEndpointMethodTypes["pulls"]["getReviewComment"]["response"]["data"];

function toReviewComment(raw: RawComment, app: AppIdentity): ReviewComment {
  return {
    ...toWritten(raw, app),
    reviewId: raw.pull_request_review_id ? Number(raw.pull_request_review_id) : undefined,
    inReplyTo: raw.in_reply_to_id ? Number(raw.in_reply_to_id) : undefined,
    path: raw.path,
    line: raw.line ?? raw.original_line ?? undefined,
    diffHunk: raw.diff_hunk,
  };
}
