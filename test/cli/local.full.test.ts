import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "@jest/globals";
import { git } from "../support/git.ts";
import { edit, hang, submit } from "../support/model/index.ts";
import { localProject, TYPO_AGENTS, TYPO_PLAN } from "./local-project.ts";

let project: Awaited<ReturnType<typeof localProject>>;
afterEach(() => project.close());

test("wrong use gives one line with the cure, and costs nothing", async () => {
  project = await localProject({});
  git(project.dir, "init", "empty");
  const noKey = { env: { ANTHROPIC_API_KEY: "", ANTHROPIC_BASE_URL: "" } };
  const cases = [
    [["run", "x"], noKey, /Set ANTHROPIC_API_KEY/],
    [["run", "x"], { cwd: project.dir }, /not in a git repository.*git init/],
    [["run", "x"], { cwd: join(project.dir, "empty") }, /no commit yet/],
    [["run", "x"], { env: { ORCHESTRATE_DATA_DIR: "data" } }, /inside this repository/],
    [["run", " "], {}, /The task is empty/],
    [["run", "x", "--budget", "lots"], {}, /US dollars/],
    [["run", "x", "--pipeline", "featur"], {}, /featur.*feature/],
    [["review"], {}, /nothing to review.*--base/],
    [["review", "--base", "nowhere"], {}, /"nowhere" is no branch/],
    [["resume"], {}, /no run to resume/],
  ];
  for (const [args, options, message] of cases) {
    const { status, stdout, stderr } = await project.run(args, options);
    expect(stderr).toMatch(message);
    expect([status, stdout, stderr.trimEnd().split("\n").length]).toEqual([1, "", 1]);
  }
  expect(await project.json(["run", "x"], noKey)).toMatchObject({
    exit: 1,
    status: "failed",
    reason: { code: "model-key" },
  });
  expect(project.model.requests).toEqual([]);
  expect(existsSync(join(project.root, "data"))).toBe(false);
});

test("a run is held by one process, and after a kill it is resumed with the lost call charged", async () => {
  project = await localProject({ ...TYPO_AGENTS, implementer: hang() });
  const first = project.start(["run", "Fix the typo"]);
  await project.model.waitFor("implementer");
  expect((await project.run(["resume"])).stderr).toContain("still going in another process");
  first.signal("SIGKILL");
  await first.ended;
  project.model.script(TYPO_AGENTS);
  const resumed = await project.json(["resume"]);
  expect(resumed).toMatchObject({ exit: 0, status: "success" });
  expect(resumed.costUsd).toBeGreaterThan(0.4);
  expect(project.model.requestsOf("planner")).toHaveLength(1);
  expect((await project.run(["resume"])).stderr).toContain("The last run is finished");
});

test("resume raises the budget, answers questions and approves the plan", async () => {
  const planner = ({ prompt }) =>
    submit(prompt.includes("British") ? TYPO_PLAN : { outcome: "questions", questions: ["Which spelling?"] });
  const files = { "README.md": "Helo\n", ".github/orchestrate.yml": "approve_plan: true\n" };
  project = await localProject({ ...TYPO_AGENTS, planner }, files);
  const short = await project.run(["run", "Fix the typo", "--budget", "0.01"]);
  expect([short.status, short.stdout]).toEqual([2, expect.stringContaining("`orchestrate resume --budget <usd>`")]);
  const asked = await project.json(["resume", "--budget", "5"]);
  expect(asked).toMatchObject({ exit: 2, status: "waiting", branch: null, questions: ["Which spelling?"] });
  expect((await project.run(["resume"])).stderr).toContain("waiting for answers: Which spelling?");
  const planned = await project.run(["resume", "British"]);
  expect(planned.stderr).toContain("plan: passed");
  expect([planned.status, planned.stdout]).toEqual([
    2,
    expect.stringMatching(/needs approval[\s\S]*The README says Hello/),
  ]);
  expect(await project.json(["resume"])).toMatchObject({
    exit: 0,
    status: "success",
    branch: "orchestrate/fix-the-typo",
  });
});

test("a detached HEAD is built on, and a branch name that is taken is left alone", async () => {
  project = await localProject(TYPO_AGENTS);
  project.git("branch", "orchestrate/fix-the-typo");
  project.git("switch", "--detach");
  const head = project.commit({ "notes.txt": "detached" });
  const result = await project.json(["run", "Fix", "the", "typo"]);
  expect(result).toMatchObject({ exit: 0, branch: "orchestrate/fix-the-typo-2" });
  expect(project.git("rev-parse", `${result.branch}^`)).toBe(head);
});

const BUG = {
  title: "It subtracts",
  severity: "major",
  file: "add.js",
  line: 1,
  quote: "(a, b) => a - b",
  problem: "add(1, 1) is 0.",
  fix: "Add.",
};

async function projectWithBug(findings: object[]) {
  const ids = (prompt: string) => [...new Set(prompt.match(/F\d{3}/g))];
  const agree = ({ prompt }) =>
    submit({ positions: ids(prompt).map((id) => ({ id, position: "real", argument: "It does." })) });
  const opened = await localProject({
    "team-lead": ({ prompt, ask }) =>
      ids(prompt).length === 0
        ? submit({ scopes: [{ lens: "correctness", focus: "Sums", files: ["add.js"] }] })
        : submit({
            summary: "Ruled.",
            rulings: ids(prompt).map((id) => ({ id, verdict: ask ? "fixed" : "open", reason: "Seen." })),
          }),
    scanner: submit({ findings }),
    prosecutor: agree,
    defender: agree,
    fixer: ({ prompt }) => [
      edit("add.js", "a - b", "a + b"),
      submit({ results: ids(prompt).map((id) => ({ id, outcome: "fixed", note: "It adds." })) }),
    ],
  });
  opened.git("switch", "-c", "sums");
  opened.commit({ "add.js": "export const add = (a, b) => a - b;\n" }, "Add a sum");
  return opened;
}

test("a review reports its findings and commits nothing, and with --fix leaves a new branch", async () => {
  project = await projectWithBug([BUG]);
  const before = project.state();
  const { status, stdout } = await project.run(["review"]);
  expect(stdout).toMatch(/F001 \(major, agreed, open\) It subtracts\n {2}add.js:1\n[\s\S]*orchestrate review --fix/);
  expect(status).toBe(2);
  expect(project.refs()).toEqual(["refs/heads/sums", "refs/heads/trunk"]);

  const fixed = await project.json(["review", "--fix", "--base", "HEAD~1"]);
  expect(fixed).toMatchObject({ exit: 0, status: "success", branch: "orchestrate/fix-sums" });
  expect(fixed.stages[0]).toMatchObject({ fixRounds: 1, findings: [{ status: "fixed", label: "agreed" }] });
  expect(project.git("show", "orchestrate/fix-sums:add.js")).toContain("a + b");
  expect(project.git("rev-parse", "orchestrate/fix-sums^")).toBe(project.git("rev-parse", "sums"));
  expect(project.state()).toEqual(before);
});

test("a clean review with --fix leaves no branch", async () => {
  project = await projectWithBug([]);
  expect(await project.json(["review", "--fix"])).toMatchObject({ exit: 0, status: "success", branch: null });
  expect(project.refs()).toEqual(["refs/heads/sums", "refs/heads/trunk"]);
});

test("a run whose branch is checked out is not resumed until it is left", async () => {
  project = await projectWithBug([BUG]);
  const { branch } = await project.json(["review", "--fix", "--budget", "0.01"]);
  project.git("switch", branch);
  const theirs = project.commit({ "notes.txt": "A person's commit" });
  expect((await project.run(["resume"])).stderr).toContain("git switch --detach");
  project.git("switch", "--detach");
  expect(await project.json(["resume", "--budget", "5"])).toMatchObject({ exit: 0, status: "success" });
  expect(project.git("rev-parse", `${branch}^`)).toBe(theirs);
});

test("--pipeline runs another pipeline, and one that changes nothing gives its answer and no branch", async () => {
  project = await localProject({
    researcher: submit({ summary: "The README has a greeting." }),
    implementer: submit({ summary: "It greets in English." }),
  });
  const { status, stdout } = await project.run(["run", "Which language?", "--pipeline", "research"]);
  expect([status, stdout]).toEqual([2, expect.stringContaining("It greets in English.")]);
  expect(git(project.root, "branch", "--list", "orchestrate/*")).toBe("");
});
