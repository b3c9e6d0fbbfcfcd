import { readFileSync } from "node:fs";
import { describe, expect, test } from "@jest/globals";
import { excerpt, hasNewFailure, ranNoTests, readTestCounts } from "../../src/toolchain/runner-output.ts";

// What each runner printed for a file with the tests "adds 1", "adds 2", "adds 3" and one that is skipped. In `failing`
// the third fails, in `other` the second, in `empty` there is no file, and in `broken` it has a syntax error.
const RUNNERS = ["node-tap", "node-spec", "jest", "vitest", "mocha", "pytest"];
const printed = (runner: string, kind: string) =>
  readFileSync(new URL(`runner-output/${runner}-${kind}.txt`, import.meta.url), "utf8");

describe.each(RUNNERS)("%s", (runner) => {
  const output = (kind: string) => printed(runner, kind);

  test("its counts are read, also with CRLF, from a workspace's runner, and added up over two runs", () => {
    expect(readTestCounts(output("passing"))).toEqual({ passed: 3, failed: 0, skipped: 1 });
    const failing = output("failing");
    const prefixed = ["packages/cart test: ", "@shop/cart:test: "].map((prefix) => failing.replace(/^/gm, prefix));
    for (const form of [failing, failing.replaceAll("\n", "\r\n"), ...prefixed]) {
      expect(readTestCounts(form)).toEqual({ passed: 2, failed: 1, skipped: 1 });
    }
    expect(readTestCounts(failing + output("passing"))).toEqual({ passed: 5, failed: 1, skipped: 2 });
  });

  test("an empty suite ran no tests, and a file that does not load is not mistaken for one", () => {
    expect(ranNoTests(readTestCounts(output("empty")))).toBe(true);
    expect(ranNoTests(readTestCounts(output("broken")))).toBe(false);
  });

  test("a failure is old whatever its time, and new when another test has it", () => {
    const slower = output("failing").replace(/\d(?=[\d.]* ?m?s\b)/g, "77");
    expect(hasNewFailure(slower, output("failing"))).toBe(false);
    expect(hasNewFailure(output("other"), output("failing"))).toBe(true);
    expect(hasNewFailure(output("broken"), output("failing"))).toBe(true);
  });
});

test("a format that is not known has no counts", () => {
  expect(readTestCounts("All 12 of my tests passed!\n")).toBeUndefined();
});

test("a compiler's error is old when it has only moved, and new when there is one more", () => {
  const error = (line: number) => `src/a.ts(${line},3): error TS2322: Type 'string' is not assignable.\n`;
  expect(hasNewFailure(`${error(40)}npm error log: 2.log\n`, `${error(4)}npm error see 1.log\n`)).toBe(false);
  expect(hasNewFailure(error(4) + error(9), error(4))).toBe(true);
});

test("an excerpt keeps the first failure and the counts, and says what it left out", () => {
  const noise = "ok 1 - fine\n".repeat(2000);
  const short = excerpt(`${noise}not ok 2 - the cause\n${noise}# fail 1\n`, 400);
  expect(short).toMatch(/^\[24000 characters left out\]\nnot ok 2 - the cause\n[\s\S]*left out[\s\S]*# fail 1\n$/);
  expect(short.length).toBeLessThan(500);
});

test("a linter's errors are compared one by one, and not by its closing count", () => {
  const lint = (...rules) =>
    `${rules.map((rule) => `  3:1  error  Wrong  ${rule}\n`).join("")}\n✖ ${rules.length} problems\n`;
  expect(hasNewFailure(lint("semi", "no-undef"), lint("semi", "eqeqeq"))).toBe(true);
  expect(hasNewFailure(lint("semi"), lint("semi", "eqeqeq"))).toBe(false);
});

test("Go packages whose tests were all filtered out ran none", () => {
  expect(ranNoTests(readTestCounts("ok  \tshop\t0.002s [no tests to run]\n"))).toBe(true);
  expect(ranNoTests(readTestCounts("ok  \tshop\t0.002s [no tests to run]\nok  \tcart\t0.1s\n"))).toBe(false);
});
