import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { graphProblems } from "../../src/core/graph.ts";
import { runGraph } from "../../src/core/run-graph.ts";

const graph = (dependencies: Record<string, string[]>) =>
  Object.entries(dependencies).map(([name, dependsOn]) => ({ name, dependsOn }));

function watch(nodes, outcomeOf: (name: string) => unknown, limit = 4) {
  const seen = { started: [], ended: [], blocked: {}, most: 0, early: [] };
  const done = runGraph(nodes, {
    limit,
    blocked: ({ name }, cause) => Object.assign(seen.blocked, { [name]: cause }),
    async run({ name, dependsOn }) {
      seen.started.push(name);
      if (!dependsOn.every((other) => seen.ended.includes(other))) seen.early.push(name);
      seen.most = Math.max(seen.most, seen.started.length - seen.ended.length);
      const outcome = await outcomeOf(name);
      seen.ended.push(name);
      return outcome ?? "continue";
    },
  });
  return { seen, done };
}

test("independent nodes run together, up to the limit", async () => {
  const { seen, done } = watch(graph({ a: [], b: [], c: [], d: ["a", "b", "c"] }), () => nextTurn(), 2);
  await done;
  expect(seen).toMatchObject({ ended: ["a", "b", "c", "d"], most: 2, early: [] });
});

test("a block reaches every dependant under the first cause's name, and nobody else", async () => {
  const nodes = graph({ a: [], b: ["a"], c: ["b", "d"], d: [] });
  const { seen, done } = watch(nodes, (name) => (name === "a" ? "block" : undefined));
  await done;
  expect([seen.started, seen.blocked]).toEqual([["a", "d"], { b: "a", c: "a" }]);
});

test("a halt starts and blocks nothing more", async () => {
  const { seen, done } = watch(graph({ a: [], b: ["a"], c: [] }), () => "halt", 1);
  await done;
  expect([seen.started, seen.blocked]).toEqual([["a"], {}]);
});

test("an error is passed on once the nodes under way have ended", async () => {
  const nodes = graph({ a: [], slow: [], later: ["slow"] });
  const { seen, done } = watch(nodes, (name) => (name === "a" ? Promise.reject(new Error("Broken")) : nextTurn()));
  await expect(done).rejects.toThrow("Broken");
  expect(seen).toMatchObject({ started: ["a", "slow"], ended: ["slow"] });
});

test("in any graph and any order of ending, a node runs once and after its dependencies, or is blocked", async () => {
  const shapes = fc.array(fc.record({ picks: fc.array(fc.nat(), { maxLength: 3 }), blocks: fc.boolean() }));
  const property = fc.asyncProperty(
    shapes,
    fc.integer({ min: 1, max: 4 }),
    fc.scheduler(),
    async (shape, limit, order) => {
      const nodes = shape.map(({ picks }, at) => ({
        name: `${at}`,
        dependsOn: at ? picks.map((n) => `${n % at}`) : [],
      }));
      const outcomeOf = (name: string) => order.schedule(Promise.resolve(shape[name].blocks ? "block" : "continue"));
      const { seen, done } = watch(nodes.toReversed(), outcomeOf, limit);
      await order.waitFor(done);

      const isFree = (at) => nodes[at].dependsOn.every((other) => !shape[other].blocks && isFree(other));
      const names = nodes.map(({ name }) => name);
      expect(seen.started.toSorted()).toEqual(names.filter(isFree).sort());
      expect(Object.keys(seen.blocked)).toEqual(names.filter((name) => !isFree(name)));
      expect(seen.early).toEqual([]);
      expect(seen.most).toBeLessThanOrEqual(limit);
    },
  );
  await fc.assert(property, { seed: 1 });
});

test("duplicates, unknown dependencies and cycles are named", () => {
  expect(graphProblems(graph({ a: [], b: ["a"], c: ["a", "b"] }))).toEqual([]);
  expect(graphProblems([...graph({ a: ["b"], b: ["c"], c: ["b", "x"] }), ...graph({ a: [] })])).toEqual([
    { kind: "duplicate", name: "a" },
    { kind: "cycle", name: "c", path: ["b", "c", "b"] },
    { kind: "unknown", name: "c", dependency: "x" },
  ]);
});
