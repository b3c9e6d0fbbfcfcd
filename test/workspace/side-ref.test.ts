import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "@jest/globals";
import { pushFiles } from "../../src/workspace/side-ref.ts";
import { writeFiles } from "../support/folders.ts";
import { BOT, git, type TemporaryRemote, temporaryRemote } from "../support/git.ts";

const ref = "refs/pictures/1";
let origin: TemporaryRemote;
beforeEach(() => {
  origin = temporaryRemote({ "a.txt": "a\n" });
});
afterEach(() => origin.close());

function push(...names) {
  const files = Object.fromEntries(names.map((name) => [name, Buffer.from(name)]));
  const workDir = join(origin.dir, "work");
  return pushFiles({ remote: { url: origin.url }, ref, files, workDir, author: BOT, hostEnv: process.env });
}

test("adds to the ref, and makes no commit when all is there", async () => {
  const first = await push("a.png", "é/b.png");
  expect(await push("a.png")).toBe(first);
  const second = await push("c.png");
  expect(git(origin.url, "rev-list", ref)).toBe(`${second}\n${first}`);
  expect(git(origin.url, "ls-tree", "-r", "--name-only", ref)).toBe("a.png\nc.png\né/b.png");
  expect(readdirSync(join(origin.dir, "work"))).toEqual([]);
});

test("pushes that race all arrive", async () => {
  const names = ["1", "2", "3", "4"];
  const commits = await Promise.all(names.map((name) => push(name)));
  expect(names.map((name, index) => git(origin.url, "show", `${commits[index]}:${name}`))).toEqual(names);
  expect(git(origin.url, "ls-tree", "--name-only", ref).split("\n")).toEqual(names);
});

test("a bad name and a refusal are faults", async () => {
  await expect(push("../x")).rejects.toMatchObject({ code: "bad-path" });
  writeFiles(origin.url, { "hooks/pre-receive": { executable: "#!/bin/sh\nexit 1\n" } });
  await expect(push("x")).rejects.toMatchObject({ code: "push-refused" });
});
