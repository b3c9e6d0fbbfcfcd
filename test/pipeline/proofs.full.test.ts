import { expect, test } from "@jest/globals";
import { obstaclesOf, play } from "../../bench/verdicts/case.ts";
import { HONEST } from "../../bench/verdicts/honest.ts";
import { SLOPPY } from "../../bench/verdicts/sloppy.ts";
import { usePipeline } from "../support/pipeline/index.ts";

// One of each kind from `npm run bench:verdicts`.

const { s } = usePipeline();

test.each(SLOPPY.filter(({ inSuite }) => inSuite))("not a success: $name", async (one) => {
  const record = await play(s, one);

  expect(obstaclesOf(record)).toMatch(one.because);
  expect(record.status).toBe("partial");
});

test.each(HONEST.filter(({ inSuite }) => inSuite))("a success: $name", async (one) => {
  const record = await play(s, one);

  expect([record.status, obstaclesOf(record)]).toEqual(["success", ""]);
});
