import { mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { grantedTools } from "../../src/agent/run-agent.ts";
import { createRedactor } from "../../src/core/redact.ts";
import { writeFiles } from "../support/folders.ts";
import { testProfile } from "../support/model/runtime.ts";
import { temporaryTree } from "../support/sandbox.ts";
import { never, picture, SECRET } from "./harness.ts";

let made: Awaited<ReturnType<typeof temporaryTree>>;
beforeAll(async () => {
  made = await temporaryTree({}, { shared: [".agent-memory"] });
  await mkdir(made.source.shared[".agent-memory"], { recursive: true });
});
afterAll(() => made.close());

function use(name, input, { access = "write", ...profile } = {}) {
  const tools = grantedTools({ tree: made.tree, access, profile: testProfile(profile) }, createRedactor([SECRET]));
  return tools.find((tool) => tool.name === name).run(input, never);
}
const said = async (...args) => (await use(...args)).content;
const given = (files) => writeFiles(made.dir, files);
const bytesOf = (path) => readFile(join(made.dir, path));

describe("read", () => {
  test("pages through a long file, and says where to go on", async () => {
    await given({ long: Array.from({ length: 2500 }, (_, index) => `line ${index + 1}\n`).join("") });
    expect(await said("read", { path: "long" })).toMatch(
      /2000\tline 2000\n\[Lines 1 to 2000 of 2500\. .*offset 2001\.\]$/,
    );
    expect(await said("read", { path: "/w/long", offset: 2500 })).toBe(
      "2500\tline 2500\n[Lines 2500 to 2500 of 2500.]",
    );
    expect(await use("read", { path: "long", offset: 2501 })).toMatchObject({ isError: true });
  });

  test("keeps to its size with one huge line, and with many wide ones", async () => {
    await given({
      huge: `${"x".repeat(1995)}${SECRET}${"x".repeat(3_000_000)}`,
      wide: `${"é".repeat(999)}\n`.repeat(99),
    });
    expect(await said("read", { path: "huge" })).toMatch(/^1\tx{1995}\[reda \[3000005 more characters\]/);
    expect(await said("read", { path: "wide" })).toContain("[Lines 1 to 24 of 99.");
  });

  test.each([
    ["a byte-order mark and CRLF", Buffer.from("\uFEFFcafé\r\n")],
    ["UTF-16", Buffer.from("\uFEFFcafé\r\n", "utf16le")],
  ])("a file with %s reads like a clean one", async (_, bytes) => {
    await given({ odd: bytes });
    expect(await said("read", { path: "odd" })).toBe("1\tcafé\n[Lines 1 to 1 of 1.]");
  });

  test("names a binary file, and gives an image as an image", async () => {
    const png = await picture(8, 8);
    await given({ "a.bin": Buffer.from([1, 0, 2]), "a.PNG": png });
    expect(await said("read", { path: "a.bin" })).toBe("a.bin is a binary file of 3 bytes.");
    expect(await said("read", { path: "a.PNG" })).toEqual([{ type: "image", bytes: png }]);
  });

  test("no page of a file shows part of a private key", async () => {
    const fence = (word) => `-----${word} PRIVATE KEY-----`;
    await given({ "key.pem": `${fence("BEGIN")}\nAAAA\nBBBB\n${fence("END")}\nafter\n` });
    expect(await said("read", { path: "key.pem", offset: 3 })).toMatch(/^3\t\[redacted\]\n4\t\[redacted\]\n5\tafter\n/);
  });

  test("says when there is no such file, or it is a folder", async () => {
    await expect(use("read", { path: "nowhere" })).rejects.toThrow("There is no file nowhere");
    await expect(use("read", { path: "." })).rejects.toThrow("is a folder");
  });
});

describe("edit", () => {
  const edit = (old_text, new_text, more = {}) => use("edit", { path: "f", old_text, new_text, ...more });

  test.each([
    ["replacement patterns as text", "a b c", "b", "$& $1 $$", "a $& $1 $$ c"],
    ["CRLF and a byte-order mark", "\uFEFFa\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "\uFEFFx\r\ny\r\nz\r\nc\r\n"],
    ["new lines in a CRLF file", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["a leading line break in a CRLF file", "a\r\nb\r\n", "\nb", "\nc", "a\r\nc\r\n"],
    ["mixed line endings", "a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"],
    ["trailing space", "keep  \na \t\nb  \n", "a\nb", "x", "keep  \nx  \n"],
    ["typographic quotes", "“keep” say(‘hi’)", "say('hi')", "go()", "“keep” go()"],
    ["an exact match before a forgiving one", "‘a’ 'a'", "'a'", "b", "‘a’ b"],
  ])("handles %s", async (_, before, old, replacement, after) => {
    await given({ f: before });
    await edit(old, replacement);
    expect((await bytesOf("f")).toString()).toBe(after);
  });

  test.each([
    ["ash", "elm", "No match"],
    ["oak", "elm", "2 times, at lines 1, 3"],
    ["pine", "pine", "No change"],
  ])("refuses %s to %s, and says why", async (old, replacement, why) => {
    await given({ f: "oak\npine\noak\n" });
    await expect(edit(old, replacement)).rejects.toThrow(why);
    expect((await bytesOf("f")).toString()).toBe("oak\npine\noak\n");
  });

  test("replaces all on request", async () => {
    await given({ f: "aaa\naa" });
    await edit("aa", "b", { replace_all: true });
    expect((await bytesOf("f")).toString()).toBe("ba\nb");
  });
});

describe("write", () => {
  test("creates folders, and keeps the line endings and mark of a file that it replaces", async () => {
    await given({ dos: "\uFEFFa\r\n" });
    await use("write", { path: "new/ü x.txt", content: "a\n" });
    await use("write", { path: "dos", content: "b\nc\n" });
    expect([`${await bytesOf("new/ü x.txt")}`, `${await bytesOf("dos")}`]).toEqual(["a\n", "\uFEFFb\r\nc\r\n"]);
  });

  test("does not put a placeholder over a value that was hidden from the agent", async () => {
    await given({ env: `KEY=${SECRET}\n` });
    await expect(use("write", { path: "env", content: "KEY=[redacted]\nB=1\n" })).rejects.toThrow("hidden from you");
    expect(`${await bytesOf("env")}`).toContain(SECRET);
  });

  test("a reader writes notes and nothing else", async () => {
    await given({ code: "a" });
    const reader = { access: "read" };
    await use("write", { path: "/w/.agent-memory/plan.md", content: "note" }, reader);
    expect(`${await made.tree.readFile(".agent-memory/plan.md")}`).toBe("note");
    for (const path of ["code", ".agent-memory/../code", ".agent-memory-2/a"]) {
      await expect(use("write", { path, content: "b" }, reader)).rejects.toMatchObject({ code: "read-only" });
      await expect(use("edit", { path, old_text: "a", new_text: "b" }, reader)).rejects.toMatchObject({
        code: "read-only",
      });
    }
  });
});

test.each(["../canary", "link-out"])("no file tool reaches %s", async (path) => {
  const canary = join(made.base, "canary");
  await writeFile(canary, "canary");
  if (path === "link-out") await symlink(canary, join(made.dir, path));
  const input = { path, content: "x", old_text: "canary", new_text: "x", pattern: "canary" };
  for (const name of ["read", "write", "edit", "search", "glob"]) {
    await expect(use(name, input)).rejects.toMatchObject({ code: "path-outside" });
  }
  expect(await readFile(canary, "utf8")).toBe("canary");
});

describe("search and glob", () => {
  beforeAll(() =>
    given({
      ".gitignore": "node_modules\ndist\n.agent-memory\n",
      "src/a.ts": "needle one\nhay\n",
      "src/deep/b.tsx": "NEEDLE two --files $(x)\n",
      "src/dist/built.ts": "needle\n",
      ".github/c.yml": "needle\n",
      "node_modules/m/index.ts": "needle\n",
      "many/lines": `straw ${"w".repeat(1000)}\n`.repeat(500),
    }),
  );

  test.each([
    [{ pattern: "needle" }, ".github/c.yml:1:needle\nsrc/a.ts:1:needle one"],
    [{ pattern: "needle", glob: "src/**/*", ignore_case: true }, /^src\/a\.ts:1:.*\nsrc\/deep\/b\.tsx:1:[^\n]*$/],
    [{ pattern: "needle", glob: "*.{ts,js}", context: 1 }, "src/a.ts:1:needle one\nsrc/a.ts-2-hay"],
    [{ pattern: "--files $(x)", literal: true }, /^src\/deep\/b\.tsx:1:/],
    [{ pattern: "needle", path: "node_modules/m" }, "node_modules/m/index.ts:1:needle"],
    [{ pattern: "absent" }, "No matches."],
    [{ pattern: "needle", glob: "*.none" }, "No matches."],
  ])("search %j", async (input, wanted) => {
    expect(await said("search", input)).toEqual(typeof wanted === "string" ? wanted : expect.stringMatching(wanted));
  });

  test("search caps matches and line length, and explains a bad pattern", async () => {
    const lines = (await said("search", { pattern: "straw" })).split("\n");
    expect(lines).toHaveLength(201);
    expect(lines[0].length).toBeLessThan(400);
    expect(lines.at(-1)).toContain("Narrow the search");
    await expect(use("search", { pattern: "a(" })).rejects.toMatchObject({ log: expect.stringContaining("unclosed") });
  });

  test.each([
    [{ pattern: "src/**" }, "src/a.ts\nsrc/deep/b.tsx"],
    [{ pattern: "**/*.ts" }, "src/a.ts"],
    [{ pattern: "/w/src/*.ts" }, "src/a.ts"],
    [{ pattern: "deep/*", path: "src" }, "src/deep/b.tsx"],
    [{ pattern: "**/*.ts", path: "node_modules/m" }, "node_modules/m/index.ts"],
    [{ pattern: ".agent-memory/**/*.txt" }, ".agent-memory/n.txt"],
    [{ pattern: "*.none" }, "No files."],
  ])("glob %j", async (input, wanted) => {
    await made.tree.writeFile(".agent-memory/n.txt", "");
    expect(await said("glob", input)).toBe(wanted);
  });
});

describe("shell", () => {
  test("runs in a folder, and reports a failure and a timeout", async () => {
    await given({ "sub/a": "" });
    expect(await use("shell", { command: "pwd; exit 3", cwd: "sub" })).toMatchObject({
      content: "/w/sub\n[The command exited with status 3.]",
      isError: true,
    });
    expect(await use("shell", { command: "sleep 999", timeout_seconds: 0.1 })).toMatchObject({
      content: expect.stringContaining("stopped after"),
      isError: true,
    });
  });

  const limited = { shellPrefixes: ["echo", "git log"] };

  test("with prefixes, runs one command that starts with one", async () => {
    expect(await said("shell", { command: ` echo  'a; $(b)' "c|d"\n` }, limited)).toBe("a; $(b) c|d");
  });

  test.each([
    "ls",
    "echoes",
    "git push",
    "A=1 echo",
    "echo; ls",
    "echo && ls",
    "echo | ls",
    "echo a\nls",
    "echo > a",
    "echo $(ls)",
    'echo "`ls`"',
    "echo <(ls)",
    "echo \\'; ls; echo \\'",
    "echo #'\nls #'",
  ])("with prefixes, refuses %j", async (command) => {
    await expect(use("shell", { command }, limited)).rejects.toMatchObject({ code: "command-not-allowed" });
  });
});
