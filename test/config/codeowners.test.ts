import { expect, test } from "@jest/globals";
import { codeOwners } from "../../src/config/codeowners.ts";
import { memorySource } from "./configured.ts";

const RULES = [
  "\ufeff# Owners",
  "*  @everyone",
  "*.js @js @acme/web someone@example.com # not @commented",
  "/build/logs/ @logs",
  "docs/* @docs",
  "apps/ @apps",
  "/apps/free",
  "/pages/[id]/ @route",
  "my\\ notes @notes",
].join("\r\n");

test.each([
  [".env.example", ["everyone"]],
  ["src/a.js", ["js", "acme/web"]],
  ["build/logs/a/b.js", ["logs"]],
  ["x/build/logs/a.txt", ["everyone"]],
  ["docs/a.md", ["docs"]],
  ["docs/deep/a.md", ["everyone"]],
  ["x/apps/a.txt", ["apps"]],
  ["Apps/a.txt", ["everyone"]],
  ["apps/free/a.js", []],
  ["pages/[id]/page.tsx", ["route"]],
  ["pages/i/page.tsx", ["everyone"]],
  ["my notes/a.txt", ["notes"]],
])("%s belongs to %j", async (path, owners) => {
  expect(await codeOwners(memorySource({ CODEOWNERS: RULES }), [path])).toEqual(owners);
});

test("the file in .github wins, and each owner is named once", async () => {
  const source = memorySource({ CODEOWNERS: "* @root", ".github/CODEOWNERS": "* @first" });
  expect(await codeOwners(source, ["a", "b"])).toEqual(["first"]);
  expect(await codeOwners(memorySource({}), ["a"])).toEqual([]);
});
