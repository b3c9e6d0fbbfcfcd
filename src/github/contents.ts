import { unlessMissing } from "./fault.ts";
import type { Scope } from "./scope.ts";

export interface FolderEntry {
  path: string;
  isFolder: boolean;
}

/** Branches and files. Files come from the default branch. */
export class Contents {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** The branch's commit, or undefined when there is no such branch. */
  async branchHead(branch: string): Promise<string | undefined> {
    const { octokit, at } = this.#scope;
    return (await unlessMissing(octokit.git.getRef({ ...at, ref: `heads/${branch}` })))?.data.object.sha;
  }

  async read(path: string): Promise<Buffer | undefined> {
    const { octokit, at } = this.#scope;
    const data = (await unlessMissing(octokit.repos.getContent({ ...at, path })))?.data;
    if (!data || Array.isArray(data) || data.type !== "file") return undefined;
    // Above 1 MB, this endpoint leaves the content out.
    const whole = data.encoding === "base64" ? data : (await octokit.git.getBlob({ ...at, file_sha: data.sha })).data;
    return Buffer.from(whole.content, "base64");
  }

  /** Empty when there is no such folder. */
  async folder(path: string): Promise<FolderEntry[]> {
    const { octokit, at } = this.#scope;
    const data = (await unlessMissing(octokit.repos.getContent({ ...at, path })))?.data;
    return Array.isArray(data) ? data.map((entry) => ({ path: entry.path, isFolder: entry.type === "dir" })) : [];
  }
}
