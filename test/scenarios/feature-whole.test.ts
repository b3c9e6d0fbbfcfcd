import { beforeAll, expect, test } from "@jest/globals";
import { markerOf } from "../../src/github/marker.ts";
import type { StandInRepository } from "../support/github/repository.ts";
import type { LoggedRequest } from "../support/github/server.ts";
import { asks, edit, idsIn, submit } from "../support/model/index.ts";
import { openShop } from "../support/projects/index.ts";
import {
  assignsScopes,
  builder,
  buildsDelivery,
  buildsNotice,
  FREE_AT_50,
  fixes,
  goesWell,
  NOTICE,
  ON_THE_PAGE,
  plans,
  WIDE_NOTICE,
  walks,
  writeDelivery,
} from "../support/scripts/index.ts";
import { type Shown, shown } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

// One run of every stage, whose first attempt has a fault for the UI review, one for QA and one for the swarm.

const CHARGE = {
  title: "An empty cart is charged for delivery",
  severity: "major",
  file: "delivery.js",
  line: 1,
  quote: "exports.delivery = (total) => (total >= 50 ? 0 : 5);",
  problem: "A total of 0 costs 5.",
  fix: "Charge nothing for a total of 0.",
};

const agrees = ({ prompt }) =>
  submit({ positions: idsIn(prompt).map((id) => ({ id, position: "real", argument: "Zero is below 50." })) });
const rules =
  (verdict: string) =>
  ({ prompt }) =>
    submit({ summary: "One fault.", rulings: idsIn(prompt).map((id) => ({ id, verdict, reason: "As argued." })) });

const scripts = {
  ...goesWell(),
  planner: plans(ON_THE_PAGE),
  backend: builder(buildsDelivery("total > 50"), fixes("50 is included now.", writeDelivery())),
  frontend: builder(buildsNotice(WIDE_NOTICE), fixes("It has no fixed width.", edit("page.html", WIDE_NOTICE, NOTICE))),
  qa: asks(
    walks([[FREE_AT_50]], ["failed", "not-checked"], { fix_agent: "backend" }),
    walks([], ["passed", "not-checked"]),
  ),
  scanner: submit({ findings: [CHARGE] }),
  prosecutor: agrees,
  defender: agrees,
  "team-lead": ({ firstPrompt }) =>
    firstPrompt.includes(CHARGE.title) ? asks(rules("open"), rules("fixed")) : assignsScopes,
  fixer: fixes("An empty cart is free.", writeDelivery("total === 0 || total >= 50")),
};

const { s } = useScenario({ scripts });
let repo: StandInRepository;
let run: Shown;
let openedAsDraft: boolean;

beforeAll(async () => {
  repo = openShop(s);
  s.hub.intercept(() => {
    openedAsDraft ??= repo.pulls[0]?.draft;
  });
  await repo.openIssue({ title: "Charge for delivery", body: "It is free from 50.", labels: ["orchestrate"] });
  await s.idle();
  run = shown(repo);
}, 900_000);

test("a label leads to a draft pull request that closes the issue and becomes ready", () => {
  expect(run.verdict).toMatch(/^Success/);
  expect(repo.reactions).toMatchObject([{ on: 1, content: "eyes" }]);
  expect(openedAsDraft).toBe(true);
  expect(repo.pulls).toMatchObject([{ title: "Charge for delivery below 50", base: "main", draft: false }]);
  expect(run.pull.body).toMatch(/^Closes #1\b/m);
  expect(run.pull.body).toContain("Delivery is free at a total of 50");
});

test("each builder and each fix round makes one commit, which the status names", () => {
  expect(run.history).toEqual([
    "Add the delivery charge",
    "Show the delivery notice",
    "F001 from ui-review, round 1",
    "Test the delivery charge",
    "F002 from qa, round 1",
    "F003 from swarm, round 1",
  ]);
  const fixes = run.commits.filter(({ subject }) => subject.startsWith("Fix: "));
  expect(fixes.map(({ subject }) => subject)).toEqual([
    "Fix: viewport-overflow on /",
    "Fix: Not met: Delivery is free at a total of 50",
    `Fix: ${CHARGE.title}`,
  ]);
  for (const { sha } of fixes) {
    expect(run.status).toMatch(new RegExp(`${sha.slice(0, 7)}\\s+cleared`));
  }
  expect(repo.file(run.pull.branch, "delivery.js")).toContain("total === 0 || total >= 50");
});

test("the checks are repeated on the last commit, which alone gets a verdict", () => {
  const head = run.pull.headSha.slice(0, 7);
  expect(run.status).toContain(`node --test passed (2 tests) on ${head}`);
  expect(run.status).toContain(`Delivery is free at a total of 50 · passed on ${head}`);
  expect(run.uiReview).toContain(`pictures of ${head}`);
  expect(run.check).toMatchObject({ name: "Orchestrate", status: "completed", conclusion: "success" });
  expect(repo.checkRuns.filter(({ conclusion }) => conclusion !== "neutral")).toEqual([run.check]);
});

test("the issue has one comment, and the pull request one each for the status, the UI review and the swarm", () => {
  const kinds = (number: number) => repo.botComments(number).map(({ body }) => markerOf(body).split(":")[0]);
  expect(kinds(1)).toEqual(["status"]);
  expect(kinds(run.pull.number)).toEqual(["status", "ui-review", "swarm"]);
  expect(run.uiReview).toContain(`fixed in ${run.commits[2].sha.slice(0, 7)} · measured`);
  expect(run.uiReview).toContain("F001 (major) viewport-overflow on / · #notice at 320 to");
  expect(run.swarm).toContain(CHARGE.title);
  expect(run.swarm).toContain("Zero is below 50.");
});

test("the reviewer sees the page, and is resumed with new pictures after the fix", () => {
  const [first, second, ...more] = s.model.requestsOf("ui-review");
  expect(first.prompt).toContain("viewport-overflow");
  expect(first.images.length).toBeGreaterThanOrEqual(3);
  expect(second).toMatchObject({ conversation: 0, ask: 1, prompt: expect.stringContaining("fix round 1 of 3") });
  expect(second.images.some((image) => !first.images.some((old) => old.equals(image)))).toBe(true);
  expect(more).toEqual([]);
});

test("every picture is on the side ref, and the branch has only the work", () => {
  const bodies = repo.botComments(run.pull.number).map(({ body }) => body);
  const links = [...bodies.join("\n").matchAll(/\/blob\/(\w{40})\/(\w+\.png)\?raw=true/g)];
  expect(links.length).toBeGreaterThanOrEqual(6);
  const kept = repo.commits("refs/orchestrate/pictures/1").map(({ sha }) => sha);
  for (const [, commit, name] of links) {
    expect(kept).toContain(commit);
    expect(repo.bytes(commit, name).subarray(1, 4).toString()).toBe("PNG");
  }
  expect(Object.keys(repo.refs()).filter((ref) => !ref.startsWith("refs/pull/"))).toEqual([
    "refs/heads/main",
    `refs/heads/${run.pull.branch}`,
    "refs/orchestrate/pictures/1",
  ]);
  expect(repo.diff(run.pull.branch).map(({ filename }) => filename)).toEqual([
    "delivery.js",
    "page.html",
    "server.js",
    "test/delivery.test.js",
  ]);
});

/** An edit that shows a stage under way and no newly ended one. A slower machine makes more of them. */
function isProgress(write: LoggedRequest, index: number, writes: LoggedRequest[]): boolean {
  if (write.route !== "issues/update-comment") return false;
  const text = (request: LoggedRequest) => String(request.body.body);
  if (/^### .*under way/.test(text(write))) return true;
  const ended = (request: LoggedRequest) => text(request).match(/&nbsp;(?:✓|\((?!running|skipped)\w+\))/g)?.length;
  const before = writes.slice(0, index).findLast(({ path }) => path === write.path);
  return text(write).startsWith("### Running") && before !== undefined && ended(before) === ended(write);
}

test("the run makes at most 40 content-creating requests, periodic progress aside", () => {
  const counted = s.hub.writes.filter((...write) => !isProgress(...write));
  expect(counted.length).toBeGreaterThan(20);
  expect(counted.length).toBeLessThanOrEqual(40);
});
