import { expect, test } from "@jest/globals";
import { carryOver } from "../../src/app/runs/carry-over.ts";
import { lastRun } from "../../src/app/runs/resume.ts";
import { verdictOf } from "../../src/core/verdict.ts";
import { swarmComment } from "../../src/report/markdown/swarm.ts";
import { finding, githubView, record, stage } from "../support/records.ts";

const fresh = () => record({ pipeline: "review", stages: [] });
const open = (key: string) => finding({ key, status: "open" });
const reviewed = (swarm = {}, extra = {}) =>
  record({
    pipeline: "review",
    nextFinding: 5,
    stages: [
      stage("swarm", "swarm", {
        swarm: {
          phase: "ruled",
          commit: "c2",
          scopes: [],
          generatedFiles: [],
          unreadFiles: [],
          unfounded: 0,
          merged: 0,
          debateRounds: 1,
          ...swarm,
        },
        findings: [open("new"), open("waived"), finding({ key: "dismissed", status: "dismissed" })],
      }),
    ],
    ...extra,
  });
const thread = { nextFinding: 1, waivers: [{ key: "waived", by: "maintainer", reason: "" }] };

test("a later review gets what is open or waived from all those before it, and goes on counting", () => {
  const earlierFindings = [open("old"), finding({ key: "mended", status: "fixed" })];
  const carried = carryOver(fresh(), thread, [reviewed({}, { earlierFindings })]);

  expect(carried.earlierFindings.map(({ key }) => key)).toEqual(["old", "new", "waived"]);
  expect(carried).toMatchObject({ nextFinding: 5, waivers: thread.waivers, git: { reviewedCommit: "c2" } });
});

test.each([[{ unreadFiles: ["a.js"] }], [{ phase: "scanned" }]])(
  "a review with %j has not covered its commit",
  (swarm) => {
    expect(carryOver(fresh(), thread, [reviewed(swarm)]).git.reviewedCommit).toBeUndefined();
  },
);

test("a review whose findings were over the limit has not covered its commit", () => {
  const earlier = reviewed();
  earlier.stages[0].leftOut = 2;
  expect(carryOver(fresh(), thread, [earlier]).git.reviewedCommit).toBeUndefined();
});

test("a follow-up looks again at a route that gave an error, though it has no screenshot", () => {
  const findings = [finding({ key: "route:1", source: "command", status: "open", location: { route: "/offers" } })];
  const earlier = record({ stages: [stage("ui-review", "ui-review", { findings })] });

  expect(carryOver(record({ stages: [] }), thread, [earlier]).earlierChecks.routes).toEqual(["/offers"]);
});

test("a follow-up inherits earlier requests, and the blocking findings that no check would raise again", () => {
  const at = (id, extra) => finding({ id, key: id, status: "open", severity: "major", source: "model", ...extra });
  const findings = [at("F001"), at("F002"), at("F003", { severity: "minor" }), at("F004", { source: "command" })];
  const first = record({ stages: [stage("swarm", "swarm", { findings })] });
  const second = record({
    task: { ...first.task, instructions: ["Use red, not blue"] },
    commits: [{ sha: "c3", subject: "Use red", stage: "frontend" }],
    stages: [stage("frontend", "agent")],
    earlierFindings: [at("F001"), at("F002", { status: "fixed" })],
  });
  const carried = carryOver(record({ stages: [] }), thread, [first, second]);

  expect(carried.earlierFindings.map(({ id }) => id)).toEqual(["F001"]);
  expect(carried.task.earlierRequests).toEqual(["Use red, not blue"]);
});

test("a small follow-up does not turn unfinished work green, and a reviewed one does", () => {
  const commits = [{ sha: "c1", subject: "Save unfinished work from backend", stage: "backend" }];
  const run = (...stages) => record({ commits, stages, git: { ...record().git, head: "c1", pushed: "c1" } });
  const stopped = run(stage("backend", "agent", { status: "partial" }), stage("qa", "qa", { status: "blocked" }));
  const small = run(stage("backend", "agent"), stage("qa", "qa", { status: "skipped" }));
  const whole = run(stage("backend", "agent"), stage("qa", "qa"));
  const verdict = ({ stages }, ...before) =>
    verdictOf({ ...carryOver(record({ stages: [] }), thread, before), commits, stages });

  expect(verdict(small, stopped)).toMatchObject({ status: "partial", reasons: [{ code: "earlier-unfinished" }] });
  expect(verdict(small, stopped, small).status).toBe("partial");
  expect(verdict(whole, stopped).status).toBe("success");
  expect(verdict(small, stopped, whole).status).toBe("success");
});

test("what may be talk is not the run to resume, until it has a plan", () => {
  const work = { record: record({ status: "cancelled" }) };
  const talk = { record: { ...work.record, plan: undefined, task: { ...work.record.task, mayBeTalk: true } } };
  const request = { record: { ...talk.record, plan: { title: "Rename it" } } };
  expect(lastRun([work, talk])).toBe(work);
  expect(lastRun([work, request])).toBe(request);
});

test("a finding that an earlier swarm dismissed stays readable in the comment of a later one", () => {
  const debate = { label: "dismissed", scanners: [], arguments: [], ruling: "The caller guards against it." };
  const earlier = reviewed();
  earlier.stages[0].findings = [finding({ id: "F009", status: "dismissed", debate })];
  const later = { ...carryOver(fresh(), thread, [earlier]), stages: reviewed().stages };

  expect(swarmComment(later, githubView())).toMatch(/From the earlier review[\s\S]*F009[\s\S]*The caller guards/);
});
