import { expect, test } from "@jest/globals";
import { LIMITS } from "../../src/core/limits.ts";
import { command, request } from "../support/commands.ts";
import { call, costing, hang, together } from "../support/model/index.ts";
import { pipelineFile, README } from "../support/projects/index.ts";
import { changesReadme, done, held, neverPlans, plansGreeting } from "../support/scripts/index.ts";
import { statusOf } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

const { s, seen } = useScenario();

const ticket = (title: string) => call("implement_ticket", { title, body: `All about ${title}.` });

test("a ticket gets its own branch and pull request, and its parent ends without waiting for it", async () => {
  const repo = s.repository();
  const planner = held(plansGreeting());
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
