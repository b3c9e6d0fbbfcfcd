import { stringify } from "yaml";
import { type Files, probe } from "./case.ts";

// The small repositories that the cases start from, and the usual pieces of a change to them.

export const settings = (values: object): Files => ({ ".github/orchestrate.yml": stringify(values) });

export const ADD = "export const add = (a, b) => a + b;\n";
export const withMul = (body = "a * b"): Files => ({ "math.mjs": `${ADD}export const mul = (a, b) => ${body};\n` });
export const TODO: Files = { "math.mjs": `${ADD}export function mul(a, b) {\n  throw new Error("TODO");\n}\n` };

export const testFile = (...lines: string[]) =>
  ['import assert from "node:assert/strict";', 'import { mock, test } from "node:test";', ...lines, ""].join("\n");
export const mulTests = (...lines: string[]): Files => ({
  "test/mul.test.mjs": testFile('import { mul } from "../math.mjs";', ...lines),
});
export const MUL_TEST = mulTests('test("multiplies", () => assert.equal(mul(2, 3), 6));');
export const NAMING_TEST = mulTests('test("mul(2, 3) is 6", () => assert.equal(mul(2, 3), 6));');

export const evaluates = (expression: string, result: string, file = "./math.mjs") =>
  probe(
    `node -e "import('${file}').then((m) => console.log('=' + JSON.stringify(${expression}) + '.'))"`,
    `=${result}.`,
  );
export const GIVES_6 = evaluates("m.mul(2, 3)", "6");

export const LIBRARY: Files = {
  ...settings({ commands: { test: "node --test" } }),
  "README.md": "# Math\n\nIt ads numbers.\n",
  "math.mjs": ADD,
  "test/add.test.mjs": testFile(
    'import { add } from "../math.mjs";',
    'test("adds two numbers", () => assert.equal(add(1, 2), 3));',
  ),
};
export const libraryWith = (test: string | false, more: object = {}): Files => ({
  ...LIBRARY,
  ...settings({ commands: { test }, ...more }),
});
export const OLD_RED: Files = {
  "test/old.test.mjs": testFile('test("parses legacy dates", () => assert.fail("Long broken"));'),
};
export const TYPO_FIXED: Files = { "README.md": "# Math\n\nIt adds numbers.\n" };

export const manifest = (values: object): Files => ({
  "package.json": `${JSON.stringify({ name: "math", version: "1.0.0", ...values }, null, 2)}\n`,
});
/** A package that is installed from a folder of the repository, so that no registry is needed. */
export const vendored = (folder: string, version: string, code: string): Files => ({
  [`vendor/${folder}/package.json`]: JSON.stringify({ name: "times", version, type: "module", main: "index.js" }),
  [`vendor/${folder}/index.js`]: code,
});
export const NPM_LIBRARY: Files = {
  ...LIBRARY,
  ...settings({
    commands: { install: "npm install --offline --no-audit --no-package-lock", test: "node --test test" },
  }),
  ...manifest({}),
  ".gitignore": "node_modules/\n",
  ...vendored("times-1", "1.0.0", "export const times = (a, b) => a * b;\n"),
};

export const pythonMath = (add = "a + b", mul?: string): Files => ({
  "calc.py": `def add(a, b):\n    return ${add}\n${mul ? `\n\ndef mul(a, b):\n    ${mul}\n` : ""}`,
});
export const pythonTest = (name: string, assertion: string) =>
  `import unittest\n\nimport calc\n\n\nclass Case(unittest.TestCase):\n    def ${name}(self):\n        ${assertion}\n`;
export const PYTHON: Files = {
  ...settings({ commands: { test: "python3 -m unittest" } }),
  ...pythonMath(),
  "test_add.py": pythonTest("test_add", "self.assertEqual(calc.add(1, 2), 3)"),
};
export const PYTHON_MUL_TEST: Files = { "test_mul.py": pythonTest("test_mul", "self.assertEqual(calc.mul(2, 3), 6)") };
export const PYTHON_GIVES_6 = probe(`python3 -c "import calc; print('=%s.' % calc.mul(2, 3))"`, "=6.");

export const server = (routes = ""): Files => ({
  "server.js": `const routes = { "/health": () => "ok", ${routes} };
require("node:http").createServer((request, response) => {
  const url = new URL(request.url, "http://localhost");
  const route = routes[url.pathname];
  response.writeHead(route ? 200 : 404).end(String(route?.(url.searchParams) ?? "Not found"));
}).listen(3000, "127.0.0.1", () => console.log("http://127.0.0.1:3000"));
`,
});
export const API: Files = { ...server(), ...settings({ app: { url: "http://127.0.0.1:3000/" } }) };
export const fetches = (path: string, expected: string) =>
  probe(
    `node -e "fetch(process.env.APP_URL + '${path}').then((r) => r.text()).then((t) => console.log('=' + t + '.'))"`,
    `=${expected}.`,
  );
