import { describe, expect, test } from "@jest/globals";
import { mutantsOf, statementLines } from "../../src/toolchain/syntax/mutants.ts";
import { syntaxError } from "../../src/toolchain/syntax/parse.ts";
import { declaredTests, isDeclaredAs } from "../../src/toolchain/syntax/tests.ts";

describe("syntaxError", () => {
  test.each([
    [
      "a.js",
      '#!/usr/bin/env node\nimport data from "./a.json" with { type: "json" };\nawait using x = f(/[\\p{L}--a]/v);',
    ],
    ["a.js", "\uFEFFif (done) return;\r\nwith (a) { b = 010; }"],
    ["a.js", "export default () => <><A {...b}>it's & more</A></>;"],
    ["a.js", "// @flow\nconst a: ?string = null;"],
    [
      "a.ts",
      "const a = <T>b satisfies C;\nexport type * as T from './t';\nclass A<const in out T> { @d accessor x = 1; }",
    ],
    ["a.ts", "@Injectable() export class A { constructor(@Inject(B) private b: B) {} }"],
    ["a.d.ts", "export const a: number;\nexport function f(): void;"],
    ["a.tsx", "const f = <T,>(a: T) => <B<T> c={a} />;"],
    [
      "a.py",
      'type A[T] = list[T]\nmatch a:\n    case [1, *b] if (c := b):\n        print(f"{c["k"]!r:>{w}}")\nif a: b; c\n',
    ],
    ["a.py", "def f():\r\n\t# note\r\n\treturn 1\r\n"],
    ["a.py", ""],
    ["a.py", "class A[T = int, **P = [int]]: pass"],
    ["a.go", "package a\nvar p, q, s = new(f(1) + 2), new([]int), ``"],
    ["a.go", "package a\nfunc F[T ~int | string](a T) { for range 3 {} }"],
    ["a.json", '\uFEFF{"a": 1}'],
    ["web/tsconfig.app.json", '{ // note\n"a": 1, }'],
    ["a.yml", "a: !Ref b\n---\nc: &d {e: 1}\nf: *d"],
    ["chart/a.yaml", "{{- if .Values.a }}\na: 1\n{{- end }}"],
    ["a.rb", "def ("],
  ])("accepts %s: %j", async (path, source) => {
    expect(await syntaxError(path, source)).toBeUndefined();
  });

  test.each([
    ["a.js", "const a = 1;\nfunction f( {\n", 3],
    ["a.mjs", "const a = 1;\nconst a = 2;", 2],
    ["a.js", "function f() {\n  await g();\n}", 2],
    ["a.js", "\nconst a: number = 1;", 2],
    ["a.tsx", "const a = <b>\n</c>;", 2],
    ["a.ts", "let a = 1;\n<<<<<<< HEAD\n", 2],
    ["a.py", "a = 1\ndef f(:\n    pass\n", 2],
    ["a.py", "def f():\nreturn 1\n", 1],
    ["a.py", "def f():\n    a = 1\n      b = 2\n", 3],
    ["a.py", "a = 1\n  b = 2\n", 2],
    ["a.go", "package a\nfunc F() {\n\tg(1\n}\n", 3],
    ["a.json", '{\n"a": 1,\n}', 3],
    ["a.json", '{\n"first": 1000000,\n"second": nope,\n"third": 3000000\n}', 3],
    ["a.yaml", "a: 1\nb: c: d\n", 2],
  ])("rejects %s: %j", async (path, source, line) => {
    expect(await syntaxError(path, source)).toEqual({ line, message: expect.stringMatching(/^.{5,120}$/) });
  });
});

describe("declaredTests", () => {
  const titles = async (path, source) => (await declaredTests(path, source)).map(({ title }) => title);

  test("finds JavaScript's tests, and not suites, hooks, steps or computed titles", async () => {
    const source = `describe("cart", () => {
  it('it\\'s', () => {
  });
  test.concurrent.each([1])("of %i", () => {});
  test.skip(\`later\`, () => {});
  test(\`of \${n}\`, () => {});
  test.describe("suite", () => {});
  test.step("step", () => {});
  test.skip(isPhone, "no hover");
  /a/.test("text");
  // test("comment", () => {});
});`;
    expect(await declaredTests("a.test.ts", source)).toEqual([
      { title: "it's", line: 2, endLine: 3 },
      { title: "of %i", line: 4, endLine: 4 },
      { title: "later", line: 5, endLine: 5 },
    ]);
  });

  test("finds Python's and Go's tests, and not their fixtures", async () => {
    const python =
      "@pytest.fixture\ndef test_db(): pass\ndef test_a():\n  def test_inner(): pass\nclass A(TestCase):\n  def test_b(self): pass\nclass Fake:\n  def test_c(self): pass\n";
    expect(await titles("test_a.py", python)).toEqual(["test_a", "test_b"]);
    const go = "package a\nfunc TestMain(m *testing.M) {}\nfunc TestA(t *testing.T) {}\nfunc Testify() {}\n";
    expect(await titles("a_test.go", go)).toEqual(["TestA"]);
  });

  test.each([
    ["a.test.js", "cart > adds", "a.test.js", "adds", true],
    ["a.test.js", "cart > adds #2", "a.test.js", "adds", true],
    ["a.test.js", "cart > a > b", "a.test.js", "a > b", true],
    ["a.test.js", "cart > 2 and 'x' is 5%", "a.test.js", "%i and $name is 5%%", true],
    ["dist/a.test.js", "adds", "src/a.test.ts", "adds", true],
    [undefined, "cart adds", "a.test.js", "adds", true],
    ["b.test.js", "cart > adds", "a.test.js", "adds", false],
    ["a.test.js", "cart > never adds", "a.test.js", "adds", false],
    ["a.test.js", "adds > nothing", "a.test.js", "adds", false],
    ["test_a.py", "TestA > test_a[1.5 > 1]", "test_a.py", "test_a", true],
    ["test_a.py", "TestA > test_a_0_one", "test_a.py", "test_a", true],
    ["test_a.py", "TestA > test_all", "test_a.py", "test_a", false],
    ["a_test.go", "TestA > one", "a_test.go", "TestA", true],
    ["a_test.go", "TestAll", "a_test.go", "TestA", false],
  ])("%s: %s is declared in %s as %s: %s", (file, name, path, title, expected) => {
    expect(isDeclaredAs({ file, name, status: "passed" }, path, title)).toBe(expected);
  });
});

describe("mutantsOf", () => {
  const everyLine = (source) => new Set(source.split("\n").map((_, at) => at + 1));
  const changes = async (path, source) =>
    (await mutantsOf(path, source, everyLine(source))).map(({ line, content }) => content.split("\n")[line - 1].trim());

  test("makes one a line in TypeScript, the most telling first, and none in logging, types, imports or comments", async () => {
    const source = `import a from "a"; // 1 + 1
type Small = 1 | true;
export function total(items: Array<1>, free = false): string {
  console.log(items.length + 1);
  const sum = "🙂".length * items.length;
  if (sum > 100 && free) save(sum);
  if (free) return;
  save(sum);
  return "$" + sum;
}`;
    expect(await changes("a.ts", source)).toEqual([
      "if (sum <= 100 && free) save(sum);",
      'const sum = "🙂".length / items.length;',
      "if (!(free)) return;",
      "export function total(items: Array<1>, free = true): string {",
      "return null;",
      "void 0;",
    ]);
  });

  test("mutates Python and Go", async () => {
    const python =
      'def f(a):\n    """1 + 1"""\n    logger.info(a + 1)\n    if a not in b:\n        return g(a)\n    a *= 2\nif __name__ == "__main__":\n    f(1)\n';
    expect(await changes("a.py", python)).toEqual(["if a in b:", "a /= 2", "return None"]);
    const go =
      "package a\nfunc F(a int) (*T, error) {\n\tif a == 0 {\n\t\treturn nil, err\n\t}\n\treturn g(a), nil\n}\n";
    expect(await changes("a.go", go)).toEqual(["if a != 0 {", "return []*T{g(a), *new(*T)}[1], nil"]);
  });

  test("keeps to the given lines, leaves the rest of the file as it is, and knows no other language", async () => {
    const source = "\uFEFFconst é = 1;\r\nconst b = é + 2;\r\n";
    expect(await mutantsOf("a.js", source, new Set([2]))).toEqual([
      { file: "a.js", line: 2, original: "+", replacement: "-", content: source.replace("+", "-") },
    ]);
    expect(await mutantsOf("a.rb", "1 + 1", new Set([1]))).toEqual([]);
  });

  test("drops a mutant that does not parse", async () => {
    expect(await changes("a.js", "x = a ?? b ?? c;")).toEqual([]);
  });
});

test("statementLines leaves out comments, types, imports, braces and docstrings", async () => {
  const lines = async (path, source) => [...(await statementLines(path, source))];
  const script =
    'import a from "a";\ninterface A {\n  b: 1;\n}\n// note\nexport function f() {\n  return g(\n    1,\n  );\n}\nexport const h = () =>\n  2;';
  expect(await lines("a.ts", script)).toEqual([7, 11, 12]);
  expect(await lines("a.py", 'import a\ndef f():\n    """Note."""\n    if a:\n        return 1\n')).toEqual([4, 5]);
  expect(await lines("a.go", "package a\nfunc F() int {\n\ta := 1\n\treturn a\n}\n")).toEqual([3, 4]);
  expect(await statementLines("a.css", "a {}")).toBeUndefined();
});
