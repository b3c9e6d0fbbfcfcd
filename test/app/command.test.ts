import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { parseCommand } from "../../src/app/text/command.ts";
import { findCommandLine } from "../../src/app/text/command-line.ts";

const SEEDED = { seed: 20_261_225, numRuns: 300 };

function read(comment: string, hasUnfinishedRun = true) {
  const line = findCommandLine(comment);
  return line && parseCommand(line, { pipelines: ["feature", "research"], hasUnfinishedRun });
}

const task = (text: string, extra = {}) => ({ kind: "task", text, ...extra });

test.each([
  ["", task("")],
  ["add a dark mode\nwith a toggle", task("add a dark mode\nwith a toggle")],
  ["\n\n- one\n- two", task("- one\n- two")],
  ["remember the last tab", task("remember the last tab")],
  ["memory leaks in the worker", task("memory leaks in the worker")],
  ["forget S3 credentials on logout", task("forget S3 credentials on logout")],
  ["Remember : Use --force\nnever --budget 5", { kind: "remember", text: "Use --force\nnever --budget 5", paths: [] }],
  [
    "remember: in `src/*.{js,ts}`, db/: No SQL",
    { kind: "remember", text: "No SQL", paths: ["src/*.{js,ts}", "db/**"] },
  ],
  ["remember: In short: be kind", { kind: "remember", text: "In short: be kind", paths: [] }],
  ["memory", { kind: "memory" }],
  ["forget `s02`.", { kind: "forget", id: "S2" }],
  ["review", { kind: "review", fix: false }],
  ["review --fix --budget 2.50", { kind: "review", fix: true, budgetUsd: 2.5 }],
  ["—budget=$5 review —fix", { kind: "review", fix: true, budgetUsd: 5 }],
  ["resume --budget 40 use the old API", { kind: "resume", text: "use the old API", budgetUsd: 40 }],
  [
    "run Research why is it slow? --budget 3",
    { kind: "run", pipeline: "research", text: "why is it slow?", budgetUsd: 3 },
  ],
  ["dismiss f12 it is on purpose", { kind: "dismiss", id: "F012", reason: "it is on purpose" }],
  ["approve --budget 7,5", { kind: "approve", budgetUsd: 7.5 }],
  ["Cancel.\nWrong issue, sorry", { kind: "cancel" }],
  ["cancel\n\nOn Fri, 25 Dec 2026, a bot wrote:\n> /orchestrate resume", { kind: "cancel" }],
  ["use tabs\n\nOn Fri, 25 Dec 2026, a bot wrote:\n> Which?", task("use tabs")],
])("/orchestrate %j", (rest, command) => {
  expect(read(`/orchestrate ${rest}`)).toEqual(command);
});

test.each([
  "cancel button is misaligned",
  "review the header's spacing",
  "update the README",
  "status page shows the wrong date",
  "run the migrations on start",
  "dismiss the dialog on Escape",
  "swarm of bees on the home page",
  "add a --verbose flag and a --budget option",
  "keep  `two  spaces`",
  "revert",
])("%j is a task, word for word", (text) => {
  expect(read(`/orchestrate ${text}`)).toEqual(task(text));
});

test("`resume` with text is a task when there is nothing to resume", () => {
  expect(read("/orchestrate resume upload fails", false)).toEqual(task("resume upload fails"));
  expect(read("/orchestrate resume", false)).toEqual({ kind: "resume", text: "" });
});

test.each([
  "swarm",
  "adversarial swarm",
  "Adversarial Review",
  "devil's advocate",
  "devil’s advocate",
  "agent debate",
  "swarm review",
  "start swarm",
  "Schwarm starten!",
  "Teufels Advokat",
  "adversarialer review",
])("%j is the swarm with its fixers", (phrase) => {
  expect(read(`/orchestrate ${phrase} --budget 4`)).toEqual({ kind: "review", fix: true, budgetUsd: 4 });
});

test.each([
  ["review --fxi", "no such option"],
  ["--budgte 5 add search", "no such option"],
  ["run research --budgte 5", "no such option"],
  ["--budget", "amount"],
  ["--budget five", "amount"],
  ["--budget 0", "amount"],
  ["add search --budget -5", "amount"],
  ["cancel --budget 5", "starts no work"],
  ["update --fix", "Only `review`"],
  ["run", "name of a pipeline"],
  ["dismiss", "id of a finding"],
  ["cancle", "`cancel`"],
  ["resum", "`resume`"],
])("%j gets a usage reply", (rest, problem) => {
  expect(read(`/orchestrate ${rest}`)).toMatchObject({ kind: "usage", problem: expect.stringContaining(problem) });
});

test.each([
  "```\n/orchestrate\n```",
  "~~~sh\n/orchestrate",
  "- step\n\n  ```\n  /orchestrate\n  ```",
  "Like so:\n\n    /orchestrate",
  "`/orchestrate`",
  "`\n/orchestrate\n`",
  "> /orchestrate",
  "<blockquote>\n\n/orchestrate\n\n</blockquote>",
  "<pre>\n/orchestrate\n</pre>",
  "<!--\n/orchestrate\n-->",
  "Thanks\n\n-----Original Message-----\n/orchestrate",
  "Thanks\n\nFrom: GitHub\nSent: Friday\n\n/orchestrate",
  "Thanks\n\nOn Fri, 25 Dec 2026 at 10:00, maintainer wrote:\n\n/orchestrate",
  "/orchestrated",
  "/orchestrate-all",
  "/orchestrate/docs",
  "please /orchestrate",
])("%j holds no command", (comment) => {
  expect(read(comment)).toBeUndefined();
});

test.each([
  "> /orchestrate cancel\n\n/orchestrate status",
  "```\n/orchestrate cancel\n```\n/orchestrate status",
  "On Fri, 25 Dec 2026, a bot wrote:\n> Done\n\n/orchestrate status",
  '<img src="a.png">\n/orchestrate status',
  "\uFEFF/orches\u200Btrate status <!-- cancel -->",
])("the writer's own command is found in %j", (comment) => {
  expect(read(comment)).toEqual({ kind: "status" });
});

describe("for any input", () => {
  const piece = fc.constantFrom(
    "/orchestrate",
    "review",
    "run",
    "resume",
    "dismiss",
    "--budget",
    "--fix",
    "5",
    "F1",
    "`",
    "```",
    ">",
    "<!--",
    "-->",
  );
  const soup = fc
    .array(
      fc.tuple(fc.oneof(piece, fc.string({ unit: "binary", maxLength: 6 })), fc.constantFrom(" ", "\n", "\r\n", "")),
    )
    .map((parts) => parts.flat().join(""));

  test("a line that starts with the command always has a meaning, and a budget is a positive amount", () => {
    fc.assert(
      fc.property(soup, (rest) => {
        const { kind, budgetUsd = 1 } = read(`/orchestrate ${rest}`);
        expect(kind).toEqual(expect.any(String));
        expect(budgetUsd > 0 && Number.isFinite(budgetUsd)).toBe(true);
      }),
      SEEDED,
    );
  });

  test("nothing that is quoted or fenced is a command", () => {
    fc.assert(
      fc.property(soup, (text) => {
        const lines = `/orchestrate\n${text}`.split(/\r\n?|\n/);
        const fence = "`".repeat(text.length + 3);
        expect(read(lines.map((line) => `> ${line}`).join("\n"))).toBeUndefined();
        expect(read([fence, ...lines, fence].join("\n"))).toBeUndefined();
      }),
      SEEDED,
    );
  });

  test("case, spacing, line endings and lines above do not change a subcommand", () => {
    const clean = fc.constantFrom(
      "resume",
      "review --fix",
      "approve --budget 5",
      "update",
      "cancel",
      "agent debate",
      "dismiss f001",
    );
    const untidy = clean.chain((rest) =>
      fc.tuple(fc.constant(rest), fc.mixedCase(fc.constant(`/orchestrate ${rest}`))),
    );
    const gap = fc.string({ unit: fc.constantFrom(" ", "\u00a0", "\t"), minLength: 1, maxLength: 3 });
    const above = fc.constantFrom("", " ", "\u00a0", "Hello\r\n\r\n", "One\ntwo\n");
    fc.assert(
      fc.property(untidy, gap, above, fc.constantFrom("", " ", "\r\n"), ([rest, typed], space, before, after) => {
        expect(read(before + typed.replaceAll(" ", space) + after)).toEqual(read(`/orchestrate ${rest}`));
      }),
      SEEDED,
    );
  });
});
