import { expect, test } from "@jest/globals";
import sharp from "sharp";
import { call, hang, refuse, type Script, submit, together, write } from "../support/model/index.ts";
import { answers, changesReadme, held, neverPlans } from "../support/scripts/index.ts";
import { useScenario } from "../support/use-scenario.ts";

const { s, seen } = useScenario();

const TEN_LINES = Array.from({ length: 10 }, (_, index) => `Line ${index + 1}`).join("\n");
const withSettings = (yaml: string) => ({ files: { "README.md": "# Shop\n", ".github/orchestrate.yml": yaml } });
const replies = (repo, number: number) =>
  repo
    .botComments(number)
    .map(({ body }) => body)
    .join("\n");

/** A repository in which issue 1 has become the App's pull request 2. */
async function built(options = {}) {
  const repo = s.repository(options);
  s.model.script(changesReadme(TEN_LINES));
  await repo.openIssue({ title: "Greet", body: "The first wish.", by: "outsider" });
  await repo.comment(1, "/orchestrate");
  await s.idle();
  expect(repo.pulls).toMatchObject([{ number: 2, draft: false }]);
  seen.reset();
  return repo;
}

function swarm(findings: object[]): Record<string, Script> {
  const ids = (prompt: string) => [...new Set(prompt.match(/\bF\d{3}\b/g))];
  const agrees = ({ prompt }) =>
    submit({ positions: ids(prompt).map((id) => ({ id, position: "real", argument: "It is." })) });
  const scopes = [{ lens: "correctness", focus: "All of it", files: ["sum.js"] }];
  return {
    "team-lead": ({ prompt }) =>
      submit({
        scopes,
        summary: "Ruled.",
        rulings: ids(prompt).map((id) => ({ id, verdict: "open", reason: "It stands." })),
      }),
    scanner: submit({ findings }),
    prosecutor: agrees,
    defender: agrees,
  };
}
const SUM = { "sum.js": "export const sum = (a, b) => a - b;\n" };
const SUBTRACTS = {
  title: "It subtracts",
  severity: "major",
  file: "sum.js",
  line: 1,
  quote: SUM["sum.js"].trim(),
  problem: "Wrong sign.",
  fix: "Add.",
};

test("the task has writers' comments and pictures, and nothing hidden or from outsiders; a taken name is not used", async () => {
  const repo = s.repository();
  const png = await sharp({ create: { width: 8, height: 8, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  await repo.push("orchestrate/1-task", { "theirs.txt": "Somebody's work" });
  s.model.script(changesReadme());
  const body = `Like ![this](${repo.attach(png)}) and ![that](${s.hub.url}/user-attachments/assets/gone).<!-- hidden wish -->\n\n\`<!-- kept -->\``;
  await repo.openIssue({ title: "検索 🎉", body, by: null });
  await repo.comment(1, "A writer's wish.");
  await repo.comment(1, "An outsider's wish.", { by: "outsider" });
  await repo.comment(1, "/orchestrate keep it short");
  await s.idle();

  for (const text of ["検索 🎉", "A writer's wish.", "keep it short", "<!-- kept -->", "404"])
    expect(seen.prompt()).toContain(text);
  expect(seen.prompt()).not.toMatch(/hidden wish|outsider's wish/);
  expect(seen.calls("planner")[0].images).toHaveLength(1);
  expect(repo.pull().branch).toBe("orchestrate/1-task-2");
  expect(repo.commits("orchestrate/1-task")).toHaveLength(1);
});

test("a review of ten comments is one run that answers each; talk between people is none; a command in a run is queued", async () => {
  const repo = await built({ users: { colleague: "write" } });
  await repo.editIssue(1, { body: "A wish slipped in later.", by: "outsider" });
  const comments = Array.from({ length: 10 }, (_, index) => ({
    path: "README.md",
    line: index + 3,
    body: `Remark ${index}`,
  }));
  await repo.review(2, { state: "changes_requested", comments, by: "outsider" });
  const approval = await repo.review(2, { state: "approved", comments: comments.slice(0, 1) });
  await repo.reply(approval.comments[0].id, "I agree.", { by: "colleague" });
  await repo.review(2, { body: "Looks interesting." });
  await repo.comment(2, "Shall we merge?");
  await s.idle();
  expect(seen.calls()).toEqual([]);

  const { planner, implementer } = changesReadme(`${TEN_LINES}\nMore`);
  const first = held(planner);
  s.model.script({
    implementer,
    planner: ({ prompt }) => (prompt.includes("why so long") ? answers("Because.").planner : first.script),
  });
  const review = await repo.review(2, { state: "changes_requested", comments });
  await seen.asked();
  expect(seen.prompt()).toMatch(/The first wish[\s\S]*Remark 0[\s\S]*Remark 9/);
  expect(seen.prompt()).not.toContain("slipped in");
  await repo.comment(2, "/orchestrate run feature why so long?");
  await s.eventsHandled();
  expect([replies(repo, 2).includes("Queued."), seen.logged("Run taken").length]).toEqual([true, 1]);
  first.release();
  await s.idle();

  expect(seen.endings()).toEqual(["success", "unchanged"]);
  expect([repo.pulls.length, repo.commits(repo.pull().branch).length]).toEqual([1, 2]);
  const answered = repo.reviewComments(2).filter(({ author }) => author === s.hub.botLogin);
  expect(answered.map(({ inReplyTo }) => inReplyTo).sort()).toEqual(review.comments.map(({ id }) => id).sort());

  s.model.script(answers("On purpose."));
  await repo.reply(review.comments[0].id, "@colleague what do you think?");
  await repo.reply(review.comments[1].id, "@ts-ignore again: was that on purpose?");
  await s.idle();
  expect(seen.endings()).toHaveLength(3);
  expect(repo.reviewComments(2).at(-1)).toMatchObject({
    inReplyTo: review.comments[1].id,
    body: expect.stringContaining("On purpose."),
  });

  const [writes, calls] = [s.hub.writes.length, seen.calls().length];
  await repo.reply(review.comments[1].id, "Thanks, Bob", { by: "colleague" });
  await s.idle();
  expect(seen.calls()).toHaveLength(calls);
  s.model.script({ planner: submit({ outcome: "talk" }) });
  await repo.reply(review.comments[1].id, "Bob showed me that trick last week.");
  await s.idle();
  expect(seen.prompt()).toMatch(/that trick[\s\S]*the outcome `talk`/);
  expect([seen.endings().slice(3), s.hub.writes.slice(writes)]).toEqual([["unchanged"], []]);

  s.model.script({ planner: [submit({ outcome: "talk" }), answers("To be safe.").planner] });
  await repo.review(2, { body: "Fine so far.\r\n\r\n/orchestrate why the extra line?" });
  await s.idle();
  expect(seen.prompt()).toContain("why the extra line?");
  expect(seen.calls().at(-1).results[0].text).toContain("not `talk`");
  expect(replies(repo, 2).match(/To be safe\./g)).toHaveLength(1);

  const [posted, asked] = [repo.botComments(2).length, seen.calls("planner").length];
  s.model.script(neverPlans());
  await repo.reply(review.comments[2].id, "Merging this now.");
  await seen.asked("planner", asked + 1);
  await repo.merge(2);
  await s.idle();
  expect([seen.endings().at(-1), repo.botComments(2).length]).toEqual(["cancelled", posted]);
});

test("failed checks get three attempts and then a person; those of the base or an older commit are left alone", async () => {
  const repo = await built();
  const { branch } = repo.pull();
  const first = repo.head(branch);
  await repo.failCheck("main", { name: "old trouble" });
  await repo.failCheck(branch, { name: "old trouble" });
  await s.idle();
  expect(seen.calls()).toEqual([]);

  for (const attempt of [1, 2, 3, 4]) {
    const fixes = ({ prompt }) => [
      write("fix.txt", `${attempt}`),
      submit({ results: [{ id: /F\d{3}/.exec(prompt)[0], outcome: "fixed", note: "Mended." }] }),
    ];
    s.model.script({ debug: submit({ root_cause: "A typo.", fix: "Mend it." }), implementer: fixes, fixer: fixes });
    await repo.failCheck(branch, { log: `##[error]Failure number ${attempt}` });
    await s.idle();
    await repo.failCheck(first, { name: "late" });
    await s.idle();
  }

  expect(seen.endings()).toEqual(["success", "success", "success"]);
  expect(seen.prompt("debug")).toContain("Failure number 3");
  expect(replies(repo, 2).match(/still fail after 3 attempts/g)).toHaveLength(1);
  expect(repo.pull().requestedReviewers).toEqual(["maintainer"]);
});

test("questions are answered, and the plan approved, in one run; a closed pull request's branch is not used again", async () => {
  const repo = s.repository(withSettings("approve_plan: true"));
  s.model.script({ planner: submit({ outcome: "questions", questions: ["Which greeting?"] }) });
  await repo.openIssue({ title: "Greet" });
  await repo.comment(1, "/orchestrate");
  await s.idle();
  await repo.comment(1, "/orchestrate approve");
  await s.idle();
  expect(replies(repo, 1)).toContain("no plan yet");

  s.model.script(changesReadme());
  await repo.comment(1, "/orchestrate a friendly one");
  await s.idle();
  expect([seen.prompt().includes("a friendly one"), repo.pulls]).toEqual([true, []]);
  await repo.comment(1, "/orchestrate approve");
  await s.idle();
  expect(seen.endings()).toEqual(["waiting", "waiting", "success"]);
  expect(new Set(seen.logged("Run ended").map(({ run }) => run)).size).toBe(1);

  await repo.close(2);
  await repo.push("main", { ".github/orchestrate.yml": null });
  await repo.comment(1, "/orchestrate");
  await s.idle();
  expect(repo.pulls.map(({ branch }) => branch)).toEqual(["orchestrate/1-greet", "orchestrate/1-greet-2"]);
});

test("update merges the base in, and the check run's buttons work for writers only", async () => {
  const repo = await built();
  await repo.push("main", { "new.txt": "From the base" });
  await repo.comment(1, "/orchestrate update");
  await s.idle();
  expect(repo.file(repo.pull().branch, "new.txt")).toBe("From the base");

  s.model.script({ ...changesReadme(), implementer: refuse() });
  await repo.comment(2, "/orchestrate --budget 0.01 say it again");
  await s.idle();
  await repo.comment(2, "/orchestrate resume --budget 5");
  await s.idle();
  await repo.pressButton("resume", { by: "outsider" });
  await s.idle();
  expect(seen.endings()).toEqual(["success", "partial", "failed"]);
  s.model.script(changesReadme("Again."));
  await repo.pressButton("resume");
  await s.idle();
  s.model.script(answers());
  await repo.rerunCheck();
  await s.idle();

  const [, stopped, , resumed, rerun] = seen.logged("Run ended");
  expect(resumed).toMatchObject({ run: stopped.run, status: "success" });
  expect(rerun.run).not.toBe(stopped.run);
  expect(seen.prompt()).toContain("say it again");
});

test("a fork is only reviewed, also once it is deleted, and a dismissed finding is not raised again", async () => {
  const repo = s.repository();
  s.model.script(swarm([SUBTRACTS]));
  await repo.openPull({ branch: "main", fork: true, files: SUM });
  const head = repo.head("main");
  await repo.comment(1, "/orchestrate swarm");
  await s.idle();
  expect(repo.reviewComments(1)).toMatchObject([{ path: "sum.js", body: expect.stringContaining("F001") }]);

  await repo.reply(repo.reviewComments(1)[0].id, "Could you look into this one?");
  await repo.comment(1, "/orchestrate dismiss F001 it is meant to");
  await repo.push("refs/pull/1/head", { "sum.js": `// Sums.\n${SUM["sum.js"]}` }, { by: "outsider" });
  repo.deleteFork(1);
  await repo.comment(1, "/orchestrate update");
  await repo.comment(1, "/orchestrate review");
  await s.idle();

  expect(replies(repo, 1)).toMatch(/is waived by `maintainer`[\s\S]*cannot push to a fork/);
  expect(seen.endings()).toEqual(["partial", "success"]);
  expect([repo.reviewComments(1).length, repo.head("main")]).toEqual([2, head]);
});

test("the settings map labels to pipelines, and have writers' pull requests reviewed once they are ready", async () => {
  const repo = s.repository(withSettings("review:\n  auto: true\nlabels:\n  Second-Look: review"));
  s.model.script(swarm([]));
  await repo.openPull({ branch: "theirs", fork: true, files: SUM });
  await repo.openPull({ branch: "feat/ü#2", files: SUM, draft: true });
  await repo.label(2, "bug");
  await s.idle();
  expect(seen.calls()).toEqual([]);

  await repo.markReady(2);
  await repo.label(1, "second-look");
  await s.idle();
  expect(
    seen
      .logged("Run taken")
      .map(({ number }) => number)
      .sort(),
  ).toEqual([1, 2]);
  expect(seen.calls("scanner").length).toBeGreaterThanOrEqual(2);
});

test("a thread gets ten runs an hour, and one reply about it", async () => {
  const repo = s.repository();
  s.model.script(neverPlans());
  await repo.openIssue();
  await repo.comment(1, "/orchestrate first");
  await seen.asked();
  for (let count = 0; count < 10; count++) await repo.comment(1, `/orchestrate run feature wish ${count}`);
  await s.eventsHandled();
  await repo.close(1);
  await s.idle();

  expect(seen.endings()).toEqual(Array(10).fill("cancelled"));
  expect(seen.calls()).toHaveLength(1);
  expect(replies(repo, 1).match(/10 runs in the last hour/g)).toHaveLength(1);
});

test("a command that follows the label, before its run has begun, becomes part of that run", async () => {
  const [busy, repo] = [s.repository(), s.repository()];
  s.model.script(neverPlans());
  for (const number of [1, 2]) {
    await busy.openIssue();
    await busy.comment(number, "/orchestrate");
  }
  await seen.asked("planner", 2);
  s.model.script(answers());
  await repo.openIssue({ labels: ["orchestrate"] });
  await repo.comment(1, "/orchestrate make it blue");
  await s.eventsHandled();
  for (const number of [1, 2]) await busy.close(number);
  await s.idle();

  expect(seen.endings().sort()).toEqual(["cancelled", "cancelled", "unchanged"]);
  expect(seen.prompt()).toContain("make it blue");
});

test("an agent starts runs for an issue and a new sub-issue, which link back, and are cancelled with it", async () => {
  const repo = s.repository();
  const tickets = [
    { issue: 2 },
    { issue: 2 },
    { title: "Split off", body: "Ask @acme/everyone" },
    { issue: 1 },
    { issue: 99 },
  ];
  s.model.script({
    ...neverPlans(),
    orchestrator: [together(...tickets.map((ticket) => call("implement_ticket", ticket))), hang()],
  });
  await repo.openIssue({ title: "The parent" });
  await repo.openIssue({ title: "The child" });
  await repo.comment(1, "/orchestrate run auto");
  await seen.asked("orchestrator", 2);
  await seen.asked("planner");
  await repo.comment(1, "/orchestrate cancel");
  await s.idle();

  expect(seen.calls("orchestrator")[1].results.map(({ isError }) => isError)).toEqual([
    false,
    false,
    false,
    true,
    true,
  ]);
  expect(seen.endings()).toEqual(["cancelled", "cancelled", "cancelled"]);
  expect(repo.issue(3)).toMatchObject({ title: "Split off", body: expect.not.stringMatching(/ @acme/) });
  expect(replies(repo, 1)).toContain(`${repo.url}/issues/3`);
  expect(replies(repo, 2)).toContain(`${repo.url}/issues/1`);
});

test("removing the label stops a run only when a writer does it, and removing the App stops all", async () => {
  const repo = s.repository({ users: { triager: "triage" } });
  s.model.script(neverPlans());
  await repo.openIssue({ labels: ["orchestrate"] });
  await repo.openIssue({ labels: ["orchestrate"] });
  await seen.asked("planner", 2);
  await repo.unlabel(2, "orchestrate", { by: "triager" });
  await repo.unlabel(1, "orchestrate");
  await s.until(() => seen.endings().length > 0);
  await repo.comment(2, "/orchestrate status");
  await s.eventsHandled();
  expect(replies(repo, 1)).toContain("removed the label");
  expect(replies(repo, 2)).toContain("**running**");

  await s.hub.uninstall();
  await s.idle();
  expect([seen.endings(), seen.calls().length]).toEqual([["cancelled", "cancelled"], 2]);
});
