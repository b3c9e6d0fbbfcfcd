import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import iconv from "iconv-lite";
import { grantedTools } from "../../src/agent/run-agent.ts";
import { findEdit } from "../../src/agent/tools/replace.ts";
import { TextFile } from "../../src/agent/tools/text-file.ts";
import { createRedactor } from "../../src/core/redact.ts";
import { writeFiles } from "../support/folders.ts";
import { git } from "../support/git.ts";
import { testProfile } from "../support/model/runtime.ts";
import { temporaryTree } from "../support/sandbox.ts";
import { never } from "./harness.ts";

let made: Awaited<ReturnType<typeof temporaryTree>>;
beforeAll(async () => {
  made = await temporaryTree({
    ".gitattributes":
      "*.1252 encoding=windows-1252\n*.sjis working-tree-encoding=SHIFT-JIS\n*.ps1 working-tree-encoding=UTF-16LE-BOM\n",
  });
  git(made.dir, "init");
});
afterAll(() => made.close());

async function use(name, input) {
  const tools = grantedTools({ tree: made.tree, access: "write", profile: testProfile() }, createRedactor([]));
  return (await tools.find((tool) => tool.name === name).run(input, never)).content;
}
const given = (files) => writeFiles(made.dir, files);
const bytesOf = (path) => readFile(join(made.dir, path));
const edit = (path, old_text, new_text) => use("edit", { path, old_text, new_text });

function edited(bytes, old, wanted, declared = undefined, all = false) {
  const file = new TextFile("f", Buffer.from(bytes), declared);
  return file.splice(findEdit(file, old, wanted, all).splices);
}

describe("an edit changes only what the agent changed", () => {
  test.each([
    [
      "an apostrophe",
      "f('Can’t pay', size = 1)",
      "'Can't pay', size = 1",
      "'Can't pay', size = 2",
      "f('Can’t pay', size = 2)",
    ],
    ["a no-break space", "a = '10\u00a0€', 1", "'10 €', 1", "'10 €', 2", "a = '10\u00a0€', 2"],
    ["quotes and a dash between two changes", "1 “a” — b 1", '1 "a" - b 1', '2 "a" - b 2', "2 “a” — b 2"],
    ["quotes around a changed word", "say “Hello” now", '"Hello"', '"Goodbye"', "say “Goodbye” now"],
    ["a Markdown line break", "one  \ntwo\n", "one\ntwo", "one\nthree", "one  \nthree\n"],
    ["mixed line endings", "a\r\nb\nc\r\n", "a\nb\nc", "x\nb\ny", "x\r\nb\ny\r\n"],
    ["an apostrophe in a word that goes", "'Can’t pay'", "'Can't pay'", "'Cannot pay', 'b'", "'Cannot pay', 'b'"],
    ["a quote that is changed on purpose", "Can’t", "Can’t", "Can't", "Can't"],
  ])("with %s", (_, before, old, wanted, after) => {
    expect(String(edited(before, old, wanted))).toBe(after);
  });

  test("it says that it kept typography, and refuses when a quote could land in new code", async () => {
    given({ f: `log("say “hi” now", 1)` });
    expect(await edit("f", '"hi" now", 1', '"hi" now", 2')).toContain("They were kept");
    await expect(edit("f", '"say "hi" now"', '"a" + "b"')).rejects.toMatchObject({ code: "edit-inexact" });
    expect(String(await bytesOf("f"))).toBe(`log("say “hi” now", 2)`);
  });

  test.each([
    ["a kept quote would become a delimiter", "s = 'Say “hi” now';", `s = 'Say "hi" now';`, 's = "hi";'],
    [
      "a moved word would lose its apostrophe",
      "a = 'Can’t';\nb = f(1, 2, 3, 4);\n",
      "a = 'Can't';\nb = f(1, 2, 3, 4);\n",
      "b = f(1, 2, 3, 4);\na = 'Can't';\n",
    ],
  ])("it refuses when %s", async (_, text, old, wanted) => {
    given({ f: text });
    await expect(edit("f", old, wanted)).rejects.toMatchObject({ code: "edit-inexact" });
    expect(String(await bytesOf("f"))).toBe(text);
  });

  test("replacing all says how many near matches it left", () => {
    expect(findEdit({ text: "Can’t pay\nCan't pay\n" }, "Can't pay", "Paid", true).remark).toMatch(/^1 more differ/);
  });

  const pieces = ["a", " ", "\t", "\n", "\r\n", "’", "“", "\u00a0", "é", "木", "ソ", "🌲", "\uFEFF"];
  const text = fc.string({ unit: fc.constantFrom(...pieces) });
  const noise = fc.array(fc.constantFrom(0x61, 0x0a, 0x80, 0x81, 0xa0, 0xc3, 0xe2, 0xe9, 0xed, 0xf0, 0x9f, 0xfd), {
    maxLength: 12,
  });

  test("in any encoding, valid or not, no byte outside the match changes", () => {
    const encodings = fc.constantFrom(undefined, "windows-1252", "shift_jis", "euc-kr", "utf-16le", "utf-16be");
    const side = fc.tuple(text, noise);
    fc.assert(
      fc.property(encodings, side, side, side, fc.constantFrom("", "NEW", "A B"), (declared, a, b, c, wanted) => {
        const encode = (part) => iconv.encode(part, declared ?? "utf-8");
        // The space ends any character that the noise has begun.
        const filler = ([words, bytes]) =>
          Buffer.concat([encode(words), Buffer.from([...bytes, ...bytes]), encode(" ")]);
        const file = (word) => Buffer.concat([filler(a), encode(word), filler(b), encode(word), filler(c)]);
        expect(edited(file("OLD"), "OLD", wanted, declared, true)).toEqual(file(wanted));
      }),
      { seed: 17, numRuns: 1000 },
    );
  });

  test("what the agent retypes inside the match keeps its bytes too", () => {
    fc.assert(
      fc.property(text, noise, text, (left, bytes, right) => {
        const file = (n) =>
          Buffer.concat([Buffer.from(`X ${left} `), Buffer.from(bytes), Buffer.from(` size=${n};${right} Y`)]);
        const typed = (n) =>
          String(file(n))
            .replaceAll("’", "'")
            .replaceAll("“", '"')
            .replaceAll("\u00a0", " ")
            .replace(/\s*?\n/g, "\n");
        expect(edited(file(1), typed(1), typed(2))).toEqual(file(2));
      }),
      { seed: 17, numRuns: 1000 },
    );
  });
});

describe.each([
  ["windows-1252", "1252", "café – “crème”", "€"],
  ["shift_jis", "sjis", "表示ソフト", "木"],
])("a file in %s", (encoding, extension, words, more) => {
  const bytes = (text) => iconv.encode(text, encoding);
  const declared = `a.${extension}`;

  test("that declares it is read, searched, edited and written in it", async () => {
    given({ [declared]: bytes(`${words} = 1\n`) });
    expect(await use("read", { path: declared })).toBe(`1\t${words} = 1\n[Lines 1 to 1 of 1.]`);
    expect(await use("search", { path: declared, pattern: words })).toContain(`${words} = 1`);
    await edit(declared, `${words} = 1`, `${words} = ${more}`);
    expect(await bytesOf(declared)).toEqual(bytes(`${words} = ${more}\n`));
    await use("write", { path: declared, content: more });
    await expect(use("write", { path: declared, content: "🌲" })).rejects.toThrow(/"🌲" cannot be written/);
    expect(await bytesOf(declared)).toEqual(bytes(more));
  });

  test("that does not is edited byte for byte, and never converted", async () => {
    given({ plain: bytes(`x = '${words}', 1\n`) });
    const [line, , hint] = (await use("read", { path: "plain" })).slice(2).split("\n");
    expect(hint).toMatch(/not valid UTF-8.*encoding=.*\.gitattributes/);
    await edit("plain", line, line.replace(", 1", ", 2"));
    const refused = { code: "file-encoding", message: expect.stringContaining(".gitattributes") };
    await expect(edit("plain", ", 2", `, ${more}`)).rejects.toMatchObject(refused);
    await expect(edit("plain", "x = ", `${line}\nx = `)).rejects.toMatchObject(refused);
    await expect(use("write", { path: "plain", content: `${line}\n` })).rejects.toMatchObject(refused);
    expect(await bytesOf("plain")).toEqual(bytes(`x = '${words}', 2\n`));
  });
});

test("a search over several files reads each in its own encoding", async () => {
  const line = "30° × 2\n";
  given({
    "mixed/.gitattributes": "*.bat working-tree-encoding=CP932\n*.dos encoding=cp437\n",
    "mixed/a.1252": iconv.encode(line, "windows-1252"),
    "mixed/b.txt": line,
    "mixed/marked.1252": `\uFEFF${line}`,
    "mixed/wide.ps1": iconv.encode(`\uFEFF${line}`, "utf-16le"),
    "mixed/é/c.bat": iconv.encode(line, "cp932"),
  });
  const found = async (input) => (await use("search", { pattern: "° ×", ...input })).split("\n").sort();
  const hits = (...names) => names.map((name) => `mixed/${name}:1:30° × 2`);
  expect(await found({})).toEqual(hits("a.1252", "b.txt", "marked.1252", "wide.ps1", "é/c.bat"));
  expect(await found({ path: "mixed/é" })).toEqual(hits("é/c.bat"));
  expect(await found({ glob: "*.1252" })).toEqual(hits("a.1252", "marked.1252"));
  given({ "mixed/old.dos": iconv.encode("30°\n", "cp437") });
  expect(await use("search", { pattern: "0°", glob: "*.dos" })).toMatch(/cp437.*mixed\/old\.dos.*only ASCII/);
  given({ mixed: null });
});

test("a search finds the end of a line that ends in CRLF", async () => {
  given({ "dos.txt": "one;\r\ntwo\r\n" });
  for (const pattern of [";$", ";\\r$"])
    expect(await use("search", { pattern, path: "dos.txt" })).toBe("dos.txt:1:one;");
});

test("UTF-16 keeps its byte order and its mark, and a new file gets the declared one", async () => {
  given({ be: iconv.encode("\uFEFFé = 1\r\n", "utf-16be") });
  await edit("be", "1\n", "2\n3\n");
  await use("write", { path: "new.ps1", content: "é\n" });
  expect(await bytesOf("be")).toEqual(iconv.encode("\uFEFFé = 2\r\n3\r\n", "utf-16be"));
  expect(await bytesOf("new.ps1")).toEqual(Buffer.from("\uFEFFé\n", "utf16le"));
});

test("source code with a NUL in it is text", async () => {
  given({ "nul.js": 'const separator = "\0";\nlet size = 1;\n' });
  await edit("nul.js", "size = 1", "size = 2");
  expect(await use("read", { path: "nul.js" })).toContain('"\0";\n2\tlet size = 2;');
});

describe("names are names, not patterns", () => {
  const page = "app/[shop]/(cart)/page.tsx";
  beforeAll(() =>
    given({
      [page]: "needle\n",
      "app/s/(cart)/page.tsx": "needle\n",
      "app/s/cart/page.tsx": "needle\n",
      "app/[[...all]].tsx": "needle\n",
      "app/{{name}}/a.py": "needle\n",
      "notes/list": `${page}\napp/s/cart/page.tsx\n`,
    }),
  );

  test.each([
    [{ pattern: page }, page],
    [{ pattern: "**/[shop]/**/*.tsx" }, page],
    [{ pattern: "(cart)/*.tsx", path: "app/[shop]" }, page],
    [{ pattern: "*", path: page }, page],
    [{ pattern: "[[...all]].*" }, "app/[[...all]].tsx"],
    [{ pattern: "app/{{name}}/*.{py,js}" }, "app/{{name}}/a.py"],
    [{ pattern: "app/[r-t]/cart/*" }, "app/s/cart/page.tsx"],
  ])("glob %j", async (input, wanted) => {
    expect(await use("glob", input)).toBe(wanted);
  });

  test.each([
    [{ pattern: "needle", path: page }, `${page}:1:needle`],
    [{ pattern: "needle", glob: page }, `${page}:1:needle`],
    [{ pattern: "needle", glob: "app/[shop]/**" }, `${page}:1:needle`],
    [{ pattern: "needle", glob: "app/*/cart/*.tsx" }, "app/s/cart/page.tsx:1:needle"],
    [{ pattern: "needle", glob: "!*.tsx" }, "app/{{name}}/a.py:1:needle"],
    [{ pattern: page }, `notes/list:1:${page}`],
  ])("search %j", async (input, wanted) => {
    expect(await use("search", input)).toBe(wanted);
  });
});
