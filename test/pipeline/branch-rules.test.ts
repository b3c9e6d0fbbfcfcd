import { expect, test } from "@jest/globals";
import { checkBranchRules } from "../../src/pipeline/git/branch-rules.ts";
import { orchestrate } from "../support/commands.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { changesReadme } from "../support/scripts/index.ts";
import { statusOf } from "../support/shown.ts";

const { s, seen } = usePipeline();

test("a ruleset that would refuse the push stops the run before any model call, and resume goes on", async () => {
  const repo = s.repository();
  repo.protect("orchestrate/*");
  s.model.script(changesReadme());
  await orchestrate(s, repo);
  expect([seen.endings(), seen.calls()]).toEqual([["failed"], []]);
  expect(statusOf(repo, 1)).toMatch(/nothing was spent.*Protect orchestrate.*who creates it[\s\S]*bypass list/);

  repo.state.protectedBranches.length = 0;
  await orchestrate(s, repo, "resume");
  expect(seen.endings()).toEqual(["failed", "success"]);
});

test.each([
  ["the App may bypass it", (repo) => Object.assign(repo.state, { bypassesRules: true })],
  ["GitHub will not show the rules", () => s.hub.fail({ route: "repos/get-branch-rules", status: 403 })],
])("the run starts when %s", async (_, arrange) => {
  const repo = s.repository();
  repo.protect("orchestrate/*");
  arrange(repo);
  s.model.script(changesReadme());
  await orchestrate(s, repo);
  expect(seen.calls("planner")).toHaveLength(1);
});

const pattern = (type, operator, text, negate = false) => ({ type, parameters: { operator, pattern: text, negate } });
const named = (...rest) => pattern("branch_name_pattern", ...rest);
const signing = { identity: { email: "release@acme.example" } };

test.each([
  [{ type: "creation" }, {}, "restricts who creates it"],
  [{ type: "creation" }, { pushed: "abc" }, undefined],
  [{ type: "required_status_checks" }, { pushed: "abc" }, "allows no direct push"],
  [{ type: "non_fast_forward" }, {}, undefined],
  [{ type: "required_signatures" }, {}, "ORCHESTRATE_SIGNING_KEY"],
  [{ type: "required_signatures" }, { signing }, undefined],
  [{ type: "required_linear_history" }, { kind: "merge" }, "forbids merge commits"],
  [{ type: "required_linear_history" }, {}, undefined],
  [named("regex", "^(feat|fix)/"), {}, "forbids that name"],
  [named("regex", "^(feat|orchestrate)/"), {}, undefined],
  [named("starts_with", "orchestrate/", true), {}, "forbids that name"],
  [named("contains", "wip", true), {}, undefined],
  [named("regex", "(?i)^ORCHESTRATE/"), {}, undefined],
  [named("regex", "^[[:alpha:]]+/"), {}, undefined],
  [pattern("committer_email_pattern", "ends_with", "@acme.example"), {}, "forbids commits from bot@example.com"],
  [pattern("committer_email_pattern", "ends_with", "@acme.example"), { signing }, undefined],
])("the rule %j, with %j, objects: %s", async (rule, { pushed, kind = "agent", signing }, words) => {
  const host = {
    branchRules: async () => [{ ...rule, ruleset: "House" }],
    author: { email: "bot@example.com" },
    operator: { signing },
  };
  const run = { git: { branch: "orchestrate/1-greet", pushed }, stages: [{ kind }] };
  const said = await checkBranchRules(run, host).catch(({ message }) => message);
  expect(said).toEqual(words && expect.stringContaining(words));
});
