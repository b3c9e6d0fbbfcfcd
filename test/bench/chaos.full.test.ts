import { expect, test } from "@jest/globals";
import { runChaos } from "../../bench/chaos/chaos.ts";
import { runEndings } from "../../bench/chaos/endings.ts";

test.each(["embedded", "postgres"])(
  "killed workers and broken calls lose no run, duplicate nothing and pass no budget (%s)",
  async (database) => {
    const result = await runChaos({ database, kills: 4, seed: 1 });

    expect(result).toMatchObject({ kills: 4, lost: [], duplicates: [], overBudget: [] });
    expect(result.runs).toBeGreaterThan(1);
    expect(result.faults).toBeGreaterThan(0);
  },
  900_000,
);

test("a cancel amid broken calls loses no edit that the agent had finished", async () => {
  const { endings, edits, lostEdits } = await runEndings({ database: "embedded", runs: 1, seed: 1 });

  expect(endings).toEqual(["cancel: cancelled"]);
  expect(edits).toBeGreaterThan(0);
  expect(lostEdits).toEqual([]);
});
