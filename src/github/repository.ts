import type { Remote } from "../workspace/workspace.ts";
import { type Attachment, type AttachmentOptions, fetchImage } from "./attachments.ts";
import { Checks } from "./checks.ts";
import { unlessMissing } from "./fault.ts";
import { Issues } from "./issues.ts";
import { Pulls } from "./pulls.ts";
import { Reviews } from "./reviews.ts";
import type { Scope } from "./scope.ts";

export interface RepositoryAddress {
  installationId: number;
  owner: string;
  name: string;
}

export interface RepositoryDetails {
  id: number;
  fullName: string;
  defaultBranch: string;
  private: boolean;
  archived: boolean;
}

/** Maintainers count as `write`, and triagers as `read`. */
export type Permission = "admin" | "write" | "read" | "none";

/** One repository, as the App's installation sees it. */
export class GitHubRepository {
  readonly issues: Issues;
  readonly pulls: Pulls;
  readonly reviews: Reviews;
  readonly checks: Checks;
  readonly contents: Contents;
  readonly webUrl: string;
  /** The remote for git. Each token is new, and opens only this repository's contents. */
  readonly remote: Required<Remote>;
  readonly #scope: Scope;

  constructor(scope: Scope, gitToken: () => Promise<string>) {
    this.#scope = scope;
    this.issues = new Issues(scope);
    this.pulls = new Pulls(scope);
    this.reviews = new Reviews(scope);
    this.checks = new Checks(scope);
    this.contents = new Contents(scope);
    this.webUrl = `${scope.hosts.serverUrl}/${scope.repo.owner}/${scope.repo.repo}`;
    this.remote = { url: `${this.webUrl}.git`, token: gitToken };
  }

  async get(): Promise<RepositoryDetails> {
    const { data } = await this.#scope.octokit.repos.get(this.#scope.repo);
    const { full_name: fullName, default_branch: defaultBranch, archived } = data;
    return { id: Number(data.id), fullName, defaultBranch, private: data.private, archived };
  }

  async permission(login: string): Promise<Permission> {
    const { octokit, repo } = this.#scope;
    const answer = await unlessMissing(octokit.repos.getCollaboratorPermissionLevel({ ...repo, username: login }));
    return (["admin", "write", "read"] as const).find((level) => level === answer?.data.permission) ?? "none";
  }

  async canWrite(login: string): Promise<boolean> {
    return ["admin", "write"].includes(await this.permission(login));
  }

  /** An attached picture, from GitHub's own hosts only, or why it is missing. */
  fetchImage(address: string, options: AttachmentOptions = {}): Promise<Attachment> {
    return fetchImage(this.#scope, address, options);
  }
}

export interface FolderEntry {
  path: string;
  isFolder: boolean;
}

/** Branches and files. Files come from the default branch. */
class Contents {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** The branch's commit, or undefined when there is no such branch. */
  async branchHead(branch: string): Promise<string | undefined> {
    const { octokit, repo } = this.#scope;
    return (await unlessMissing(octokit.git.getRef({ ...repo, ref: `heads/${branch}` })))?.data.object.sha;
  }

  async read(path: string): Promise<Buffer | undefined> {
    const { octokit, repo } = this.#scope;
    const data = (await unlessMissing(octokit.repos.getContent({ ...repo, path })))?.data;
    if (!data || Array.isArray(data) || data.type !== "file") return undefined;
    // Above 1 MB, this endpoint leaves the content out.
    const whole = data.encoding === "base64" ? data : (await octokit.git.getBlob({ ...repo, file_sha: data.sha })).data;
    return Buffer.from(whole.content, "base64");
  }

  /** Lists a folder. Empty when there is no such folder. */
  async folder(path: string): Promise<FolderEntry[]> {
    const { octokit, repo } = this.#scope;
    const data = (await unlessMissing(octokit.repos.getContent({ ...repo, path })))?.data;
    return Array.isArray(data) ? data.map((entry) => ({ path: entry.path, isFolder: entry.type === "dir" })) : [];
  }
}
