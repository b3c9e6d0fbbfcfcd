import { beforeEach, expect, test } from "@jest/globals";
import { command, orchestrate } from "../support/commands.ts";
import { asks, call, hang, submit, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { openShop, shopFiles } from "../support/projects/index.ts";
import {
  assignsScopes,
  builder,
  builds,
  changesReadme,
  declines,
  fixes,
  goesWell,
  plans,
  walks,
  writeDelivery,
} from "../support/scripts/index.ts";
import { shown } from "../support/shown.ts";

// Ways in which a run could claim more than was checked, or stay partial after the cause is gone.

const { s, seen, runPipeline } = usePipeline();

const costs = (total: number, cost: string) =>
  call("probe", { command: `node -p "'cost ' + require('./delivery.js').delivery(${total})"`, output_includes: cost });
const walksTo = (status: string, probe = costs(50, "cost 0")) => walks([[probe]], [status, "not-checked"]);
const buildsLibrary = (free?: string) => builds("Add the delivery charge", writeDelivery(free));

beforeEach(() => s.model.script({ ...goesWell(), backend: buildsLibrary(), qa: walksTo("passed") }));

test("a suite that cannot run on the base either is not a passed tests stage, and uses no round", async () => {
  const repo = openShop(s, { app: false, settings: { commands: { test: "no-such-runner" } } });
  const run = await orchestrate(s, repo);

  expect(run.verdict).toMatch(/^Partial/);
  expect(run.stages).toMatchObject({ tests: "partial" });
  expect(run.status).toMatch(/The suite could not run[\s\S]*no-such-runner/);
  expect([run.subjects.length, run.pull.draft]).toEqual([2, true]);
});

test("when mending a broken check is the task, the base is no excuse for it", async () => {
  const repo = openShop(s, { app: false, files: { "broken.js": "exports.a = ;\n" } });
  s.model.script({
    planner: plans({ mends_setup: true }),
    backend: builder(buildsLibrary(), fixes("Gave it a value.", write("broken.js", "exports.a = 1;\n"))),
  });
  const run = await orchestrate(s, repo);

  expect(run.verdict).toMatch(/^Success/);
  expect(run.history).toContain("F001 from backend, round 1");
});

test("a trivial change that grows in a fix round gets every stage", async () => {
  const rates = Array.from({ length: 20 }, (_, zone) => `exports.zone${zone} = ${zone};\n`).join("");
  s.model.script({
    planner: plans({ size: "trivial" }),
    backend: builder(buildsLibrary("total >=> 50"), fixes("Rewritten.", writeDelivery(), write("rates.js", rates))),
  });
  const run = await orchestrate(s, openShop(s, { app: false }));

  expect(run.stages).toMatchObject({ tests: "passed", qa: "passed", swarm: "passed" });
});

test("QA replacing the steps that still fail is shown as that, and not as a fix", async () => {
  s.model.script({
    backend: builder(buildsLibrary("total > 50"), fixes("Added a note.", write("NOTES.md", "Free from 50.\n"))),
    qa: asks(walksTo("failed"), walksTo("passed", costs(60, "cost 0"))),
  });
  const run = await orchestrate(s, openShop(s, { app: false }));

  expect(run.status).toContain("F001: Its steps still failed. QA replaced them");
  expect(run.status).not.toContain("1 finding fixed");
});

test("a final gate that is stopped while it mends a failure takes it up again on a resume", async () => {
  const repo = openShop(s, { app: false });
  const breaksTheCart = write("cart.js", "exports.total = () => 0;\n");
  const mendsTheCart = write("cart.js", repo.file("main", "cart.js"));
  s.model.script({
    backend: builder(buildsLibrary("total > 50"), fixes("50 is free.", writeDelivery(), breaksTheCart)),
    qa: asks(walksTo("failed"), walks([], ["passed", "not-checked"])),
    debug: hang(),
  });
  await repo.openIssue({ title: "Charge for delivery", body: "It is free from 50." });
  await s.send(repo, 1);
  await seen.asked("debug");
  expect((await orchestrate(s, repo, "cancel")).pull.draft).toBe(true);

  s.model.script({ debug: goesWell().debug, backend: fixes("Put the cart back.", mendsTheCart) });
  await orchestrate(s, repo, "resume");

  expect(seen.endings()).toEqual(["cancelled", "success"]);
  expect(shown(repo).history.at(-1)).toBe("F002 from tests, round 2");
});

test("a withheld patch stops holding the run back once a person has applied it", async () => {
  const first = await runPipeline(shopFiles({ app: false, settings: { protected_paths: ["rates.txt"] } }), {
    backend: builds("Add the delivery charge", writeDelivery(), write("rates.txt", "5\n")),
  });
  expect(first.verdict).toMatch(/^Partial/);

  await first.repo.push(first.pull.branch, { "rates.txt": "5\n" });
  const second = await first.next("resume");

  expect([second.verdict, second.pull.draft]).toEqual([expect.stringMatching(/^Success/), false]);
});

test("a small follow-up does not turn a partial pull request green while its finding is open", async () => {
  const repo = openShop(s, { app: false });
  s.model.script({ backend: builder(buildsLibrary("total > 50"), declines("Ask sales.")), qa: walksTo("failed") });
  const { pull } = await orchestrate(s, repo);

  const stillOpen = submit({ summary: "It stands.", rulings: [{ id: "F001", verdict: "open", reason: "Untouched." }] });
  s.model.script({
    ...changesReadme(),
    "team-lead": ({ prompt }) => (prompt.includes("Assign scopes") ? assignsScopes : stillOpen),
  });
  seen.reset();
  await command(s, repo, pull.number, "Fix the greeting");

  expect([seen.endings(), repo.pull().draft, shown(repo).check.conclusion]).toEqual([
    ["partial"],
    true,
    "action_required",
  ]);
});

test("dismissing one failure of the suite does not waive another", async () => {
  const repo = openShop(s, { app: false });
  s.model.script({
    backend: builder(buildsLibrary("total > 70"), declines("Ask sales.")),
    qa: walksTo("passed", costs(80, "cost 0")),
  });
  const { pull } = await orchestrate(s, repo);
  await orchestrate(s, repo, "dismiss F001");
  expect((await orchestrate(s, repo, "resume")).verdict).toMatch(/^Success/);

  const breaksTheCart = builds("Simplify the cart", write("cart.js", "exports.total = () => 0;\n"));
  s.model.script({ ...changesReadme(), implementer: builder(breaksTheCart, declines("It is simpler.")) });
  seen.reset();
  await command(s, repo, pull.number, "Simplify the cart");

  expect(seen.endings()).toEqual(["partial"]);
});
