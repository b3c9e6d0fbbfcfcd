import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "@jest/globals";
import { resolvedByPeople } from "../../../src/app/publish/review.ts";
import { type Publishing, publishing } from "../../support/github/publishing.ts";
import { type GitHubStandIn, startGitHub } from "../../support/github/stand-in.ts";
import { finding, record, stage, successfulRun } from "../../support/records.ts";

const SOURCE = Array.from({ length: 30 }, (_, index) => `step(${index + 1});\n`).join("");
const CHANGED = SOURCE.replace("step(5)", "risky(5)").replace("step(25)", "risky(25)");
const PULL = 2;

let hub: GitHubStandIn;
let at: Publishing;
let runs = 0;

const on = (id, line, overrides = {}) =>
  finding({ id, title: `Fault ${id}`, location: { file: "a.js", line }, ...overrides });
const RISKY = on("F001", 5, { before: "risky(5);", after: "safe(5);" });
const OUTSIDE = on("F002", 15);

function review(findings, overrides = {}, commit = at.repo.pull().headSha) {
  const swarm = { ...successfulRun().stages.find(({ kind }) => kind === "swarm").swarm, commit };
  const git = { ...record().git, branch: "patch", sourceRef: `refs/pull/${PULL}/head`, head: commit };
  const stages = [stage("swarm", "swarm", { status: "partial", swarm, findings })];
  return record({
    id: `run-${++runs}`,
    pipeline: "review",
    mayCommit: false,
    status: "partial",
    git,
    stages,
    ...overrides,
  });
}
const publish = (run) => at.publisher({ thread: PULL, pullNumber: PULL, loadState: async () => undefined }).flush(run);

beforeAll(async () => {
  hub = await startGitHub();
});
afterAll(() => hub.close());
beforeEach(async () => {
  at = await publishing(hub);
  await at.repo.push("main", { "a.js": SOURCE, "one.txt": "old" });
  await at.repo.openPull({ branch: "patch", fork: true, files: { "a.js": CHANGED, "one.txt": "new" } });
});
afterEach(async () => {
  await at.close();
  expect(hub.violations.splice(0)).toEqual([]);
});

test("a fork gets one review: suggestions on the diff, and the rest in its body", async () => {
  const oneLine = on("F003", 1, { location: { file: "one.txt", line: 1 }, before: "new", after: "newer" });
  const acrossHunks = on("F004", 7, {
    location: { file: "a.js", line: 7, endLine: 24 },
    before: "step(7);",
    after: "",
  });
  await publish(review([RISKY, OUTSIDE, oneLine, acrossHunks, on("F005", 25, { status: "dismissed" })]));
  const comments = at.repo.reviewComments(PULL);
  expect(
    comments.map(({ path, startLine, line, body }) => [path, startLine, line, body.includes("```suggestion")]),
  ).toEqual([
    ["a.js", undefined, 5, true],
    ["one.txt", undefined, 1, true],
    ["a.js", 7, 8, false],
  ]);
  expect(at.repo.reviews(PULL)).toMatchObject([{ state: "commented", body: expect.stringContaining("Fault F002") }]);
  expect(at.repo.checkRuns).toMatchObject([{ headSha: at.repo.pull().headSha }]);
  expect(at.repo.pull().requestedReviewers).toEqual([]);
});

test("when GitHub still refuses an anchor, every finding goes in the body", async () => {
  hub.fail({ route: "pulls/create-review", status: 422 });
  await publish(review([RISKY, OUTSIDE]));
  expect(at.repo.reviews(PULL)).toMatchObject([{ body: expect.stringMatching(/Fault F001[\s\S]*Fault F002/) }]);
});

test("a finding follows its code when the head moved during the review", async () => {
  const scanned = at.repo.pull().headSha;
  await at.repo.push(`refs/pull/${PULL}/head`, { "a.js": `first();\n${CHANGED.replace("risky(25)", "other(25)")}` });
  await publish(review([RISKY, on("F002", 25, { before: "risky(25);", after: "safe(25);" })], {}, scanned));
  expect(at.repo.reviewComments(PULL)).toMatchObject([
    { line: 6, body: expect.stringContaining("```suggestion\nsafe(5);") },
  ]);
  expect(at.repo.reviews(PULL)[0].body).toContain("Fault F002");
});

test("a second review repeats nothing though lines moved, and edits the one debate", async () => {
  hub.fail({ route: "pulls/create-review", when: "after" });
  await publish(review([RISKY, OUTSIDE]));
  await at.repo.push(`refs/pull/${PULL}/head`, { "a.js": `first();\n${CHANGED}` });
  const again = [on("F001", 6), on("F002", 16)];
  await publish(review(again));
  expect(at.repo.reviews(PULL)).toHaveLength(1);
  await publish(review([...again, on("F003", 1)]));
  expect(at.repo.reviewComments(PULL).map(({ line }) => line)).toEqual([5, 1]);
  expect(at.repo.reviews(PULL)[1].body).not.toContain("F002");
  expect(at.repo.botComments(PULL).filter(({ body }) => body.includes("### Swarm review"))).toHaveLength(1);
});

test("a fixed finding's thread is resolved, and the finding is raised again if it comes back", async () => {
  const stays = on("F002", 25);
  await publish(review([RISKY, stays]));
  await publish(review([], { earlierFindings: [{ ...RISKY, status: "fixed" }, stays] }));
  expect(at.repo.reviewComments(PULL).map(({ resolvedBy }) => resolvedBy)).toEqual([hub.botLogin, undefined]);
  expect(await resolvedByPeople(at.client, PULL)).toEqual([]);
  await publish(review([RISKY, stays]));
  expect(at.repo.reviewComments(PULL).map(({ line }) => line)).toEqual([5, 25, 5]);
});

test("what people resolved is not raised again, and only a writer's word waives it", async () => {
  const findings = [RISKY, on("F002", 25)];
  await publish(review(findings));
  const [first, second] = at.repo.reviewComments(PULL);
  await at.repo.resolveThread(first.id);
  await at.repo.resolveThread(second.id, { by: "outsider" });
  await publish(review(findings));
  expect(at.repo.reviews(PULL)).toHaveLength(1);
  expect(await resolvedByPeople(at.client, PULL)).toEqual([{ key: RISKY.key, by: "maintainer" }]);
});

test("feedback is answered once: in its thread, or together in one comment", async () => {
  const { comments } = await at.repo.review(PULL, {
    comments: [5, 25].map((line) => ({ path: "a.js", line, body: "Why?" })),
  });
  const replies = [
    ...comments.map(({ id }) => ({ id: String(id), text: "Renamed" })),
    { id: "a", text: "First" },
    { id: "b", text: "Second" },
  ];
  const run = record({ status: "unchanged", replies });
  await publish(run);
  await publish(run);
  expect(at.repo.reviewComments(PULL).slice(2)).toMatchObject(comments.map(({ id }) => ({ inReplyTo: id })));
  expect(at.repo.botComments(PULL).map(({ body }) => /First[\s\S]*Second/.test(body))).toEqual([true, false]);
});
