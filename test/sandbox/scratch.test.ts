import { execSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { tempDir } from "../support/folders.ts";
import { patiently, temporaryTree, until } from "../support/sandbox.ts";

const FILES = {
  "src/deep/a.txt": "a",
  "node_modules/p/index.js": "p",
  "node_modules/.vite/deps/x.js": "x",
  "web/node_modules/q/index.js": "q",
  "web/.next/cache/y": "y",
};

describe.each(["an overlay", "a copy, where mounting fails", "a copy, in mode none"])(
  "a scratch tree as %s",
  (kind) => {
    let box: Awaited<ReturnType<typeof temporaryTree>>;
    let bin: string;
    const listing = (dir) => readdirSync(dir, { recursive: true }).sort();

    beforeAll(async () => {
      bin = tempDir();
      if (kind.includes("mounting fails")) symlinkSync("/bin/false", join(bin, "mount"));
      const hostEnv = { ...process.env, PATH: `${bin}:${process.env.PATH}` };
      box = await temporaryTree(FILES, { policy: { mode: kind.includes("none") ? "none" : "bubblewrap", hostEnv } });
    });
    afterAll(async () => {
      await box.close();
    });

    test("keeps changes across commands, renames folders, and leaves the real tree and other scratch trees alone", async () => {
      const before = listing(box.dir);
      const [one, other] = await Promise.all([box.sandbox.scratch(box.source), box.sandbox.scratch(box.source)]);
      const rename =
        "for (const d of ['src/deep', 'src', 'node_modules/.vite/deps', 'web/.next']) fs.renameSync(d, d + '2')";
      expect(await one.run(["node", "-e", rename], patiently())).toMatchObject({ ok: true, output: "" });
      await one.run("echo more >> node_modules/p/index.js; rm -r web/node_modules", patiently());
      const { output } = await one.run("cat src2/deep2/a.txt node_modules/p/*; ls -A . web", patiently());
      expect(output).toBe("apmore\n.:\nnode_modules\nsrc2\nweb\n\nweb:\n.next2\n");
      expect((await other.run("cat src/deep/a.txt {.,web}/node_modules/*/index.js", patiently())).output).toBe("apq");
      expect(listing(box.dir)).toEqual(before);
      expect(readFileSync(join(box.dir, "node_modules/p/index.js"), "utf8")).toBe("p");
      await Promise.all([one.dispose(), other.dispose()]);
    });

    test("commands that run at once see each other's changes, and end with it", async () => {
      const state = join(box.base, "state");
      const allRemoved = () => until(() => !String(execSync("ls */", { cwd: state })).includes("scratch-"));
      await allRemoved();
      const before = listing(state);
      const scratch = await box.sandbox.scratch(box.source);
      const waiter = await scratch.start("until cat src/go 2>/dev/null; do sleep 0.02; done; sleep 9999", patiently());
      await scratch.run(
        "echo go > src/new; mv src/new src/go; mkdir locked; touch locked/x; chmod 0 locked",
        patiently(),
      );
      await until(() => waiter.output() === "go\n");
      await scratch.dispose();
      expect((await waiter.exited).ending).toBe("was stopped");
      await expect(scratch.run("true", patiently())).rejects.toMatchObject({ code: "sandbox-closed" });
      await allRemoved();
      expect(listing(state)).toEqual(before);
    });

    test("holds the sources as they were when it was made, odd files included", async () => {
      writeFileSync(Buffer.concat([Buffer.from(`${box.dir}/src/`), Buffer.from([0xe9])]), "latin");
      await box.tree.run("chmod 700 src/deep; mkfifo src/fifo; ln -s deep/a.txt src/link", patiently());
      const scratch = await box.sandbox.scratch(box.source);
      await box.tree.writeFile("src/deep/a.txt", "changed");
      expect((await scratch.run("cat src/? src/link; readlink src/link", patiently())).output).toBe(
        "latinadeep/a.txt\n",
      );
      expect((await scratch.run("stat -c %a src/deep", patiently())).output).toBe("700\n");
      await scratch.dispose();
    });
  },
);

test("a file too big to copy is there all the same", async () => {
  const box = await temporaryTree({ "data/small": "s" });
  try {
    await box.tree.run("truncate -s 2G data/big", patiently());
    const scratch = await box.sandbox.scratch(box.source);
    expect((await scratch.run("stat -c %s data/*", patiently())).output).toBe(`${2 ** 31}\n1\n`);
    expect(String(execSync("ls state/*/scratch-*/upper/data", { cwd: box.base }))).toBe("small\n");
  } finally {
    await box.close();
  }
});

test("of a tree with very many files, only the folders that tools write to are copied, and those can be renamed", async () => {
  const box = await temporaryTree({ ...FILES, "z/app/dist/main.js": "m" });
  try {
    await box.tree.run(
      "mkdir many && cd many && seq 18000 | xargs touch && seq 18001 20001 | xargs mkdir",
      patiently(),
    );
    const scratch = await box.sandbox.scratch(box.source);
    const upper = String(execSync("cd state/*/scratch-*/upper && find . -type f | sort", { cwd: box.base }));
    expect(upper).toBe("./node_modules/.vite/deps/x.js\n./web/.next/cache/y\n./z/app/dist/main.js\n");

    const rename = "for (const d of ['z/app/dist', 'node_modules/.vite/deps', 'web/.next']) fs.renameSync(d, d + '2')";
    expect(await scratch.run(["node", "-e", rename], patiently())).toMatchObject({ ok: true, output: "" });
    const { output } = await scratch.run("echo b >> src/deep/a.txt; cat src/deep/a.txt; ls many | wc -l", patiently());
    expect(output).toBe("ab\n20001\n");
    expect(readFileSync(join(box.dir, "src/deep/a.txt"), "utf8")).toBe("a");
  } finally {
    await box.close();
  }
});
