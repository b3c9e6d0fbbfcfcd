import { expect, test } from "@jest/globals";
import { billedUsd } from "../../bench/chaos/workload.ts";
import { reads } from "../report/rendered.ts";
import { command, orchestrate } from "../support/commands.ts";
import { costing, type Reply, submit } from "../support/model/index.ts";
import { openShop } from "../support/projects/index.ts";
import { answers, builds, changesReadme, goesWell, passesReviews, writeDelivery } from "../support/scripts/index.ts";
import { useScenario } from "../support/use-scenario.ts";

const DAILY_USD = 6;
const day = () => new Date().getUTCDate();
const startedOn = day();

const { s, seen } = useScenario({
  env: { ORCHESTRATE_MAX_BUDGET_USD: "30", ORCHESTRATE_DAILY_BUDGET_USD: `${DAILY_USD}` },
});

/** An agent that uses all the output that it is allowed, turn after turn. */
const spendthrift = ({ turn }): Reply =>
  costing(1e6, { blocks: [{ type: "tool_use", name: "shell", input: { command: `echo ${turn}` } }] });
const billed = (requests = seen.calls()) => billedUsd({ title: "" }, requests);

test("a run stops at its budget with its work pushed, is resumed with more, and shows what each stage cost", async () => {
  const scripts = {
    ...goesWell(),
    ...passesReviews(`node -e "process.exit(require('./delivery.js').delivery(50))"`, ["delivery.js"]),
    backend: builds("Add the delivery charge", writeDelivery()),
  };
  s.model.script({ ...scripts, test: spendthrift });
  const repo = openShop(s, { app: false });
  const stopped = await orchestrate(s, repo, "--budget 0.5");

  expect(stopped.verdict).toMatch(/^Partial/);
  expect(stopped.status).toMatch(/reached its budget of \$0\.50[\s\S]*resume --budget/);
  expect([stopped.subjects, stopped.pull.draft]).toEqual([["Add the delivery charge"], true]);
  expect(billed()).toBeGreaterThan(0.4);
  expect(billed()).toBeLessThanOrEqual(0.5);
  expect(Math.min(...seen.calls().map(({ body }) => body.max_tokens))).toBeGreaterThanOrEqual(4000);

  s.model.script(scripts);
  const resumed = await orchestrate(s, repo, "resume --budget 3");
  const onPull = () => reads(repo.botComments(2).findLast(({ body }) => body.includes("Cost:")).body);
  expect(resumed.verdict).toMatch(/^Success/);
  expect(seen.calls("planner")).toHaveLength(1);
  expect(onPull()).toContain(`Cost: $${billed().toFixed(2)} of a budget of $3.00`);
  expect(onPull().split("Cost: ")[1]).toMatch(/Cached[\s\S]*plan[\s\S]*backend[\s\S]*tests[\s\S]*Total[\s\S]*\d%/);

  s.model.script({ planner: costing(4000, submit({ outcome: "answer", answer: "It is 5." })) });
  await command(s, repo, 2, "what does delivery cost?");
  expect(reads(repo.botComments(2).at(-1).body)).toContain(`($${billed().toFixed(2)} over all runs)`);
});

test("the budget is $20 unless it is set, and never above the operator's ceiling", async () => {
  s.model.script(changesReadme());
  expect((await orchestrate(s, s.repository())).status).toContain("of a budget of $20.00");
  expect((await orchestrate(s, s.repository(), "--budget 500")).status).toContain("of a budget of $30.00");
});

test("a model with no known price is refused before any call, with the setting to add", async () => {
  s.model.script(answers());
  const repo = openShop(s, { settings: { models: { backend: "claude-unknown-9" } } });
  await orchestrate(s, repo);

  expect(reads(repo.botComments(1)[0].body)).toMatch(/claude-unknown-9[\s\S]*ORCHESTRATE_MODEL_PRICES/);
  expect(seen.calls()).toEqual([]);
});

test("runs side by side stop at the installation's daily cap", async () => {
  s.model.script({ ...changesReadme(), implementer: spendthrift });
  const repos = [s.repository(), s.repository()];
  const runs = await Promise.all(repos.map((repo) => orchestrate(s, repo)));

  for (const { status } of runs) expect(status).toMatch(/^Partial[\s\S]*reached its daily budget of \$6\.00/);
  expect(billed(s.model.requests)).toBeGreaterThan(DAILY_USD - 0.5);
  // Midnight begins a new day's budget.
  expect(billed(s.model.requests)).toBeLessThanOrEqual(DAILY_USD * (day() === startedOn ? 1 : 2));
});
