import { expect, test } from "@jest/globals";
import { carryOver } from "../../src/app/runs/carry-over.ts";
import { finding, record, stage } from "../support/records.ts";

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
