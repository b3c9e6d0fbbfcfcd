import { afterEach, beforeEach, expect, test } from "@jest/globals";
import type { Repository, Workspace } from "../../src/workspace/workspace.ts";
import { git, type TemporaryRemote, temporaryWorkspace } from "../support/git.ts";
import { commit, sh, write } from "./writer.ts";

let workspace: Workspace;
let repository: Repository;
let origin: TemporaryRemote;
let base: string;
beforeEach(async () => {
  ({ workspace, repository, origin, base } = await temporaryWorkspace({ "a.txt": "a\n", "b.txt": "b\n" }));
});
afterEach(() => origin.close());

async function personPushes(files, options = {}) {
  origin.commit(files, { message: "Theirs", ...options });
  return repository.fetch(`refs/heads/${options.branch ?? "main"}`);
}

test("our commits go on top of a person's, without one that they already made", async () => {
  const first = await commit(workspace, "echo ours > a.txt", "First\n\nWhy");
  const same = await commit(workspace, "echo same > c.txt", "Same");
  const theirs = await personPushes({ "b.txt": "theirs\n", "c.txt": "same\n" });
  expect(await repository.push(same, "refs/heads/main")).toEqual({ kind: "behind" });
  const result = await workspace.replayOnto(theirs, base);
  const head = workspace.head();
  expect(result.kind).toBe("replayed");
  expect(Object.fromEntries(result.rewritten)).toEqual({ [first]: head, [same]: head });
  expect(await repository.push(head, "refs/heads/main")).toEqual({ kind: "pushed" });
  expect(git(origin.url, "log", "-2", "--format=%B", "main")).toBe("First\n\nWhy\n\nTheirs");
  expect(await sh(workspace.tree, "git status --porcelain; cat a.txt b.txt")).toBe("ours\ntheirs");
});

test("what a force-push dropped does not come back", async () => {
  const dropped = await personPushes({ "dropped.txt": "x\n" });
  await workspace.moveTo(dropped);
  await commit(workspace, "echo ours > a.txt", "Ours");
  await workspace.replayOnto(await personPushes({ "kept.txt": "x\n" }, { from: base }), dropped);
  expect(await repository.subjects(workspace.head(), 9)).toEqual(["Ours", "Theirs", "Start the project"]);
  expect(await sh(workspace.tree, "echo *")).toBe("a.txt b.txt kept.txt");
});

test("a replay that conflicts changes nothing", async () => {
  await commit(workspace, "echo fine > b.txt");
  const ours = await commit(workspace, "echo ours > a.txt");
  const theirs = await personPushes({ "a.txt": "theirs\n" });
  expect(await workspace.replayOnto(theirs, base)).toEqual({ kind: "conflict", files: ["a.txt"] });
  expect(workspace.head()).toBe(ours);
  expect(await sh(workspace.tree, "git status --porcelain; cat a.txt")).toBe("ours");
});

test("a clean merge is committed at once, only once, and stays a merge when replayed", async () => {
  const ours = await commit(workspace, "echo ours > a.txt");
  const main = await personPushes({ "b.txt": "theirs\n" });
  expect(await workspace.merge(main, "Merge main")).toEqual({ conflicts: [] });
  await workspace.merge(main, "Merge main again");
  expect(await sh(workspace.tree, "git log -1 --format='%s %P'; cat b.txt")).toBe(`Merge main ${ours} ${main}\ntheirs`);
  const pushed = await personPushes({ "c.txt": "c\n" }, { branch: "work", from: base });
  await workspace.replayOnto(pushed, base);
  for (const ancestor of [main, pushed]) expect(await repository.isAncestor(ancestor, workspace.head())).toBe(true);
});

test("a merge with conflicts is completed by the next commit, once its markers are gone", async () => {
  const ours = await commit(workspace, "echo ours > a.txt");
  const main = await personPushes({ "a.txt": "theirs\n", "b.txt": null, ".github/workflows/ci.yml": "on: push\n" });
  expect(await workspace.merge(main, "Merge main")).toEqual({ conflicts: ["a.txt"] });
  expect(await sh(workspace.tree, "cat a.txt")).toMatch(/^<{7}.*ours.*={7}.*theirs/s);
  await expect(commit(workspace, "true")).rejects.toMatchObject({ code: "unresolved-conflict" });
  const changes = await write(workspace, "echo both > a.txt");
  expect(changes.withheld).toEqual([]);
  const head = await workspace.commit(changes, "Merge main");
  expect(await repository.listFiles(head)).toEqual([".github/workflows/ci.yml", "a.txt"]);
  expect(await sh(workspace.tree, "git status --porcelain; git log -1 --format=%P")).toBe(`${ours} ${main}`);
});

test("moving to the head abandons a merge", async () => {
  const ours = await commit(workspace, "echo ours > a.txt");
  await workspace.merge(await personPushes({ "a.txt": "theirs\n", "c.txt": "c\n" }), "Merge main");
  await workspace.moveTo(ours);
  expect(await sh(workspace.tree, "git status --porcelain")).toBe("");
  expect(await commit(workspace, "true")).toBe(ours);
});

test.each([
  [
    "a binary file that both changed",
    String.raw`printf '\0ours' > a.txt`,
    { "a.txt": "\0theirs" },
    "both sides changed the binary file a.txt",
  ],
  [
    "a file that we deleted",
    "rm a.txt",
    { "a.txt": "theirs\n" },
    "a.txt deleted in this branch and modified in the base",
  ],
  [
    "a file that they deleted",
    "echo ours > a.txt",
    { "a.txt": null },
    "a.txt deleted in the base and modified in this branch",
  ],
  ["two renames", "mv a.txt c.txt", { "a.txt": null, "d.txt": "a\n" }, "renamed to c.txt in this branch and to d.txt"],
  ["a file and a folder", "echo 1 > new", { "new/x": "1\n" }, "file/directory"],
  ["two symlinks", "ln -s a.txt link", { link: { symlink: "b.txt" } }, "both sides changed link"],
])("a conflict over %s goes to a person, and changes nothing", async (_, script, theirs, words) => {
  const ours = await commit(workspace, script);
  await expect(workspace.merge(await personPushes(theirs), "Merge main")).rejects.toMatchObject({
    code: "unmarked-conflict",
    message: expect.stringContaining(words),
  });
  expect([workspace.head(), await sh(workspace.tree, "git status --porcelain")]).toEqual([ours, ""]);
});
