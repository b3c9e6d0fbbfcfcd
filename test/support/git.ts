import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { createRedactor } from "../../src/core/redact.ts";
import { removeFolder } from "../../src/sandbox/programs.ts";
import { openRepository } from "../../src/workspace/repository.ts";
import type { CheckoutOptions, RepositoryOptions } from "../../src/workspace/workspace.ts";
import { type Files, tempDir, writeFiles } from "./folders.ts";
import { testPolicy } from "./sandbox.ts";

export const BOT = { name: "orchestrate[bot]", email: "orchestrate@example.com" };

/** Runs git as the user `maintainer`, whatever this machine's settings are, and gives its trimmed output. */
export function git(dir: string, ...args: string[]): string {
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_AUTHOR_NAME: "maintainer",
    GIT_AUTHOR_EMAIL: "maintainer@example.com",
    GIT_COMMITTER_NAME: "maintainer",
    GIT_COMMITTER_EMAIL: "maintainer@example.com",
  };
  const settings = ["-c", "core.quotePath=false", "-c", "gc.auto=0"];
  return execFileSync("git", [...settings, ...args], { cwd: dir, env, stdio: "pipe", maxBuffer: 2 ** 28 })
    .toString()
    .trim();
}

/** A bare repository in a temporary folder, and a person's clone to push to it from. Without files it is empty. */
export function temporaryRemote(files?: Files, defaultBranch = "main") {
  const dir = tempDir();
  const url = join(dir, "remote.git");
  const clone = join(dir, "clone");
  git(dir, "init", "--bare", `--initial-branch=${defaultBranch}`, url);
  git(dir, "init", `--initial-branch=${defaultBranch}`, clone);
  const opened = [];
  const tip = (branch = defaultBranch): string | undefined =>
    git(url, "for-each-ref", "--format=%(objectname)", branch.startsWith("refs/") ? branch : `refs/heads/${branch}`) ||
    undefined;

  /** Commits on top of the branch, or of `from` (a force-push if need be), and gives the commit. */
  function commit(changes: Files, { branch = defaultBranch, message = "Change files", from = undefined } = {}): string {
    const parent = from ?? tip(branch) ?? tip();
    if (parent) {
      git(clone, "fetch", url, parent);
      git(clone, "checkout", "--force", "--detach", parent);
    }
    writeFiles(clone, changes);
    git(clone, "add", "--all", "--force");
    git(clone, "commit", "--allow-empty", "-m", message);
    git(clone, "push", "--force", url, `HEAD:refs/heads/${branch}`);
    return git(clone, "rev-parse", "HEAD");
  }

  /** Opens it as a run does. All runs share one cache. */
  async function open(overrides: Partial<RepositoryOptions> = {}) {
    const repository = await openRepository({
      remote: { url },
      cacheDir: join(dir, "cache"),
      runDir: mkdtempSync(join(dir, "run-")),
      author: BOT,
      hostEnv: process.env,
      redact: createRedactor([]),
      signal: new AbortController().signal,
      ...overrides,
    });
    opened.push(repository);
    return repository;
  }

  async function close(): Promise<void> {
    for (const repository of opened) await repository.close();
    await removeFolder(dir);
  }

  if (files) commit(files, { message: "Start the project" });
  return { dir, url, clone, tip, commit, open, close };
}

/** A real workspace, sandbox included, at the first commit of a new remote that holds these files. */
export async function temporaryWorkspace(files: Files, options: Partial<CheckoutOptions & RepositoryOptions> = {}) {
  const { policy = testPolicy(), protectedPaths = [".github/workflows/**"], packageCacheDir, ...overrides } = options;
  const origin = temporaryRemote(files);
  try {
    const repository = await origin.open(overrides);
    const base = await repository.fetch("refs/heads/main");
    const workspace = await repository.checkout(base, {
      policy,
      protectedPaths,
      packageCacheDir: packageCacheDir ?? join(origin.dir, "packages"),
    });
    return { origin, repository, workspace, base, close: origin.close };
  } catch (error) {
    await origin.close();
    throw error;
  }
}

export type TemporaryRemote = ReturnType<typeof temporaryRemote>;
export type TemporaryWorkspace = Awaited<ReturnType<typeof temporaryWorkspace>>;
