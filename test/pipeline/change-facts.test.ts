import { expect, test } from "@jest/globals";
import { fixSubject, inStyle } from "../../src/pipeline/git/commit-message.ts";
import { changeFacts } from "../../src/pipeline/run/change-facts.ts";

/** The facts about a change from `base` to `head`, where `installed` is in the checkout and in no commit. */
async function factsOf(base, head, installed = {}) {
  const text = (content) => (typeof content === "string" ? content : JSON.stringify(content));
  const read = (files, path) => (path in files ? Buffer.from(text(files[path])) : undefined);
  const signed = (sign, content = "") => text(content).replaceAll(/^/gm, sign);
  const diff = Object.keys(head).map((path) => ({
    path,
    status: path in base ? "modified" : "added",
    generated: path.includes("lock"),
    patch: `--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n${signed("-", base[path])}\n${signed("+", head[path])}\n`,
  }));
  const tree = {
    head: () => "head",
    diff: async () => diff,
    history: { readFile: async (commit, path) => read(commit === "head" ? head : base, path) },
    lendToReader: (_, work) => work({ readFile: async (path) => read(installed, path) }),
  };
  const run = { record: { git: { base: "base" } }, redact: (it) => it.replaceAll("s3cret", "[redacted]") };
  return changeFacts({ run, tree }, { put: async (content) => content });
}

test("a package.json gives its new packages with their install scripts, and its changed scripts", async () => {
  const lock = (...names) => ({ packages: Object.fromEntries(names.map((it) => [it, { hasInstallScript: true }])) });
  const facts = await factsOf(
    {
      "web/package.json": { dependencies: { old: "1" }, scripts: { test: "jest", lint: "biome", dev: "vite" } },
      "package-lock.json": lock("node_modules/old"),
    },
    {
      "package-lock.json": lock("", "node_modules/old", "node_modules/native", "node_modules/a/node_modules/@deep/one"),
      "web/package.json": `\ufeff${JSON.stringify({
        dependencies: { plain: "1", native: "1" },
        devDependencies: { old: "2" },
        scripts: { test: "jest --key s3cret", dev: "vite" },
      })}`,
    },
    { "node_modules/native/package.json": { scripts: { postinstall: "node fetch.js", test: "tap" } } },
  );
  expect(facts.dependencies).toEqual([
    { file: "web/package.json", name: "native", installScript: "`node fetch.js`" },
    { file: "package-lock.json", name: "@deep/one", installScript: "the lock file says so" },
    { file: "web/package.json", name: "plain" },
  ]);
  expect(facts.scripts).toEqual([
    { file: "web/package.json", name: "test", command: "jest --key [redacted]" },
    { file: "web/package.json", name: "lint" },
  ]);
  expect(Object.keys(JSON.parse(facts.patches))).toEqual(["web/package.json"]);
  expect(facts.patches).not.toContain("s3cret");
});

test.each([
  ["requirements.txt", "flask==2.0", "flask==3.0\r\n# a comment\r\nrequests[socks]>=2\r\n-r other.txt", ["requests"]],
  ["pyproject.toml", 'version = "1.0"', 'version = "1.1"\ndependencies = ["httpx>=0.2", "rich"]', ["httpx", "rich"]],
  [
    "pyproject.toml",
    "",
    'name = "shop"\nrequires-python = ">=3.9"\n  "attrs",\npendulum = "^3.0"',
    ["attrs", "pendulum"],
  ],
  ["go.mod", "\tx.example/a v1.0.0", "go 1.22\n\tx.example/a v1.1.0\nrequire x.example/b v0.2.0", ["x.example/b"]],
  ["Cargo.toml", "", 'edition = "2021"\nserde = { version = "1" }', ["serde"]],
  ["Gemfile", "", "gem 'rack'", ["rack"]],
  ["package.json", "{}", "{ not JSON", []],
])("%s gives the packages that are new, and not those with a new version", async (file, before, after, names) => {
  const { dependencies } = await factsOf({ [file]: before }, { [file]: after });
  expect(dependencies.map(({ name }) => name)).toEqual(names);
});

test("a fix's subject names the worst fault, keeps the count of the others, and follows the history's style", () => {
  const major = { severity: "major", title: "The total can be negative." };
  expect(fixSubject([major])).toBe("Fix: The total can be negative");
  const long = fixSubject([major, { severity: "critical", title: `Closes #1 ${"word ".repeat(30)}` }]);
  expect([long.length, long]).toEqual([72, expect.stringMatching(/^Fix: Closes # 1 word .*…, and 1 more$/)]);
  expect(inStyle(fixSubject([major]), "fix", ["feat: a cart"])).toBe("fix: The total can be negative");
});
