import { expect, test } from "@jest/globals";
import { DIFF_CHARACTERS } from "../../src/pipeline/agents/briefing.ts";
import { completeScopes, partsOf, unreadFiles } from "../../src/pipeline/stages/swarm/scopes.ts";

const LINE = `+${"x".repeat(98)}\n`;
/** `size` is in units of what one scanner can read. */
const file = (path: string, size = 0.01) => ({ path, patch: LINE.repeat((size * DIFF_CHARACTERS) / LINE.length) });
const scope = (lens: string, ...files: string[]) => ({ lens, focus: "", files, hard: false });
const answered = (scopes) => scopes.map((one) => ({ ...one, status: "answered" }));

test("a file that the lead forgot goes to the smallest scope, and one that it made up to none", () => {
  const offered = [scope("correctness", "a", "b", "a"), scope("security", "a"), scope("tests", "a", "b", "ghost")];
  const scopes = completeScopes(offered, [file("a"), file("b"), file("c")], []);
  expect(scopes.map(({ scanner, files }) => `${scanner}: ${files}`)).toEqual([
    "scanner-1: a,b",
    "scanner-2: a,c",
    "scanner-3: a,b",
  ]);
});

test("a large scope is split, and a file is unread until each of its parts has been read", () => {
  const files = [file("a", 0.6), file("b", 0.6), file("huge", 2.5)];
  const scopes = answered(completeScopes([scope("correctness")], files, []));
  expect(scopes.map(({ files: paths, part }) => `${paths}${part?.index ?? ""}`).join()).toBe("a,b,huge0,huge1,huge2");
  expect(unreadFiles(scopes, files)).toEqual([]);
  scopes[3].status = "scanner_skipped";
  expect(unreadFiles(scopes, files)).toEqual(["huge"]);
});

test("parts end at line ends and lose nothing, though a line is longer than a part", () => {
  for (const patch of [file("a", 2.5).patch.slice(7), `${LINE}+${"y".repeat(DIFF_CHARACTERS * 2)}\n`]) {
    const parts = partsOf(patch);
    expect(parts.join("") === patch && parts[0].endsWith("\n")).toBe(true);
    expect(Math.max(...parts.map(({ length }) => length))).toBeLessThanOrEqual(DIFF_CHARACTERS);
  }
});

test("past the cap, nothing is read twice, and a resume goes on where the scanners stopped", () => {
  const files = [file("huge", 30)];
  const offered = [scope("correctness", "huge"), scope("security", "huge")];
  const first = answered(completeScopes(offered, files, []));
  expect([first.length, unreadFiles(first, files)]).toEqual([24, ["huge"]]);

  const second = answered(completeScopes(offered, files, first));
  expect([second.length, second[0].scanner]).toEqual([6, "scanner-25"]);
  expect(unreadFiles([...first, ...second], files)).toEqual([]);
});
