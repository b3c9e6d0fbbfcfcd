import { unlessMissing } from "./fault.ts";
import type { Scope } from "./scope.ts";

export interface FolderEntry {
  path: string;
  isFolder: boolean;
}

/** A branch's files as they were when the first of them was asked for. */
export interface BranchFiles {
  list(): Promise<string[]>;
  read(path: string): Promise<Buffer | undefined>;
}

/** Branches and files. Without a `ref`, files come from the default branch. */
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

  async read(path: string, ref?: string): Promise<Buffer | undefined> {
    const { octokit, at } = this.#scope;
    const data = (await unlessMissing(octokit.repos.getContent({ ...at, path, ref })))?.data;
    if (!data || Array.isArray(data) || data.type !== "file") return undefined;
    // Above 1 MB, this endpoint leaves the content out.
    const whole = data.encoding === "base64" ? data : (await octokit.git.getBlob({ ...at, file_sha: data.sha })).data;
    return Buffer.from(whole.content, "base64");
  }

  /** Empty when there is no such folder. */
  async folder(path: string, ref?: string): Promise<FolderEntry[]> {
    const { octokit, at } = this.#scope;
    const data = (await unlessMissing(octokit.repos.getContent({ ...at, path, ref })))?.data;
    return Array.isArray(data) ? data.map((entry) => ({ path: entry.path, isFolder: entry.type === "dir" })) : [];
  }

  files(branch: string): BranchFiles {
    let head: Promise<string | undefined> | undefined;
    let paths: string[] | undefined;
    const commit = (): Promise<string | undefined> => (head ??= this.branchHead(branch));
    return {
      list: async () => {
        const sha = await commit();
        paths ??= sha === undefined ? [] : await this.#paths(sha, "");
        return [...paths];
      },
      read: async (path) => {
        const sha = await commit();
        return sha === undefined ? undefined : this.read(path, sha);
      },
    };
  }

  /** GitHub cuts the listing of a very large tree short. Its folders are then listed one by one. */
  async #paths(tree_sha: string, prefix: string): Promise<string[]> {
    const { octokit, at } = this.#scope;
    const whole = (await octokit.git.getTree({ ...at, tree_sha, recursive: "1" })).data;
    const { tree } = whole.truncated ? (await octokit.git.getTree({ ...at, tree_sha })).data : whole;
    let paths = tree.filter((entry) => entry.type === "blob").map((entry) => prefix + entry.path);
    for (const folder of whole.truncated ? tree.filter((entry) => entry.type === "tree") : []) {
      paths = paths.concat(await this.#paths(folder.sha, `${prefix}${folder.path}/`));
    }
    return paths;
  }
}
