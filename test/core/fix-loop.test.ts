import { expect, test } from "@jest/globals";
import { fixLoop } from "../../src/core/fix-loop.ts";
import { newStageRecord } from "../../src/core/stage-record.ts";

function stageWith(...severities: string[]) {
  const stage = newStageRecord("tests", "tests", [], 3);
  stage.findings = severities.map((severity, index) => ({
    id: `F${index + 1}`,
    severity,
    status: "open",
    attempts: [],
  }));
  return stage;
}

/** Gives what happened, in order. `answer` is the fixer's; a `cured` finding is found fixed by the next check. */
async function play(stage, answer: (id: string, round: number) => string, blockingSeverity = "major") {
  const events: string[] = [];
  const cured = new Set();
  await fixLoop(stage, {
    blockingSeverity,
    async check() {
      events.push("check");
      for (const finding of cured) finding.status = "fixed";
    },
    async fix(findings, round) {
      events.push(`fix ${round.findings.join(" ")}`);
      for (const finding of findings) {
        const said = answer(finding.id, round.number);
        const outcome = said === "cured" ? "fixed" : said;
        if (said === "cured") cured.add(finding);
        if (outcome === "fixed") round.commit = `commit-${round.number}`;
        finding.attempts.push({ round: round.number, outcome });
      }
    },
    checkpoint: async () => {},
  });
  return events;
}

test("a fault that is never cured gets three rounds and ends on a check", async () => {
  const events = await play(stageWith("major"), () => "fixed");
  expect(events).toEqual(["check", "fix F1", "check", "fix F1", "check", "fix F1", "check"]);
});

test("a round is given only what is still open", async () => {
  const events = await play(stageWith("critical", "major"), (id, round) => (id === `F${round}` ? "cured" : "failed"));
  expect(events).toEqual(["check", "fix F1 F2", "check", "fix F2", "check"]);
});

test("a finding below the blocking severity costs no round", async () => {
  expect(await play(stageWith("minor"), () => "cured")).toEqual(["check"]);
  expect(await play(stageWith("minor"), () => "cured", "minor")).toEqual(["check", "fix F1", "check"]);
});

test("a round without a commit is counted, and needs no new check", async () => {
  expect(await play(stageWith("major"), () => "failed")).toEqual(["check", "fix F1", "fix F1", "fix F1"]);
});

test("a refusal holds until a person resets the rounds, and the numbering goes on", async () => {
  const stage = stageWith("major");
  expect(await play(stage, () => "declined")).toEqual(["check", "fix F1"]);
  expect(await play(stage, () => "cured")).toEqual(["check"]);

  stage.roundsUsed = 0;
  expect(await play(stage, () => "cured")).toEqual(["check", "fix F1", "check"]);
  expect(stage.rounds.map(({ number }) => number)).toEqual([1, 2]);
});

test("a crash during a fix does not buy a further round", async () => {
  let saved = stageWith("major");
  let fixes = 0;
  for (let restart = 0; restart < 6; restart++) {
    const stage = structuredClone(saved);
    await fixLoop(stage, {
      blockingSeverity: "major",
      check: async () => {},
      fix: () => Promise.reject(new Error(`Crash ${++fixes}`)),
      async checkpoint() {
        saved = structuredClone(stage);
      },
    }).catch(() => {});
  }
  expect(fixes).toBe(3);
});
