import { expect, test } from "@jest/globals";
import { command, request } from "../support/commands.ts";
import { asks, conversations, edit, idsIn, type Script, shell, write } from "../support/model/index.ts";
import { pipelineFile, README, SETTINGS } from "../support/projects/index.ts";
import {
  changesReadme,
  done,
  findsCause,
  fixes,
  passesReviews,
  plansGreeting,
  writes,
} from "../support/scripts/index.ts";
import { historyOf, statusOf, subjectsOf } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

const { s, seen } = useScenario();

const BRANCH = "topic";
const CHECK = "test ! -f broken.txt";

/** A person's pull request, number 1. */
async function withPull(files = {}) {
  const repo = s.repository({ files: { ...README, [SETTINGS]: `commands:\n  test: ${CHECK}`, ...files } });
  await repo.openPull({ branch: BRANCH, title: "Add a list", files: { "list.txt": "one\n" } });
  return repo;
}

/** Something that a person does while the agent thinks about its first reply. */
const during =
  (action: () => unknown, script: Script): Script =>
  async ({ turn }) => {
    if (turn === 0) await action();
    return script;
  };

const savedBranches = (repo) => Object.keys(repo.refs()).filter((ref) => ref.includes("/saved-"));
const checkpoints = (repo) => Object.keys(repo.refs()).filter((ref) => ref.startsWith("refs/orchestrate/runs/"));

test("a push during a run is kept, ours goes on top, and what the two break together is found and fixed", async () => {
  const repo = await withPull();
  const { planner, implementer } = changesReadme();
  let theirs: string;
  const push = async () => {
    theirs = await repo.push(BRANCH, { "broken.txt": "" }, { message: "Their push" });
  };
  s.model.script({
    // The suite is red for a while, so the change is not trivial after all.
    ...passesReviews("grep Welcome README.md", ["README.md"]),
    test: done(),
    planner,
    debug: findsCause,
    implementer: conversations(during(push, implementer), fixes("Mended.", shell("rm broken.txt"))),
  });
  await command(s, repo, 1, "fix the greeting");

  expect(seen.endings()).toEqual(["success"]);
  expect(historyOf(repo)).toEqual(["Add a list", "Their push", "Change the greeting", "F001 from implement, round 1"]);
  expect(repo.commits(BRANCH)[1].sha).toBe(theirs);
  expect(statusOf(repo, 1)).toContain(`passed on [\`${repo.head(BRANCH).slice(0, 7)}\`]`);
  expect(checkpoints(repo)).toEqual([]);
});

test("a force-push during a run stands, and the reply names our commit as it is on the branch", async () => {
  const repo = await withPull();
  const { planner, implementer } = changesReadme();
  const rewrite = () => repo.push(BRANCH, { "items.txt": "one\n" }, { force: true, message: "Add items instead" });
  s.model.script({ planner, implementer: during(rewrite, implementer) });
  await repo.review(1, { comments: [{ path: "list.txt", line: 1, body: "/orchestrate fix the greeting too" }] });
  await s.idle();

  expect(seen.endings()).toEqual(["success"]);
  expect(subjectsOf(repo)).toEqual(["Add items instead", "Change the greeting"]);
  expect(repo.files(BRANCH)).not.toContain("list.txt");
  expect(repo.reviewComments(1).at(-1).body).toContain(`/commit/${repo.head(BRANCH)}`);
});

test("a conflicting push is untouched and ours is saved; a resume does the work again, and then answers", async () => {
  const repo = await withPull();
  const push = () => repo.push(BRANCH, { "list.txt": "uno\n" }, { message: "Their push" });
  s.model.script({ planner: plansGreeting(), implementer: during(push, [writes({ "list.txt": "One\n" }), done()]) });
  await repo.review(1, { comments: [{ path: "list.txt", line: 1, body: "/orchestrate capitalise this" }] });
  await s.idle();

  const [saved] = savedBranches(repo);
  expect([repo.file(BRANCH, "list.txt"), repo.file(saved, "list.txt")]).toEqual(["uno\n", "One\n"]);
  expect(statusOf(repo, 1)).toMatch(/^### Partial[\s\S]*conflict with ours in list\.txt/);
  expect(statusOf(repo, 1)).toContain(saved.replace("refs/heads/", ""));
  expect(repo.reviewComments(1).at(-1).body).toMatch(/not addressed[\s\S]*No commit was made/);

  s.model.script({
    implementer: [edit("list.txt", "uno", "Uno"), done("Capitalised.", { commit_subject: "Capitalise" })],
  });
  await command(s, repo, 1, "resume");
  expect(seen.endings()).toEqual(["partial", "success"]);
  expect(subjectsOf(repo)).toEqual(["Add a list", "Their push", "Capitalise"]);
  expect(repo.reviewComments(1).at(-1).body).toMatch(new RegExp(`Capitalised[\\s\\S]*${repo.head(BRANCH)}`));
});

test("a writer that ran beside the one that met a conflict has its work done again too", async () => {
  const pair = "stages:\n  - { name: one, role: implementer }\n  - { name: other, role: backend }";
  const repo = await withPull({ [pipelineFile("pair")]: pair });
  const push = () => repo.push(BRANCH, { "list.txt": "uno\n" });
  const capitalises = [writes({ "list.txt": "One\n" }), done()];
  s.model.script({ implementer: during(push, capitalises), backend: [writes({ "other.txt": "Other" }), done()] });
  await command(s, repo, 1, "run pair");

  s.model.script({ implementer: capitalises });
  await command(s, repo, 1, "resume");
  expect(seen.endings()).toEqual(["partial", "success"]);
  expect(["list.txt", "other.txt"].map((path) => repo.file(BRANCH, path))).toEqual(["One\n", "Other"]);
});

test("a finding whose fix was set aside by a conflict is open again", async () => {
  const repo = await withPull({ [pipelineFile("vet")]: "stages:\n  - { name: vet, role: reviewer, gate: true }" });
  const finding = { title: "Too short", severity: "major", problem: "One item.", fix: "Add one.", file: "list.txt" };
  const rules: Script = ({ prompt }) =>
    done("Ruled.", {
      rulings: idsIn(prompt).map((id) => ({
        id,
        verdict: prompt.includes("+two") ? "fixed" : "open",
        reason: "Seen.",
      })),
    });
  const push = () => repo.push(BRANCH, { "list.txt": "uno\n" });
  s.model.script({
    reviewer: asks(done("Short.", { findings: [finding] }), rules),
    fixer: during(push, fixes("Mended.", write("list.txt", "One\ntwo\n"))),
  });
  await command(s, repo, 1, "run vet");
  expect(statusOf(repo, 1)).toMatch(/^### Partial: 1 finding is open[\s\S]*was set aside/);

  s.model.script({ reviewer: rules, fixer: fixes("Mended.", write("list.txt", "uno\ntwo\n")) });
  await command(s, repo, 1, "resume");
  expect([seen.endings(), repo.file(BRANCH, "list.txt")]).toEqual([["partial", "success"], "uno\ntwo\n"]);
});

test("the third push during a run ends it with its head unchecked, and a resume checks it", async () => {
  const stages = ["a", "b", "c"].map(
    (name, index, names) => `  - { name: ${name}, role: implementer, depends_on: [${names.slice(0, index)}] }`,
  );
  const repo = await withPull({ [pipelineFile("thrice")]: `stages:\n${stages.join("\n")}` });
  let pushes = 0;
  const push = () => repo.push(BRANCH, { "theirs.txt": `${++pushes}` });
  s.model.script({ implementer: during(push, () => [writes({ "ours.txt": `${pushes}` }), done()]) });
  await command(s, repo, 1, "run thrice");

  expect(seen.logged("Run ended")).toMatchObject([{ status: "partial", reason: "outside-pushes" }]);
  expect(repo.commits(BRANCH)).toHaveLength(7);
  expect(statusOf(repo, 1)).toContain("before the latest commit");

  await command(s, repo, 1, "resume");
  expect([seen.endings(), pushes]).toEqual([["partial", "success"], 3]);
  expect(statusOf(repo, 1)).toContain(`passed on [\`${repo.head(BRANCH).slice(0, 7)}\`]`);
});

test.each([
  ["the branch", "orchestrate/1-*", savedBranches],
  ["every branch", "*", checkpoints],
])(
  "a rule that comes to protect %s during the run is explained, and the work that was kept is pushed on resume",
  async (_, glob, keptOn) => {
    const repo = s.repository();
    const { planner, implementer } = changesReadme();
    s.model.script({ planner, implementer: during(() => repo.protect(glob), implementer) });
    await request(s, repo);

    const [kept] = keptOn(repo);
    expect([repo.pulls, repo.file(kept, "README.md")]).toEqual([[], expect.stringContaining("Welcome")]);
    expect(statusOf(repo, 1)).toMatch(/was refused[\s\S]*GH013/);
    expect(statusOf(repo, 1)).toContain(kept.replace("refs/heads/", ""));

    const commit = repo.head(kept);
    repo.state.protectedBranches.length = 0;
    await command(s, repo, 1, "resume");
    expect(seen.endings()).toEqual(["partial", "success"]);
    expect([repo.pull().headSha, seen.calls("implementer").length, checkpoints(repo)]).toEqual([commit, 2, []]);
  },
);

test("a rule that is there from the start costs nothing, and a person can overrule that check", async () => {
  const repo = s.repository();
  repo.protect("orchestrate/1-*");
  s.model.script(changesReadme());
  await request(s, repo);
  expect([seen.calls(), statusOf(repo, 1)]).toEqual([[], expect.stringContaining("would refuse a push")]);

  await command(s, repo, 1, "resume");
  expect([seen.endings(), savedBranches(repo).length]).toEqual([["failed", "partial"], 1]);
});

test("a thread is not told of a change until the branch has it", async () => {
  const repo = await withPull();
  const { planner, implementer } = changesReadme();
  s.model.script({ planner, implementer: during(() => repo.protect(BRANCH), implementer) });
  await repo.review(1, { comments: [{ path: "list.txt", line: 1, body: "/orchestrate fix the greeting too" }] });
  await s.idle();
  expect(repo.reviewComments(1)).toHaveLength(1);

  repo.state.protectedBranches.length = 0;
  await command(s, repo, 1, "resume");
  expect(repo.reviewComments(1).slice(1)).toMatchObject([{ body: expect.stringContaining(repo.head(BRANCH)) }]);
});

test("work that no push could save is pushed once the repository takes it, and is not paid for again", async () => {
  const repo = s.repository();
  const { planner, implementer } = changesReadme();
  let refusing = true;
  s.hub.intercept(({ pushes, path }, when) =>
    refusing && when === "before" && pushes && path.includes(`/${repo.address.repo}.git`)
      ? { status: 403, reason: "Write access to repository not granted." }
      : undefined,
  );
  s.model.script({ planner, implementer });
  await request(s, repo);
  expect(statusOf(repo, 1)).toContain("refuses every push");

  refusing = false;
  await command(s, repo, 1, "resume");
  expect([seen.endings(), subjectsOf(repo)]).toEqual([["failed", "success"], ["Change the greeting"]]);
  expect(seen.calls("implementer")).toHaveLength(2);
});
