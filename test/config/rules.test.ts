import { expect, test } from "@jest/globals";
import { appliesTo, loadRules } from "../../src/config/rules/load.ts";
import { memorySource } from "./configured.ts";

const load = (files: Record<string, string>) => loadRules(memorySource(files));
const withKeys = (keys: string) => `---\n${keys}\n---\nUse tabs.\n`;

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
  const { rules } = await load({ "AGENTS.md": agents, "CLAUDE.md": claude });
  expect(Object.fromEntries(rules.map(({ source, text }) => [source, text]))).toEqual(expected);
});

test.each([
  [".claude/CLAUDE.md", "Use tabs.", "always", []],
  ["api/AGENTS.md", "Use tabs.", "paths", ["api/**"]],
  [".claude/rules/a/b.md", "Use tabs.", "always", []],
  [".claude/rules/a.md", withKeys('paths:\n  - "src/**/*.ts"\n  - lib/'), "paths", ["src/**/*.ts", "lib/**"]],
  [".claude/rules/a.md", withKeys("paths: **/*.{ts,tsx}, *.md"), "paths", ["**/*.{ts,tsx}", "*.md"]],
  [".github/copilot-instructions.md", "Use tabs.", "always", []],
  [".github/instructions/a.instructions.md", withKeys('applyTo: "**/*.ts,*.py"'), "paths", ["**/*.ts", "*.py"]],
  [".github/instructions/a.instructions.md", withKeys("applyTo: '**'"), "always", []],
  [".claude/REVIEW.md", "Use tabs.", "always", []],
  [".cursorrules", "Use tabs.", "always", []],
  [
    ".cursor/rules/a.mdc",
    withKeys("description: Types: strict\nglobs: *.ts,src/*.js\nalwaysApply: false"),
    "paths",
    ["**/*.ts", "src/*.js"],
  ],
  [".cursor/rules/a.mdc", withKeys('globs: ["*.ts", "*.tsx"]'), "paths", ["**/*.ts", "**/*.tsx"]],
  [".cursor/rules/a.mdc", withKeys("globs: [*.ts, *.tsx]"), "paths", ["**/*.ts", "**/*.tsx"]],
  [".cursor/rules/a.mdc", withKeys("description:\nglobs: *.ts\nalwaysApply: true"), "always", []],
  [".cursor/rules/a.mdc", withKeys("description: For migrations\nglobs:"), "asked", []],
  [".cursor/rules/a.mdc", withKeys("description:\nglobs:\nalwaysApply: false"), "manual", []],
  ["web/.cursor/rules/a.mdc", withKeys("globs: *.css").replaceAll("\n", "\r\n"), "paths", ["web/**/*.css"]],
  [".kiro/steering/a.md", "Use tabs.", "always", []],
  [".kiro/steering/a.md", withKeys("inclusion: fileMatch\nfileMatchPattern: 'api/**'"), "paths", ["api/**"]],
  [".kiro/steering/a.md", withKeys("inclusion: manual"), "manual", []],
])("%s with %j applies %s", async (source, text, when, paths) => {
  expect((await load({ [source]: text })).rules).toMatchObject([{ source, when, paths, text: "Use tabs." }]);
});

test("a review guide is for reviewers, and Copilot's excluded agent is left out", async () => {
  const excluded = withKeys("applyTo: '**'\nexcludeAgent: code-review");
  const { rules } = await load({ "REVIEW.md": "Be strict.", ".github/instructions/a.instructions.md": excluded });

  expect(rules.map(({ audience }) => audience).sort()).toEqual(["builders", "reviewers"]);
});

test("a folder's name is not a pattern", async () => {
  const [rule] = (await load({ "app/[shop]/(cart)/AGENTS.md": "Use tabs." })).rules;

  expect(["app/[shop]/(cart)/page.tsx", "app/s/cart/page.tsx"].map((path) => appliesTo(rule, path))).toEqual([
    true,
    false,
  ]);
});

test.each([
  [".claude/rules/a.md", 'paths: ["src/**", "!**/*.test.ts"]', "src/a.ts", ["src/a.test.ts", "README.md"]],
  [".claude/rules/a.md", 'paths: ["**", "!./docs/"]', "src/a.ts", ["docs/a.md"]],
  ["web/.cursor/rules/a.mdc", "globs: *.ts, !*.d.ts", "web/lib/a.ts", ["web/lib/a.d.ts", "api/a.ts"]],
  [".cursor/rules/a.mdc", "globs: app/(shop)/[...slug]/**", "app/(shop)/[...slug]/page.tsx", ["app/page.tsx"]],
  [".cursor/rules/a.mdc", "globs: *.{ts, tsx}", "src/a.tsx", ["src/a.js"]],
  [".github/instructions/a.instructions.md", "applyTo: 'src/**.cs'", "src/a/b.cs", ["b.cs"]],
])("%s with `%s` reaches %s", async (source, keys, reached, others) => {
  const [rule] = (await load({ [source]: withKeys(keys) })).rules;

  expect([reached, ...others].filter((path) => appliesTo(rule, path))).toEqual([reached]);
});

test("rules that do not all fit leave room for AGENTS.md, and each one that gives way is named", async () => {
  const long = [..."abcd"].map((name) => [`.kiro/steering/${name}.md`, name.repeat(name === "a" ? 40_000 : 30_000)]);
  const { rules, warnings } = await load({
    ...Object.fromEntries(long),
    ".kiro/steering/e.md": "Short.",
    "AGENTS.md": "x".repeat(20_000),
  });

  expect(rules.filter(({ when }) => when === "asked").map(({ source }) => source)).toEqual([".kiro/steering/d.md"]);
  expect(warnings).toEqual([
    { file: ".kiro/steering/a.md", message: expect.stringContaining("is cut") },
    { file: ".kiro/steering/d.md", message: expect.stringContaining("on request") },
  ]);
});

test("imports are followed four hops from their own file, but not from code or out of the repository", async () => {
  const chain = Object.fromEntries(
    [1, 2, 3, 4, 5].map((n) => [`docs/${n}.md`, `Rule ${n}. See @${n + 1}.md, and @../CLAUDE.md.`]),
  );
  const claude =
    "Read **@docs/1.md#style** and @my\\ notes.md. Not `@a.md`, me@a.md, @~/a.md, @/a.md or @../a.md\n```\n@a.md\n```\n> @a.md";
  const { rules } = await load({ ...chain, "CLAUDE.md": claude, "a.md": "Unwanted.", "my notes.md": "Notes." });

  expect(rules.map(({ source }) => source)).toEqual([
    "CLAUDE.md",
    "docs/1.md",
    "my notes.md",
    "docs/2.md",
    "docs/3.md",
    "docs/4.md",
  ]);
});

test("skills are found in any tool's folder, and one without a description is named in a warning", async () => {
  const { skills, rules, warnings } = await load({
    ".claude/skills/release/SKILL.md": withKeys("name: release\ndescription: Use when: releasing"),
    ".claude/skills/release/scripts/bump.sh": "echo 2",
    ".claude/skills/release/AGENTS.md": "Part of the skill.",
    ".agents/skills/release/SKILL.md": withKeys("name: release\ndescription: Use when: releasing"),
    ".github/skills/bare/SKILL.md": "Do it.",
    "node_modules/a/.claude/skills/theirs/SKILL.md": withKeys("description: Not ours"),
  });

  expect(skills).toMatchObject([{ name: "release", description: "Use when: releasing", text: "Use tabs." }]);
  expect([rules, warnings]).toMatchObject([[], [{ file: ".github/skills/bare/SKILL.md" }]]);
});
