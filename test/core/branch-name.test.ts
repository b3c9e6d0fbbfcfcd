import { spawnSync } from "node:child_process";
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { branchName, freeBranchNames, isBranchBlocked, sideBranchNames } from "../../src/core/branch-name.ts";

test.each([
  ["Add search", "12-add-search"],
  ["Don’t break the café's Menü", "12-dont-break-the-cafes-menu"],
  ["../..//@{-1} --force.lock", "12-1-force-lock"],
  ["検索を追加 🎉", "12-task"],
  ["x".repeat(99), `12-${"x".repeat(40)}`],
  ["Let people search the catalogue by title and by author", "12-let-people-search-the-catalogue-by-title"],
  ["Let people search the whole catalogue quickly", "12-let-people-search-the-whole-catalogue"],
])("%s", (title, name) => {
  expect(branchName(title, 12)).toBe(`orchestrate/${name}`);
});

test("git accepts the name for any title, with or without a number", () => {
  const accepts = (name: string) => spawnSync("git", ["check-ref-format", `refs/heads/${name}`]).status === 0;
  expect(accepts("orchestrate/a..b")).toBe(false);

  const awkward = fc.constantFrom(..."./\\~^:?*[ -\n\0@{İ…", ".lock", "..", "@{", "a", "word", "\ud800");
  const title = fc.oneof(fc.string({ unit: "binary", maxLength: 80 }), fc.string({ unit: awkward, size: "medium" }));
  const property = fc.property(title, fc.option(fc.nat(), { nil: undefined, freq: 2 }), (text, number) => {
    const name = branchName(text, number);
    expect(name).toMatch(/^orchestrate\/(?:\d+-)?(?=.{1,40}$)[a-z0-9]+(?:-[a-z0-9]+)*$/);
    expect(accepts(name)).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test.each([
  [["main", "orchestrated", "orchestrate/1-greeting"], "orchestrate/1-greet"],
  [["orchestrate/1-greet"], "orchestrate/1-greet-2"],
  [["orchestrate/1-greet/old"], "orchestrate/1-greet-2"],
  [["orchestrate"], "orchestrate-1-greet"],
  [["orchestrate", "orchestrate-1-greet", "orchestrate-1-greet-2/a"], "orchestrate-1-greet-3"],
])("beside %j the free name is %s", (branches, name) => {
  expect(freeBranchNames("orchestrate/1-greet", branches).next().value).toBe(name);
  expect(sideBranchNames("saved-1").some((side) => !isBranchBlocked(side, branches))).toBe(true);
});
