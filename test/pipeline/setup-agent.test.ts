import { expect, test } from "@jest/globals";
import { weakerThanDetected } from "../../src/config/settings/setup.ts";
import { submit } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { answers, changesReadme, plansGreeting } from "../support/scripts/index.ts";

const { s, seen, runPipeline } = usePipeline();

const proposes = (settings: string) => submit({ settings, explanation: "The README says so." });
const UNKNOWN = { "README.md": "# Shop\n", Makefile: "", "check.sh": "grep -q Shop README.md\n" };
const WORKS = "commands:\n  test: sh check.sh\n";

test("where nothing is detected, only settings that work are used, offered and remembered", async () => {
  const setup = [proposes(`${WORKS}budget_usd: 100`), proposes("commands: { test: sh missing.sh }"), proposes(WORKS)];
  const run = await runPipeline(UNKNOWN, { ...changesReadme(), setup });

  expect(seen.calls("setup").flatMap(({ results }) => results.map(({ text }) => text))).toEqual([
    expect.stringContaining("and not budget_usd"),
    expect.stringMatching(/`sh missing.sh` exited with status.*missing\.sh/s),
  ]);
  expect(seen.prompt("setup")).not.toContain(run.record.task.title);
  expect(run.status).toContain("sh check.sh passed");
  expect(run.pull.body).toMatch(/Settings to commit[\s\S]*test: sh check\.sh/);
  expect(run.record.stages[0].agents[0]).toMatchObject({ label: "setup", usage: { calls: 3 } });

  const next = await run.next("Greet more warmly", changesReadme("A warm welcome."));
  expect([seen.calls("setup").length, next.record.proposedSettings]).toEqual([3, WORKS]);
});

test("when the detected install stops the run, the agent reads its log, and the run goes on with what works", async () => {
  const scripts = { preinstall: 'test -n "$REGION" || { echo Set $((6 * 7)) first; exit 1; }', test: "sh check.sh" };
  const files = { ...UNKNOWN, "package.json": JSON.stringify({ scripts }) };
  const planner = () => (seen.calls("setup").length > 0 ? plansGreeting() : plansGreeting({ size: "normal" }));
  const setup = [proposes("commands: { install: false, test: false }"), proposes("app: { env: { REGION: eu } }")];
  const run = await runPipeline(files, { ...changesReadme(), planner, setup });

  expect(seen.prompt("setup")).toContain("Set 42 first");
  expect(seen.calls("setup")[1].results[0].text).toContain("The test commands may not be turned off.");
  expect(run.verdict).toMatch(/^Success/);
  expect(run.status).toContain("npm test passed");
});

test("an agent that gave up is not asked again, and a pull request is never asked about", async () => {
  const run = await runPipeline(UNKNOWN, {
    ...answers(),
    setup: submit({ explanation: "It needs a mainframe." }),
  });
  expect(run.record.notes).toContain("The set-up agent found no settings that work. It needs a mainframe.");
  expect((await run.next("Greet", changesReadme())).record.proposedSettings).toBeUndefined();

  s.model.script({ setup: proposes(WORKS) });
  const onPull = await runPipeline(UNKNOWN, changesReadme(), { pull: { "note.md": "A note" }, words: "Greet" });
  expect([seen.calls("setup").length, onPull.record.proposedSettings]).toEqual([1, undefined]);
});

test.each(["true", "npm test || true", "npm test; exit 0", "npm test | cat", "npm test &", "echo ok", "sh other.sh"])(
  "`%s` cannot replace the detected tests",
  (command) => {
    const detected = { install: [], check: [], test: ["npm test"], dev: [] };
    expect(weakerThanDetected({ ...detected, test: [command] }, detected)).toContain(command);
    expect(weakerThanDetected({ ...detected, test: ["cd api && TZ=UTC npm test"] }, detected)).toBeUndefined();
  },
);
