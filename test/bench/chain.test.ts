import { expect, test } from "@jest/globals";
import { longestChain } from "../../bench/speed/chain.ts";

const chainOf = (spans: Record<string, [number, number]>) =>
  longestChain(Object.entries(spans).map(([name, [start, end]]) => ({ kind: "command", name, start, end }))).map(
    ({ name }) => name,
  );

test("work that overlaps is counted once, by whichever side took longer", () => {
  expect(chainOf({ plan: [0, 4], install: [1, 3], start: [3, 6], build: [6, 9] })).toEqual([
    "install",
    "start",
    "build",
  ]);
  expect(chainOf({ plan: [0, 6], install: [1, 3], start: [3, 6], build: [6, 9] })).toEqual(["plan", "build"]);
});

test("the last span to end need not be in the chain", () => {
  expect(chainOf({ build: [0, 10], tidy: [9, 11] })).toEqual(["build"]);
  expect(chainOf({})).toEqual([]);
});
