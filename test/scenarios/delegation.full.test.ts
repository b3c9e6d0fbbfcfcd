import { afterAll, beforeAll, beforeEach, expect, test } from "@jest/globals";
import { LIMITS } from "../../src/core/limits.ts";
import { call, costing, hang, refuse, shell, together, write } from "../support/model/index.ts";
import { type Scenario, startScenario } from "../support/scenario.ts";
import { changesReadme, held, neverPlans, observe, plan } from "../support/small-runs.ts";
import {
  builds,
  command,
  done,
  passesReviews,
  pipelineFile,
  profileFile,
  README,
  request,
  statusOf,
} from "../support/whole-runs.ts";

let s: Scenario;
let seen: ReturnType<typeof observe>;

beforeAll(async () => {
  s = await startScenario();
});
beforeEach(() => {
  seen = observe(s);
});
afterAll(() => s?.close());

const delegate = (...stages: object[]) => call("subagent", { task: "Greet warmly", stages });
const step = (name: string, role: string, ...depends_on: string[]) => ({
  name,
  role,
  prompt: `Do ${name}.`,
  depends_on,
});
const ticket = (title: string) => call("implement_ticket", { title, body: `All about ${title}.` });

test("auto: the orchestrator is told what is wrong with a graph, runs a right one, and the gates follow", async () => {
  const repo = s.repository();
  s.model.script({
    ...passesReviews("grep Welcome README.md", ["README.md"]),
    orchestrator: [
      delegate(step("a", "researcher", "b"), step("b", "researcher", "a"), step("c", "wizard", "z")),
      delegate(
        step("left", "researcher"),
        step("right", "researcher"),
        step("build", "implementer", "left", "right"),
        step("half", "backend", "build"),
        step("after", "reviewer", "half"),
      ),
      done("Delegated.", { commit_subject: "Greet warmly" }),
    ],
    researcher: async ({ prompt }) => {
      await seen.asked("researcher", 2);
      return done(prompt.includes("Do left.") ? "From the left." : "From the right.");
    },
    implementer: builds({ "README.md": "# Shop\n\nWelcome.\n" }),
    backend: [write("half.txt", "Unfinished"), refuse()],
  });
  await request(s, repo, "run auto");

  expect(seen.endings()).toEqual(["success"]);
  const [invalid, valid] = seen.calls("orchestrator").at(-1).allResults;
  expect(invalid.isError).toBe(true);
  for (const text of ["wait for each other", '"wizard"', '"z"']) expect(invalid.text).toContain(text);
  expect(seen.prompt("implementer")).toMatch(/Greet warmly[\s\S]*From the left[\s\S]*From the right[\s\S]*Do build/);
  expect(valid.text).toMatch(/## half\nFailed.*taken back[\s\S]*## after\nNot run, because half failed/);
  expect(repo.files(repo.pull().branch)).toEqual(["README.md"]);
  expect(repo.commits(repo.pull().branch)).toMatchObject([{ subject: "Greet warmly" }]);
  expect(statusOf(repo, 1)).toMatch(/QA: 1 .*passed[\s\S]*Swarm review/);
});

test("subagents have no right that their parent or its stage lacks", async () => {
  const repo = s.repository({
    files: {
      ...README,
      [profileFile("narrow.md")]: "---\ntools: Read, Bash(ls:*), Agent(orchestrator)\n---\nYou have few tools",
      [profileFile("wide.md")]: "---\ntools: Read, Write, Bash, Agent, implement_ticket\n---\nYou have all tools",
      [pipelineFile("limits")]: `stages:
      - { name: narrow, role: narrow }
      - { name: wide, role: wide, gate: true, depends_on: [narrow] }`,
    },
  });
  const tries = [together(write("a.txt", "a"), shell("touch b.txt"), shell("ls")), done()];
  s.model.script({
    "You have few tools": [delegate(step("a", "implementer")), delegate(step("a", "orchestrator")), done()],
    "You have all tools": [delegate(step("b", "implementer")), done()],
    orchestrator: tries,
    implementer: tries,
  });
  await request(s, repo, "run limits");

  const refusals = (agent: string) =>
    seen
      .calls(agent)
      .at(-1)
      .allResults.map(({ isError }) => isError);
  expect(refusals("You have few tools")).toEqual([true, false]);
  expect(seen.calls("orchestrator")[0].tools.toSorted()).toEqual(["read", "shell", "subagent", "submit"]);
  expect(refusals("orchestrator")).toEqual([true, true, false]);
  expect(seen.calls("You have all tools")[0].tools).not.toContain("implement_ticket");
  expect(refusals("implementer")).toEqual([true, false, false]);
  expect([seen.endings(), Object.keys(repo.refs())]).toEqual([["success"], ["refs/heads/main"]]);
});

test("subagents spend their run's budget, and delegate only so deep", async () => {
  const repo = s.repository();
  s.model.script({
    orchestrator: ({ tools }) =>
      tools.includes("subagent")
        ? delegate(step("deeper", "orchestrator"))
        : costing(30_000, call("glob", { pattern: "*" })),
  });
  await request(s, repo, "run auto --budget 2");

  const delegating = seen.calls().filter(({ tools }) => tools.includes("subagent"));
  expect(delegating).toHaveLength(LIMITS.subagentDepth);
  const [ended] = seen.logged("Run ended");
  expect(ended).toMatchObject({ status: "partial", reason: "budget-reached" });
  expect(ended.costUsd).toBeGreaterThan(1.5);
  expect(ended.costUsd).toBeLessThanOrEqual(2);
});

test("a ticket gets its own branch and pull request, and its parent ends without waiting for it", async () => {
  const repo = s.repository();
  const planner = held(plan());
  s.model.script({
    ...changesReadme(),
    planner: planner.script,
    orchestrator: [ticket("Spelling"), done("Split up.")],
  });
  await repo.openIssue({ title: "The parent" });
  await repo.comment(1, "/orchestrate run auto");
  await s.until(() => seen.endings().length > 0);
  planner.release();
  await s.idle();

  expect(seen.endings()).toEqual(["unchanged", "success"]);
  expect(seen.prompt()).toContain("All about Spelling.");
  expect(repo.issue(2)).toMatchObject({ title: "Spelling", parent: 1 });
  expect(repo.pulls).toMatchObject([{ branch: "orchestrate/2-spelling", draft: false }]);
  expect(repo.pull().body).toMatch(new RegExp(`Closes #2[\\s\\S]*The parent.*${repo.url}/issues/1`));
  expect(statusOf(repo, 1)).toContain(`[Spelling](${repo.url}/issues/2)`);
});

test("tickets go only so deep, and what they spend counts against the run that a person started", async () => {
  const repo = s.repository({
    files: { ...README, [pipelineFile("feature")]: "stages:\n  - { name: split, role: orchestrator }" },
  });
  const spends = costing(30_000, call("glob", { pattern: "*" }));
  s.model.script({
    orchestrator: ({ turn, allResults }) => (turn === 0 ? ticket("A part") : allResults[0].isError ? spends : done()),
  });
  await request(s, repo, "--budget 2");

  expect(repo.issues.map(({ parent }) => parent)).toEqual([undefined, 1, 2]);
  expect(seen.calls().some(({ results }) => results[0]?.text.includes("only 2 levels deep"))).toBe(true);
  expect(statusOf(repo, 3)).toMatch(/run that started this one has reached its budget/);
  expect(seen.logged("Run ended").reduce((sum, { costUsd }) => sum + Number(costUsd), 0)).toBeLessThanOrEqual(2);
});

test("one request leads to only so many tickets, and cancelling it cancels those that still wait", async () => {
  const repo = s.repository();
  const tickets = Array.from({ length: LIMITS.tickets + 1 }, (_, index) => ticket(`Part ${index}`));
  s.model.script({ ...neverPlans(), orchestrator: [together(ticket(" "), ...tickets), hang()] });
  await repo.openIssue();
  await repo.comment(1, "/orchestrate run auto");
  await seen.asked("orchestrator", 2);
  await command(s, repo, 1, "cancel");

  expect(seen.calls("orchestrator")[1].results.filter(({ isError }) => isError)).toMatchObject([
    { text: expect.stringContaining("`title`") },
    { text: expect.stringContaining(`at most ${LIMITS.tickets}`) },
  ]);
  expect(repo.issues).toHaveLength(LIMITS.tickets + 1);
  expect(seen.endings()).toEqual(Array(LIMITS.tickets + 1).fill("cancelled"));
});
