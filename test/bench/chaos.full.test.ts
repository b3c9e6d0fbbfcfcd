import { expect, test } from "@jest/globals";
import { runChaos } from "../../bench/chaos/chaos.ts";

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
