import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { anchorOf } from "../../../src/app/publish/anchors.ts";
import { tempDir } from "../../support/folders.ts";
import { BareGit } from "../../support/github/bare-git.ts";
import { finding } from "../../support/records.ts";

const dir = tempDir();

// Lines that look like a diff's own syntax are the ones that mislead a parser.
const line = fc.constantFrom("a", "b", "", "  c", "++ b/x", "-- a/x", "@@ -1 +1 @@", "\\ x", "diff --git a b", "é");
const edit = fc.constantFrom(...Array(8).fill("keep"), "add", "delete");
const change = fc.record({
  lines: fc.array(fc.tuple(line, edit), { minLength: 1, maxLength: 40, size: "max" }),
  end: fc.constantFrom("\n", "\r\n"),
  endsWithNewline: fc.boolean(),
});

test("on git's own patches, a range is exact when one hunk shows all of it, and never leaves its hunk", () => {
  const git = new BareGit(dir, "main");
  const changes = fc.sample(change, { seed: 20, numRuns: 60 });
  const side = ({ lines }, without) => lines.filter(([, kind]) => kind !== without).map(([text]) => text);
  const text = (it, without) => side(it, without).join(it.end) + (it.endsWithNewline ? it.end : "");
  const files = (without) => Object.fromEntries(changes.map((it, index) => [index, text(it, without)]));
  const base = git.commit("refs/heads/main", { parents: [], by: "maintainer", message: "Base", files: files("add") });
  const head = git.commit("refs/heads/main", {
    parents: [base],
    by: "maintainer",
    message: "Head",
    files: files("delete"),
  });

  let exact = 0;
  for (const { filename: file, patch } of git.patches(base, head)) {
    const lines = side(changes[file], "delete");
    const hunks = [...patch.matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))?/gm)].map(([, start, count = 1]) => [
      +start,
      +start + +count - 1,
    ]);
    const inOneHunk = (from, to) => hunks.some(([start, end]) => from >= start && to <= end);
    for (let first = 1; first <= lines.length + 1; first++) {
      for (const last of [first, first + 4]) {
        const before = `${lines.slice(first - 1, last).join("\n")}\n`;
        const anchor = anchorOf(finding({ location: { file, line: first, endLine: last }, before }), patch, false);
        expect([patch, first, last, anchor?.exact ?? false]).toEqual([patch, first, last, inOneHunk(first, last)]);
        if (anchor) expect(inOneHunk(anchor.startLine, anchor.line)).toBe(true);
        if (anchor?.exact) exact++;
      }
    }
  }
  expect(exact).toBeGreaterThan(500);
});
