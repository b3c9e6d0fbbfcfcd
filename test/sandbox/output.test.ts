import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { createRedactor } from "../../src/core/redact.ts";
import { Output } from "../../src/sandbox/process/supervise.ts";

function collect(text, maxBytes, chunkBytes, secrets = []) {
  const output = new Output(maxBytes, createRedactor(secrets));
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += chunkBytes) output.add(bytes.subarray(at, at + chunkBytes));
  return output.read();
}

test("characters that span chunks stay whole", () => {
  expect(collect("日本語 🎉", 100, 1)).toEqual({ output: "日本語 🎉", truncated: false });
});

test("a cut splits no character", () => {
  for (const count of [100, 20_000]) expect(collect("🎉".repeat(count), 50, 999).output).not.toContain("\uFFFD");
});

test("no part of a secret survives, wherever it is cut", () => {
  const secret = "Q".repeat(200);
  const lengths = [fc.nat(300), fc.nat(120), fc.nat(300), fc.integer({ min: 50, max: 5000 })] as const;
  fc.assert(
    fc.property(...lengths, (before, repeats, after, chunkBytes) => {
      const text = ".".repeat(before) + `${secret}.`.repeat(repeats) + ".".repeat(after);
      expect(collect(text, 400, chunkBytes, [secret]).output).not.toContain("Q");
    }),
    { seed: 1 },
  );
});
