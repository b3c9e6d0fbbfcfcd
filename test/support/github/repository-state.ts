import { BareGit } from "./bare-git.ts";
import {
  checkRunJson,
  commentJson,
  issueJson,
  pullJson,
  repositoryJson,
  reviewCommentJson,
  reviewJson,
  userJson,
} from "./payloads.ts";
import {
  type CheckRun,
  type Comment,
  type CommitStatus,
  type Issue,
  isPull,
  now,
  type Pull,
  type Reaction,
  type Review,
  type ReviewComment,
  type Role,
} from "./records.ts";
import type { Webhooks } from "./webhooks.ts";
import { found, invalid, Refusal, type World } from "./world.ts";

export interface RepositorySettings {
  owner?: string;
  name?: string;
  defaultBranch?: string;
  /** Defaults to true, which is the stricter. */
  private?: boolean;
  /** False for a plan without draft pull requests. */
  drafts?: boolean;
  users?: Record<string, Role>;
  /** The slugs of the teams that have access. */
  teams?: string[];
}

export interface Anchor {
  path: string;
  line: number;
  startLine?: number;
  body: string;
}

/** One repository's data, and the changes that people and the App can both make, with their webhooks. */
export class RepositoryState {
  readonly world: World;
  readonly git: BareGit;
  readonly id: number;
  readonly owner: string;
  readonly name: string;
  readonly defaultBranch: string;
  readonly private: boolean;
  readonly drafts: boolean;
  readonly users: Record<string, Role>;
  readonly teams: string[];
  readonly protectedBranches: string[] = [];
  /** The App is on the bypass list of every ruleset. */
  bypassesRules = false;
  readonly issues: Issue[] = [];
  readonly comments: Comment[] = [];
  readonly reviews: Review[] = [];
  readonly reviewComments: ReviewComment[] = [];
  readonly checkRuns: CheckRun[] = [];
  readonly statuses: CommitStatus[] = [];
  readonly reactions: Reaction[] = [];
  archived = false;
  /** The setting "Allow GitHub Actions to create and approve pull requests", which is off in a new repository. */
  workflowsMayOpenPulls = false;
  /** With a rule that requires signatures: the file of the keys that GitHub knows. */
  allowedSigners: string | undefined;
  readonly #webhooks: Webhooks;

  constructor(world: World, webhooks: Webhooks, root: string, settings: RepositorySettings) {
    this.world = world;
    this.#webhooks = webhooks;
    this.id = world.nextId();
    this.owner = settings.owner ?? "acme";
    this.name = settings.name ?? "shop";
    this.defaultBranch = settings.defaultBranch ?? "main";
    this.private = settings.private ?? true;
    this.drafts = settings.drafts ?? true;
    this.users = { maintainer: "write", ...settings.users };
    this.teams = settings.teams ?? [];
    this.git = new BareGit(`${root}/${this.id}.git`, this.defaultBranch);
  }

  get fullName(): string {
    return `${this.owner}/${this.name}`;
  }

  get url(): string {
    return `${this.world.url}/${this.fullName}`;
  }

  get pulls(): Pull[] {
    return this.issues.filter(isPull);
  }

  issue(number: number): Issue {
    return found(this.issues.find((issue) => issue.number === number));
  }

  pull(number: number): Pull {
    return found(this.pulls.find((pull) => pull.number === number));
  }

  roleOf(login: string): Role | undefined {
    return Object.entries(this.users).find(([name]) => name.toLowerCase() === login.toLowerCase())?.[1];
  }

  emit(event: string, action: string | undefined, by: string | null, payload: object): void {
    const sender = userJson(this.world, by ?? "ghost");
    this.#webhooks.send(event, { action, ...payload, repository: repositoryJson(this), sender });
    this.world.changed();
  }

  /** Tells of a change to an issue or a pull request. */
  announce(issue: Issue, action: string, by: string | null, extra = {}): void {
    issue.updatedAt = now();
    if (!isPull(issue)) this.emit("issues", action, by, { issue: issueJson(this, issue), ...extra });
    else this.emit("pull_request", action, by, { number: issue.number, pull_request: pullJson(this, issue), ...extra });
  }

  announceComment(comment: Comment, action: string, by: string | null, extra = {}): void {
    const issue = issueJson(this, this.issue(comment.number));
    this.emit("issue_comment", action, by, { issue, comment: commentJson(this, comment), ...extra });
  }

  announceCheck(check: CheckRun, action: string, by: string, extra = {}): void {
    this.emit("check_run", action, by, { check_run: checkRunJson(this, check), ...extra });
  }

  addIssue<T extends Pick<Issue, "title" | "body" | "author">>(fields: T): Issue & T {
    const number = this.issues.length + 1;
    const issue = { ...this.#stamp(), number, state: "open" as const, labels: [], ...fields };
    this.issues.push(issue);
    this.announce(issue, "opened", issue.author);
    return issue;
  }

  addPull(fields: Pick<Pull, "title" | "body" | "author" | "branch" | "base" | "draft" | "headSha" | "fork">): Pull {
    const baseSha = this.git.commitOf(`refs/heads/${fields.base}`);
    const same = (pull: Pull) => pull.branch === fields.branch && pull.fork?.owner === fields.fork?.owner;
    if (!baseSha) throw new Refusal(422, "Validation Failed", [{ field: "base", code: "invalid" }]);
    if (fields.draft && !this.drafts) throw invalid("Draft pull requests are not supported in this repository.");
    if (this.pulls.some((pull) => pull.state === "open" && same(pull) && pull.base === fields.base)) {
      throw invalid(`A pull request already exists for ${this.owner}:${fields.branch}.`);
    }
    if (this.git.isAncestor(fields.headSha, baseSha)) {
      throw invalid(`No commits between ${fields.base} and ${fields.branch}`);
    }
    this.git.text(["update-ref", `refs/pull/${this.issues.length + 1}/head`, fields.headSha]);
    return this.addIssue({ ...fields, baseSha, merged: false, requestedReviewers: [], requestedTeams: [] });
  }

  /** Makes the open pull requests follow their branches, after a push. */
  followBranches(by: string): void {
    const refs = this.git.refs();
    for (const pull of this.pulls.filter(({ state }) => state === "open")) {
      const pullRef = `refs/pull/${pull.number}/head`;
      const [before, after] = [pull.headSha, refs[pull.fork ? pullRef : `refs/heads/${pull.branch}`]];
      pull.baseSha = refs[`refs/heads/${pull.base}`] ?? pull.baseSha;
      if (after === undefined) {
        pull.state = "closed";
        this.announce(pull, "closed", by);
      } else if (after !== before) {
        pull.headSha = after;
        this.git.text(["update-ref", pullRef, after]);
        this.announce(pull, "synchronize", by, { before, after });
      }
    }
    this.world.changed();
  }

  addComment(number: number, author: string | null, body: string): Comment {
    const comment = { ...this.#stamp(), number: this.issue(number).number, author, body, edits: 0 };
    this.comments.push(comment);
    this.announceComment(comment, "created", author);
    return comment;
  }

  editComment(comment: Comment, by: string, body: string): void {
    const changes = { body: { from: comment.body } };
    Object.assign(comment, { body, updatedAt: now(), edits: comment.edits + 1 });
    this.announceComment(comment, "edited", by, { changes });
  }

  addReview(fields: Omit<Review, "id" | "createdAt">, anchors: Anchor[]): Review & { comments: ReviewComment[] } {
    const pull = this.pull(fields.number);
    if (fields.author === pull.author && ["approved", "changes_requested"].includes(fields.state)) {
      throw new Refusal(422, "Unprocessable Entity", ["Review Can not request changes on your own pull request"]);
    }
    const patches = anchors.length > 0 ? this.git.patches(pull.baseSha, fields.commit) : [];
    const placed = anchors.map((anchor) => ({ ...anchor, diffHunk: hunkOf(patches, anchor) }));
    return this.#submit(fields, placed);
  }

  /** GitHub wraps a reply in a review with no text, and sends a webhook for each. */
  addReply(threadId: number, author: string, body: string): ReviewComment {
    const { number, path, line, commit, diffHunk, inReplyTo } = found(
      this.reviewComments.find((c) => c.id === threadId),
    );
    if (inReplyTo !== undefined) throw invalid("A reply must target the first comment of its thread");
    const review = { number, author, body: "", state: "commented" as const, commit };
    return this.#submit(review, [{ path, line, diffHunk, body, inReplyTo: threadId }]).comments[0];
  }

  #submit(fields: Omit<Review, "id" | "createdAt">, placed: (Anchor & { diffHunk: string; inReplyTo?: number })[]) {
    const review = { ...this.#stamp(), ...fields };
    const { number, author, commit } = review;
    const comments = placed.map((at) => ({
      ...this.#stamp(),
      ...at,
      number,
      author,
      commit,
      reviewId: review.id,
      edits: 0,
    }));
    this.reviews.push(review);
    this.reviewComments.push(...comments);
    const pull_request = pullJson(this, this.pull(number));
    this.emit("pull_request_review", "submitted", author, { pull_request, review: reviewJson(this, review, true) });
    for (const comment of comments) {
      this.emit("pull_request_review_comment", "created", author, {
        pull_request,
        comment: reviewCommentJson(this, comment),
      });
    }
    return { ...review, comments };
  }

  #stamp() {
    return { id: this.world.nextId(), createdAt: now(), updatedAt: now() };
  }
}

/** Both ends of a comment's range must be in one hunk. */
function hunkOf(patches: { filename: string; patch?: string }[], { path, line, startLine }: Anchor): string {
  const patch = patches.find((file) => file.filename === path)?.patch;
  if (patch === undefined) throw new Refusal(422, "Unprocessable Entity", ["Path could not be resolved"]);
  const hunk = patch.split(/\n(?=@@ )/).find((text) => {
    const first = Number(/\+(\d+)/.exec(text)[1]);
    const shown = text.split("\n").filter((row) => /^[ +]/.test(row)).length;
    return (startLine ?? line) >= first && line < first + shown && (startLine === undefined || startLine < line);
  });
  if (hunk === undefined) throw new Refusal(422, "Unprocessable Entity", ["Line could not be resolved"]);
  return hunk;
}
