import { expect, test } from "@jest/globals";
import { createRedactor } from "../../src/core/redact.ts";

const SECRET = 'p@ss "word"/$&+1';

test.each([
  ["as it is", SECRET],
  ["in an address", encodeURIComponent(SECRET)],
  ["in JSON", JSON.stringify(SECRET).slice(1, -1)],
  ["in base64", Buffer.from(SECRET).toString("base64").replaceAll("=", "")],
])("a secret is hidden %s, each time", (_, form) => {
  expect(createRedactor([SECRET])(`a ${form} b ${form}`)).toBe("a [redacted] b [redacted]");
});

test("a secret that begins with another is hidden whole", () => {
  expect(createRedactor(["sesame", "sesame-street"])("sesame-street, sesame")).toBe("[redacted], [redacted]");
});

test("tokens and keys are hidden by their shape, without the punctuation after them", () => {
  const line = (word: string) => `-----${word} RSA PRIVATE KEY-----`;
  const body = "x".repeat(24);
  const shapes = [
    `ghs_12_${body}.a-b`,
    `github_pat_${body}`,
    `sk-ant-${body}`,
    `${line("BEGIN")}\n${body}\n${line("END")}`,
  ];
  for (const shape of shapes) expect(createRedactor([])(`It is ${shape}. Next`)).toBe("It is [redacted]. Next");
});

test("ordinary text stays, though a secret is empty or a short word", () => {
  const text = "The test weighs_nothing_at_all_in_the_end, and ghs_ is a prefix.";
  expect(createRedactor(["", "test"])(text)).toBe(text);
});
