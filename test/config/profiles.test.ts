import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { folderSource } from "../../src/config/folder-source.ts";
import { freezeConfig } from "../../src/config/freeze.ts";
import { loadConfig } from "../../src/config/load.ts";
import { readOperator } from "../../src/config/operator/read.ts";
import { tempDir } from "../support/folders.ts";
import { configured, errorsOf, memorySource, warningsOf } from "./configured.ts";

const OWN = ".github/orchestrate/agents";
const USES_X = { ".github/orchestrate/pipelines/p.yml": "stages: [{ name: s, role: x }]" };
const ALL = ["read", "write", "edit", "search", "glob", "shell", "browser"];
const markdown = (keys: string, body = "Do it.") => `---\n${keys}\n---\n${body}\n`;

async function one(path: string, text: string, more = {}) {
  const config = await configured({ [path]: text, ...more });
  expect(errorsOf(config)).toEqual([]);
  return { profile: config.profiles.get("x"), warnings: warningsOf(config) };
}
const claude = (keys: string) => one(".claude/agents/x.md", markdown(keys));
const kiro = (fields: object, more = {}) =>
  one(".kiro/agents/x.json", JSON.stringify({ prompt: "Do it.", ...fields }, null, "\t"), more);

test("built-in reviewers cannot write, and the researcher counts as a reader", async () => {
  const { profiles } = await configured({});
  for (const name of ["planner", "ui-review", "qa", "scanner", "prosecutor", "defender", "reviewer", "researcher"]) {
    expect([name, profiles.get(name)?.writer]).toEqual([name, false]);
  }
  expect(profiles.get("researcher")?.tools).toContain("write");
  expect(profiles.get("backend")).toMatchObject({ writer: true, source: "built-in", model: "opus" });
});

describe("front matter that is not YAML", () => {
  test("unquoted colons", async () => {
    const { profile, warnings } = await claude(
      "name: x\ndescription: Use when: tests fail. Example: a: b\ntools: Read",
    );
    expect(profile).toMatchObject({
      description: "Use when: tests fail. Example: a: b",
      tools: ["read"],
      prompt: "Do it.",
    });
    expect(warnings).toEqual([]);
  });

  test("a description over unindented lines, with real keys after it", async () => {
    const description = 'Reviews. Examples:\n\n<example>\nContext: new code\nuser: "hi"\nassistant: "ok"\n</example>';
    const { profile } = await claude(
      `name: x\ndescription: ${description}\ntools:\n  - Read\n  - Grep\nmodel: haiku\ncolor: red`,
    );
    expect(profile).toMatchObject({ description, tools: ["read", "search"], model: "haiku", writer: false });
  });

  test("of a key that is set twice, the first counts", async () => {
    const { profile } = await claude("description: a: b\ntools: Read\ntools: Read, Bash");
    expect(profile?.tools).toEqual(["read"]);
  });

  test("a byte-order mark, CRLF, a blank line first and a rule in the body", async () => {
    const { profile } = await one(
      ".claude/agents/x.md",
      "\ufeff\r\n--- \r\ntools: Read\r\n---\r\nOne\r\n---\r\nTwo\r\n",
    );
    expect(profile).toMatchObject({ tools: ["read"], prompt: "One\n---\nTwo" });
  });
});

describe("tools", () => {
  test.each([
    [
      "tools: Read, Grep, Glob, Bash",
      { tools: ["read", "search", "glob", "shell"], writer: false, mcpTools: { allow: [] } },
    ],
    ["tools: [Read, MultiEdit]", { tools: ["read", "edit"], writer: true }],
    ["tools: Read Write", { tools: ["read", "write"] }],
    ["name: x", { tools: ALL, mcpTools: { allow: ["mcp__*"] } }],
    ["tools: *", { tools: ALL }],
    ["tools: [*]", { tools: ALL }],
    ["tools: []", { tools: [] }],
    ["allowed-tools: Read", { tools: ["read"] }],
    ["Tools: Read", { tools: ["read"] }],
    ["disallowedTools: Write, Edit, mcp__db", { writer: false, mcpTools: { deny: ["mcp__db__*"] } }],
    ["tools: Bash(git:*), Bash(npm test *)", { tools: ["shell"], shellPrefixes: ["git", "npm test"] }],
    ["tools: [Bash(git diff:*), Bash]", { tools: ["shell"], shellPrefixes: undefined }],
    ["tools: Agent(a, b), Read", { tools: ["read", "subagent"], subagentRoles: ["a", "b"] }],
    ["tools: [Agent(a, b), Read]", { tools: ["read", "subagent"], subagentRoles: ["a", "b"] }],
    ["tools: mcp__x__*, mcp__y__get", { tools: [], mcpTools: { allow: ["mcp__x__*", "mcp__y__get"] } }],
    ["tools: mcp__playwright__*", { tools: ["browser"], mcpTools: { allow: [] } }],
    ["tools: Write\nwrites: false", { tools: ["write"], writer: false }],
  ])("%j", async (keys, expected) => {
    expect(await claude(keys)).toMatchObject({ profile: expected, warnings: [] });
  });

  test.each([
    [{ tools: ["*"] }, { tools: ALL, mcpTools: { allow: ["mcp__*"] } }],
    [{ tools: ["@builtin"] }, { tools: ALL, mcpTools: { allow: [] } }],
    [{ tools: ["read", "grep", "shell", "write"] }, { tools: ["read", "write", "edit", "search", "shell"] }],
    [{ tools: ["fs_write", "execute_bash", "use_subagent"] }, { tools: ["write", "edit", "shell", "subagent"] }],
    [{ tools: ["@git", "@db/query"] }, { tools: [], mcpTools: { allow: ["mcp__git__*", "mcp__db__query"] } }],
    [
      { tools: ["fs_read"], allowedTools: ["fs_write"] },
      { tools: ["read", "search", "glob"], writer: false },
    ],
  ])("Kiro's %j", async (fields, expected) => {
    expect(await kiro(fields)).toMatchObject({ profile: expected, warnings: [] });
  });

  test.each([
    ["tools: Read, WebFetch", 'x.md:2: There is no tool "WebFetch", so it grants nothing.'],
    ["tools: Read, constructor", 'There is no tool "constructor"'],
    ["tools: Read, Wrte", 'Did you mean "write"?'],
    ["tools: Read, Write(docs/**)", "cannot be enforced"],
    ["tools: Read, Bash(git * main)", "cannot be enforced"],
    ["tools: Read, Bash\ndisallowedTools: Bash(rm:*)", "has no shell tool"],
  ])("%j grants only read, with a warning", async (keys, warning) => {
    expect(await claude(keys)).toMatchObject({
      profile: { tools: ["read"] },
      warnings: [expect.stringContaining(warning)],
    });
  });
});

test.each([
  ["Sonnet", "sonnet"],
  ["inherit", "sonnet"],
  ["claude-opus-4.6", "claude-opus-4-6"],
  ["claude-opus-4-7", "claude-opus-4-7"],
  ["us.anthropic.claude-sonnet-4-6-v1:0", "claude-sonnet-4-6"],
])("the model %s is %s", async (written, model) => {
  expect(await claude(`tools: Read\nmodel: ${written}`)).toMatchObject({ profile: { model }, warnings: [] });
});

test("a model without a price stops runs only once it is used, and the settings can replace it", async () => {
  const files = { ".claude/agents/x.md": markdown("model: claude-2") };
  expect(await configured(files)).toMatchObject({ errors: [], warnings: [{ line: 2 }] });
  expect(errorsOf(await configured({ ...files, ...USES_X }))).toEqual([expect.stringContaining("no known price")]);
  const replaced = await configured({ ...files, ...USES_X, ".github/orchestrate.yml": "models: { x: haiku }" });
  expect(replaced).toMatchObject({ errors: [], warnings: [] });
});

describe("prompts", () => {
  test("JSON in a code fence, with its extension in capitals", async () => {
    const { profile } = await one(".kiro/agents/x.JSON", '```json\n{\n\u00a0\u00a0"prompt": "Read."\n}\n```\n');
    expect(profile?.prompt).toBe("Read.");
  });

  test("systemPrompt, in JSON with a comment and a trailing comma", async () => {
    const { profile } = await one(
      ".kiro/agents/x.json",
      '{\n// ours\n"systemPrompt": "Caf\\u00e9",\n"tools": ["read"],\n}',
    );
    expect(profile).toMatchObject({ prompt: "Café", tools: ["read"] });
  });

  test.each([
    ["file://./prompts/p.md", ".kiro/agents/prompts/p.md"],
    ["file://prompts/p.md", ".kiro/prompts/p.md"],
    ["file://../../docs/p.txt", "docs/p.txt"],
  ])("%s is read from %s", async (prompt, path) => {
    expect(await kiro({ prompt }, { [path]: "From a file.\n" })).toMatchObject({
      profile: { prompt: "From a file." },
      warnings: [],
    });
  });

  test("a file outside the repository is never read, by path or by symlink", async () => {
    const outside = join(tempDir({ "canary.txt": "CANARY" }), "canary.txt");
    const profile = (prompt: string) => JSON.stringify({ prompt });
    const root = tempDir({
      [`${OWN}/a.json`]: profile(`file://${outside}`),
      [`${OWN}/b.json`]: profile(`file://../../../../../../..${outside}`),
      [`${OWN}/c.json`]: profile("file://link.txt"),
    });
    symlinkSync(outside, join(root, OWN, "link.txt"));
    const operator = await readOperator({});
    const frozen = await freezeConfig(folderSource(root, [OWN]), operator);
    expect(frozen).not.toContain("CANARY");
    expect(warningsOf(loadConfig(frozen, operator))).toEqual([
      expect.stringMatching(/a\.json:1: .* is outside the repository/),
      expect.stringMatching(/b\.json:1: .* is outside the repository/),
      expect.stringMatching(/c\.json:1: There is no prompt file/),
    ]);
  });
});

describe("precedence", () => {
  test("later sources replace earlier ones", async () => {
    const env = { ORCHESTRATE_AGENTS_DIR: tempDir({ "x.md": markdown("name: x") }) };
    const sourceOf = async (files: object) => (await configured(files, env)).profiles.get("x")?.source;
    const files: Record<string, string> = {};
    expect(await sourceOf(files)).toBe("$ORCHESTRATE_AGENTS_DIR/x.md");
    for (const folder of [".claude/agents", ".kiro/agents", OWN]) {
      files[`${folder}/x.md`] = markdown("name: x");
      expect(await sourceOf(files)).toBe(`${folder}/x.md`);
    }
  });

  test("another tool's debug agent leaves the built-in one alone, and ours replaces it", async () => {
    const foreign = await configured({ ".claude/agents/debug.md": markdown("name: debug") });
    expect(foreign.profiles.get("debug")?.source).toBe("built-in");
    expect(warningsOf(foreign)).toEqual([
      expect.stringContaining('is a built-in agent. A pipeline calls this one "claude/debug"'),
    ]);
    const own = await configured({ [`${OWN}/debug.md`]: markdown("tools: read", "Ours.") });
    expect(own.profiles.get("debug")).toMatchObject({ prompt: "Ours.", model: "opus" });
  });

  test("a pipeline calls another tool's debug agent by its folder, and nothing of the built-in one rubs off", async () => {
    const config = await configured({
      ".claude/agents/debug.md": markdown("tools: Read", "Claude's."),
      ".kiro/agents/debug.json": JSON.stringify({ prompt: "Kiro's." }),
      ".github/orchestrate/pipelines/p.yml": "stages: [{ name: s, role: claude/debug, fix_agent: kiro/debug }]",
    });
    expect(config).toMatchObject({ errors: [], warnings: [] });
    expect(["debug", "claude/debug", "kiro/debug"].map((name) => config.profiles.get(name))).toMatchObject([
      { source: "built-in", model: "opus" },
      { prompt: "Claude's.", model: "sonnet" },
      { prompt: "Kiro's." },
    ]);
  });

  test("nested folders, a name twice, a README and foreign keys", async () => {
    const config = await configured({
      ".claude/agents/README.md": "# Our agents",
      ".claude/agents/a.md": markdown("name: x"),
      ".claude/agents/deep/x.md": markdown("name: x\ncolor: red\nhooks:\n  Stop: [{ command: touch ran }]"),
      ".claude/agents/deep/file.md": markdown("name: Other Name\ntool: Read"),
    });
    expect(config.profiles.get("x")?.source).toBe(".claude/agents/deep/x.md");
    expect(JSON.stringify(config.profiles.get("x"))).not.toContain("touch ran");
    expect(config.profiles.has("Other Name")).toBe(true);
    expect(warningsOf(config)).toEqual([
      expect.stringContaining("a.md:2: It is ignored, because .claude/agents/deep/x.md is also named"),
      expect.stringContaining('file.md:3: "tool" is ignored. Did you mean "tools"?'),
      expect.stringContaining("x.md:4: Hooks never run"),
    ]);
  });
});

test.each([
  ["x.json", '{\n"prompt": "a"\n"tools": []}', "not valid JSON"],
  ["x.json", '{"prompt": "a", /* b */ "tools": []}', "not valid JSON"],
  ["x.json", "[]", "A profile is one object"],
  ["x.json", "{}", "has no prompt"],
  ["x.md", "---\nname: x\nText", "never ends"],
  ["x.md", "Just text", "no front matter"],
  ["x.md", markdown("tools:\n  read: true"), "tools must be text"],
])("a broken %s (%j) is a warning until a pipeline uses it", async (name, text, cause) => {
  const problem = [{ file: `${OWN}/${name}`, message: expect.stringContaining(cause) }];
  expect(await configured({ [`${OWN}/${name}`]: text })).toMatchObject({ errors: [], warnings: problem });
  expect(await configured({ [`${OWN}/${name}`]: text, ...USES_X })).toMatchObject({ errors: problem, warnings: [] });
});

test("a broken replacement of an agent that the swarm calls is an error", async () => {
  expect((await configured({ [`${OWN}/defender.json`]: "{" })).errors).toMatchObject([
    { file: `${OWN}/defender.json` },
  ]);
});

test("too many profiles cost other tools' files first, and that is said", async () => {
  const many = Object.fromEntries(
    Array.from({ length: 501 }, (_, i) => [`.claude/agents/a${i}.md`, markdown("tools: Read")]),
  );
  const config = await configured({ ...many, [`${OWN}/x.md`]: markdown("tools: Read") });
  expect(config.profiles.has("x")).toBe(true);
  expect(warningsOf(config)).toEqual([expect.stringContaining("more than 500")]);
});

test("a run keeps the files that it started with, and the next run sees the change", async () => {
  const folder = tempDir({ "x.md": markdown("name: x", "Old.") });
  const operator = await readOperator({ ORCHESTRATE_AGENTS_DIR: folder });
  const first = await freezeConfig(memorySource({}), operator);
  writeFileSync(join(folder, "x.md"), markdown("name: x", "New."));
  const second = await freezeConfig(memorySource({}), operator);
  expect([first, second].map((frozen) => loadConfig(frozen, operator).profiles.get("x")?.prompt)).toEqual([
    "Old.",
    "New.",
  ]);
  expect(() => loadConfig('{"version":2}', operator)).toThrow("newer release");
});
