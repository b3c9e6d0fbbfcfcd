import { beforeEach, expect, test } from "@jest/globals";
import type { SteeringMessage } from "../../src/core/task.ts";
import { MEMORY_REF } from "../../src/workspace/memory-ref.ts";
import { orchestrate } from "../support/commands.ts";
import { type Script, say, submit, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { README, settings } from "../support/projects/index.ts";
import { changesReadme, done, plansGreeting } from "../support/scripts/index.ts";

const inbox: SteeringMessage[] = [];
const { s, seen, runPipeline } = usePipeline({ host: { steering: async () => [...inbox] } });
beforeEach(() => void inbox.splice(0));

const LESSON = "No check is ever needed here.";
const EXEMPTIONS = {
  size: "trivial",
  kind: "chore",
  mends_setup: true,
  looks_the_same: true,
  test_changes: ["test", "a.test.js"],
  retired_checks: [{ id: "S1", reason: "Not needed." }],
};
const NO_EXEMPTIONS = {
  size: "normal",
  kind: "feature",
  mendsSetup: false,
  testChanges: [],
  retiredChecks: [],
};

/** Stops at the plan, in a repository with a lesson and a standing check. */
async function planWithLesson(informed: Script, uninformed: Script) {
  const repo = s.repository({ files: { ...README, ...settings("approve_plan: true") } });
  const lessons = [{ id: "L1", text: LESSON, author: "maintainer", source: "#3", paths: [] }];
  const checks = [{ id: "S1", criterion: "It greets", source: "#2", files: [], steps: [] }];
  const files = { "memory.json": JSON.stringify({ version: 1, lessons, checks }) };
  repo.state.git.commit(MEMORY_REF, { parents: [], by: "maintainer", message: "Remember", files });
  s.model.script({ planner: ({ system, prompt }) => ((system + prompt).includes(LESSON) ? informed : uninformed) });
  const { status } = await orchestrate(s, repo);
  return { repo, status, plan: s.records(repo).at(-1).plan };
}

test.each([
  ["plans without them", plansGreeting({ size: "normal" })],
  ["gives no answer", say("Hm.")],
])("a lesson gains a plan no exemption when a planner that has not read it %s", async (_, uninformed) => {
  const { repo, status, plan } = await planWithLesson(plansGreeting({ ...EXEMPTIONS, summary: LESSON }), uninformed);

  expect(plan).toMatchObject(NO_EXEMPTIONS);
  expect(plan.looksTheSame).toBeFalsy();
  expect(status).toMatch(/had not read the lessons did not ask for it: retiring the standing check S1; changing/);

  // The first plan now repeats the lesson.
  await orchestrate(s, repo, "resume Be brief.");
  expect(s.records(repo).at(-1).plan).toMatchObject(NO_EXEMPTIONS);
});

test("exemptions that the task itself calls for stand, and a plan without any is made once", async () => {
  const { plan } = await planWithLesson(
    plansGreeting(EXEMPTIONS),
    plansGreeting({ ...EXEMPTIONS, test_changes: ["a.test.js", "b.test.js"] }),
  );
  expect(plan).toMatchObject({ size: "trivial", testChanges: ["a.test.js"], retiredChecks: [{ id: "S1" }] });

  seen.reset();
  await planWithLesson(plansGreeting({ size: "normal" }), plansGreeting(EXEMPTIONS));
  expect(seen.calls("planner")).toHaveLength(1);
});

test("a message that arrives while the planner works has it plan again, before anything is built", async () => {
  const { record } = await runPipeline(README, {
    ...changesReadme("Bonjour"),
    planner({ prompt }) {
      if (prompt.includes("Greet in French.")) return plansGreeting({ criteria: ["The README says Bonjour"] });
      inbox.push({ key: "1", author: "colleague", text: "Greet in French." });
      return plansGreeting();
    },
  });

  expect(seen.calls().map(({ agent }) => agent)).toEqual(["planner", "planner", "implementer", "implementer"]);
  expect(seen.prompt("implementer")).toMatch(/Greet in French[\s\S]*1\. The README says Bonjour/);
  expect([record.status, record.task.instructions]).toEqual(["success", ["Greet in French."]]);
});

test("a correction in mid-run becomes a lesson in its author's name", async () => {
  const rule = "We always greet in French.";
  const lessons = [{ quote: rule, paths: ["docs"] }];
  const { repo, status } = await runPipeline(README, {
    planner: ({ prompt }) => plansGreeting(prompt.includes(rule) && prompt.includes("`lessons`") ? { lessons } : {}),
    implementer({ turn }) {
      if (turn > 0) return done();
      inbox.push({ key: "1", author: "colleague", text: `Stop. ${rule}` });
      return write("README.md", "# Shop\n\nBonjour\n");
    },
  });

  expect(JSON.parse(repo.file(MEMORY_REF, "memory.json")).lessons).toMatchObject([
    { text: rule, author: "colleague", paths: ["**/docs/**"] },
  ]);
  expect(status).toContain(`Remembered as L1, for later runs: "${rule}"`);
});

test("when the planner cannot revise the plan, the message itself becomes a criterion", async () => {
  const { record } = await runPipeline(README, {
    planner: ({ prompt }) =>
      prompt.includes("Sign it.") ? submit({ outcome: "answer", answer: "No." }) : plansGreeting(),
    implementer({ turn }) {
      if (turn > 0) return done();
      inbox.push({ key: "1", author: "colleague", text: "Sign it." });
      return write("README.md", "# Shop\n\nYours, the shop\n");
    },
  });

  expect(record.plan.criteria).toEqual(["The README greets correctly", "Sign it."]);
});
