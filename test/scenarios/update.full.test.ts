import { expect, test } from "@jest/globals";
import sharp from "sharp";
import { command, request } from "../support/commands.ts";
import { call, edit, shell, write } from "../support/model/index.ts";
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

const TESTED = { [SETTINGS]: "commands:\n  test: test ! -f broken.txt" };
const WELCOME = "# Shop\n\nWelcome to the shop.\n";

/** A repository in which issue 1 has become the App's pull request 2. */
async function built(files = {}) {
  const repo = s.repository({ files: { ...README, ...TESTED, ...files } });
  s.model.script(changesReadme());
  await request(s, repo);
  seen.reset();
  return { repo, branch: repo.pull().branch };
}

test("update says when there is nothing to merge, and has conflicts resolved until no marker is left", async () => {
  const { repo, branch } = await built();
  await command(s, repo, 2, "update");
  expect(statusOf(repo, 2)).toMatch(/^### Unchanged.*\s+The branch already has all of main\./);

  const before = repo.head(branch);
  const base = await repo.push("main", {
    "README.md": "# Shop\n\nWelcom to our shop.\n",
    ".github/workflows/ci.yml": "on: push\n",
  });
  s.model.script({ implementer: done("Resolved.") });
  await command(s, repo, 2, "update");
  expect(seen.calls().at(-1).results[0].text).toContain("markers are still in README.md");
  expect(repo.head(branch)).toBe(before);

  s.model.script({
    implementer: [shell("cat README.md"), ...[writes({ "README.md": "# Shop\n\nWelcome to our shop.\n" }), done()]],
  });
  await command(s, repo, 2, "resume");
  expect(seen.endings()).toEqual(["unchanged", "failed", "success"]);
  expect(seen.calls().at(-1).allResults[0].text).toMatch(/<{7}[\s\S]*Welcome to the[\s\S]*Welcom to our/);
  expect(repo.state.git.text(["log", "-1", "--format=%P", branch])).toBe(`${before} ${base}`);
  expect(repo.diff(branch)).toMatchObject([{ patch: expect.stringContaining("+Welcome to our shop.") }]);
  expect(statusOf(repo, 2)).toContain(`passed on [\`${repo.head(branch).slice(0, 7)}\`]`);
});

test("a conflict in a protected path is left to a person, with no model call, and a resume accepts their merge", async () => {
  const { repo, branch } = await built();
  const before = repo.head(branch);
  const base = await repo.push("main", {
    "README.md": "# Store\n\nHello.\n",
    [SETTINGS]: "protected_paths: [README.md]",
  });
  await command(s, repo, 2, "update");
  expect(statusOf(repo, 2)).toMatch(/conflicts with this branch in README\.md[\s\S]*Merge main into \S+ yourself/);
  expect([seen.calls(), repo.head(branch)]).toEqual([[], before]);

  const merge = { parents: [before, base], by: "maintainer", message: "Merge by hand" };
  const theirs = repo.state.git.commit(`refs/heads/${branch}`, merge);
  repo.state.followBranches("maintainer");
  await command(s, repo, 2, "resume");
  expect([seen.endings(), repo.head(branch)]).toEqual([["failed", "unchanged"], theirs]);
});

test("a clean merge goes through the pipeline's commands and the QA steps that still held, and is mended; so do a trivial follow-up and a fix for CI", async () => {
  const gated = "extends: feature\nstages:\n  - { name: tidy, command: test ! -f litter.txt }";
  const repo = s.repository({ files: { ...README, "name.txt": "shop\n", [pipelineFile("feature")]: gated } });
  const probe = (command: string) => call("probe", { command, output_includes: "" });
  const claims = [1, 2, 3].map((number) => ({ number, status: number < 3 ? "passed" : "not-checked", note: "Seen." }));
  s.model.script({
    ...passesReviews("", ["greet.sh", "colour.txt"]),
    planner: plansGreeting({ size: "normal", criteria: ["It greets the shop", "It is red"] }),
    implementer: [writes({ "greet.sh": "echo Hello $(cat name.txt)\n", "colour.txt": "red\n" }), done()],
    qa: [
      ...[call("criterion", { number: 1 }), probe("sh greet.sh | grep 'Hello shop'")],
      ...[call("criterion", { number: 2 }), probe("grep red colour.txt")],
      done("It works.", { criteria: claims }),
    ],
  });
  await request(s, repo);
  const { branch } = repo.pull();
  await repo.push(branch, { "colour.txt": "blue\n" });
  await repo.push("main", { "name.txt": null, "title.txt": "shop\n", "litter.txt": "" });

  s.model.script({
    debug: findsCause,
    fixer: fixes("Mended.", edit("greet.sh", "name", "title"), shell("rm litter.txt")),
  });
  await command(s, repo, 2, "update");

  expect(seen.endings()).toEqual(["success", "success"]);
  expect(seen.prompt("fixer")).toMatch(/litter\.txt` fails[\s\S]*Not met: It greets the shop/);
  expect(seen.prompt("fixer")).not.toContain("It is red");
  expect(historyOf(repo).slice(-2)).toEqual([`Merge main into ${branch}`, "F001, F002 from merge, round 1"]);
  expect(statusOf(repo, 2)).toContain('"It is red" no longer passed before this run');

  s.model.script({
    planner: plansGreeting(),
    implementer: ({ prompt }) =>
      prompt.includes("Not met")
        ? fixes("Mended.", edit("greet.sh", "Helo", "Hello"))
        : [edit("greet.sh", "Hello", "Helo"), done()],
  });
  await command(s, repo, 2, "tidy the greeting");
  expect(seen.prompt("implementer")).toContain("Not met: It greets the shop");
  expect(historyOf(repo).at(-1)).toBe("F003 from implement, round 1");

  s.model.script({
    debug: findsCause,
    fixer: ({ prompt }) =>
      fixes("Mended.", prompt.includes("Not met") ? write("title.txt", "shop\n") : shell("rm title.txt")),
  });
  await repo.failCheck(branch);
  await s.idle();
  expect(historyOf(repo).slice(-2)).toEqual(["F004 from ci, round 1", "F005 from ci, round 2"]);

  s.model.script({
    planner: ({ prompt }) =>
      plansGreeting({ outdated_criteria: [Number(/number="(\d)">It greets the shop/.exec(prompt)[1])] }),
    implementer: [edit("greet.sh", "Hello", "Hi"), done()],
  });
  await command(s, repo, 2, "say Hi instead");
  expect([seen.endings(), repo.file(branch, "greet.sh")]).toEqual([
    Array(5).fill("success"),
    "echo Hi $(cat title.txt)\n",
  ]);
  expect(statusOf(repo, 2)).toContain('The plan changes "It greets the shop"');
});

test("a mock-up reaches the planner, the frontend agent and the UI reviewer, and later runs measure the page again", async () => {
  const page = (body: string) =>
    `<!doctype html><html lang="en"><title>Shop</title><meta name="viewport" content="width=device-width">` +
    `<link rel="icon" href="data:,"><link rel="stylesheet" href="/site.css"><main><h1>Shop</h1>${body}</main></html>`;
  const looks = `stages:
    - { name: plan, kind: plan }
    - { name: build, role: frontend, depends_on: [plan] }
    - { name: look, role: ui-review, depends_on: [build] }`;
  const repo = s.repository({ files: { "index.html": page(""), "site.css": "", [pipelineFile("looks")]: looks } });
  const mockUp = await sharp({ create: { width: 37, height: 23, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  s.model.script({
    planner: plansGreeting({ size: "normal", frontend: "Add a page", routes: ["/offers.html"] }),
    frontend: [writes({ "offers.html": page('<p class="offer">Two for one</p>') }), done()],
    "ui-review": done("It matches."),
  });
  await request(s, repo, "run looks", `Like this: <img width="37" src="${repo.attach(mockUp)}">`);
  for (const agent of ["planner", "frontend", "ui-review"]) {
    expect(await sharp(seen.calls(agent)[0].images[0]).metadata()).toMatchObject({ width: 37, height: 23 });
  }

  // No stage of this pipeline checks the plan's criterion.
  await command(s, repo, 2, "dismiss C1 I looked.");
  await command(s, repo, 2, "resume");
  expect(seen.endings()).toEqual(["partial", "success"]);

  await repo.push("main", { "site.css": ".offer { width: 900px; background: yellow }\n" });
  s.model.script({ fixer: fixes("Mended.", edit("site.css", "width", "max-width")) });
  await command(s, repo, 2, "update");
  expect(seen.endings()).toEqual(["partial", "success", "success"]);
  expect(seen.prompt("fixer")).toMatch(/overflow.* on \/offers\.html/);

  const [breaks, mends] = [
    edit("site.css", "max-width", "width"),
    fixes("Mended.", edit("site.css", "width: 900", "max-width: 800")),
  ];
  s.model.script({
    planner: plansGreeting(),
    implementer: ({ prompt }) => (prompt.includes("<finding") ? mends : [breaks, done()]),
  });
  await command(s, repo, 2, "widen the offer");
  expect(seen.prompt("implementer")).toMatch(/overflow.* on \/offers\.html/);

  const overflows = (prompt: string) => /overflow.* on \/offers\.html/.test(prompt);
  s.model.script({
    debug: findsCause,
    fixer: ({ prompt }) => fixes("Mended.", overflows(prompt) ? edit("site.css", "width", "max-width") : breaks),
  });
  await repo.failCheck(repo.pull().branch);
  await s.idle();
  expect(historyOf(repo).at(-1)).toMatch(/from ci, round 2$/);
  expect([seen.endings(), seen.calls("ui-review").length]).toEqual([["partial", ...Array(4).fill("success")], 1]);
}, 900_000);

test("each thread of a review is answered: with the commit that passed the checks, or with why not", async () => {
  const { repo, branch } = await built();
  const idOf = (prompt: string, remark: string) =>
    prompt
      .split("<feedback ")
      .find((piece) => piece.includes(remark))
      .match(/^id="(.*?)"/)[1];
  const reply = (prompt: string, remark: string, text: string) => ({ replies: [{ id: idOf(prompt, remark), text }] });
  s.model.script({
    planner: ({ prompt }) => plansGreeting(reply(prompt, "Shout", "Shouting is against the style guide.")),
    implementer: ({ prompt }) => [
      writes({ "README.md": `${WELCOME}Thanks.\n` }),
      done("Done.", reply(prompt, "Thank", "It thanks them.")),
    ],
  });
  const comments = ["Shout it.", "Thank them too."].map((body) => ({ path: "README.md", line: 3, body }));
  const review = await repo.review(2, { state: "changes_requested", comments });
  await s.idle();

  expect(seen.prompt("implementer")).toMatch(/file="README\.md" line="3">[\s\S]*\+Welcome to the shop/);
  const [shout, thank] = review.comments.map(({ id }) =>
    repo.reviewComments(2).filter(({ inReplyTo }) => inReplyTo === id),
  );
  expect(shout).toMatchObject([{ body: expect.stringMatching(/style guide\.\s+No commit was made/) }]);
  expect(thank).toMatchObject([
    { body: expect.stringMatching(`It thanks them\\.\\s+Changed in .*${repo.head(branch)}`) },
  ]);
  expect(statusOf(repo, 2)).toContain(`passed on [\`${repo.head(branch).slice(0, 7)}\`]`);
});

test("a fix for CI has to pass the checks here too, and all its rounds count towards the pull request's three", async () => {
  const { repo, branch } = await built();
  s.model.script({
    debug: findsCause,
    fixer: ({ prompt }) =>
      prompt.includes("F002")
        ? fixes("Mended.", shell("rm broken.txt"))
        : fixes("Mended.", shell("touch fix.txt broken.txt")),
  });
  const annotations = [{ path: "README.md", line: 3, message: "A line is too short" }];
  await repo.failCheck(branch, { name: "lint", annotations, log: "Setting up\n##[error]Lint found 1 problem" });
  await s.idle();
  expect(seen.calls("debug")[0].prompt).toMatch(/README\.md:3.*A line is too short[\s\S]*Lint found 1 problem/);
  expect(historyOf(repo).slice(1)).toEqual(["F001 from ci, round 1", "F002 from ci, round 2"]);

  s.model.script({ debug: findsCause, fixer: fixes("Mended.", write("fix.txt", "Again")) });
  for (const _ of [1, 2]) {
    await repo.failCheck(branch, { name: "lint" });
    await s.idle();
  }
  expect([seen.endings(), subjectsOf(repo).length]).toEqual([["success", "success"], 4]);
  expect(repo.botComments(2).at(-1).body).toContain("still fail after 3");
});

test("a failing commit status is mended too, also on a person's pull request after a partial run, which stays partial", async () => {
  const vet = `stages:
    - { name: edit, role: implementer }
    - { name: vet, role: reviewer, gate: true, max_fix_loops: 0, depends_on: [edit] }`;
  const repo = s.repository({ files: { ...README, [pipelineFile("vet")]: vet } });
  await repo.openPull({ branch: "topic", files: { "list.txt": "one\n" } });
  const findings = [{ title: "Too short", severity: "major", problem: "One item.", fix: "Add one." }];
  s.model.script({ implementer: [writes({ "list.txt": "One\n" }), done()], reviewer: done("Short.", { findings }) });
  await command(s, repo, 1, "run vet");
  await repo.reportStatus("main", "failure", { context: "ci/old" });
  await repo.reportStatus("topic", "failure", { context: "ci/old" });
  await repo.reportStatus("topic", "pending", { context: "ci/approval" });
  await s.idle();
  expect(seen.endings()).toEqual(["partial"]);

  s.model.script({ debug: findsCause, fixer: fixes("Mended.", write("fix.txt", "Mended")) });
  await repo.reportStatus("topic", "failure", { context: "ci/lint", description: "2 problems in list.txt" });
  await s.idle();
  expect(seen.prompt("debug")).toMatch(/ci\/lint[\s\S]*2 problems in list\.txt/);
  expect(seen.prompt("debug")).not.toContain("ci/old");
  expect([seen.endings(), repo.file("topic", "fix.txt")]).toEqual([["partial", "partial"], "Mended"]);
  expect(statusOf(repo, 1)).toContain("Still open from an earlier run: F001");

  s.model.script({ fixer: fixes("Mended.", write("fix.txt", "Mended again")) });
  await repo.reportStatus("topic", "failure", { context: "ci/lint" });
  await s.idle();
  expect(repo.file("topic", "fix.txt")).toBe("Mended again");
});
