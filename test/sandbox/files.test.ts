import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { writeFiles } from "../support/folders.ts";
import { patiently, temporaryTree, until } from "../support/sandbox.ts";

describe.each(["the real tree", "a scratch tree"])("files of %s", (kind) => {
  let box: Awaited<ReturnType<typeof temporaryTree>>;
  let tree: typeof box.tree;
  let outside: string;
  const text = async (path, maxBytes?) => (await tree.readFile(path, maxBytes))?.toString();
  const sh = async (command) => expect(await tree.run(command, patiently())).toMatchObject({ ok: true });

  beforeAll(async () => {
    box = await temporaryTree({ "src/a.txt": "hello", "run.sh": "a longer first version" }, { shared: ["notes"] });
    chmodSync(join(box.dir, "run.sh"), 0o755);
    outside = join(box.base, "outside");
    writeFiles(outside, { "key.txt": "canary-file" });
    tree = kind === "the real tree" ? box.tree : await box.sandbox.scratch(box.source);
  });
  afterAll(() => box.close());

  test("reads by relative and absolute path, in whole or in part", async () => {
    for (const path of ["src/a.txt", "./src//../src/a.txt", "/w/src/a.txt"]) expect(await text(path)).toBe("hello");
    expect(await text("src/a.txt", 2)).toBe("he");
    expect(await tree.stat("src/a.txt")).toEqual({ type: "file", size: 5 });
    expect(await tree.stat(".")).toMatchObject({ type: "directory" });
    for (const path of ["none", "none/none", "src/a.txt/none"]) expect(await tree.stat(path)).toBeUndefined();
    expect(await text("none")).toBeUndefined();
  });

  test("writes make folders, keep the mode, and are seen by commands", async () => {
    await tree.writeFile("new/deep/é.txt", "text");
    await tree.writeFile("run.sh", "echo ran");
    expect((await tree.run("cat new/deep/é.txt; ./run.sh", patiently())).output).toBe("textran\n");
  });

  test("follows symlinks that stay inside", async () => {
    await sh("ln -s ../src/a.txt src/relative; ln -s /w/src absolute; ln -s loop loop");
    expect(await text("absolute/relative")).toBe("hello");
    await expect(text("loop")).rejects.toMatchObject({ code: "file-inaccessible" });
  });

  test("refuses every way out", async () => {
    await sh(
      `ln -s ${outside} folder; ln -s ${outside}/key.txt file; ln -s ../outside/new dangling; ln -s ../.. notes/up`,
    );
    const paths = ["../outside/key.txt", `${outside}/key.txt`, "/work", "x/../../y", "folder/key.txt", "file"];
    for (const path of [...paths, "dangling", "notes/up/outside/key.txt"]) {
      for (const attempt of [() => tree.readFile(path), () => tree.stat(path), () => tree.writeFile(path, "x")]) {
        await expect(attempt()).rejects.toMatchObject({ code: "path-outside" });
      }
    }
    expect(readdirSync(outside)).toEqual(["key.txt"]);
    expect(readFileSync(join(outside, "key.txt"), "utf8")).toBe("canary-file");
  });

  test("holds while a command swaps a folder for a symlink", async () => {
    await sh(`mkdir real; echo inside > real/key.txt; ln -s ${outside} link`);
    const swap =
      "for (;;) for (const n of ['real', 'link']) try { fs.renameSync(n, 'd'); fs.renameSync('d', n) } catch { fs.rmSync('d', { recursive: true, force: true }) }";
    const swapper = await tree.start(["node", "-e", swap], patiently());
    const seen = new Set();
    let attempts = 0;
    await until(async () => {
      for (let i = 0; i < 100; i++, attempts++) seen.add(await text("d/key.txt").catch((fault) => fault.code));
      return attempts >= 500 && seen.has("inside\n") && seen.has("path-outside");
    });
    for (let i = 0; i < 200; i++) await tree.writeFile("d/planted", "x").catch((fault) => seen.add(fault.code));
    await swapper.stop();
    expect(seen).not.toContain("canary-file");
    expect(readdirSync(outside)).toEqual(["key.txt"]);
  });

  test("a FIFO or a folder is refused without waiting", async () => {
    await sh("mkfifo fifo");
    for (const path of ["fifo", "src"]) {
      await expect(text(path)).rejects.toMatchObject({ code: "not-a-file" });
      await expect(tree.writeFile(path, "x")).rejects.toMatchObject({ code: "not-a-file" });
    }
  });

  test("a huge file is read only in part", async () => {
    await sh("truncate -s 1G huge");
    await expect(text("huge")).rejects.toMatchObject({ code: "file-too-large" });
    expect(await tree.readFile("huge", 4)).toHaveLength(4);
  });

  test("a shared folder is really written, and cannot be moved away", async () => {
    await tree.writeFile("notes/one", "1");
    await sh("cp notes/one notes/two && ! mv -T notes src/a.txt && ! rmdir notes");
    expect(readFileSync(join(box.source.shared.notes, "two"), "utf8")).toBe("1");
    expect(readdirSync(join(box.dir, "notes"))).toEqual([]);
  });
});

test("a shared folder can be written before any command has run", async () => {
  const box = await temporaryTree({}, { shared: ["notes"] });
  try {
    await box.tree.writeFile("notes/first", "1");
    expect(readFileSync(join(box.source.shared.notes, "first"), "utf8")).toBe("1");
  } finally {
    await box.close();
  }
});

describe.each(["bubblewrap", "none"] as const)("a shared folder's name in mode %s", (mode) => {
  test.each(["a file", "a symlink"])("taken by %s is a fault", async (what) => {
    const box = await temporaryTree(what === "a file" ? { notes: "x" } : {}, { shared: ["notes"], policy: { mode } });
    try {
      if (what === "a symlink") symlinkSync(join(box.base, "elsewhere"), join(box.dir, "notes"));
      const fault = { code: "shared-name-taken", message: expect.stringContaining(`${what} named notes`) };
      await expect(box.tree.run("true", patiently())).rejects.toMatchObject(fault);
      await expect(box.sandbox.scratch(box.source)).rejects.toMatchObject(fault);
      expect(existsSync(join(box.base, "elsewhere"))).toBe(false);
      expect(statSync(join(box.dir, "notes"), { throwIfNoEntry: false })?.isDirectory()).toBeFalsy();
    } finally {
      await box.close();
    }
  });
});
