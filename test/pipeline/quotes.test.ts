import { describe, expect, test } from "@jest/globals";
import { findQuote, isRepeatOf, isSameFault } from "../../src/pipeline/stages/swarm/evidence.ts";

const FILE = ["function total(prices) {", "  let sum = 0;", "", "  return sum;", "}", "// …", "  return sum;"].join(
  "\n",
);

describe("a quote", () => {
  test.each([
    ["with the wrong line number", "let sum = 0;", 40, 2, 2],
    ["with other spacing", "let  sum=0;", 2, 2, 2],
    ["over several lines", "let sum = 0;\nreturn sum;", 1, 2, 4],
    ["with the diff's signs", "+  let sum = 0;\n+\n+  return sum;", 2, 2, 4],
    ["with the read tool's numbers", "2\t  let sum = 0;\n3\t\n4\t  return sum;", 2, 2, 4],
    ["that is there twice", "return sum;", 6, 7, 7],
  ])("%s is found", (_, quote, claimed, line, endLine) => {
    for (const content of [FILE, FILE.replaceAll("\n", "\r\n")]) {
      expect(findQuote(content, quote, claimed)).toMatchObject({ line, endLine, whole: true });
    }
  });

  test("of part of a line gives the line, and says that it is not all of it", () => {
    expect(findQuote(FILE, "2\tet sum = 0;", 2)).toEqual({ line: 2, endLine: 2, code: "  let sum = 0;", whole: false });
  });

  test.each(["let sum = 1;", "}", " \n ", "let sum = 0;\n...\n}"])("%j is not found", (quote) => {
    expect(findQuote(FILE, quote, 2)).toBeUndefined();
  });
});

const charge = (problem: string, line: number, evidence = "find(new RegExp(query))", file = "api.js") => ({
  title: "",
  problem,
  evidence,
  location: { file, line, endLine: line + evidence.split("\n").length - 1 },
});
const CRASH = charge("A bracket in the query makes the pattern throw", 5);

test("two charges are one fault when they are about the same lines and say much the same", () => {
  const reworded = "The query is compiled as a pattern, unescaped";
  expect(isSameFault(CRASH, charge(reworded, 4, "const found =\nfind(new RegExp(query))"))).toBe(true);
  expect(isSameFault(CRASH, charge("Capital letters never match", 5))).toBe(false);
  expect(isSameFault(CRASH, charge(reworded, 50))).toBe(false);
  expect(isSameFault(CRASH, charge(reworded, 5, undefined, "other.js"))).toBe(false);
});

test("an earlier review's finding is known by its code, wherever that is now", () => {
  expect(isRepeatOf(CRASH, charge(CRASH.problem, 50, "const found =\nfind(new RegExp(query))"))).toBe(true);
  expect(isRepeatOf(CRASH, charge(CRASH.problem, 5, "filter(new RegExp(owner))"))).toBe(false);
});
