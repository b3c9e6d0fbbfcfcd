import { afterEach, expect, test } from "@jest/globals";
import fc from "fast-check";
import iconv from "iconv-lite";
import { writeFiles } from "../support/folders.ts";
import { git, type TemporaryWorkspace, temporaryWorkspace } from "../support/git.ts";
import { commit, paths, sh, write } from "./writer.ts";

let made: TemporaryWorkspace;
afterEach(() => made.close());

const RULES = [
  "* text=auto",
  "* text=auto eol=crlf",
  "*.txt text",
  "*.txt -text",
  "*.txt eol=lf",
  "*.bat text eol=crlf",
  "*.bat binary",
  "*.c ident",
  "*.ps1 text working-tree-encoding=UTF-16LE-BOM eol=crlf",
  "*.txt filter=undefined",
];
const NAMES = ["a.txt", "sub/é b.txt", "run.bat", "sub/x.c", "s.ps1", "[id]"];

const text = fc.string({ unit: fc.constantFrom("a", "é", "\n", "\r\n", "\r", "$Id$", "$Id: 1 $", "\0"), maxLength: 8 });
const rules = fc.subarray(RULES).map((lines) => `${lines.join("\n")}\n`);
const files = fc
  .tuple(fc.dictionary(fc.constantFrom(...NAMES), text), fc.option(rules), fc.option(rules, { freq: 2 }))
  .map(([contents, top, sub]) => [
    ...Object.entries(contents).map(([name, content]) => [
      name,
      name.endsWith(".ps1") ? Buffer.from(`\uFEFF${content}`, "utf16le") : content,
    ]),
    ...(top ? [[".gitattributes", top]] : []),
    ...(sub ? [["sub/.gitattributes", sub]] : []),
  ]);

test("a commit has the tree that git add makes from the same files and attributes", async () => {
  made = await temporaryWorkspace({ "README.md": "" });
  const { workspace, origin, repository } = made;
  await fc.assert(
    fc.asyncProperty(files, async (written) => {
      const parent = workspace.head();
      await repository.push(parent, `refs/heads/${parent}`);
      git(origin.clone, "fetch", origin.url, parent);
      git(origin.clone, "checkout", "--force", "--detach", parent);
      const before = await workspace.snapshot();
      for (const [name, content] of written) {
        await workspace.tree.writeFile(name, content);
        await workspace.snapshot();
      }
      const changes = await workspace.changesSince(before);
      const head = await workspace.commit(changes, "Work");

      writeFiles(origin.clone, Object.fromEntries(written));
      // A file that was written with the bytes that it had is no change of the writer's.
      const touched = written.map(([name]) => name);
      if (touched.length > 0) git(origin.clone, "--literal-pathspecs", "add", "--", ...touched);
      await repository.push(head, `refs/heads/${head}`);
      expect(git(origin.url, "ls-tree", "-r", head)).toBe(
        git(origin.clone, "ls-tree", "-r", git(origin.clone, "write-tree")),
      );
    }),
    { seed: 17, numRuns: 15, endOnFailure: true },
  );
});

test("files are checked out as the attributes say, and a diff shows only the line that changed", async () => {
  made = await temporaryWorkspace({
    ".gitattributes": "*.bat text eol=crlf\n*.txt working-tree-encoding=SHIFT-JIS\n",
    "run.bat": "one\r\ntwo\r\n",
    "ja.txt": iconv.encode("表示\n1\n", "shift_jis"),
  });
  const { workspace } = made;
  expect(String(await workspace.tree.readFile("run.bat"))).toBe("one\r\ntwo\r\n");
  expect(await sh(workspace.tree, "git status --porcelain")).toBe("");
  const { files } = await write(workspace, "sed -i s/two/2/ run.bat; LC_ALL=C sed -i s/^1/2/ ja.txt");
  expect(files.map(({ patch }) => patch.slice(patch.indexOf("@@\n") + 3))).toEqual([
    " 表示\n-1\n+2\n",
    " one\n-two\n+2\n",
  ]);
});

test("a file that breaks its declared encoding is refused by name, and hides no other change", async () => {
  made = await temporaryWorkspace({ ".gitattributes": "*.ps1 working-tree-encoding=UTF-16\n" });
  const { workspace } = made;
  const before = await workspace.snapshot();
  const changes = await write(workspace, "echo plain > a.ps1; echo fine > b.txt");
  expect(paths(changes.files)).toEqual(["a.ps1", "b.txt"]);
  await expect(workspace.vet(changes)).rejects.toMatchObject({ code: "commit-encoding", paths: ["a.ps1"] });
  await workspace.restore(before);
  const head = await commit(workspace, "echo plain | iconv -t UTF-16 > a.ps1");
  expect(await made.repository.readText(head, "a.ps1")).toBe("plain\n");
});

test("new attributes do not convert a file that nobody has touched, however lately it was written", async () => {
  made = await temporaryWorkspace({ "README.md": "" });
  // A time ahead of the index makes git distrust its entry, as it does within the same second.
  await commit(made.workspace, "printf 'a\\r\\n' > a.txt; touch -d '+1 hour' a.txt");
  const { files } = await write(made.workspace, "echo '*.txt text' > .gitattributes");
  expect(paths(files)).toEqual([".gitattributes"]);
});
