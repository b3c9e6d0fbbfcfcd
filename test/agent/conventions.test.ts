import { expect, test } from "@jest/globals";
import { readConventions } from "../../src/agent/conventions.ts";
import { memorySource } from "../config/configured.ts";

const RULES = "Use tabs.\nNo globals.";

test.each([
  ["differ", RULES, "Be brief.", { "AGENTS.md": RULES, "CLAUDE.md": "Be brief." }],
  ["are copies", RULES, "\ufeffUse tabs.\r\nNo globals.\r\n", { "AGENTS.md": RULES }],
  ["are a copy with more", RULES, `${RULES}\nBe brief.`, { "CLAUDE.md": `${RULES}\nBe brief.` }],
  [
    "share only some words",
    "Use tabs.",
    "Never say: Use tabs.",
    { "AGENTS.md": "Use tabs.", "CLAUDE.md": "Never say: Use tabs." },
  ],
  ["are a link saved as text", RULES, "AGENTS.md", { "AGENTS.md": RULES }],
  ["are an import", "@./CLAUDE.md\n", RULES, { "CLAUDE.md": RULES }],
  ["are an import with more", RULES, "@AGENTS.md\n\nBe brief.", { "AGENTS.md": RULES, "CLAUDE.md": "Be brief." }],
])("of an AGENTS.md and a CLAUDE.md that %s, an agent reads each rule once", async (_, agents, claude, expected) => {
  const conventions = memorySource({ "AGENTS.md": agents, "CLAUDE.md": claude });
  const found = await readConventions({ tree: undefined, conventions }, ".");
  expect(Object.fromEntries(found.map(({ path, text }) => [path, text]))).toEqual(expected);
});
