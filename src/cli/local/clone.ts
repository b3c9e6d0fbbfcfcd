import type { Environment } from "../../core/environment.ts";
import type { Git } from "../../workspace/git.ts";
import { usersGit } from "../../workspace/local.ts";

/** Reads and changes the refs of the user's own clone, for local mode. */
export class Clone {
  readonly #git: Git;
  readonly #root: string;

  constructor(root: string, hostEnv: Environment) {
    this.#git = usersGit(hostEnv);
    this.#root = root;
  }

  async #ask(...args: string[]): Promise<string | undefined> {
    const { status, stdout } = await this.#git.attempt(args, { cwd: this.#root });
    return (status === 0 && stdout.toString().trim()) || undefined;
  }

  /** The commit that a branch, a tag or any other revision names. */
  resolve(revision: string): Promise<string | undefined> {
    return this.#ask("rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`);
  }

  tip(branch: string): Promise<string | undefined> {
    return this.resolve(`refs/heads/${branch}`);
  }

  mergeBase(a: string, b: string): Promise<string | undefined> {
    return this.#ask("merge-base", a, b);
  }

  /** The messages of the commits after `base`, oldest first. */
  async messages(base: string, head: string, most: number): Promise<string> {
    const format = ["--no-merges", "--reverse", `--max-count=${most}`, "--format=%B"];
    return (await this.#ask("log", "--no-show-signature", ...format, `${base}..${head}`, "--")) ?? "";
  }

  async differs(a: string, b: string, paths: readonly string[]): Promise<boolean> {
    return Boolean(await this.#ask("diff-tree", "-r", "--name-only", a, b, "--", ...paths));
  }

  /** The local branches and those of the remotes, where a new branch is likely to be pushed. */
  async branches(): Promise<string[]> {
    const refs = (await this.#ask("for-each-ref", "--format=%(refname)", "refs/heads/", "refs/remotes/")) ?? "";
    return refs.match(/(?<=^refs\/(?:heads|remotes\/[^/\n]+)\/).+/gm) ?? [];
  }

  /** The working tree that has the branch checked out, if any has. */
  checkedOutIn(branch: string): Promise<string | undefined> {
    return this.#ask("for-each-ref", "--format=%(worktreepath)", `refs/heads/${branch}`);
  }

  /** Fails if the branch exists. */
  async createBranch(branch: string, commit: string): Promise<void> {
    await this.#git.bytes(["update-ref", `refs/heads/${branch}`, commit, ""], { cwd: this.#root });
  }

  /** Does nothing if the branch has moved from that commit, or is in use. */
  async removeBranchAt(branch: string, commit: string): Promise<void> {
    if (!(await this.checkedOutIn(branch))) await this.#ask("update-ref", "-d", `refs/heads/${branch}`, commit);
  }
}
