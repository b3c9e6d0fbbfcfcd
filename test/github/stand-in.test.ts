import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterEach, beforeEach, expect, test } from "@jest/globals";
import { GitHubApp } from "../../src/github/app.ts";
import type { GitHubRepository } from "../../src/github/repository.ts";
import { tempDir } from "../support/folders.ts";
import { GIT_ENV } from "../support/github/bare-git.ts";
import { type GitHubStandIn, type StandInRepository, startGitHub } from "../support/github/stand-in.ts";

let hub: GitHubStandIn;
let repo: StandInRepository;
let client: GitHubRepository;
let dir: string;

beforeEach(async () => {
  hub = await startGitHub();
  repo = hub.createRepository({ files: { "a.txt": "one\n" } });
  client = new GitHubApp(hub.credentials).repository(repo.address);
  dir = tempDir();
});
afterEach(async () => {
  await hub.close();
});

async function cloneWith(token) {
  const header = `http.extraHeader=Authorization: Basic ${btoa(`x-access-token:${token}`)}`;
  const settings = ["-c", header, "-c", "user.name=bot", "-c", "user.email=bot@example.com"];
  const options = { cwd: dir, env: { ...GIT_ENV, GIT_TERMINAL_PROMPT: "0" } };
  const git = (...args) => promisify(execFile)("git", [...settings, ...args], options);
  await git("clone", client.remote.url, ".");
  const push = async (path, branch) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), branch);
    await git("add", ".");
    await git("commit", "-m", `Write ${path}`);
    await git("push", "origin", `HEAD:refs/heads/${branch}`);
  };
  return { git, push };
}

test("a push moves its pull request, and a forced one is a violation", async () => {
  const { git, push } = await cloneWith(await client.remote.token());
  await push("b.txt", "work");
  const pull = await repo.openPull({ branch: "work" });
  await push("c.txt", "work");
  await hub.delivered();
  expect(repo.commits("work").map(({ subject }) => subject)).toEqual(["Write b.txt", "Write c.txt"]);
  expect([pull.headSha, repo.head("refs/pull/1/head")]).toEqual([repo.head("work"), repo.head("work")]);
  expect(JSON.parse(hub.deliveries.at(-1).body)).toMatchObject({ action: "synchronize", sender: { type: "Bot" } });
  expect(hub.violations).toEqual([]);
  await git("push", "--force", "origin", "HEAD~:refs/heads/work");
  expect(hub.violations).toEqual(["The App force-pushed refs/heads/work"]);
});

test("git refuses a protected branch, a workflow, an archived repository and an expired token", async () => {
  const { git, push } = await cloneWith(await client.remote.token());
  repo.protect("release/*");
  await expect(push("b.txt", "release/1")).rejects.toThrow("GH013");
  await expect(push(".github/workflows/ci.yml", "work")).rejects.toThrow("without `workflows` permission");
  repo.archived = true;
  await expect(push("c.txt", "work")).rejects.toThrow("archived");
  hub.expireTokens();
  await expect(git("fetch")).rejects.toThrow(/Username|Authentication/);
  expect(Object.keys(repo.refs())).toEqual(["refs/heads/main"]);
});

test("an unknown route and a request outside GitHub's description are violations", async () => {
  await client.get();
  await repo.openIssue();
  const headers = { authorization: `token ${hub.tokens[0].token}` };
  const post = async (path, body) =>
    (await fetch(`${hub.url}/repos/acme/shop/${path}`, { method: "POST", headers, body: JSON.stringify(body) })).status;
  expect(await post("forks", {})).toBe(404);
  expect(await post("issues/1/comments", { body: "Hello", colour: "red" })).toBe(422);
  expect(await post("issues/1/comments", { body: "x".repeat(65_537) })).toBe(422);
  expect(hub.violations).toHaveLength(3);
  await expect(hub.until(() => true)).rejects.toThrow("Unknown route: POST /repos/acme/shop/forks");
});

test("one anchor outside the diff fails the whole review", async () => {
  const { number, headSha } = await repo.openPull({ branch: "work", files: { "a.txt": "two\n" } });
  const comments = [1, 2].map((line) => ({ key: `k${line}`, path: "a.txt", line, body: "Why?" }));
  const review = client.reviews.submitOnce(number, { key: "k", commit: headSha, body: "Findings", comments });
  await expect(review).rejects.toMatchObject({
    status: 422,
    detail: expect.stringContaining("Line could not be resolved"),
  });
  expect(repo.reviewComments(number)).toEqual([]);
});

test("a repository is made from a folder, and people force-push and merge", async () => {
  mkdirSync(join(dir, "node_modules"));
  for (const name of ["node_modules/x.js", "ü b.js"]) writeFileSync(join(dir, name), "1");
  const other = hub.createRepository({ name: "other", folder: dir, files: { "extra.md": "x" } });
  const { number } = await other.openPull({ branch: "work", files: { "first.md": "1" } });
  await other.push("work", { "second.md": "2", "extra.md": null }, { force: true });
  await other.merge(number);
  expect(other.files("main")).toEqual(["second.md", "ü b.js"]);
  expect(other.pull()).toMatchObject({ merged: true, state: "closed" });
});
