import { afterEach, expect, test } from "@jest/globals";
import { git, type TemporaryWorkspace, temporaryWorkspace } from "../support/git.ts";
import { commit, paths, sh, write } from "./writer.ts";

let made: TemporaryWorkspace;
afterEach(() => made.close());

test("each file that no commit will hold is reported once, however it was written", async () => {
  made = await temporaryWorkspace(
    {
      ".gitignore": "lib/\n",
      ".gitattributes": "*.psd filter=lfs\n*.bas working-tree-encoding=sjis\n",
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
  // This is ① in Microsoft's Shift JIS. Git's own table lacks it.
  expect(await run(String.raw`printf '\207\100\n' > a.bas`)).toEqual(["a.bas encoding"]);
  expect(await run("rm a.bas")).toEqual([]);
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

test("saved changes that no longer apply are shown in each file's encoding", async () => {
  made = await temporaryWorkspace({
    ".gitattributes": "*.ini encoding=windows-1252\n",
    "a.ini": Buffer.from("café\n", "latin1"),
    "wide.rc": Buffer.from("\uFEFFé\n", "utf16le"),
  });
  const { workspace } = made;
  const before = await workspace.snapshot();
  const ours = String.raw`printf 'cr\350me\n' >> a.ini; printf '\350\0\n\0' >> wide.rc; echo ours > new.txt`;
  const patch = await workspace.exportChanges(before, await write(workspace, ours));
  await workspace.restore(before);
  const shown = / café\n\+crème\n.*\+ours\n.* é\n\+è\n/s;
  expect(await workspace.describeChanges(patch)).toMatch(shown);
  await commit(workspace, "echo theirs | tee a.ini wide.rc new.txt");
  expect(await workspace.importChanges(patch)).toMatch(shown);
});

test("a command's write into a submodule or an installed package is reported, and a tool's cache is not", async () => {
  made = await temporaryWorkspace({ "vendored/node_modules/kept.js": "1\n" });
  const { origin, repository, workspace } = made;
  git(origin.clone, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},libs/[core]`);
  git(origin.clone, "commit", "-m", "Add a submodule");
  git(origin.clone, "push", origin.url, "HEAD:main");
  await workspace.moveTo(await repository.fetch("refs/heads/main"));
  const pnpm = "node_modules/.pnpm/m@1/node_modules/m";
  const python = ".venv/lib/site-packages/p";
  await sh(
    workspace.tree,
    `mkdir -p ${pnpm} node_modules/.vite ${python}/__pycache__; touch -d yesterday ${pnpm}/old.js`,
  );
  const watch = await workspace.watchWrites(await workspace.snapshot());
  const run = async (script, namesPackages) => {
    const startedAt = Date.now();
    await sh(workspace.tree, script);
    return (await watch({ startedAt, namesPackages })).map(({ path }) => path).sort();
  };
  expect(await run("touch src.js 'libs/[core]/é.c'", false)).toEqual(["libs/[core]/é.c"]);
  const caches = `node_modules/.vite/dep.js ${python}/__pycache__/a.pyc`;
  expect(await run(`touch ${pnpm}/a.js ${python}/a.py vendored/node_modules/kept.js ${caches}`, true)).toEqual([
    `${python}/a.py`,
    `${pnpm}/a.js`,
  ]);
});

test("a patch in the notes keeps its bytes through a checkpoint", async () => {
  made = await temporaryWorkspace({ "a.txt": "a\n" });
  const { workspace } = made;
  const patch = Buffer.from("+café\n", "latin1");
  await workspace.tree.writeFile(".agent-memory/a.patch", patch);
  const saved = JSON.stringify(await workspace.readMemory());
  await sh(workspace.tree, "rm .agent-memory/a.patch");
  await workspace.writeMemory(JSON.parse(saved));
  expect(await workspace.tree.readFile(".agent-memory/a.patch", 100)).toEqual(patch);
});
