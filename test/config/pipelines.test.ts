import { expect, test } from "@jest/globals";
import { tempDir } from "../support/folders.ts";
import { configured, errorsOf, warningsOf } from "./configured.ts";

const FOLDER = ".github/orchestrate/pipelines";

async function stagesOf(text: string, name = "p", more = {}) {
  const config = await configured({ [`${FOLDER}/${name}.yml`]: text, ...more });
  expect(errorsOf(config)).toEqual([]);
  return config.pipelines.get(name)?.stages ?? [];
}

test("the built-in pipelines load", async () => {
  const { pipelines } = await configured({});
  expect([...pipelines.keys()]).toEqual(
    expect.arrayContaining(["feature", "polish", "review", "update", "ci", "research", "auto"]),
  );
  expect(pipelines.get("feature")?.stages.find(({ name }) => name === "qa")).toMatchObject({
    kind: "qa",
    onPartial: "continue",
  });
});

test("a stage's kind follows from its keys", async () => {
  const stages = await stagesOf(`
stages:
  - { name: build, role: implementer, prompt: Go, when: other }
  - { name: lint, command: make lint, depends_on: build, fix_agent: fixer, max_fix_loops: 1 }
  - { name: audit, role: security, gate: true, depends_on: [build], on_partial: continue }
  - { name: argue, role: swarm, depends_on: "lint, audit" }
  - { name: look, kind: ui-review, role: reviewer }
`);
  expect(stages).toEqual([
    {
      name: "build",
      kind: "agent",
      role: "implementer",
      prompt: "Go",
      when: "other",
      dependsOn: [],
      onPartial: "block",
    },
    {
      name: "lint",
      kind: "command",
      command: "make lint",
      dependsOn: ["build"],
      onPartial: "block",
      fixAgent: "fixer",
      maxFixLoops: 1,
    },
    { name: "audit", kind: "gate", role: "security", dependsOn: ["build"], onPartial: "continue" },
    { name: "argue", kind: "swarm", dependsOn: ["lint", "audit"], onPartial: "block" },
    { name: "look", kind: "ui-review", role: "reviewer", dependsOn: [], onPartial: "block" },
  ]);
});

test("a file may be just the list of stages", async () => {
  expect(await stagesOf("- name: a\n  role: researcher")).toMatchObject([{ name: "a", kind: "agent" }]);
  expect((await configured({ [`${FOLDER}/p.yml`]: "- name: a\n  role: nobody" })).errors).toMatchObject([{ line: 2 }]);
});

test("feature.yml can extend the built-in feature, and an added stage comes last", async () => {
  const builtIn = (await configured({})).pipelines.get("feature")?.stages ?? [];
  const stages = await stagesOf(
    "extends: feature\nstages:\n  - { name: security, role: security, gate: true }",
    "feature",
  );
  expect(stages).toEqual([
    ...builtIn,
    { name: "security", kind: "gate", role: "security", dependsOn: ["swarm"], onPartial: "block" },
  ]);
});

test("a stage of the same name changes only the keys that it gives", async () => {
  const stages = await stagesOf(`
extends: feature
stages:
  - { name: licences, command: make licences, depends_on: [tests] }
  - { name: qa, role: reviewer, depends_on: [licences] }
  - { name: backend, prompt: Use raw SQL. }
  - { name: tests, command: make test }
`);
  const byName = Object.fromEntries(stages.map((stage) => [stage.name, stage]));
  expect(byName.qa).toMatchObject({ kind: "qa", role: "reviewer", dependsOn: ["licences"], onPartial: "continue" });
  expect(byName.backend).toMatchObject({ kind: "agent", role: "backend", when: "backend", prompt: "Use raw SQL." });
  expect(byName.tests).toMatchObject({ kind: "command", command: "make test", dependsOn: ["ui-review"] });
});

test("a repository's pipeline replaces the operator's, which replaces the built-in one", async () => {
  const env = {
    ORCHESTRATE_AGENTS_DIR: tempDir({ "pipelines/review.yml": "stages: [{ name: theirs, role: reviewer }]" }),
  };
  const names = async (files: object, name = "review") =>
    (await configured(files, env)).pipelines.get(name)?.stages.map((stage) => stage.name);
  expect(await names({})).toEqual(["theirs"]);
  const own = { [`${FOLDER}/review.yaml`]: "stages: [{ name: ours, role: reviewer }]" };
  expect(await names(own)).toEqual(["ours"]);
  expect(await names({ ...own, [`${FOLDER}/a.yml`]: "extends: review" }, "a")).toEqual(["ours"]);
});

const manyStages = (count: number) =>
  Array.from({ length: count }, (_, i) => `  - { name: s${i}, role: reviewer }`).join("\n");
test.each([
  ["stages:\n  - name: a\n    role: reveiwer", 3, 'There is no agent "reveiwer". Did you mean "reviewer"?'],
  [
    "stages:\n  - { name: a, role: qa, depends_on: b }\n  - { name: b, role: qa, depends_on: a }",
    3,
    "cycle: a → b → a",
  ],
  [
    "stages:\n  - { name: build, role: qa }\n  - name: b\n    role: qa\n    depends_on: [biuld]",
    5,
    'Did you mean "build"?',
  ],
  ["stages:\n  - { name: a, role: qa }\n  - { name: a, role: qa }", 3, 'Two stages are named "a"'],
  ["stages:\n  - name: a\n    role: qa\n    dependsOn: []", 4, 'Did you mean "depends_on"?'],
  ["stages:\n  - name: final-gate\n    role: qa", 2, "every run ends with that stage"],
  ["stages:\n  - name: ../a\n    role: qa", 2, "must be up to 64 letters"],
  ["stages:\n  - role: qa", 2, "name is missing"],
  ["stages:\n  - name: a", 2, "Give it a role or a command"],
  ["stages:\n  - { name: a, kind: command }", 2, "Give it a command"],
  ["stages:\n  - { name: a, command: make, role: fixer }", 2, "use fix_agent"],
  ["stages:\n  - { name: a, command: make, fix_agent: reviewer }", 2, "cannot write"],
  ["stages:\n  - { name: a, kind: swram }", 2, 'Did you mean "swarm"?'],
  ["description: Nothing", 1, "has no stages"],
  ["\nextends: featur", 2, 'Did you mean "feature"?'],
  ["extends: feature\nstages:\n  - { name: plan, depends_on: [swarm] }", 2, "cycle"],
  [`stages:\n${manyStages(101)}`, 1, "limit of 100"],
  [`extends: feature\nstages:\n${manyStages(99)}`, 2, "limit of 100"],
])("mistake %# is refused with its line and the cure", async (text, line, message) => {
  const config = await configured({ [`${FOLDER}/p.yml`]: text });
  expect(config.errors).toEqual([{ file: `${FOLDER}/p.yml`, line, message: expect.stringContaining(message) }]);
  expect(config.pipelines.has("p")).toBe(false);
});

test("pipelines that extend each other are refused once", async () => {
  const config = await configured({ [`${FOLDER}/a.yml`]: "extends: b", [`${FOLDER}/b.yml`]: "extends: a" });
  expect(errorsOf(config)).toEqual([expect.stringContaining("a → b → a")]);
});

test("the file names the pipeline, and two files cannot share a name", async () => {
  const named = await configured({ [`${FOLDER}/a.yml`]: "name: b\nextends: review" });
  expect(warningsOf(named)).toEqual([expect.stringContaining('this one is "a"')]);
  const twice = await configured({ [`${FOLDER}/a.yml`]: "extends: review", [`${FOLDER}/a.yaml`]: "extends: review" });
  expect(errorsOf(twice)).toEqual([expect.stringContaining("Another file also holds")]);
});
