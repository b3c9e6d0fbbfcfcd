import { afterEach, expect, test } from "@jest/globals";
import { type TemporaryWorkspace, temporaryWorkspace } from "../support/git.ts";
import { commit, paths, sh, write } from "./writer.ts";

let made: TemporaryWorkspace;
afterEach(() => made.close());

test("each file that no commit will hold is reported once, however it was written", async () => {
  made = await temporaryWorkspace(
    {
      ".gitignore": "lib/\n",
      ".gitattributes": "*.psd filter=lfs\n",
      "lib/tracked.js": "1\n",
      alias: { symlink: "src" },
    },
    { protectedPaths: ["app/(admin)/**"] },
  );
  const { workspace } = made;
  await sh(workspace.tree, "mkdir -p src/lib node_modules/m; touch -d yesterday src/lib/built.js");
  const before = await workspace.snapshot();
  const watch = await workspace.watchWrites(before);
  const run = async (script, call = {}) => {
    await sh(workspace.tree, script);
    return (await watch(call)).map(({ path, reason }) => `${path} ${reason}`);
  };
  expect(await run("echo 2 > lib/tracked.js; touch src/a.js node_modules/m/installed.js")).toEqual([]);
  expect(await run("touch alias/b.js", { written: "alias/b.js" })).toEqual([]);
  expect(await run("touch .agent-memory/n", { written: ".agent-memory/n" })).toEqual([]);
  expect(await run("echo 1 | tee src/lib/tax.js src/lib/built.js")).toEqual([
    "src/lib/built.js ignored",
    "src/lib/tax.js ignored",
  ]);
  expect(await run("echo 2 > src/lib/tax.js")).toEqual([]);
  expect(await run("touch node_modules/m/i.js", { written: "node_modules/m/i.js" })).toEqual([
    "node_modules/m/i.js ignored",
  ]);
  expect(await run("mkdir -p 'app/(admin)'; echo 1 | tee a.psd 'app/(admin)/p'")).toEqual([
    "a.psd lfs",
    "app/(admin)/p protected",
  ]);
  expect(await run("echo a.js >> .gitignore")).toEqual(["src/a.js ignored"]);
  const isOutput = (path) => path.endsWith(".log");
  expect(await run("touch server.log kept.log", { isOutput })).toEqual(["kept.log output", "server.log output"]);
  await run("touch kept.log", { written: "kept.log" });
  expect(paths((await workspace.changesSince(before)).files)).toEqual([
    ".gitignore",
    "kept.log",
    "lib/tracked.js",
    "src/b.js",
  ]);
});

test("exported changes come back byte for byte, and on a moved head all that still applies", async () => {
  const long = Array.from({ length: 20 }, (_, line) => `line ${line}\n`).join("");
  made = await temporaryWorkspace({
    "a.txt": long,
    "b.txt": "b\r\n",
    gone: "x\n",
    old: `old\n${long}`.repeat(3),
    kind: "file\n",
  });
  const { workspace } = made;
  const before = await workspace.snapshot();
  const changes = await write(
    workspace,
    String.raw`echo end >> a.txt; printf 'ours \xe9\r\n' > b.txt; rm gone kind; ln -s a.txt kind; mv old 'né w'
    printf '\0\1' > a.bin; touch empty; chmod +x empty`,
  );
  const patch = await workspace.exportChanges(before, changes);
  await workspace.restore(before);
  expect(await workspace.importChanges(patch)).toBe("");
  expect(await workspace.snapshot()).toBe(changes.snapshot);

  await workspace.restore(before);
  await commit(workspace, "sed -i 1d a.txt; echo theirs > b.txt");
  expect(await workspace.importChanges(patch)).toMatch(/^diff --git a\/b.txt b\/b.txt\n(?!.*diff --git)/s);
  expect(await sh(workspace.tree, "head -1 a.txt; tail -1 a.txt; cat b.txt; echo *")).toBe(
    "line 1\nend\ntheirs\na.bin a.txt b.txt empty kind né w",
  );
});
