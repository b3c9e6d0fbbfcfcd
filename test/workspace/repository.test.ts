import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "@jest/globals";
import { writeFiles } from "../support/folders.ts";
import { git, type TemporaryRemote, temporaryRemote } from "../support/git.ts";

let origin: TemporaryRemote;
afterEach(() => origin.close());

test("fetches and pushes branches with unusual names, beside a default branch named trunk", async () => {
  origin = temporaryRemote({ "a.txt": "a\n" }, "trunk");
  const repository = await origin.open();
  const head = await repository.fetch("refs/heads/trunk");
  expect(head).toBe(origin.tip());
  for (const name of ["a#2", "a+b", "T@x", "feat/ü", "$(id)'x", "-dash"]) {
    expect(await repository.push(head, `refs/heads/${name}`)).toEqual({ kind: "pushed" });
    expect(await repository.fetch(`refs/heads/${name}`)).toBe(head);
  }
  await expect(repository.fetch("refs/heads/a:b")).rejects.toMatchObject({ code: "bad-ref" });
  await expect(repository.push("--force", "refs/heads/x")).rejects.toMatchObject({ code: "bad-commit" });
});

test("an empty repository and a deleted ref give undefined, and a missing repository a fault", async () => {
  origin = temporaryRemote();
  const repository = await origin.open();
  expect(await repository.fetch("refs/heads/main")).toBeUndefined();
  origin.commit({ "a.txt": "a\n" });
  await repository.push(await repository.fetch("refs/heads/main"), "refs/notes-of/a-run");
  await repository.deleteRef("refs/notes-of/a-run");
  await repository.deleteRef("refs/notes-of/a-run");
  expect(await repository.fetch("refs/notes-of/a-run")).toBeUndefined();
  const lost = await origin.open({ remote: { url: join(origin.dir, "nowhere") } });
  await expect(lost.fetch("refs/heads/main")).rejects.toMatchObject({ code: "remote-unreachable", reach: "run" });
});

test("a push never forces, and a refusal comes in the remote's words", async () => {
  origin = temporaryRemote({ "a.txt": "a\n" });
  const repository = await origin.open();
  const old = await repository.fetch("refs/heads/main");
  const theirs = origin.commit({ "a.txt": "b\n" });
  expect(await repository.push(old, "refs/heads/main")).toEqual({ kind: "behind" });
  expect(origin.tip()).toBe(theirs);
  expect((await repository.push(old, "refs/heads/main/below")).kind).toBe("refused");
  writeFiles(origin.url, { "hooks/pre-receive": { executable: "#!/bin/sh\necho Commits must be signed.\nexit 1\n" } });
  const message = expect.stringContaining("Commits must be signed.");
  expect(await repository.push(old, "refs/heads/new")).toEqual({ kind: "refused", message });
});

test("a cancelled run cannot fetch, but can still push", async () => {
  origin = temporaryRemote({ "a.txt": "a\n" });
  const run = new AbortController();
  const repository = await origin.open({ signal: run.signal });
  const head = await repository.fetch("refs/heads/main");
  run.abort(new Error("Cancelled"));
  await expect(repository.fetch("refs/heads/main")).rejects.toThrow("Cancelled");
  expect(await repository.push(head, "refs/heads/kept")).toEqual({ kind: "pushed" });
});

test("runs share the cached clone, and one's end takes nothing from another", async () => {
  origin = temporaryRemote({ "a.txt": "a\n" });
  const runDir = join(origin.dir, "own");
  const [first, second, third] = await Promise.all([origin.open({ runDir }), origin.open(), origin.open()]);
  const heads = await Promise.all([first, second, third].map((run) => run.fetch("refs/heads/main")));
  expect(heads).toEqual(Array(3).fill(origin.tip()));
  git(origin.clone, "commit", "--amend", "-m", "Start again");
  git(origin.clone, "push", "--force", origin.url, "HEAD:main");
  const rewritten = await first.fetch("refs/heads/main");
  await first.close();
  await third.close();
  const cache = join(origin.dir, "cache/clone.git");
  git(cache, "gc", "--prune=now");
  expect(String(await second.readFile(heads[0], "a.txt"))).toBe("a\n");
  await second.close();
  expect(git(cache, "for-each-ref", "refs/runs")).toBe("");
  expect(readdirSync(origin.dir)).not.toContain("own");
  expect(await (await origin.open()).has(rewritten)).toBe(true);
});

test("reads files through symlinks that stay inside", async () => {
  origin = temporaryRemote({
    "AGENTS.md": "Rules\n",
    "CLAUDE.md": { symlink: "AGENTS.md" },
    "docs/é x.md": "",
    out: { symlink: "../../canary" },
    loop: { symlink: "loop" },
  });
  const repository = await origin.open();
  const head = await repository.fetch("refs/heads/main");
  expect(await repository.listFiles(head)).toEqual(["AGENTS.md", "CLAUDE.md", "docs/é x.md", "loop", "out"]);
  expect(String(await repository.readFile(head, "./CLAUDE.md"))).toBe("Rules\n");
  expect(await repository.readFile(head, "docs/é x.md")).toHaveLength(0);
  for (const path of ["out", "loop", "docs", "missing", "../x", "", "x\nAGENTS.md"]) {
    expect(await repository.readFile(head, path)).toBeUndefined();
  }
  expect(await repository.subjects(head, 5)).toEqual(["Start the project"]);
  expect(await repository.has("1".repeat(40))).toBe(false);
});

test("a diff keeps each file's patch apart and marks what is generated", async () => {
  const long = Array.from({ length: 20 }, (_, line) => `line ${line}\n`).join("");
  origin = temporaryRemote({
    ".gitattributes": "api/* linguist-generated\nhidden.js -diff\n",
    "a-link": "was a file\n",
    "old name.txt": long,
    "gone.sql": "-- comment\n",
  });
  const base = origin.tip();
  origin.commit({
    ".gitattributes": "api/* linguist-generated\nhidden.js -diff linguist-generated\n",
    "a-link": { symlink: "b.patch" },
    "api/client.ts": "export {};\n",
    "b.patch": "diff --git a/x b/x\n++ x\n",
    "gone.sql": null,
    "hidden.js": "run();\n",
    "logo.png": Buffer.from([137, 0, 1]),
    "new ü.txt": `${long}more\n`,
    "old name.txt": null,
    "package-lock.json": "{}\n",
  });
  const repository = await origin.open();
  const files = await repository.diff(base, await repository.fetch("refs/heads/main"));
  expect(files.slice(1)).toMatchObject([
    { path: "a-link", status: "modified", additions: 1, deletions: 1 },
    { path: "api/client.ts", status: "added", generated: true },
    { path: "b.patch", additions: 2, patch: expect.stringMatching(/^diff --git a\/b.patch.*\+\+\+ x\n$/s) },
    { path: "gone.sql", status: "deleted", deletions: 1 },
    { path: "hidden.js", binary: false, generated: false, additions: 1 },
    { path: "logo.png", binary: true, additions: 0 },
    { path: "new ü.txt", oldPath: "old name.txt", status: "renamed", additions: 1, deletions: 0 },
    { path: "package-lock.json", generated: true },
  ]);
});
