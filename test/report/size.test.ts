import { expect, test } from "@jest/globals";
import { statusComment } from "../../src/report/markdown/status.ts";
import { finding, githubView, partialRun } from "../support/records.ts";
import { everyBody, hazards, reads, runFullOf } from "./rendered.ts";

const ROOM = 65_536 - 300;

test.each([
  ["plain text", "word ".repeat(14_000)],
  ["text that grows when it is escaped", "@<|&".repeat(17_000)],
  ["characters of four bytes", "😀".repeat(35_000)],
  ["open markup", "```\n<details>\n| a |\n".repeat(4000)],
])("every body fits when all its fields are full of %s", (_, text) => {
  const view = githubView();
  const bodies = everyBody(runFullOf(text), view);
  for (const body of Object.values(bodies)) {
    expect(Buffer.byteLength(body)).toBeLessThanOrEqual(ROOM);
    expect(body).not.toMatch(/\p{Cs}/u);
    expect(hazards(body).filter((hazard) => hazard !== "#7")).toEqual([]);
    expect(reads(body)).toContain("Some detail was cut for length. The run page has all of it.");
  }
  expect(bodies.status).toMatch(/^### Partial: 1 finding is open\n/);
  expect(reads(bodies.status)).toContain("/orchestrate resume goes on");
  expect(bodies.description).toContain("\nCloses #7\n");
});

test("of very many findings the gravest are listed, and the rest are counted", () => {
  const run = partialRun();
  const many = Array.from({ length: 900 }, (_, index) => finding({ id: `F${index + 100}` }));
  run.stages[6].findings = [...many, finding({ id: "F9999", severity: "critical" })];
  const body = statusComment(run, githubView());
  const listed = body.match(/^- \[ \] /gm).length;
  expect(Buffer.byteLength(body)).toBeLessThanOrEqual(ROOM);
  expect(body).toMatch(/^### Partial: 901 findings are open\n/);
  expect(body).toContain("#### Left for a person\n\n- [ ] **F9999**");
  expect(listed).toBeGreaterThanOrEqual(50);
  expect(body).toContain(`… and ${901 - listed} more`);
});

test("a long log keeps its start and its end", () => {
  const run = partialRun();
  run.reason = { code: "app", message: "No start.", log: `first\n${"noise\n".repeat(30_000)}last` };
  expect(statusComment(run, githubView())).toMatch(/first\n[\s\S]*\[174,010 characters cut\][\s\S]*\nlast\n/);
});

test("a report that fits says nothing of a cut", () => {
  for (const body of Object.values(everyBody(runFullOf("short")))) expect(body).not.toContain("was cut");
});
