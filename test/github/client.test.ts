import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "@jest/globals";
import { Stop } from "../../src/core/fault.ts";
import { GitHubApp } from "../../src/github/app.ts";
import { withMarker } from "../../src/github/marker.ts";
import type { GitHubRepository } from "../../src/github/repository.ts";
import { type GitHubStandIn, type StandInRepository, startGitHub } from "../support/github/stand-in.ts";

const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
let hub: GitHubStandIn;
let repo: StandInRepository;
let app: GitHubApp;
let client: GitHubRepository;
let waits: number[];
let count = 0;

const sent = (route) => hub.requests.filter((request) => request.route === route);

beforeAll(async () => {
  hub = await startGitHub({ apiPrefix: "/api/v3" });
});
afterAll(() => hub.close());
beforeEach(() => {
  const users = { owner: "admin", keeper: "maintain", sorter: "triage" };
  const files = { "README.md": "one\ntwo\n", "docs/a b#ü.md": "hello" };
  repo = hub.createRepository({ name: `shop-${++count}`, defaultBranch: "trunk", files, users, teams: ["web"] });
  waits = [];
  app = new GitHubApp({ ...hub.credentials, wait: async (ms) => void waits.push(ms) });
  client = app.repository(repo.address);
  hub.requests.length = 0;
});
afterEach(() => expect(hub.violations.splice(0)).toEqual([]));

describe("when GitHub fails", () => {
  test.each([
    ["a 502 after the comment was created", { when: "after" }, 1],
    ["a connection cut after the comment was created", { when: "after", kind: "cut" }, 1],
    ["502s before it was created", { times: 2 }, 3],
    ["a secondary rate limit", { kind: "rate-limit" }, 2],
  ])("%s leaves one comment", async (_name, failure, posts) => {
    const { number } = await repo.openIssue();
    hub.fail({ route: "issues/create-comment", ...failure });
    const comment = await client.issues.commentOnce(number, "greeting", "Hello");
    expect(repo.comments(number).map(({ id }) => id)).toEqual([comment.id]);
    expect(sent("issues/create-comment")).toHaveLength(posts);
  });

  test("a rate limit is waited out for as long as it says, or else a minute", async () => {
    hub.fail({ route: "repos/get", kind: "rate-limit", retryAfter: 7 });
    hub.fail({ route: "repos/get", kind: "rate-limit", retryAfter: null, status: 429 });
    expect((await client.get()).defaultBranch).toBe("trunk");
    expect(waits).toEqual([7000, 60_000]);
  });

  test("a read is retried, and an outage that lasts is named", async () => {
    hub.fail({ route: "repos/get", times: 7 });
    await expect(client.get()).rejects.toMatchObject({ code: "github-unavailable", status: 502 });
    expect((await client.get()).private).toBe(true);
  });

  test("a fault that GraphQL reports with status 200 is a fault", async () => {
    await expect(client.pulls.markReady({ nodeId: "PR_gone" })).rejects.toMatchObject({ code: "github-not-found" });
  });

  test("the guard is asked again after a wait, and its error stops the write", async () => {
    const { number } = await repo.openIssue();
    const lost = new Stop("handed-back", "The lease is lost");
    const beforeWrite = async () => {
      if (waits.length > 0) throw lost;
    };
    hub.fail({ route: "issues/create-comment", kind: "rate-limit" });
    await expect(app.repository(repo.address, { beforeWrite }).issues.commentOnce(number, "k", "x")).rejects.toBe(lost);
    expect(repo.comments(number)).toEqual([]);
  });

  test("an abort ends a wait with its own reason", async () => {
    const controller = new AbortController();
    const patient = new GitHubApp({ ...hub.credentials, wait: undefined });
    hub.fail({ route: "repos/get", kind: "rate-limit", retryAfter: 3000 });
    const reading = patient.repository(repo.address, { signal: controller.signal }).get();
    await hub.until(() => sent("repos/get")[0]?.status);
    controller.abort(new Stop("cancelled", "Cancelled"));
    await expect(reading).rejects.toBe(controller.signal.reason);
  });
});

describe("credentials", () => {
  test("one token serves many requests, and an expired one is replaced", async () => {
    await Promise.all([client.get(), client.get(), client.get()]);
    expect(sent("apps/create-installation-access-token")).toHaveLength(1);
    hub.expireTokens();
    expect((await client.get()).archived).toBe(false);
    expect(sent("apps/create-installation-access-token")).toHaveLength(2);
  });

  test("git gets a new token each time, for this repository's contents only", async () => {
    expect(await client.remote.token()).not.toBe(await client.remote.token());
    expect(hub.tokens.at(-1).repositories).toEqual([repo.address.repo]);
    expect(hub.tokens.at(-1).permissions).toEqual({ contents: "write", metadata: "read" });
  });

  test.each([
    ["base64", (pem) => Buffer.from(pem).toString("base64")],
    ["one line with \\n", (pem) => `"${pem.replaceAll("\n", "\\n")}"`],
    ["CRLF", (pem) => pem.replaceAll("\n", "\r\n")],
    ["spaces for line ends", (pem) => pem.replaceAll("\n", " ")],
  ])("a key stored as %s works", async (_name, store) => {
    const stored = new GitHubApp({ ...hub.credentials, privateKey: store(hub.credentials.privateKey) });
    expect((await stored.details()).slug).toBe("orchestrate");
  });

  test("a key that is not one is refused with the cure", () => {
    expect(() => new GitHubApp({ appId: 1, privateKey: "key.pem" })).toThrow("private key cannot be read");
  });

  test("the bot's address holds its user id, not the App's", async () => {
    const { email, appId } = await app.identity(hub.installationId);
    expect(email).toMatch(/^\d+\+orchestrate\[bot\]@users\.noreply\.127\.0\.0\.1$/);
    expect(email).not.toContain(String(appId));
  });
});

test("only admins, maintainers and writers can write", async () => {
  const logins = ["owner", "keeper", "maintainer", "sorter", "outsider", "ghost"];
  expect(await Promise.all(logins.map((login) => client.canWrite(login)))).toEqual([
    true,
    true,
    true,
    false,
    false,
    false,
  ]);
});

test("a copied marker is not ours, and ours is found on a later page", async () => {
  const { number } = await repo.openIssue();
  await repo.comment(number, withMarker("Mine", "a --> ü"));
  await repo.comment(number, withMarker("Mine", "a --> ü"), { by: "other[bot]" });
  for (let i = 0; i < 100; i++) await repo.comment(number, "Me too", { by: null });
  await client.issues.commentOnce(number, "a --> ü", "Hello");
  await client.issues.commentOnce(number, "a --> ü", "Hello again");
  expect(repo.botComments(number).map(({ body }) => body)).toEqual([expect.stringMatching(/^Hello\n\n<!--[^>]*-->$/)]);
});

test("files are read from the default branch, whatever their name or size", async () => {
  const large = Buffer.alloc(1024 * 1024 + 1, "x");
  await repo.push("trunk", { "large.bin": large });
  await repo.push("other", { "README.md": "changed" });
  expect(String(await client.readFile("docs/a b#ü.md"))).toBe("hello");
  expect(String(await client.readFile("README.md"))).toBe("one\ntwo\n");
  expect((await client.readFile("large.bin")).equals(large)).toBe(true);
  expect(await client.readFile("docs")).toBeUndefined();
  expect(await client.listFolder("docs")).toEqual(["docs/a b#ü.md"]);
  expect(await client.listFolder("absent")).toEqual([]);
});

test("an empty repository has no files and no branch", async () => {
  const empty = app.repository(hub.createRepository({ name: "empty" }).address);
  expect(await empty.listFolder("docs")).toEqual([]);
  expect(await empty.branchHead("main")).toBeUndefined();
});

test.each(["a#2", "a+b", "T@x", "feat/ü"])("the branch %s and its pull request are found", async (branch) => {
  await repo.openPull({ branch, files: { a: "fork" }, fork: true });
  expect(await client.pulls.openForBranch(branch)).toBeUndefined();
  const pull = await repo.openPull({ branch, files: { a: "1" } });
  expect(await client.branchHead(branch)).toBe(pull.headSha);
  expect(await client.pulls.openForBranch(branch)).toMatchObject({ number: pull.number, fromFork: false, own: false });
});

test("a pull request whose fork was deleted is still a fork's", async () => {
  const { number } = await repo.openPull({ branch: "patch", files: { a: "1" }, fork: true });
  repo.deleteFork(number);
  expect((await client.pulls.get(number)).fromFork).toBe(true);
});

test("threads come with their replies and who resolved them", async () => {
  const { number } = await repo.openPull({ branch: "b", files: { "README.md": "one\nTWO\n" } });
  const { comments } = await repo.review(number, {
    comments: [1, 2].map((line) => ({ path: "README.md", line, body: "Why?" })),
  });
  hub.fail({ route: "pulls/create-reply-for-review-comment", when: "after" });
  await client.reviews.replyOnce(number, comments[0].id, "answer", "Because");
  await repo.resolveThread(comments[1].id);
  expect(await client.reviews.threads(number)).toMatchObject([
    {
      id: comments[0].id,
      resolved: false,
      comments: [
        { line: 1, own: false },
        { own: true, key: "answer" },
      ],
    },
    { id: comments[1].id, resolved: true, resolvedBy: "maintainer" },
  ]);
});

test("one reviewer that GitHub refuses does not stop the others", async () => {
  const { number } = await repo.openPull({ branch: "b", files: { a: "1" } });
  const names = ["maintainer", "outsider", "owner", "acme/web", "acme/unknown", "elsewhere/web"];
  const refused = await client.pulls.requestReviewers(number, names);
  expect(refused.sort()).toEqual(["acme/unknown", "elsewhere/web", "maintainer", "outsider"]);
  expect(repo.pull(number)).toMatchObject({ requestedReviewers: ["owner"], requestedTeams: ["web"] });
});

test("a failed check comes with its annotations and the part of the log that failed", async () => {
  const lines = [
    ...Array(5000).fill("installing"),
    "\u001b[31mFAIL\u001b[0m cart.test.js",
    "##[error]Exit code 1",
    "Post job cleanup.",
  ];
  const log = lines.map((line) => `2026-01-01T00:00:00.0000000Z ${line}\r\n`).join("");
  await repo.failCheck("trunk", {
    name: "test",
    log,
    annotations: [{ path: "cart.js", line: 3, message: "Expected 2" }],
  });
  await repo.failCheck("trunk", { name: "retried" });
  await repo.passCheck("trunk", { name: "retried" });
  await repo.failCheck("trunk", { name: "expired" });
  const own = { name: "Ours", commit: repo.head("trunk"), externalId: "1" };
  await client.checks.ensure(own, { conclusion: "failure", title: "Failed", summary: "é".repeat(40_000), actions: [] });
  const [expired, failed, ...rest] = await client.checks.failures(repo.head("trunk"));
  expect(rest).toEqual([]);
  expect(expired.output).toContain("The log could not be read");
  expect(failed.output).toMatch(
    /cart\.js:3: failure: Expected 2\n\nLog:\n(installing\n)+FAIL cart\.test\.js\n##\[error\]Exit code 1$/,
  );
  expect(failed.output.length).toBeLessThan(2000);
});

test("failed commit statuses count as checks, by their newest report, and are skipped without the permission", async () => {
  const sha = repo.head("trunk");
  for (let index = 0; index < 100; index++)
    repo.state.statuses.push({ id: index, sha, state: "success", context: `job ${index}` });
  await repo.reportStatus("trunk", "failure", { context: "retried" });
  await repo.reportStatus("trunk", "success", { context: "retried" });
  await repo.reportStatus("trunk", "pending", { context: "approval" });
  await repo.reportStatus("trunk", "error", { context: "lint", description: "2 problems" });
  expect(await client.checks.list(sha)).toEqual([{ name: "lint", completed: true, failed: true }]);
  expect(await client.checks.failures(sha)).toEqual([{ name: "lint", output: "2 problems\n\nIt has no log." }]);

  await repo.failCheck("trunk", { name: "build" });
  hub.fail({ route: "repos/get-combined-status-for-ref", status: 403 });
  expect(await client.checks.list(sha)).toMatchObject([{ name: "build" }]);
});

test("a sub-issue is opened and linked once, also when the answers are lost", async () => {
  const parent = await repo.openIssue();
  hub.fail({ route: /^issues\/(create|add-sub-issue)$/, when: "after", times: 2 });
  const child = { key: "ticket", title: "😀".repeat(300), body: "Do it" };
  expect(await client.issues.createSubIssue(parent.number, child)).toMatchObject({ number: 2, linked: true });
  expect(await client.issues.createSubIssue(parent.number, child)).toMatchObject({ number: 2, linked: true });
  expect(repo.issues.map((issue) => issue.parent)).toEqual([undefined, 1]);
});

test("reacting twice leaves one reaction, and a deleted comment is no error", async () => {
  const { number } = await repo.openIssue();
  const { id } = await repo.comment(number, "Go");
  await client.issues.react({ comment: id }, "eyes");
  await client.issues.react({ comment: id }, "eyes");
  await client.issues.react({ comment: 1 }, "eyes");
  expect(repo.reactions).toMatchObject([{ on: id, content: "eyes" }]);
});

describe("attached pictures", () => {
  async function attach(bytes, options = {}) {
    const address = repo.attach(bytes);
    const { number } = await repo.openIssue({ body: `![mock-up](${address})` });
    return client.fetchAttachment(address, { thread: number, ...options });
  }

  test("one in a private repository is fetched without a token", async () => {
    expect(await attach(PNG)).toEqual({ bytes: PNG });
  });

  test("so is one in a review's text or in an inline comment", async () => {
    const { number } = await repo.openPull({ branch: "topic", files: { "a.txt": "a\n" } });
    const [inBody, inline] = [repo.attach(PNG), repo.attach(PNG)];
    await repo.review(number, {
      body: `![](${inBody})`,
      comments: [{ path: "a.txt", line: 1, body: `![](${inline})` }],
    });
    for (const address of [inBody, inline]) {
      expect(await client.fetchAttachment(address, { thread: number })).toMatchObject({ bytes: PNG });
    }
  });

  test("one that is too large is said to be missing", async () => {
    expect(await attach(PNG, { maxBytes: 10 })).toEqual({ missing: "It is larger than 10 bytes." });
  });

  test("another server is never asked", async () => {
    const other = await startGitHub();
    const address = other.createRepository({ private: false }).attach(PNG);
    const result = await client.fetchAttachment(address);
    await other.close();
    expect(result).toEqual({ missing: "It is not hosted on GitHub." });
    expect(other.requests).toEqual([]);
  });
});
