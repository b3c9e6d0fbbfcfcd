import { beforeEach, expect, test } from "@jest/globals";
import { orchestrate } from "../support/commands.ts";
import { call, shell, submit, together, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { openShop } from "../support/projects/index.ts";
import {
  builder,
  builds,
  buildsDelivery,
  changesReadme,
  FREE_AT_50,
  fixes,
  goesWell,
  plans,
  walks,
  writeDelivery,
} from "../support/scripts/index.ts";

const { s, seen } = usePipeline();
beforeEach(() => s.model.script(goesWell()));

const agentsAsked = () => [...new Set(seen.calls().map(({ agent }) => agent))];

test("a README typo takes two conversations, and still gets the repository's own checks", async () => {
  const repo = openShop(s);
  s.model.script(changesReadme());
  const run = await orchestrate(s, repo);

  expect(run.verdict).toMatch(/^Success/);
  expect(seen.calls().flatMap(({ agent, turn }) => (turn === 0 ? [agent] : []))).toEqual(["planner", "implementer"]);
  expect(run.subjects).toEqual(["Change the greeting"]);
  expect(run.status).toContain("sh check.sh passed");
  expect(run.status).toContain("node --test passed (1 test)");
  expect(run.status).toContain("Skipped ui-review, tests, qa, swarm: The change is trivial.");
  expect(repo.botComments(run.pull.number)).toHaveLength(1);
});

test("a plan that calls a large change trivial gets every stage, but for the UI review where there is no UI", async () => {
  const repo = openShop(s, { app: false });
  const rates = Array.from({ length: 20 }, (_, zone) => `exports.zone${zone} = ${zone};\n`).join("");
  const probe = call("probe", { command: `node -p "require('./delivery.js').delivery(50)"`, output_includes: "0" });
  s.model.script({
    planner: plans({ size: "trivial", backend: null, other: "Add the charge." }),
    implementer: builds("Add the delivery charge", writeDelivery(), write("rates.js", rates)),
    qa: walks([[probe]], ["passed", "not-checked"]),
  });
  const run = await orchestrate(s, repo);

  expect(run.verdict).toMatch(/^Success/);
  expect(run.status).toContain("The plan called this trivial, but it changes 21 lines in 2 files");
  expect(run.stages).toMatchObject({ implement: "passed", tests: "passed", qa: "passed", swarm: "passed" });
  expect(run.status).toContain("Skipped ui-review: The repository has no UI.");
  expect(run.uiReview).toBe("");
  expect(seen.calls("qa")[0].tools).not.toContain("browser_open");
  expect(run.status).toMatch(/1 criterion proved · [\s\S]*qa did not check “The empty, error and loading states/);
});

test("a failing check goes to the debug agent, whose root cause reaches the builder's fix", async () => {
  const repo = openShop(s);
  s.model.script({
    backend: builder(buildsDelivery("total >=> 50"), fixes("Removed the stray sign.", writeDelivery())),
    debug: submit({ root_cause: "There is a stray > in the condition.", fix: "Remove it.", file: "delivery.js" }),
  });
  const run = await orchestrate(s, repo);

  expect(seen.prompt("debug")).toContain("SyntaxError");
  expect(seen.prompt("backend")).toContain("There is a stray > in the condition.");
  expect(run.history).toEqual(["Add the delivery charge", "F001 from backend, round 1", "Test the delivery charge"]);
  expect(run.verdict).toMatch(/^Success/);
  expect(run.status).toContain(`sh check.sh passed on ${run.pull.headSha.slice(0, 7)}`);
  expect(run.status).toContain("Skipped ui-review: The change has nothing to see.");
  expect(agentsAsked()).not.toContain("frontend");
});

test("each agent is called with the model that the settings name, and the others with their default", async () => {
  const models = { planner: "claude-opus-4-7", scanner: "claude-sonnet-4-6", backend: "sonnet" };
  const run = await orchestrate(s, openShop(s, { settings: { models, commands: { test: false } } }));

  expect(run.verdict).toMatch(/^Success/);
  expect(Object.fromEntries(seen.calls().map(({ agent, model }) => [agent, model]))).toEqual({
    planner: "claude-opus-4-7",
    scanner: "claude-sonnet-4-6",
    backend: expect.stringContaining("claude-sonnet-5"),
    qa: expect.stringContaining("claude-sonnet-5"),
    "team-lead": expect.stringContaining("claude-opus-5"),
  });
});

test("nothing that the planner, the debug agent, QA or a scanner writes reaches the branch", async () => {
  const repo = openShop(s, { settings: { commands: { test: false } } });
  const scribble = write("cart.js", "// scribble\n");
  const usual = goesWell();
  const probe = call("probe", { command: "echo '// scribble' | tee -a cart.js", output_includes: "scribble" });
  s.model.script({
    planner: [scribble, plans()],
    backend: builder(buildsDelivery("total >=> 50"), fixes("Mended.", shell("cat cart.js"), writeDelivery())),
    debug: [together(scribble, shell("echo '// scribble' | tee -a cart.js")), usual.debug],
    qa: walks([[FREE_AT_50, scribble, probe]], ["passed", "not-checked"]),
    scanner: [together(scribble, call("read", { path: "cart.js" })), usual.scanner],
  });
  const run = await orchestrate(s, repo);

  const result = (agent: string, tool: string) =>
    seen
      .calls(agent)
      .at(-1)
      .results.find(({ name }) => name === tool);
  for (const agent of ["planner", "debug", "qa", "scanner"]) expect(result(agent, "write").isError).toBe(true);
  expect(result("debug", "shell")).toMatchObject({ isError: false, text: expect.stringContaining("scribble") });
  for (const { text } of [result("backend", "shell"), result("scanner", "read")]) {
    expect(text).toContain("exports.total");
    expect(text).not.toContain("scribble");
  }
  expect(run.verdict).toMatch(/^Success/);
  expect(repo.diff(run.pull.branch).map(({ filename }) => filename)).toEqual(["delivery.js", "server.js"]);
});

test("too vague a task ends with questions and no branch, and the answer is planned with", async () => {
  const repo = s.repository();
  s.model.script({ planner: submit({ outcome: "questions", questions: ["Which greeting do you mean?"] }) });
  const asked = await orchestrate(s, repo);

  expect(asked.verdict).toBe("Waiting: the planner has 1 question");
  expect(asked.status).toContain("Which greeting do you mean?");
  expect(agentsAsked()).toEqual(["planner"]);
  expect([repo.pulls, Object.keys(repo.refs())]).toEqual([[], ["refs/heads/main"]]);

  s.model.script(changesReadme());
  const answered = await orchestrate(s, repo, "resume The one in the README.");

  expect(seen.prompt()).toMatch(/The one in the README\.[\s\S]*Which greeting do you mean\?/);
  expect(answered.verdict).toMatch(/^Success/);
  expect(answered.status).not.toContain("Which greeting do you mean?");
  expect(repo.botComments(1)).toHaveLength(1);
});
