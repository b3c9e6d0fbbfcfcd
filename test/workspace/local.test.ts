import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "@jest/globals";
import { Clone } from "../../src/cli/local/clone.ts";
import { findLocalRepository, listUncommitted, listWorkingFiles } from "../../src/workspace/local.ts";
import { writeFiles } from "../support/folders.ts";
import { git, type TemporaryRemote, temporaryRemote } from "../support/git.ts";
import { testPolicy } from "../support/sandbox.ts";
import { commit, sh } from "./writer.ts";

let origin: TemporaryRemote;
let root: string;
let env: Record<string, string>;
beforeEach(() => {
  origin = temporaryRemote({ "src/a.txt": "a\n", "gone.txt": "", ".gitignore": "*.log\n" }, "develop");
  origin.commit({ "src/a.txt": "b\n" });
  root = join(origin.dir, "my projéct");
  git(origin.dir, "clone", "--depth=1", `file://${origin.url}`, root);
  env = { PATH: process.env.PATH, HOME: origin.dir, GIT_CONFIG_NOSYSTEM: "1", GIT_CEILING_DIRECTORIES: origin.dir };
});
afterEach(() => origin.close());

test("describes the repository that holds a folder", async () => {
  git(root, "switch", "-c", "feat/ü");
  const found = { root, branch: "feat/ü", head: origin.tip(), defaultBranch: "develop", identity: undefined };
  expect(await findLocalRepository(join(root, "src"), env)).toEqual(found);
  writeFiles(origin.dir, { ".gitconfig": "[user]\nname = maintainer\nemail = maintainer@example.com\n" });
  git(root, "switch", "--detach");
  const identity = { name: "maintainer", email: "maintainer@example.com" };
  expect(await findLocalRepository(root, env)).toEqual({ ...found, branch: undefined, identity });
});

test("tells a folder without a repository from one without a commit", async () => {
  writeFiles(origin.dir, { "plain/a.txt": "" });
  const plain = join(origin.dir, "plain");
  await expect(findLocalRepository(plain, env)).rejects.toMatchObject({ code: "not-a-repository" });
  git(plain, "init", "--initial-branch=first");
  expect(await findLocalRepository(plain, env)).toMatchObject({ branch: "first", head: undefined });
});

test("lists the files that are there now", async () => {
  writeFiles(root, { "gone.txt": null, "né w.txt": "", "x.log": "" });
  expect(await listUncommitted(root, env)).toEqual(["gone.txt", "né w.txt"]);
  writeFiles(root, { "node_modules/x.js": "" });
  expect(await listWorkingFiles(root, env)).toEqual([".gitignore", "né w.txt", "src/a.txt"]);
});

test("a shallow clone serves as the remote, and keeps its files, its head and its hooks out of it", async () => {
  const ran = join(origin.dir, "ran");
  git(root, "switch", "--detach");
  git(root, "commit", "--allow-empty", "-m", "Only here");
  const detached = git(root, "rev-parse", "HEAD");
  git(root, "config", "receive.denyCurrentBranch", "updateInstead");
  writeFiles(root, { "src/a.txt": "unsaved\n", ".git/hooks/pre-receive": { executable: `#!/bin/sh\ntouch ${ran}\n` } });
  const repository = await origin.open({ remote: { url: root } });
  expect([await repository.fetch("HEAD"), await repository.fetch(detached)]).toEqual([detached, detached]);
  const workspace = await repository.checkout(detached, {
    policy: testPolicy(),
    protectedPaths: [],
    packageCacheDir: join(origin.dir, "packages"),
  });
  const head = await commit(workspace, "git log; echo ours > src/a.txt");
  expect(await repository.push(head, "refs/heads/work")).toEqual({ kind: "pushed" });
  expect(git(root, "rev-parse", "work", "HEAD")).toBe(`${head}\n${detached}`);
  expect(readFileSync(join(root, "src/a.txt"), "utf8")).toBe("unsaved\n");
  git(root, "switch", "--force", "develop");
  expect((await repository.push(head, "refs/heads/develop")).kind).toBe("refused");
  expect(existsSync(ran)).toBe(false);
});

/** Makes git treat every repository as another user's, which needs no second account. */
function disown(folder) {
  const realGit = execFileSync("sh", ["-c", "command -v git"]).toString().trim();
  writeFiles(origin.dir, {
    "bin/git": { executable: `#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec ${realGit} "$@"\n` },
  });
  env.PATH = `${origin.dir}/bin:${env.PATH}`;
  return folder;
}

const cloneWith = (...flags) => git(origin.dir, "clone", ...flags, `file://${origin.url}`, "other");

test.each([
  ["a linked working tree", (other) => git(root, "worktree", "add", other)],
  ["a sparse clone with its git directory elsewhere", () => cloneWith("--sparse", "--separate-git-dir=apart")],
  ["a clone that borrows its objects", () => cloneWith("--reference", origin.url)],
  [
    "a partial clone",
    () => {
      git(origin.url, "config", "uploadpack.allowFilter", "true");
      cloneWith("--filter=blob:none");
    },
  ],
  [
    "a SHA-256 repository",
    (other) => {
      git(origin.dir, "init", "--object-format=sha256", other);
      writeFiles(other, { "src/a.txt": "b\n" });
      git(other, "add", ".");
      git(other, "commit", "-m", "Start");
    },
  ],
  [
    "another user's clone that safe.directory allows",
    (other) => {
      cloneWith();
      writeFiles(origin.dir, { ".gitconfig": `[safe]\ndirectory = ${disown(other)}\n` });
    },
  ],
])("a run can work in %s", async (_, make) => {
  const other = join(origin.dir, "other");
  make(other);
  const { head } = await findLocalRepository(other, env);
  expect(await new Clone(other, env).resolve("HEAD")).toBe(head);
  const repository = await origin.open({ remote: { url: other }, hostEnv: env });
  const options = { policy: testPolicy(), protectedPaths: [], packageCacheDir: join(origin.dir, "packages") };
  const workspace = await repository.checkout(await repository.fetch("HEAD"), options);
  const made = await commit(workspace, "echo c >> src/a.txt");
  expect(await sh(workspace.tree, "git status --porcelain; git rev-parse HEAD")).toBe(made);
  expect(await repository.push(made, "refs/heads/work")).toEqual({ kind: "pushed" });
  expect(git(other, "show", "work:src/a.txt")).toBe("b\nc");
});

test("another user's clone is refused with the cure until safe.directory allows it", async () => {
  const remedy = expect.stringContaining("git config --global --add safe.directory");
  await expect(findLocalRepository(disown(root), env)).rejects.toMatchObject({ remedy });
  const allowed = { ...env, GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "safe.directory", GIT_CONFIG_VALUE_0: root };
  expect(await findLocalRepository(root, allowed)).toMatchObject({ root });
});
