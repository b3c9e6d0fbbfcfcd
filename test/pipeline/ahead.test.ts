import { beforeEach, expect, test } from "@jest/globals";
import { orchestrate } from "../support/commands.ts";
import { asks, call, refuse, submit } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { openShop, shopFiles, testFile } from "../support/projects/index.ts";
import {
  advocate,
  builder,
  builds,
  declines,
  done,
  filesOf,
  fixes,
  goesWell,
  lead,
  real,
  scanner,
  walks,
  writeDelivery,
} from "../support/scripts/index.ts";

const { s, seen, runPipeline } = usePipeline();

const probe = call("probe", {
  command: `node -p "'cost ' + require('./delivery.js').delivery(50)"`,
  output_includes: "cost 0",
});
/** QA says nothing until a scanner has been asked, so a run in which they take turns would never end. */
const afterScanner = (script) => {
  const known = s.model.requests.length;
  const isNewScan = (request) => request.agent === "scanner" && s.model.requests.indexOf(request) >= known;
  return () => s.model.waitFor(isNewScan).then(() => script);
};

beforeEach(() => s.model.script({ ...goesWell(), "team-lead": lead() }));

test("the swarm reads while QA works, and reads again what a fix for QA then changes", async () => {
  s.model.script({
    backend: builder(builds("Add the charge", writeDelivery("total > 50")), fixes("Included 50.", writeDelivery())),
    qa: afterScanner(asks(walks([[probe]], ["failed", "not-checked"]), done("It is free now."))),
  });
  const run = await orchestrate(s, openShop(s, { app: false }));

  expect(run.verdict).toMatch(/^Success/);
  const scans = seen.calls("scanner");
  expect(scans.flatMap(filesOf).toSorted()).toEqual(["delivery.js", "delivery.js", "test/delivery.test.js"]);
  expect(scans[0].prompt).toContain("total > 50");
  expect(scans.at(-1).prompt).toContain("total >= 50");
});

test("a file is unread if no scanner answers for it after QA's fix, although one did before", async () => {
  s.model.script({
    backend: builder(builds("Add the charge", writeDelivery("total > 50")), fixes("Included 50.", writeDelivery())),
    qa: afterScanner(asks(walks([[probe]], ["failed", "not-checked"]), done("It is free now."))),
    scanner: ({ prompt }) => (prompt.includes("total >= 50") ? refuse() : submit({ findings: [] })),
  });
  const run = await orchestrate(s, openShop(s, { app: false }));

  expect(run.verdict).toMatch(/^Partial/);
  expect(run.status).toContain("Nobody read 1 of the changed files.");
});

test("when QA fails, the swarm is blocked, and a resume does not pay for its reading again", async () => {
  const repo = openShop(s, { app: false });
  s.model.script({ backend: builds("Add the charge", writeDelivery()), qa: afterScanner(refuse()) });
  expect((await orchestrate(s, repo)).stages).toMatchObject({ qa: "failed", swarm: "blocked" });

  s.model.script({ qa: walks([[probe]], ["passed", "not-checked"]) });
  expect((await orchestrate(s, repo, "resume")).verdict).toMatch(/^Success/);
  expect(seen.calls("scanner")).toHaveLength(2);
});

test("the swarm runs a reproduction while QA holds the ports, and the gate's mutants are those of its fix", async () => {
  const charge = { title: "50 is not free", severity: "major", problem: "It costs 5.", fix: "Include 50." };
  const content = testFile("delivery.js", "delivery", 'assert.equal(delivery(50), 0, "50 is charged")');
  const command = "node --test test/limit.test.js";
  const reproduction = { files: [{ path: "test/limit.test.js", content }], command, failure: "50 is charged" };
  const probed = () => s.model.waitFor(({ agent, turn }) => agent === "qa" && turn === 1);
  const ruled = () =>
    s.model.waitFor(({ agent, prompt }) => agent === "team-lead" && !prompt.includes("Assign scopes"));
  const free = call("probe", { command: `node -p "require('./delivery.js').delivery(60)"`, output_includes: "0" });
  const [steps, answer] = walks([[free]], ["passed", "not-checked"]);
  const { record } = await runPipeline(shopFiles({ app: false }), {
    backend: builds("Add the charge", writeDelivery("total > 50")),
    qa: ({ turn }) => (turn === 0 ? steps : ruled().then(() => answer)),
    scanner: () => probed().then(() => scanner({ ...charge, file: "delivery.js", line: 1, quote: "total > 50" })),
    prosecutor: advocate(() => real({ reproduction })),
    defender: advocate(),
    fixer: fixes("Included 50.", writeDelivery()),
  });

  const stageOf = (kind) => record.stages.find((stage) => stage.kind === kind);
  expect(record.status).toBe("success");
  expect(stageOf("swarm").findings).toMatchObject([{ status: "fixed", debate: { label: "proved" } }]);
  expect(stageOf("tests").tests).toMatchObject({
    commit: record.git.head,
    mutants: [{ original: expect.stringContaining(">="), caught: true }],
    tests: expect.arrayContaining([expect.objectContaining({ file: "test/limit.test.js", caught: 1 })]),
  });
});

test("a criterion that the swarm's fix breaks fails at the gate, though it was replayed while the lead ruled", async () => {
  const charge = { title: "Too generous", severity: "major", problem: "50 is free.", fix: "Charge 50." };
  const { record } = await runPipeline(shopFiles({ app: false }), {
    backend: builder(builds("Add the charge", writeDelivery()), declines("The swarm asked for this.")),
    test: done("The suite has what it needs."),
    qa: walks([[probe]], ["passed", "not-checked"]),
    scanner: scanner({ ...charge, file: "delivery.js", line: 1, quote: "total >= 50" }),
    prosecutor: advocate(),
    defender: advocate(),
    fixer: ({ prompt }) =>
      prompt.includes("Not met")
        ? declines("The swarm asked for this.")
        : fixes("Charged.", writeDelivery("total > 50")),
  });

  const qa = record.stages.find(({ kind }) => kind === "qa");
  expect(record.status).toBe("partial");
  expect(qa.criteria[0]).toMatchObject({
    status: "failed",
    commit: record.git.head,
    note: expect.stringContaining("cost 5"),
  });
  expect(qa.findings).toMatchObject([{ status: "open", title: expect.stringMatching(/^Not met/) }]);
});
