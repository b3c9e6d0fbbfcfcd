import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "@jest/globals";
import { TreeLock } from "../../src/core/tree-lock.ts";

test("readers work together and a writer alone, in order of arrival", async () => {
  const lock = new TreeLock();
  const events: string[] = [];
  const work = (name: string) => async () => {
    events.push(`+${name}`);
    await nextTurn();
    events.push(`-${name}`);
  };
  await Promise.all(["r1", "r2", "w1", "w2", "r3"].map((name) => lock[name[0] === "r" ? "read" : "write"](work(name))));
  expect(events.join(" ")).toBe("+r1 +r2 -r1 -r2 +w1 -w1 +w2 -w2 +r3 -r3");
});

test.each(["read", "write"] as const)("a %s that fails tells its caller, and frees the lock", async (kind) => {
  const lock = new TreeLock();
  const failed = lock[kind](() => Promise.reject(new Error("Broken")));
  const later = [lock.write(async () => "written"), lock.read(async () => "read")];
  await expect(failed).rejects.toThrow("Broken");
  expect(await Promise.all(later)).toEqual(["written", "read"]);
});
