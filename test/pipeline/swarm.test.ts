import { expect, test } from "@jest/globals";
import { command } from "../support/commands.ts";
import { call, hang, idsIn, refuse, shell, submit, together, write } from "../support/model/index.ts";
import { usePipeline } from "../support/pipeline/index.ts";
import { DISCOUNT, SHIPPING, settings, TAX } from "../support/projects/index.ts";
import {
  advocate,
  filesOf,
  lead,
  notReal,
  plansGreeting,
  real,
  results,
  scanner,
  swarmFinding,
} from "../support/scripts/index.ts";
import { debateOf, rowOf, statusOf } from "../support/shown.ts";

const { s, seen } = usePipeline();

async function review(files, words = "review", base?) {
  const repo = s.repository(base && { files: base });
  await repo.openPull({ branch: "prices", files });
  await command(s, repo, 1, words);
  return repo;
}

const ALL = { ...DISCOUNT.faulty, ...SHIPPING.faulty, ...TAX.faulty };

test("three scanners read at the same time, and with no findings there is no debate", async () => {
  const allAsked = () => s.until(() => new Set(seen.calls("scanner").map(({ prompt }) => prompt)).size === 3);
  s.model.script({
    ...swarmFinding(),
    // The first to be asked warms the cache for the others, so it has to speak before they start.
    scanner: ({ turn }) =>
      turn === 0 ? call("glob", { pattern: "*.mjs" }) : allAsked().then(() => submit({ findings: [] })),
  });
  const repo = await review(ALL, "swarm");

  expect(seen.endings()).toEqual(["success"]);
  expect(seen.calls().filter(({ agent }) => agent !== "scanner")).toMatchObject([{ agent: "team-lead" }]);
  expect(debateOf(repo)).toMatch(/no debate.*consensus_method: no_findings[\s\S]*3 of 3 scanners answered/);
  expect([repo.commits("prices").length, repo.reviews(1)]).toEqual([1, []]);
});

test("a scanner that fails is skipped and its scope assigned again, and the debate ends when both sides agree", async () => {
  let failed = false;
  s.model.script({
    ...swarmFinding(),
    scanner(request) {
      if (failed || !filesOf(request).includes(SHIPPING.file)) return scanner(DISCOUNT.charge, SHIPPING.charge);
      failed = true;
      return refuse();
    },
    prosecutor: advocate((id) => (id === "F001" ? real() : notReal(SHIPPING.charge))),
    defender: advocate((id) => (id === "F001" ? real() : notReal(SHIPPING.charge))),
  });
  const repo = await review(ALL);

  expect(debateOf(repo)).toMatch(/\*\*scanner-2\*\* \(correctness\): `scanner_skipped` .*refused/);
  expect(debateOf(repo)).toMatch(/agreed after 1 debate round\. \(`consensus_method: agreement`\)/);
  expect(debateOf(repo)).toMatch(/F002 \(dismissed\)[\s\S]*Charge\*\* \(scanner-4\)[\s\S]*The task asks for this/);
  expect(debateOf(repo)).not.toContain("Nobody read");
  expect([rowOf(repo, "F001"), rowOf(repo, "F002")]).toEqual(["agreed: open", "dismissed: dismissed"]);
  expect([seen.calls("prosecutor").length, seen.calls("defender").length]).toEqual([1, 1]);
});

test("scanners that pass their limit are skipped, the stage fails when none answers, and a resume scans anew", async () => {
  s.model.script({ ...swarmFinding(), scanner: hang() });
  const repo = await review(DISCOUNT.faulty, "swarm", settings("swarm:\n  scanner_timeout_seconds: 1"));

  expect(seen.endings()).toEqual(["failed"]);
  expect(debateOf(repo).match(/`scanner_skipped` .*ran out of time \(the limit is 1 s\)/g)).toHaveLength(2);
  expect(statusOf(repo)).toMatch(/No scanner answered[\s\S]*scanner_timeout_seconds/);
  expect(repo.checkRuns.at(-1).conclusion).toBe("failure");

  s.model.script(swarmFinding());
  await repo.push("main", settings("swarm:\n  scanner_timeout_seconds: 600"));
  await repo.push("prices", TAX.faulty);
  await command(s, repo, 1, "resume");
  expect(seen.endings()).toEqual(["failed", "success"]);
  expect(seen.calls("scanner").slice(-2).flatMap(filesOf).sort()).toEqual([DISCOUNT.file, TAX.file]);
});

test("what is still disputed after round 3 is kept with both sides' reasons, and only that goes to later rounds", async () => {
  s.model.script({
    ...swarmFinding(DISCOUNT.charge, SHIPPING.charge),
    prosecutor: advocate((_, { ask }) => real({ argument: `Prosecution point ${ask + 1}.` })),
    defender: advocate((id, { ask }) =>
      id === "F001" ? real() : notReal(SHIPPING.charge, { argument: `Defence point ${ask + 1}.` }),
    ),
    "team-lead": lead(() => ({ severity: "minor" })),
  });
  const repo = await review(ALL);

  for (const side of ["prosecutor", "defender"]) {
    expect(seen.calls(side).map(({ prompt }) => idsIn(prompt))).toEqual([["F001", "F002"], ["F002"], ["F002"]]);
    expect(seen.calls(side)[0].prompt).toContain(SHIPPING.charge.quote);
    expect(seen.calls(side)[0].prompt).not.toContain("<argument");
  }
  expect(seen.calls("prosecutor")[1].prompt).toContain("Defence point 1.");
  expect(seen.calls("defender")[1].prompt).toContain("Prosecution point 2.");
  expect(debateOf(repo)).toMatch(/after 3 debate rounds is kept\. \(`consensus_method: conservative_fallback`\)/);
  expect(debateOf(repo)).toMatch(/Prosecution point 3\.[\s\S]*Defence point 3\./);
  // The lead may play down what both sides agree on, but not what is in dispute.
  expect([rowOf(repo, "F001"), rowOf(repo, "F002")]).toEqual(["agreed: open, not blocking", "disputed: open"]);
  expect(seen.endings()).toEqual(["partial"]);
});

test("a failed fix is listed with its cause while the others go on, and agents find it all in .agent-memory", async () => {
  const NOTES = ["consensus/result.json", "consensus/fix-F001.json", "scratch/scanner-1.json", "debates/swarm.md"];
  s.model.script({
    ...swarmFinding(DISCOUNT.charge, SHIPPING.charge),
    "team-lead": lead((id) => ({ verdict: id === "F002" ? "fixed" : "open" })),
    fixer({ prompt }) {
      if (idsIn(prompt)[0] === "F002") return [SHIPPING.fix, results(prompt)];
      if (!prompt.includes("Round 1:")) return [write("half-done.mjs", "// To do\n"), refuse()];
      const read = NOTES.map((name) => shell(`cat .agent-memory/${name}`));
      return [together(shell("cd .agent-memory; find * -type f | LC_ALL=C sort"), ...read), results(prompt)];
    },
  });
  const repo = await review({ ...DISCOUNT.faulty, ...SHIPPING.faulty }, "swarm", settings("max_fix_loops: 2"));

  expect(seen.endings()).toEqual(["partial"]);
  expect(repo.commits("prices")).toHaveLength(2);
  expect(repo.files("prices")).toEqual([".github/orchestrate.yml", DISCOUNT.file, SHIPPING.file]);
  expect(repo.file("prices", SHIPPING.file)).toBe(SHIPPING.cured[SHIPPING.file]);
  expect([rowOf(repo, "F001"), rowOf(repo, "F002")]).toEqual(["agreed: open, fix failed", "agreed: fixed"]);
  expect(debateOf(repo)).toMatch(/#### Failed fixes\s+- \*\*F001\*\* `fix_status: failed` .*changed nothing/);
  expect(seen.calls("fixer").at(-1).prompt).toMatch(/not in the tree[\s\S]*half-done\.mjs/);
  // Scan and debate happen once. The lead is resumed for the fixes.
  expect(["scanner", "prosecutor", "defender"].map((agent) => seen.calls(agent).length)).toEqual([2, 1, 1]);
  expect(seen.calls("team-lead").map(({ ask }) => ask)).toEqual([0, 0, 1]);

  const [names, result, fix, scan, debate] = seen
    .calls("fixer")
    .at(-1)
    .results.map(({ text }) => text);
  const json = (text) => JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
  expect(names.match(/^\S+\.(json|md)$/gm)).toEqual([
    "consensus/fix-F001.json",
    "consensus/fix-F002.json",
    "consensus/result.json",
    "debates/swarm.md",
    "scratch/debate-round-1-defender.json",
    "scratch/debate-round-1-prosecutor.json",
    "scratch/scan-assignments.json",
    "scratch/scanner-1.json",
    "scratch/scanner-2.json",
  ]);
  expect(json(result)).toMatchObject({ consensus_method: "agreement", failed_fixes: [{ id: "F001" }] });
  expect(json(fix)).toMatchObject({ fix_status: "failed", cause: expect.stringContaining("refused") });
  expect(json(scan)).toMatchObject({ status: "answered", findings: [{ id: "F001", file: DISCOUNT.file }] });
  expect(debate).toContain("**Round 1, defender, real:** The charge holds.");
});

test("a swarm whose folders cannot be made stops before it spends anything, and says why", async () => {
  s.model.script({
    planner: plansGreeting({ size: "normal" }),
    implementer: [
      together(write("README.md", "# Shop\n"), write(".agent-memory/consensus", "A note, where a folder belongs.")),
      submit({ summary: "Done." }),
    ],
    qa: submit({ summary: "Read.", criteria: [{ number: 1, status: "not-checked", note: "It is prose." }] }),
  });
  const repo = s.repository();
  await repo.openIssue();
  await command(s, repo, 1);

  expect(seen.endings()).toEqual(["failed"]);
  expect(statusOf(repo)).toMatch(
    /Failed in swarm[\s\S]*consensus\/result\.json could not be written to \.agent-memory/,
  );
  expect([seen.calls("team-lead"), seen.calls("scanner")]).toEqual([[], []]);
});
