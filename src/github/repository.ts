import type { Remote } from "../workspace/workspace.ts";
import { type Attachment, type AttachmentOptions, fetchAttachment } from "./attachments.ts";
import { Checks } from "./checks.ts";
import { unlessMissing } from "./fault.ts";
import { Issues } from "./issues.ts";
import { Pulls } from "./pulls.ts";
import { Reviews } from "./reviews.ts";
import { Resource, type Scope } from "./scope.ts";

export interface RepositoryAddress {
  installationId: number;
  owner: string;
  repo: string;
}

export interface RepositoryDetails {
  id: number;
  fullName: string;
  defaultBranch: string;
  private: boolean;
  archived: boolean;
}

/** One repository, as the App's installation sees it. */
export class GitHubRepository extends Resource {
  readonly issues: Issues;
  readonly pulls: Pulls;
  readonly reviews: Reviews;
  readonly checks: Checks;
  readonly webUrl: string;
  /** The remote for git. */
  readonly remote: Required<Pick<Remote, "url" | "token">>;

  constructor(scope: Scope, gitToken: (sibling?: string) => Promise<string>) {
    super(scope);
    this.issues = new Issues(scope);
    this.pulls = new Pulls(scope);
    this.reviews = new Reviews(scope);
    this.checks = new Checks(scope);
    this.webUrl = `${scope.hosts.serverUrl}/${scope.repo.owner}/${scope.repo.repo}`;
    this.remote = { url: `${this.webUrl}.git`, token: gitToken };
  }

  async get(): Promise<RepositoryDetails> {
    const { data } = await this.api.repos.get(this.repo);
    const { full_name: fullName, default_branch: defaultBranch, archived } = data;
    return { id: Number(data.id), fullName, defaultBranch, private: data.private, archived };
  }

  /** GitHub reports a maintainer as `write`, and a triager as `read`. */
  async canWrite(username: string): Promise<boolean> {
    const answer = await unlessMissing(this.api.repos.getCollaboratorPermissionLevel({ ...this.repo, username }));
    return ["admin", "write"].includes(answer?.data.permission ?? "none");
  }

  /** The branch's commit, or undefined when there is no such branch. */
  async branchHead(branch: string): Promise<string | undefined> {
    return (await unlessMissing(this.api.git.getRef({ ...this.repo, ref: `heads/${branch}` })))?.data.object.sha;
  }

  /** The names of the branches that start with that text. */
  async branchesStartingWith(prefix: string): Promise<string[]> {
    const { data } = await this.api.git.listMatchingRefs({ ...this.repo, ref: `heads/${prefix}` });
    return data.map(({ ref }) => ref.slice("refs/heads/".length));
  }

  /** The rules on a branch, existing or not, from the rulesets that GitHub says we cannot bypass. */
  async branchRules(branch: string): Promise<{ type: string; ruleset: string }[]> {
    const rules = await this.api.paginate(this.api.repos.getBranchRules, { ...this.repo, branch, per_page: 100 });
    const binding = new Map<number | undefined, string>();
    for (const id of new Set(rules.flatMap((rule) => rule.ruleset_id ?? []))) {
      const { data } = await this.api.repos.getRepoRuleset({ ...this.repo, ruleset_id: id });
      if (["never", "pull_requests_only"].includes(data.current_user_can_bypass ?? "")) binding.set(id, data.name);
    }
    return rules.flatMap((rule) => {
      const ruleset = binding.get(rule.ruleset_id);
      return ruleset === undefined ? [] : { ...rule, ruleset };
    });
  }

  /** A file of the default branch. */
  async readFile(path: string): Promise<Buffer | undefined> {
    const data = (await unlessMissing(this.api.repos.getContent({ ...this.repo, path })))?.data;
    if (!data || Array.isArray(data) || data.type !== "file") return undefined;
    // Above 1 MB, this endpoint leaves the content out.
    const whole =
      data.encoding === "base64" ? data : (await this.api.git.getBlob({ ...this.repo, file_sha: data.sha })).data;
    return Buffer.from(whole.content, "base64");
  }

  /** The paths in a folder of the default branch. Empty when there is no such folder. */
  async listFolder(path: string): Promise<string[]> {
    const data = (await unlessMissing(this.api.repos.getContent({ ...this.repo, path })))?.data;
    return Array.isArray(data) ? data.map((entry) => entry.path) : [];
  }

  /** True while a workflow run is queued or under way. This takes the `actions: read` permission. */
  async isWorkflowRunning(id: number): Promise<boolean> {
    const answer = await unlessMissing(this.api.actions.getWorkflowRun({ ...this.repo, run_id: id }));
    return answer !== undefined && answer.data.status !== "completed";
  }

  /** An attached file, from GitHub's own hosts only, or why it is missing. */
  fetchAttachment(address: string, options: AttachmentOptions = {}): Promise<Attachment> {
    return fetchAttachment(this.scope, address, options);
  }
}
