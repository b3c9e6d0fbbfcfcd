import { randomUUID } from "node:crypto";
import type { Files } from "./bare-git.ts";
import { checkRunJson, labelJson } from "./payloads.ts";
import type { Annotation, CheckRun, CommitStatus, Issue, Review } from "./records.ts";
import type { Anchor, RepositoryState } from "./repository-state.ts";
import type { Webhooks } from "./webhooks.ts";
import { APP, found, WORKFLOW_LOGIN } from "./world.ts";

type By = { by?: string | null };
type Text = By & { title?: string; body?: string | null };
type Check = { name?: string; app?: string; summary?: string; log?: string; annotations?: Annotation[] };

const MAINTAINER = "maintainer";

/** A repository as people use it. Each action resolves when the App has answered its webhooks. */
export class StandInRepository {
  readonly state: RepositoryState;
  readonly #webhooks: Webhooks;

  constructor(state: RepositoryState, webhooks: Webhooks) {
    this.state = state;
    this.#webhooks = webhooks;
  }

  get address() {
    return { installationId: APP.installationId, owner: this.state.owner, repo: this.state.name };
  }
  get url() {
    return this.state.url;
  }
  get issues() {
    return this.state.issues;
  }
  get pulls() {
    return this.state.pulls;
  }
  get checkRuns() {
    return this.state.checkRuns;
  }
  get reactions() {
    return this.state.reactions;
  }
  set archived(archived: boolean) {
    this.state.archived = archived;
  }

  issue = (number: number) => this.state.issue(number);
  /** Without a number, the newest. */
  pull = (number = this.pulls.at(-1)?.number) => this.state.pull(number);
  comments = (number: number) => this.state.comments.filter((comment) => comment.number === number);
  botComments = (number: number) =>
    this.comments(number).filter((comment) => [APP.login, WORKFLOW_LOGIN].includes(comment.author));
  reviews = (number: number) => this.state.reviews.filter((review) => review.number === number);
  reviewComments = (number: number) => this.state.reviewComments.filter((comment) => comment.number === number);
  refs = () => this.state.git.refs();
  head = (ref: string) => this.state.git.commitOf(ref);
  bytes = (ref: string, path: string) => this.state.git.ask(["cat-file", "blob", `${ref}:${path}`]);
  file = (ref: string, path: string) => this.bytes(ref, path)?.toString();
  files = (ref: string) => this.state.git.entries(ref, ["-r"])?.map((entry) => entry.path) ?? [];
  /** Oldest first, and only those that the base lacks. */
  commits = (ref: string, base = this.state.defaultBranch) =>
    this.state.git.log(ref === base ? [ref] : [`${base}..${ref}`]);
  diff = (ref: string, base = this.state.defaultBranch) => this.state.git.patches(base, ref);

  /** A branch rule that refuses the App's pushes to the branches that match. */
  protect(glob: string): void {
    this.state.protectedBranches.push(glob);
  }

  /** A branch rule that takes only commits signed with a key in that file. */
  requireSignatures(allowedSigners: string): void {
    this.state.allowedSigners = allowedSigners;
  }

  /** Uploads a picture, and gives the address to put in a text. */
  attach(bytes: Buffer): string {
    const { world } = this.state;
    const id = randomUUID();
    world.downloads.set(`/signed-assets/${id}`, bytes);
    if (!this.state.private) world.downloads.set(`/user-attachments/assets/${id}`, bytes);
    return `${world.url}/user-attachments/assets/${id}`;
  }

  /** Uploads another kind of file, and gives its link. In a private repository only a signed-in browser can open it. */
  attachFile(name: string, bytes: Buffer): string {
    const { world } = this.state;
    const path = `/user-attachments/files/${world.nextId()}/${encodeURIComponent(name)}`;
    if (!this.state.private) world.downloads.set(path, bytes);
    return `[${name}](${world.url}${path})`;
  }

  openIssue({ title = "An issue", body = null, labels = [], by = MAINTAINER }: Text & { labels?: string[] } = {}) {
    const issue = this.state.addIssue({ title, body, author: by, labels: [...labels] });
    for (const name of labels) this.state.announce(issue, "labeled", by, { label: labelJson(name) });
    return this.#answered(issue);
  }

  /** `files` are committed to the branch first. `fork` is true, or the login that owns the fork. */
  openPull(options: Text & { branch: string; files?: Files; base?: string; draft?: boolean; fork?: boolean | string }) {
    const { git, defaultBranch } = this.state;
    const { branch, files, title = "A pull request", body = null, base = defaultBranch, draft = false } = options;
    const { by = options.fork ? "outsider" : MAINTAINER } = options;
    const fork = options.fork ? { owner: options.fork === true ? by : options.fork, deleted: false } : undefined;
    const ref = fork ? `refs/pull/${this.issues.length + 1}/head` : `refs/heads/${branch}`;
    if (files) git.commit(ref, { parents: [git.commitOf(ref) ?? git.commitOf(base)], by, message: title, files });
    const headSha = found(git.commitOf(ref));
    return this.#answered(this.state.addPull({ title, body, author: by, branch, base, draft, headSha, fork }));
  }

  /**
   * Commits to a branch, or to a fork's `refs/pull/N/head`. A new branch starts at `from`, or the default branch.
   * With `force`, the commit goes on `from`, or replaces the branch's last commit.
   */
  push(branch: string, files: Files, options: By & { message?: string; from?: string; force?: boolean } = {}) {
    const { git, defaultBranch } = this.state;
    const { by = MAINTAINER, message = "Change files", from, force } = options;
    const ref = branch.startsWith("refs/") ? branch : `refs/heads/${branch}`;
    const parent = force ? git.commitOf(from ?? `${ref}~`) : (git.commitOf(ref) ?? git.commitOf(from ?? defaultBranch));
    const sha = git.commit(ref, { parents: parent ? [parent] : [], by, message, files });
    this.state.followBranches(by);
    return this.#answered(sha);
  }

  deleteBranch(branch: string, { by = MAINTAINER }: By = {}) {
    this.state.git.text(["update-ref", "-d", `refs/heads/${branch}`]);
    return this.#answered(this.state.followBranches(by));
  }

  deleteFork(number: number): void {
    this.pull(number).fork.deleted = true;
  }

  label(number: number, name: string, { by }: By = {}) {
    const labels = [...new Set([...this.issue(number).labels, name])];
    return this.#change(number, { labels }, "labeled", by, { label: labelJson(name) });
  }

  unlabel(number: number, name: string, { by }: By = {}) {
    const labels = this.issue(number).labels.filter((label) => label !== name);
    return this.#change(number, { labels }, "unlabeled", by, { label: labelJson(name) });
  }

  editIssue(number: number, { by, ...text }: Text) {
    const changes = Object.fromEntries(Object.keys(text).map((field) => [field, { from: this.issue(number)[field] }]));
    return this.#change(number, text, "edited", by, { changes });
  }

  close = (number: number, { by }: By = {}) => this.#change(number, { state: "closed" }, "closed", by);
  reopen = (number: number, { by }: By = {}) => this.#change(number, { state: "open" }, "reopened", by);
  markReady = (number: number, { by }: By = {}) => this.#change(number, { draft: false }, "ready_for_review", by);

  merge(number: number, { by = MAINTAINER }: By = {}) {
    const { git } = this.state;
    const { base, baseSha, headSha, title } = this.pull(number);
    const tree = git.text(["merge-tree", "--write-tree", baseSha, headSha]);
    git.commit(`refs/heads/${base}`, { parents: [baseSha, headSha], by, message: `Merge ${title}`, tree });
    const merged = this.#change(number, { state: "closed", merged: true }, "closed", by);
    this.state.followBranches(by);
    return merged;
  }

  comment(number: number, body: string, { by = MAINTAINER }: By = {}) {
    return this.#answered(this.state.addComment(number, by, body));
  }

  editComment(id: number, body: string, { by = MAINTAINER }: By = {}) {
    const comment = found(this.state.comments.find((candidate) => candidate.id === id));
    return this.#answered(this.state.editComment(comment, by, body));
  }

  deleteComment(id: number, { by = MAINTAINER }: By = {}) {
    const comment = found(this.state.comments.find((candidate) => candidate.id === id));
    this.state.comments.splice(this.state.comments.indexOf(comment), 1);
    return this.#answered(this.state.announceComment(comment, "deleted", by));
  }

  review(number: number, options: By & { state?: Review["state"]; body?: string; comments?: Anchor[] } = {}) {
    const { by: author = MAINTAINER, state = "commented", body = "", comments = [] } = options;
    const commit = this.pull(number).headSha;
    return this.#answered(this.state.addReview({ number, author, state, body, commit }, comments));
  }

  reply(threadId: number, body: string, { by = MAINTAINER }: By = {}) {
    return this.#answered(this.state.addReply(threadId, by, body));
  }

  resolveThread(threadId: number, { by = MAINTAINER }: By = {}) {
    found(this.state.reviewComments.find((comment) => comment.id === threadId)).resolvedBy = by;
    return this.#answered(this.state.world.changed());
  }

  failCheck = (ref: string, check: Check = {}) => this.#finishCheck(ref, "failure", check);
  passCheck = (ref: string, check: Check = {}) => this.#finishCheck(ref, "success", check);

  /** As a CI does that has no check runs. */
  reportStatus(ref: string, state: CommitStatus["state"], fields: Partial<CommitStatus> = {}) {
    const sha = found(this.head(ref));
    const blank = { context: "default", description: null, target_url: null };
    const status = { ...blank, id: this.state.world.nextId(), sha, state, ...fields };
    const branches = Object.entries(this.refs())
      .filter(([name, tip]) => name.startsWith("refs/heads/") && this.state.git.isAncestor(sha, tip))
      .map(([name, tip]) => ({ name: name.slice("refs/heads/".length), commit: { sha: tip } }));
    this.state.statuses.push(status);
    this.state.emit("status", undefined, "ci", { ...status, name: this.state.fullName, branches });
    return this.#answered(status);
  }

  /** Presses a button of the App's newest check run. GitHub shows them once it has completed. */
  pressButton(identifier: string, { by = MAINTAINER, check = this.#ownCheck() }: By & { check?: CheckRun } = {}) {
    const shown = check.status === "completed" && check.actions.some((action) => action.identifier === identifier);
    if (!shown) throw new Error(`The check run shows no button "${identifier}"`);
    return this.#answered(
      this.state.announceCheck(check, "requested_action", by, { requested_action: { identifier } }),
    );
  }

  /** GitHub's own Re-run link. */
  rerunCheck({ by = MAINTAINER, check = this.#ownCheck() }: By & { check?: CheckRun } = {}) {
    return this.#answered(this.state.announceCheck(check, "rerequested", by));
  }

  /** "Re-run all checks", which tells of the check's suite and not of the check. */
  rerunAllChecks({ by = MAINTAINER, check = this.#ownCheck() }: By & { check?: CheckRun } = {}) {
    const { app, head_sha, pull_requests } = checkRunJson(this.state, check);
    const check_suite = { app, head_sha, pull_requests };
    return this.#answered(this.state.emit("check_suite", "rerequested", by, { check_suite }));
  }

  #ownCheck(): CheckRun {
    return found(this.checkRuns.findLast((check) => check.app === APP.slug));
  }

  #finishCheck(ref: string, conclusion: string, options: Check) {
    const { name = "build", app = "github-actions", summary = null, log, annotations = [] } = options;
    const { world } = this.state;
    const ended = { id: world.nextId(), headSha: found(this.head(ref)), status: "completed", conclusion };
    const check = { ...ended, app, name, externalId: "", title: null, summary, actions: [], annotations };
    if (log !== undefined) world.downloads.set(`/job-logs/${check.id}`, Buffer.from(log));
    this.checkRuns.push(check);
    this.state.announceCheck(check, "completed", `${app}[bot]`);
    return this.#answered(check);
  }

  #change(number: number, fields: object, action: string, by: string | null = MAINTAINER, extra = {}): Promise<Issue> {
    const issue = Object.assign(this.issue(number), fields);
    this.state.announce(issue, action, by, extra);
    return this.#answered(issue);
  }

  async #answered<T>(result: T): Promise<T> {
    await this.#webhooks.settled();
    return result;
  }
}
