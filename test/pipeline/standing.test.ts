import { expect, test } from "@jest/globals";
import { runJson } from "../../src/report/json.ts";
import { MEMORY_REF } from "../../src/workspace/memory-ref.ts";
import { orchestrate } from "../support/commands.ts";
import { submit, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { SETTINGS } from "../support/projects/paths.ts";
import { builder, builds, changesReadme, fixes, plansGreeting, swarmFinding } from "../support/scripts/index.ts";

const { s, seen } = usePipeline();

const greps = (id: string, word: string, files = ["README.md"]) => {
  const steps = [{ action: "command", command: "cat README.md", exitCode: 0, outputIncludes: word }];
  return { id, criterion: `The README says ${word}`, source: "#12", files, steps };
};

async function run(memory: object | string, scripts, settings = "") {
  const repo = s.repository({ files: { "README.md": "# Shop\n\nHello\n", [SETTINGS]: settings } });
  const files = { "memory.json": typeof memory === "string" ? memory : JSON.stringify({ version: 1, ...memory }) };
  const tip = repo.state.git.commit(MEMORY_REF, { parents: [], by: "maintainer", message: "Remember", files });
  s.model.script(scripts);
  const { status } = await orchestrate(s, repo);
  expect(repo.head(MEMORY_REF)).toBe(tip);
  const record = s.records(repo).at(-1);
  const outcomes = Object.fromEntries(runJson(record).standingChecks.map(({ id, outcome }) => [id, outcome]));
  return { record, status, outcomes, findings: runJson(record).stages.flatMap(({ findings }) => findings) };
}

test("a broken check starts a fix round, and one that fails on the base too is set aside", async () => {
  const { record, status, outcomes, findings } = await run(
    { checks: [greps("S1", "Hello"), greps("S2", "Goodbye"), greps("S3", "Shop")] },
    {
      planner: plansGreeting(),
      implementer: builder(
        builds("Greet", write("README.md", "# Shop\n\nWelcome\n")),
        fixes("Put back.", write("README.md", "# Shop\n\nHello and welcome\n")),
      ),
    },
  );

  expect(findings).toMatchObject([
    { title: 'This breaks "The README says Hello", from #12', label: "proved", status: "fixed" },
  ]);
  expect([record.status, outcomes]).toEqual(["success", { S1: "holds", S2: "set-aside", S3: "holds" }]);
  expect(status).toMatch(/fail on the base too, and were set aside: S2, "The README says Goodbye"/);
});

test("the planner retires a check that the task changes on purpose, and says so", async () => {
  const retires = (id: string) => plansGreeting({ retired_checks: [{ id, reason: "The greeting changes." }] });
  const { record, status, outcomes, findings } = await run(
    { checks: [greps("S1", "Hello"), greps("S2", "Shop")] },
    { ...changesReadme(), planner: [retires("S9"), retires("S1")] },
  );

  expect(seen.prompt()).toContain('<standing-check id="S1">The README says Hello');
  expect([record.status, findings, outcomes]).toEqual(["success", [], { S2: "holds" }]);
  expect(status).toMatch(/retires the standing check S1, "The README says Hello", from #.?12: The greeting changes/);
});

test("when time is short the nearest check goes first, and the rest are named as not run", async () => {
  const slow = greps("S2", "Shop");
  slow.steps[0].command = "sleep 1; cat README.md";
  const { status, outcomes } = await run(
    { checks: [greps("S1", "Hello", ["src/a.js"]), slow, greps("S3", "Hello!", ["docs/a.md"])] },
    changesReadme(),
    "tests: { standing_seconds: 1 }",
  );

  expect(outcomes).toEqual({ S1: "not-run", S2: "holds", S3: "not-run" });
  expect(status).toMatch(/were not run: S3, "The README says Hello!"; S1/);
});

test("a check that fails once and then passes is named as flaky, and does not block", async () => {
  const flaky = greps("S1", "Hello");
  flaky.steps[0].command = "cat README.md; if [ -e /tmp/warm ]; then echo Hello; fi; touch /tmp/warm";
  const { record, status, outcomes, findings } = await run({ checks: [flaky] }, changesReadme());

  expect([record.status, findings, outcomes]).toEqual(["success", [], { S1: "flaky" }]);
  expect(status).toContain('failed once and then passed: S1, "The README says Hello"');
});

test("an update replays a check that the branch has only just met, and mends what the merge breaks", async () => {
  const repo = s.repository({ files: { "README.md": "# Shop\n" } });
  await repo.openPull({ branch: "topic", files: { "docs/old.md": "Draft\n" } });
  await repo.push("main", { "docs/new.md": "Hello\n" });
  const check = greps("S1", "Hello");
  check.steps[0].command = "cat $(ls docs/*.md | tail -1)";
  const files = { "memory.json": JSON.stringify({ version: 1, checks: [check] }) };
  repo.state.git.commit(MEMORY_REF, { parents: [], by: "maintainer", message: "Remember", files });
  s.model.script({ fixer: fixes("It greets.", write("docs/old.md", "Hello\n")) });
  await orchestrate(s, repo, "update");

  const { status, stages, standingChecks } = s.records(repo).at(-1);
  expect(stages[0].findings).toMatchObject([{ title: expect.stringContaining("This breaks"), status: "fixed" }]);
  expect([status, standingChecks]).toMatchObject(["success", [{ outcome: "holds" }]]);
});

test("a damaged memory is reported, and the run goes on without it", async () => {
  const { record, status } = await run('{"version": 1, "lessons": [', {
    planner: submit({ outcome: "answer", answer: "It is fine." }),
  });

  expect(record.status).toBe("unchanged");
  expect(status).toContain("memory.json in refs/orchestrate/memory is missing, or is not JSON.");
});

test("a review calls a broken check mended only if it has replayed it", async () => {
  const repo = s.repository({ files: { "README.md": "# Shop\n\nHello\n" } });
  await repo.openPull({ branch: "topic", files: { "README.md": "# Shop\n\nWelcome\n", "greet.js": "greet();\n" } });
  const reviewWith = async (memory: string) => {
    const files = { "memory.json": memory };
    repo.state.git.commit(MEMORY_REF, { parents: [], by: "maintainer", message: "Remember", files });
    s.model.script(swarmFinding());
    await orchestrate(s, repo, "review");
    return s.records(repo).at(-1).earlierFindings;
  };

  await reviewWith(JSON.stringify({ version: 1, checks: [greps("S1", "Hello")] }));

  expect(await reviewWith("{")).toMatchObject([{ status: "open" }]);
  expect(await reviewWith(JSON.stringify({ version: 1 }))).toMatchObject([
    { status: "fixed", resolution: "Its standing check was retired or forgotten." },
  ]);
});
