import { existsSync, lstatSync } from "node:fs";
import { resolve } from "node:path";
import type { Environment } from "../core/environment.ts";
import { Fault } from "../core/fault.ts";
import { decodePath, Git } from "./git.ts";
import { TOOL_FILES } from "./working-files.ts";
import type { Identity } from "./workspace.ts";

/** The author of commits when the user has configured no git identity. */
export const NAMELESS_AUTHOR: Identity = { name: "Orchestrate", email: "orchestrate@localhost" };

export interface LocalRepository {
  /** The top of the working tree. It serves as a `Remote`'s `url`. */
  root: string;
  /** The current branch, or undefined when HEAD is detached. `Repository.fetch` also takes `HEAD`, or a commit's id. */
  branch: string | undefined;
  /** The current commit, or undefined before the first one. */
  head: string | undefined;
  /** A local branch: the one that `origin` defaults to, else one with a usual name, else the current one. */
  defaultBranch: string | undefined;
  /** The user's git identity, if both a name and an address are configured. */
  identity: Identity | undefined;
}

/** Throws a `Fault` with code `not-a-repository` when no working tree holds the folder. */
export async function findLocalRepository(folder: string, hostEnv: Environment): Promise<LocalRepository> {
  const git = usersGit(hostEnv);
  const top = await git.attempt(["-C", resolve(folder), "rev-parse", "--show-toplevel"]);
  if (top.status !== 0) {
    const cure = /git config --global --add safe\.directory .*/.exec(top.stderr)?.[0];
    if (cure) {
      const message = `Git does not trust the repository at ${folder}, because it belongs to another user.`;
      throw new Fault("git-failed", message, `If you trust it, run \`${cure}\`.`, { reach: "run" });
    }
    const remedy = "Run this inside a git repository, or make one with `git init` and commit your files.";
    throw new Fault("not-a-repository", `${folder} is not in a git repository.`, remedy, { reach: "run" });
  }
  const root = top.stdout.toString().replace(/\n$/, "");
  const ask = async (...args: string[]): Promise<string | undefined> => {
    const { status, stdout } = await git.attempt(args, { cwd: root, config: { "user.useConfigOnly": "true" } });
    return status === 0 ? stdout.toString().trim() : undefined;
  };
  const [current, head, origin, preferred, branches, author] = await Promise.all([
    ask("symbolic-ref", "--quiet", "HEAD"),
    ask("rev-parse", "--quiet", "--verify", "HEAD^{commit}"),
    ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"),
    ask("config", "init.defaultBranch"),
    ask("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/"),
    ask("var", "GIT_AUTHOR_IDENT"),
  ]);
  const branch = current?.replace("refs/heads/", "");
  const existing = new Set(branches?.split("\n"));
  const usual = [origin?.replace("refs/remotes/origin/", ""), preferred, "main", "master", "trunk"];
  const [, name, email] = /^(.+) <(.+)>/.exec(author ?? "") ?? [];
  return {
    root,
    branch,
    head,
    defaultBranch: usual.find((candidate) => candidate && existing.has(candidate)) ?? branch,
    identity: name && email ? { name, email } : undefined,
  };
}

/** Lists the working tree's files, committed or not, except the ignored ones. */
export async function listWorkingFiles(root: string, hostEnv: Environment): Promise<string[]> {
  const excludes = TOOL_FILES.map((glob) => `--exclude=${glob}`);
  const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", ...excludes];
  const lists = existsSync(resolve(root, ".gitmodules")) ? [args, ["ls-files", "-z", "--recurse-submodules"]] : [args];
  const records = await Promise.all(lists.map((list) => usersGit(hostEnv).records(list, { cwd: root })));
  const paths = new Set(records.flat().map(decodePath));
  return [...paths].filter((path) => isFileOrLink(resolve(root, path))).sort();
}

/** Commits the working tree's files to a new repository at `gitDir`, as its HEAD. The user's own repository is only read. */
export async function commitWorkingFiles(root: string, gitDir: string, hostEnv: Environment): Promise<void> {
  const paths = await listWorkingFiles(root, hostEnv);
  await new Git(hostEnv).bytes(["init", "--quiet", "--bare", "--template=", gitDir]);
  const git = new Git(hostEnv, { GIT_DIR: gitDir, GIT_WORK_TREE: root });
  const config = { "core.bare": "false", "user.name": NAMELESS_AUTHOR.name, "user.email": NAMELESS_AUTHOR.email };
  const input = paths.map((path) => `${path}\0`).join("");
  await git.bytes(["update-index", "--add", "--remove", "-z", "--stdin"], { cwd: root, config, input });
  const commit = await git.text(["commit-tree", "-m", "The working tree", await git.text(["write-tree"])], { config });
  await git.bytes(["update-ref", "HEAD", commit], { config });
}

/** Paths that differ from HEAD or are new, which a run would not see. */
export async function listUncommitted(root: string, hostEnv: Environment): Promise<string[]> {
  const args = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=all"];
  return (await usersGit(hostEnv).records(args, { cwd: root })).map((record) => decodePath(record.slice(3)));
}

/** Git with the user's own settings (identity, ignore rules, trusted folders), for commands in their clone. */
export function usersGit(hostEnv: Environment): Git {
  return new Git(hostEnv, new Git(hostEnv).usersEnv);
}

function isFileOrLink(path: string): boolean {
  try {
    return !lstatSync(path).isDirectory();
  } catch {
    return false;
  }
}
