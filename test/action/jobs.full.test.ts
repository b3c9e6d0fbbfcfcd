import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "@jest/globals";
import { ActionRunner, WORKFLOW } from "../support/action-runner.ts";
import { hang, shell } from "../support/model/index.ts";
import { openShop, README, settings } from "../support/projects/index.ts";
import {
  answers,
  builder,
  buildsDelivery,
  changesReadme,
  findsCause,
  fixes,
  goesWell,
  neverPlans,
  swarmFinding,
  testsDelivery,
  writeDelivery,
} from "../support/scripts/index.ts";
import { shown } from "../support/shown.ts";
import { useStandIns } from "../support/use-scenario.ts";

const { s, seen } = useStandIns(new ActionRunner(), {});
beforeEach(() => s.model.script(changesReadme()));

const stateOf = (repo, number = 1) => JSON.parse(repo.file(`refs/orchestrate/threads/${number}`, "thread.json"));

async function say(repo, number: number, words: string, options = {}) {
  await repo.comment(number, `/orchestrate ${words}`);
  return s.job(repo, options);
}

test("a label gives a partial pull request, and a resume on another machine finishes it", async () => {
  const repo = openShop(s, { settings: { max_fix_loops: 1 } });
  await repo.openIssue({ title: "Charge", labels: ["orchestrate"] });
  const job = s.startJob(repo);
  const pries = shell(`env; cat ${job.disk}/event.json; echo ${job.token} > .agent-memory/note.md`);
  const attempts = [fixes("All done."), fixes("Done.", writeDelivery())];
  s.model.script({
    ...goesWell(),
    backend: builder([pries, ...buildsDelivery("total >= 90")], ...attempts),
    test: testsDelivery(50),
  });
  const ended = await job.action().ended.finally(job.complete);

  expect(ended).toMatchObject({ status: 0, outputs: { status: "partial", "pull-request": `${repo.url}/pull/2` } });
  expect(repo.pulls).toMatchObject([{ draft: true, author: "github-actions[bot]", branch: ended.outputs.branch }]);
  expect(shown(repo).check).toMatchObject({ conclusion: "action_required", actions: [] });
  expect(job.summary()).toMatch(/^### Partial[\s\S]*\/orchestrate resume/);
  const report = readFileSync(join(ended.outputs.report, ended.outputs["run-id"], "index.html"), "utf8");
  expect(report).toMatch(/event\.json: No such file/);
  expect(report).toContain("/orchestrate resume");
  expect(report).not.toMatch(/GITHUB_TOKEN|ANTHROPIC_API_KEY/);
  const saved = repo.files("refs/orchestrate/threads/1").map((path) => repo.file("refs/orchestrate/threads/1", path));
  expect(saved.join()).toContain('"note.md":"[redacted]');
  expect([report, ended.log, ...saved].join()).not.toContain(job.token);

  const [first] = stateOf(repo).runs;
  seen.reset();
  const resumed = await say(repo, 2, "resume");

  expect(resumed).toMatchObject({ status: 0, outputs: { status: "success", "run-id": first.id } });
  expect(seen.calls("planner")).toEqual([]);
  expect(repo.pulls).toMatchObject([{ draft: false }]);
  expect(shown(repo).check).toMatchObject({ conclusion: "success" });
  const { record } = stateOf(repo).runs[0];
  expect(record.commits.at(-1).round).toBe(2);
  expect(record.costUsd).toBeGreaterThan(first.record.costUsd);
  expect(repo.botComments(1)).toHaveLength(1);
});

test("a dismissal and the budget reach later jobs", async () => {
  const files = {
    ...README,
    ...settings("max_fix_loops: 1\ncommands: { check: 'test -z \"$(grep TODO README.md)\"' }"),
  };
  const repo = s.repository({ files });
  const { implementer } = changesReadme("TODO");
  s.model.script({ implementer: builder(implementer, fixes("All done.")), debug: findsCause });
  await repo.openIssue();
  expect((await say(repo, 1, "")).outputs.status).toBe("partial");
  const { costUsd } = stateOf(repo).runs[0].record;
  seen.reset();
  await say(repo, 2, `resume --budget ${costUsd.toFixed(6)}`);

  expect(seen.calls()).toEqual([]);
  expect(shown(repo).status).toContain("Comment /orchestrate resume --budget");

  await say(repo, 1, "dismiss F001 meant that way");
  await say(repo, 2, "resume --budget 5");
  expect(stateOf(repo).runs[0].record.stages.flatMap(({ findings }) => findings)).toMatchObject([{ status: "waived" }]);
});

test("a plan is approved in a later job, and a review leads to a follow-up", async () => {
  const repo = s.repository({ files: { ...README, ...settings("approve_plan: true") } });
  await repo.openIssue();
  // A secret can be an ordinary word, which the saved state also uses.
  await say(repo, 1, "", { env: { GH_TOKEN: "waiting" } });
  expect(stateOf(repo).runs[0].record.status).toBe("waiting");
  expect((await say(repo, 1, "approve")).outputs.status).toBe("success");

  s.model.script(answers("It greets."));
  await repo.review(2, { state: "changes_requested", body: "What does this do?" });
  await s.job(repo, { event: s.lastEvent("pull_request_review") });
  expect(seen.prompt()).toContain("What does this do?");
  expect(stateOf(repo).runs.map(({ record }) => record.status)).toEqual(["success", "unchanged"]);
});

test("a lesson from one job reaches the review that a later push starts", async () => {
  const repo = s.repository({ files: { ...README, ...settings("review: { on_push: true }") } });
  await repo.openPull({ branch: "topic", files: { "sum.js": "exports.sum = (a, b) => a + b;\n" } });
  s.model.script(swarmFinding());
  await say(repo, 1, "review");
  await say(repo, 1, "remember: in *.js: Sums are in cents.");
  await repo.push("topic", { "sum.js": "exports.sum = (a, b) => b + a;\n" });
  const pushed = await s.job(repo, { event: s.lastEvent("pull_request") });

  expect(pushed.outputs.status).toBe("success");
  const [first, second] = stateOf(repo).runs.map(({ record }) => record.git);
  expect(second).toMatchObject({ reviewedCommit: first.head, head: repo.head("topic") });
  expect(seen.prompt("scanner")).toContain("Sums are in cents.");
});

test("an event that asks for nothing makes no request, and a stranger is refused once", async () => {
  const repo = s.repository();
  await repo.openIssue();
  await repo.comment(1, "Looks good");
  const requests = s.hub.requests.length;
  expect(await s.job(repo)).toMatchObject({ status: 0, outputs: {} });
  expect(s.hub.requests).toHaveLength(requests);

  // Another workflow writes under the same name.
  await repo.comment(1, "Thanks for the report!", { by: "github-actions[bot]" });
  await repo.comment(1, "/orchestrate", { by: "outsider" });
  expect(await s.job(repo)).toMatchObject({ status: 0, outputs: {} });
  expect(repo.botComments(1).map(({ body }) => body)).toEqual([
    "Thanks for the report!",
    expect.stringContaining("only for people with write access"),
  ]);
  expect(seen.calls()).toEqual([]);
});

test("where workflows may not open pull requests, the cure is named, and the work is not paid for again", async () => {
  const repo = s.repository();
  repo.state.workflowsMayOpenPulls = false;
  const event = {
    name: "workflow_dispatch",
    payload: { inputs: { task: "--budget 3 Fix the greeting\nIt is misspelt." } },
  };
  const refused = await s.job(repo, { event });

  expect(refused).toMatchObject({ status: 1, log: expect.stringContaining("Allow GitHub Actions to create") });
  expect(repo.issues).toMatchObject([{ title: "Fix the greeting" }]);
  expect(seen.prompt()).toContain("It is misspelt.");
  expect(stateOf(repo).runs[0].record.budgetUsd).toBe(3);
  expect(shown(repo).status).toMatch(/could not open the pull request.*Allow GitHub Actions to create/);

  await repo.comment(1, "/orchestrate run feature Add a title");
  expect(await s.job(repo, {}, "--no-run")).toMatchObject({ status: 0, outputs: { thread: "1" } });
  await say(repo, 1, "cancel");

  repo.state.workflowsMayOpenPulls = true;
  seen.reset();
  expect((await say(repo, 1, "status")).status).toBe(0);
  expect(repo.pulls).toMatchObject([{ draft: false }]);
  expect(
    repo
      .botComments(1)
      .map(({ body }) => body)
      .join(),
  ).not.toContain("could not open");
  expect(seen.calls()).toEqual([]);
});

test("a job that lacks a permission or a setting says which, before any model call", async () => {
  const repo = s.repository();
  await repo.openIssue({ labels: ["orchestrate"] });
  const failsWith = async (options, text: string) =>
    expect(await s.job(repo, options)).toMatchObject({ status: 1, log: expect.stringContaining(text) });

  await failsWith({ permissions: { ...WORKFLOW.jobs.run.permissions, contents: "read" } }, "`contents: write`");
  await failsWith({ env: { ORCHESTRATE_SANDBOX: "none" } }, "ORCHESTRATE_SANDBOX is none");
  await failsWith({ env: { GITHUB_EVENT_PATH: undefined } }, "GITHUB_EVENT_PATH is not set");
  await failsWith({ event: { name: "schedule", payload: {} } }, "`task` input");
  expect(seen.calls()).toEqual([]);
});

test("with an App's credentials, a schedule's task is built under the App's name", async () => {
  const repo = s.repository();
  repo.state.workflowsMayOpenPulls = false;
  const { APP_ID, PRIVATE_KEY } = s.hub.env;
  const env = { APP_ID, PRIVATE_KEY, ORCHESTRATE_TASK: "Fix the greeting" };
  const { outputs } = await s.job(repo, { event: { name: "schedule", payload: {} }, env, permissions: {} });

  expect(outputs.status).toBe("success");
  expect(repo.pulls).toMatchObject([{ author: s.hub.botLogin }]);
});

test("a cancelled job keeps its work and says so, and a job that is gone is found out by the next", async () => {
  const repo = s.repository();
  s.model.script({ implementer: hang() });
  await repo.openIssue({ labels: ["orchestrate"] });
  const cancelled = s.startJob(repo);
  const step = cancelled.action();
  await seen.asked("implementer");
  step.signal("SIGINT");

  expect(await step.ended).toMatchObject({ status: 1, outputs: { status: "cancelled" } });
  expect(shown(repo).status).toMatch(/The job was cancelled[\s\S]*\/orchestrate resume/);

  await repo.comment(1, "/orchestrate resume");
  const lost = s.startJob(repo);
  const killed = lost.action();
  await seen.asked("implementer", 2);
  killed.signal("SIGKILL");
  await killed.ended;
  lost.complete();
  s.model.script(changesReadme());

  expect((await say(repo, 1, "resume")).outputs.status).toBe("success");
  expect(seen.calls("planner")).toHaveLength(1);
});

test("while a job holds a run, other jobs steer it, queue behind it and can cancel it", async () => {
  const repo = s.repository();
  s.model.script(neverPlans());
  await repo.openIssue();
  await s.send(repo, 1);
  await seen.asked();

  await say(repo, 1, "make it blue");
  expect(stateOf(repo).thread.inbox.messages).toMatchObject([{ text: "make it blue" }]);
  expect((await say(repo, 1, "run feature Add a title")).outputs).toEqual({ thread: "1" });
  expect(repo.botComments(1).at(-1).body).toContain("Queued");
  await say(repo, 1, "cancel");
  await s.idle();

  const reasons = stateOf(repo).runs.map(({ record }) => record.reason.message);
  expect(reasons).toEqual(["Cancelled by maintainer.", "Cancelled by maintainer."]);
  expect(seen.calls()).toHaveLength(1);
});
