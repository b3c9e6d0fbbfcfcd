import { expect, test } from "@jest/globals";
import { LIMITS } from "../../src/core/limits.ts";
import { request } from "../support/commands.ts";
import { call, costing, refuse, shell, together, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { pipelineFile, profileFile, README, shopFiles } from "../support/projects/index.ts";
import { done, FREE_AT_50, goesWell, passesReviews, walks, writes } from "../support/scripts/index.ts";
import { statusOf } from "../support/shown.ts";

const { s, seen, runPipeline } = usePipeline();

const delegate = (...stages: object[]) => call("subagent", { task: "Greet warmly", stages });
const step = (name: string, role: string, ...depends_on: string[]) => ({
  name,
  role,
  prompt: `Do ${name}.`,
  depends_on,
});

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
    implementer: [writes({ "README.md": "# Shop\n\nWelcome.\n" }), done()],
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
  expect(statusOf(repo, 1)).toMatch(/1 criterion passed[\s\S]*QA: [\s\S]*Swarm review/);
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
  const [ended] = s.records(repo);
  expect(ended).toMatchObject({ status: "partial", reason: { code: "budget-reached" } });
  expect(ended.costUsd).toBeGreaterThan(1.5);
  expect(ended.costUsd).toBeLessThanOrEqual(2);
});

test("a QA profile that holds the app lends it to its subagent, and gets it back", async () => {
  const profile = (name: string, tools: string) => ({
    [profileFile(`${name}.md`)]:
      `---\nname: ${name}\ndescription: Tries things\ntools: ${tools}\n---\nYou are the trying ${name}.\n`,
  });
  const files = { ...profile("qa", "shell, browser, subagent"), ...profile("looker", "browser") };
  const run = await runPipeline(shopFiles({ files }), {
    ...goesWell(),
    "trying qa": [delegate(step("look", "looker")), ...walks([[FREE_AT_50]], ["passed", "not-checked"])],
    "trying looker": [call("browser_open", { path: "/" }), done("The shop opens.")],
  });

  expect([run.record.status, run.record.reason]).toEqual(["success", undefined]);
  expect(seen.calls("trying qa").at(-1).allResults[0].text).toContain("The shop opens.");
});
