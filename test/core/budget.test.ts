import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { fitCall } from "../../src/core/budget.ts";

// A price that binary fractions hold exactly: 8,192 tokens cost $1.
const bound = { inputUsd: 1, usdPerOutputToken: 1 / 8192, maxTokens: 16_384 };
const cap = (leftUsd: number, reservedUsd = 0) => ({ leftUsd, reservedUsd });

test.each([
  ["is granted whole when every cap has room", [cap(3), cap(9, 6)], { kind: "grant", maxTokens: 16_384, usd: 3 }],
  ["is granted whole when there is no cap", [], { kind: "grant", maxTokens: 16_384, usd: 3 }],
  ["shrinks to the tightest cap", [cap(9), cap(2)], { kind: "grant", maxTokens: 8192, usd: 2 }],
  ["waits for calls under way rather than shrink", [cap(4, 2)], { kind: "wait" }],
  ["stops at the cap that leaves too short a reply", [cap(9), cap(1.25)], { kind: "stop", cap: 1 }],
  ["stops rather than wait for money that cannot come", [cap(4, 2), cap(0.5, 0.25)], { kind: "stop", cap: 1 }],
])("a call %s", (_, caps, fit) => {
  expect(fitCall(bound, caps)).toEqual(fit);
});

test("a model that costs nothing is granted whole", () => {
  const free = { ...bound, inputUsd: 0, usdPerOutputToken: 0 };
  expect(fitCall(free, [cap(0.01)])).toEqual({ kind: "grant", maxTokens: 16_384, usd: 0 });
});

test("a grant never takes more than any cap has unreserved", () => {
  const usd = (most: number) => fc.nat(most * 64).map((parts) => parts / 64);
  let grants = 0;
  const property = fc.property(
    fc.array(fc.tuple(usd(12), fc.oneof(fc.constant(0), usd(4))), { maxLength: 3 }),
    (all) => {
      const fit = fitCall(
        bound,
        all.map(([left, reserved]) => cap(left, reserved)),
      );
      if (fit.kind !== "grant") return;
      grants += all.length;
      for (const [left, reserved] of all) expect(fit.usd).toBeLessThanOrEqual(left - reserved);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
  expect(grants).toBeGreaterThan(100);
});
