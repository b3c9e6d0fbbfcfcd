import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { tempDir } from "../support/folders.ts";
import { git } from "../support/git.ts";
import { orchestrate } from "./command-line.ts";

test("check --json shows what was detected and loaded, from a sub-folder, without reading the repository's .env", async () => {
  const root = tempDir({
    ".git/HEAD": "",
    ".env": "ORCHESTRATE_SANDBOX=wrong",
    "src/a.js": "",
    "package.json": JSON.stringify({ scripts: { dev: "vite", lint: "eslint .", build: "vite build" } }),
    ".claude/agents/docs.md": "---\ntools: Read, WebFetch\nmodel: haiku\n---\nRead the docs.",
    ".github/orchestrate/pipelines/docs.yml": "stages: [{ name: read, role: docs }]",
  });
  const { status, stdout, stderr } = await orchestrate(["check", "--json"], join(root, "src"));
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  const result = JSON.parse(stdout);
  expect(result.commands).toEqual({
    install: "npm install --no-package-lock",
    check: ["npm run lint", "npm run build"],
    test: null,
    dev: "npm run dev",
  });
  expect(result.agents).toContainEqual(
    expect.objectContaining({ name: "docs", source: ".claude/agents/docs.md", model: "haiku", tools: ["read"] }),
  );
  expect(result.pipelines.map(({ name }) => name)).toEqual(expect.arrayContaining(["feature", "docs"]));
  expect(result).toMatchObject({ errors: [], warnings: [{ file: ".claude/agents/docs.md", line: 2 }] });
});

test("errors are listed with file and line, and give status 1", async () => {
  const root = tempDir({ ".github/orchestrate.yml": "app: { directory: web }\nbudgt_usd: 5" });
  const { status, stdout } = await orchestrate(["check"], root);
  expect(status).toBe(1);
  expect(stdout).toContain(
    'error: .github/orchestrate.yml:2: "budgt_usd" is not a known key. Did you mean "budget_usd"?',
  );
  expect(stdout).toContain('app.directory is "web", but there is no such folder');
  expect(stdout).toMatch(/2 errors, no warnings\.\n$/);
});

test("the team's rules and skills are listed, with what is wrong with them", async () => {
  const root = tempDir({
    "AGENTS.md": "Be brief.\n",
    "CLAUDE.md": "@AGENTS.md\n",
    ".cursor/rules/money.mdc": "---\nglobs: src/billing/**\n---\nMoney is in cents.\n",
    ".claude/skills/release": { symlink: "../../skills/release" },
    "skills/release/SKILL.md": "---\nname: release\ndescription: Cuts a release\n---\nTag it.\n",
    ".claude/skills/vague/SKILL.md": "Do things.\n",
  });
  git(root, "init", "--quiet");
  const [json, text] = await Promise.all([orchestrate(["check", "--json"], root), orchestrate(["check"], root)]);
  const { rules, skills, warnings } = JSON.parse(json.stdout);
  expect(rules).toHaveLength(3);
  expect(text.stdout).toMatch(/CLAUDE.md +the same text as another file/);
  expect(rules).toContainEqual({ source: "AGENTS.md", paths: [], when: "always" });
  expect(rules).toContainEqual({ source: ".cursor/rules/money.mdc", paths: ["src/billing/**"], when: "paths" });
  expect(skills).toEqual([{ name: "release", source: ".claude/skills/release/SKILL.md" }]);
  expect(warnings).toContainEqual({
    file: ".claude/skills/vague/SKILL.md",
    message: expect.stringMatching(/description/),
  });
  expect(text.stdout).toContain("  .cursor/rules/money.mdc  src/billing/**\n");
  expect(text.stdout).toContain("Skills\n  release  .claude/skills/release/SKILL.md\n");
});
