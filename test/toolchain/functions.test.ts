import { expect, test } from "@jest/globals";
import { countFunctions, withTripwires } from "../../src/toolchain/syntax/functions.ts";
import { syntaxError } from "../../src/toolchain/syntax/parse.ts";

test.each([
  ["a.js", "function old() { return 1; }\nfunction changed() {\n  return 2;\n}\n", [3], 1],
  ["a.js", "const curried = (a) => (b) => ({ a, b });\n", [1], 2],
  [
    "a.ts",
    "class A extends B {\n  constructor() {\n    super(1);\n  }\n  get size(): number { return 1; }\n}\n",
    [3],
    1,
  ],
  ["a.js", "function outer() {\n  return [1].map((n) => {\n    return n;\n  });\n}\n", [3], 1],
  ["a.py", "def f(a):\n    # Why.\n    if a:\n        return 1\n\ndef g(): return 2\n", [4, 6], 2],
  ["a.py", 'class A:\n\tdef f(self):\n\t\t"""Doc 😀."""\n\t\treturn 1\n', [4], 1],
  ["a.go", "package a\n\nfunc F() int {\n\treturn 1\n}\n", [4], 1],
])("each changed function of %s gets a throw, and the file still parses: %j", async (path, source, lines, count) => {
  const tripped = await withTripwires(path, source, new Set(lines));

  expect(tripped.match(/tripwire/g)).toHaveLength(count);
  expect(await syntaxError(path, tripped)).toBeUndefined();
});

test("a change outside any function has nowhere to put a throw", async () => {
  expect(await withTripwires("a.js", "const LIMIT = 5;\nconst f = () => LIMIT;\n", new Set([1]))).toBeUndefined();
});

test("functions are counted in the languages that can be parsed", async () => {
  expect(await countFunctions("a.js", "function a() {}\nconst b = { c() {}, d: () => 1 };")).toBe(3);
  expect(await countFunctions("a.rb", "def a; end")).toBe(0);
});
