import { beforeEach, expect, test } from "@jest/globals";
import { orchestrate } from "../support/commands.ts";
import {
  call,
  cutStream,
  httpError,
  refuse,
  say,
  spendLimit,
  stop,
  streamError,
  write,
} from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { openShop, shopFiles } from "../support/projects/index.ts";
import {
  builder,
  builds,
  buildsDelivery,
  changesReadme,
  done,
  FREE,
  fixes,
  goesWell,
  ON_THE_PAGE,
  plans,
  testsDelivery,
  walks,
  writeDelivery,
} from "../support/scripts/index.ts";

const { s, seen } = usePipeline();
beforeEach(() => s.model.script(goesWell()));

const agentsAsked = () => [...new Set(seen.calls().map(({ agent }) => agent))];

test("a finding that three attempts do not cure is handed over, and a resume goes on from a person's fix", async () => {
  const repo = openShop(s);
  const attempt = (limit: number) => fixes(`Tried ${limit}.`, writeDelivery(`total >= ${limit}`));
  s.model.script({
    backend: builder(buildsDelivery("total >= 90"), attempt(80), attempt(70), attempt(60)),
    test: testsDelivery(50),
  });
  const partial = await orchestrate(s, repo);

  expect(partial.verdict).toBe("Partial: 1 finding is open");
  expect(partial.history.slice(2)).toEqual([1, 2, 3].map((round) => `F001 from tests, round ${round}`));
  expect(partial.stages).toMatchObject({ tests: "partial", qa: "blocked", swarm: "blocked", "final-gate": "blocked" });
  expect(partial.check).toMatchObject({ conclusion: "action_required" });
  expect(partial.pull).toMatchObject({ draft: true, requestedReviewers: ["maintainer"] });
  expect(partial.status).toMatch(/\[ \] F001 \(major\) node --test fails · delivery\.js:1\nThe condition is wrong\./);
  expect(partial.status).toContain(
    `Round 3, backend made a change in ${partial.commits[4].sha.slice(0, 7)}: Tried 60.`,
  );
  expect(partial.status).toContain("/orchestrate resume");

  const delivery = `exports.delivery = (total) => (${FREE} ? 0 : 5);\n`;
  await repo.push(partial.pull.branch, { "delivery.js": delivery }, { message: "Mend the limit" });
  seen.reset();
  const resumed = await orchestrate(s, repo, "resume");

  expect(resumed.verdict).toMatch(/^Success/);
  // The test agent is only told, once the suite is green, of the route that no test runs.
  expect(agentsAsked().toSorted()).toEqual(["qa", "scanner", "team-lead", "test"]);
  expect(seen.prompt("test")).toMatch(/No test runs these changed lines:\s+- server\.js/);
  expect(resumed.commits.slice(0, -1)).toEqual(partial.commits);
  expect(resumed.subjects.at(-1)).toBe("Mend the limit");
  expect(resumed.check).toMatchObject({ conclusion: "success" });
  expect(resumed.status).not.toContain("[ ]");
  expect(repo.pulls).toMatchObject([{ draft: false }]);
});

test("a resume gives fresh rounds and passes guidance on, and a fix that changes nothing is a failed one", async () => {
  const files = shopFiles({ settings: { max_fix_loops: 1, reviewers: "lead" }, app: false });
  const repo = s.repository({ files, users: { lead: "write" } });
  s.model.script({
    test: done(),
    qa: walks(
      [[call("probe", { command: "node -p \"require('./delivery.js').delivery(50)\"", output_includes: "0" })]],
      ["passed", "not-checked"],
    ),
    backend: builder(builds("Add the charge", writeDelivery(">")), fixes("All done."), fixes("Done.", writeDelivery())),
  });
  const partial = await orchestrate(s, repo);

  expect(partial.subjects).toEqual(["Add the charge"]);
  expect(partial.status).toContain("Round 1, backend failed: It said it was fixed, but changed nothing");
  expect(partial.pull.requestedReviewers).toEqual(["lead"]);

  const resumed = await orchestrate(s, repo, "resume Compare the total with 50.");

  expect(seen.prompt("backend")).toContain("Compare the total with 50.");
  expect(resumed.history).toEqual(["Add the charge", "F001 from backend, round 2"]);
  expect(resumed.verdict).toMatch(/^Success/);
});

test("a planner that only ever says that all is good fails the run", async () => {
  const repo = s.repository();
  s.model.script({ planner: say("All good!") });
  const run = await orchestrate(s, repo);

  expect(run.verdict).toBe("Failed in plan");
  expect(seen.calls().map(({ agent }) => agent)).toEqual(["planner", "planner", "planner"]);
  expect(repo.pulls).toEqual([]);
});

test("a reviewer that only ever says that all is good fails the run, and the work stays a draft", async () => {
  s.model.script({ qa: say("All good!") });
  const run = await orchestrate(s, openShop(s, { settings: { commands: { test: false } } }));

  expect(run.verdict).toBe("Failed in qa");
  expect(run.stages).toMatchObject({ backend: "passed", qa: "failed", swarm: "blocked" });
  expect(run.pull.draft).toBe(true);
  expect(run.check.conclusion).toBe("failure");
});

test("an app that does not start stops the run before any coding, with its log and the cure", async () => {
  const server = `throw new Error("STOCK_URL is not set");\n${shopFiles()["server.js"]}`;
  const repo = openShop(s, { files: { "server.js": server } });
  s.model.script({ planner: plans(ON_THE_PAGE) });
  const run = await orchestrate(s, repo);

  expect(run.verdict).toBe("Failed in plan");
  expect(run.status).toContain("Nothing was built, because the repository does not work as it is.");
  expect(run.status).toContain("Error: STOCK_URL is not set");
  expect(run.status).toContain(".github/orchestrate.yml");
  expect(agentsAsked()).toEqual(["planner"]);
  expect(Object.keys(repo.refs())).toEqual(["refs/heads/main"]);
});

test("an overloaded model, a broken stream and a tool call cut short are outlasted", async () => {
  const repo = s.repository();
  s.model.script(changesReadme());
  s.model.inject(httpError(529), { agent: "planner", times: 20 });
  s.model.inject(streamError(), { agent: "implementer" });
  s.model.inject(cutStream(), { agent: "implementer" });
  s.model.inject(stop("max_tokens", write("half.md", "Never whole")), { agent: "implementer" });
  const run = await orchestrate(s, repo);

  expect(seen.calls("planner")).toHaveLength(21);
  expect(seen.calls("implementer")).toHaveLength(5);
  expect(run.verdict).toMatch(/^Success/);
  expect(repo.files(run.pull.branch)).toEqual(["README.md"]);
  expect(repo.file(run.pull.branch, "README.md")).toContain("Welcome");
});

test.each([
  ["a wrong key", httpError(401, { message: "invalid API key" }), /refused the key.*ANTHROPIC_API_KEY/],
  ["a spend limit", spendLimit(), /has reached its spend limit.*Raise the limit/],
  ["a refusal", refuse(), /implementer.*(?:refused|declined)/],
])("%s ends the run with its cause, and a resume does not plan again", async (_, reply, cause) => {
  const repo = s.repository();
  s.model.script(changesReadme());
  s.model.inject(reply, { agent: "implementer" });
  const stopped = await orchestrate(s, repo);

  expect(stopped.verdict).toBe("Failed in implement");
  expect(stopped.status).toMatch(cause);
  expect(seen.calls("implementer")).toHaveLength(1);

  const resumed = await orchestrate(s, repo, "resume");

  expect(resumed.verdict).toMatch(/^Success/);
  expect(resumed.status).not.toMatch(cause);
  expect(seen.calls("planner")).toHaveLength(1);
  expect(resumed.subjects).toEqual(["Change the greeting"]);
});
