import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { hostProcesses, patiently, temporaryTree, uniqueSleep, until } from "../support/sandbox.ts";

let box: Awaited<ReturnType<typeof temporaryTree>>;
const read = (command, options = {}) => box.tree.run(command, patiently({ readOnly: true, ...options }));
const namespace = async () => (await read("readlink /proc/self/ns/pid")).output;

beforeAll(async () => {
  box = await temporaryTree({ "sub/a": "a" }, { shared: ["notes"], policy: { processes: 30 } });
});
afterAll(() => box.close());

test("commands that only read share namespaces, and each has its own status, output, folder and input", async () => {
  const first = await namespace();
  expect(await read("cat; cat a; echo b >&2; exit 3", { cwd: "sub" })).toMatchObject({ exitCode: 3, output: "ab\n" });
  expect(await read(["printf", "%s", "Don't\n$(break) 日本語"])).toMatchObject({ output: "Don't\n$(break) 日本語" });
  expect(await read(["no-such-program"])).toMatchObject({ exitCode: 127 });
  expect(await read(["true"])).toMatchObject({ ok: true, output: "" });
  expect((await read("seq 100000", { maxOutputBytes: 1e6 })).output.split("\n")).toHaveLength(100_001);
  expect((await read("pwd; echo $X", { env: { X: "x" } })).output).toBe("/w\nx\n");
  expect(await namespace()).toBe(first);
});

test("they cannot write to the tree, and leave no process behind", async () => {
  expect((await read("touch new notes/new")).output.match(/Read-only file system/g)).toHaveLength(2);
  const sleep = uniqueSleep();
  expect(await read(`setsid ${sleep} & echo done`)).toMatchObject({ ok: true, output: "done\n" });
  await until(() => hostProcesses(sleep).length === 0);
});

test("a limit ends one of them alone", async () => {
  const neighbour = read("until test -e go; do sleep 0.02; done; echo fine");
  const crowd = await read("for i in $(seq 40); do sleep 9999 & done; wait");
  expect(crowd.ending).toBe("was stopped for running more than 30 processes");
  const sleep = uniqueSleep();
  expect(await read(sleep, { timeoutMs: 200 })).toMatchObject({ timedOut: true });
  await until(() => hostProcesses(sleep).length === 0);
  await box.tree.writeFile("go", "");
  expect(await neighbour).toMatchObject({ ok: true, output: "fine\n" });
  expect(await read(["true"])).toMatchObject({ ok: true });
});

test("they see their own tree as it is now, also after a folder was made anew", async () => {
  const scratch = await box.sandbox.scratch(box.source);
  const inScratch = async () => (await scratch.run(["cat", "sub/a"], patiently({ readOnly: true }))).output;
  expect(await inScratch()).toBe("a");
  await scratch.writeFile("sub/a", "changed");
  expect([await inScratch(), (await read(["cat", "sub/a"])).output]).toEqual(["changed", "a"]);
  await scratch.dispose();

  for (const folder of [box.source.shared.notes, join(box.dir, "notes"), box.dir]) {
    rmSync(folder, { recursive: true });
    mkdirSync(folder);
    writeFileSync(join(box.source.shared.notes, "n"), folder);
    expect((await read(["cat", "notes/n"])).output).toBe(folder);
  }
});
