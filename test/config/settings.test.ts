// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name variables in this form
import { describe, expect, jest, test } from "@jest/globals";
import { loadSettingsOnly } from "../../src/config/settings/load.ts";
import { configured, errorsOf, memorySource, warningsOf } from "./configured.ts";

const FILE = ".github/orchestrate.yml";
const load = (text: string | Buffer, env = {}) => configured({ [FILE]: text }, env);

test("a repository without settings gets the defaults, and the built-in files are clean", async () => {
  const config = await configured({});
  expect([...errorsOf(config), ...warningsOf(config)]).toEqual([]);
  expect(config.settings).toMatchObject({
    label: "orchestrate",
    budgetUsd: 20,
    maxFixLoops: 3,
    blockingSeverity: "major",
    approvePlan: false,
    protectedPaths: [".github/workflows/**"],
    app: { directory: ".", login: [] },
    swarm: { scanners: 3, scannerTimeoutSeconds: 120, debateRounds: 3 },
    review: { auto: false, label: "orchestrate-review", onPush: false },
  });
});

test.each([".github/orchestrate.YML", ".github/orchestrate.yml.txt", ".github/orchestrate/config.yml"])(
  "%s is not taken for the settings in silence",
  async (path) => {
    const files = { [path]: "approve_plan: true", ".github/workflows/orchestrate.yml": "on: push" };
    expect(warningsOf(await configured(files))).toEqual([
      `${path}: It is not read, so the default settings apply. Rename it to ${FILE}.`,
    ]);
  },
);

test("every key reaches the settings", async () => {
  const config = await load(`
label: Bot
labels: { Needs-Research: Research }
budget_usd: 7.5
max_fix_loops: 0
blocking_severity: Critical
approve_plan: yes
fix_ci: False
reviewers: ["@octocat", acme/web]
protected_paths: [/db/migrations/, infra, "*.pem"]
max_parallel_stages: 2
command_timeout_seconds: 30
commands: { install: make deps, check: [make lint, make], test: false }
models: { scanner: haiku }
app:
  directory: .\\apps\\web\\
  url: localhost:3000/base
  env: { PORT: 3000, VERSION: 1.10, PIN: 0123, DEBUG: true, KEY: "\${TEST_KEY}" }
  services: redis-server
  setup: [make migrate]
  routes: [/, cart, { route: cart, name: empty, steps: [{ resize: 375x667 }, { click: text=Clear }] }]
  start_timeout_seconds: 9
ui:
  ignore:
    - { rule: overlap, route: /map, selector: "#pins" }
swarm: { scanners: 5, scanner_timeout_seconds: 60, debate_rounds: 1 }
review: { auto: true, label: look }
`);
  expect(errorsOf(config)).toEqual([]);
  expect(config.settings).toEqual({
    label: "Bot",
    labels: { "needs-research": "research" },
    budgetUsd: 7.5,
    maxFixLoops: 0,
    blockingSeverity: "critical",
    approvePlan: true,
    fixCi: false,
    setupAgent: true,
    reviewers: ["octocat", "acme/web"],
    protectedPaths: [".github/workflows/**", "/db/migrations/", "infra", "**/*.pem"],
    maxParallelStages: 2,
    commandTimeoutSeconds: 30,
    commands: { install: ["make deps"], check: ["make lint", "make"], test: [] },
    models: { scanner: "haiku" },
    app: {
      directory: "apps/web",
      url: "http://localhost:3000/base",
      env: { PORT: "3000", VERSION: "1.10", PIN: "0123", DEBUG: "true", KEY: "${TEST_KEY}" },
      services: ["redis-server"],
      setup: ["make migrate"],
      login: [],
      routes: ["/", "/cart"],
      views: [
        {
          route: "/cart",
          name: "empty",
          steps: [
            { action: "resize", width: 375, height: 667 },
            { action: "click", target: "text=Clear" },
          ],
        },
      ],
      startTimeoutSeconds: 9,
    },
    ui: { ignore: [{ rule: "overlap", route: "/map", selector: "#pins" }] },
    tests: { mutants: 10, mutationSeconds: 120, standingSeconds: 180 },
    swarm: { scanners: 5, scannerTimeoutSeconds: 60, debateRounds: 1 },
    review: { auto: true, label: "look", onPush: false },
  });
  expect(config.profiles.get("scanner")?.model).toBe("haiku");
});

test("log-in steps become browser steps, with their variables left for the run", async () => {
  const config = await load(`
app:
  login:
    - open: /login
    - type: \${TEST_PASSWORD}
      into: input[type=password]
    - select: Admin
      in: "#role"
    - hover: nav
    - click: role=button[name="Sign in"]
    - press: Enter
    - expect: text=Welcome
    - expect_url: /home
`);
  expect(config.settings.app.login).toEqual([
    { action: "open", path: "/login" },
    { action: "type", target: "input[type=password]", text: "${TEST_PASSWORD}" },
    { action: "select", target: "#role", option: "Admin" },
    { action: "hover", target: "nav" },
    { action: "click", target: 'role=button[name="Sign in"]' },
    { action: "press", key: "Enter" },
    { action: "expect", that: "visible", target: "text=Welcome" },
    { action: "expect", that: "url", value: "/home" },
  ]);
});

describe("a file as people save it reads like the clean one", () => {
  const clean = "budget_usd: 5\nreviewers: [octocat]\nswarm:\n  scanners: 2\n";
  test.each([
    ["a byte-order mark", { [FILE]: `\ufeff${clean}` }],
    ["UTF-16", { [FILE]: Buffer.from(`\ufeff${clean}`, "utf16le") }],
    ["CRLF", { [FILE]: clean.replaceAll("\n", "\r\n") }],
    [".yaml", { ".github/orchestrate.yaml": clean }],
    ["a quoted number", { [FILE]: clean.replace("5", '"5"') }],
    ["a dollar sign", { [FILE]: clean.replace("5", "$5.00") }],
    ["one reviewer with @", { [FILE]: clean.replace("[octocat]", '"@octocat"') }],
    ["the same without quotes", { [FILE]: clean.replace("[octocat]", "@octocat") }],
    ["a code fence around it", { [FILE]: `\`\`\`yaml\n${clean}\`\`\`\n` }],
    ["no-break spaces", { [FILE]: clean.replaceAll(" ", "\u00a0") }],
    ["keys without values", { [FILE]: `---\n${clean}app:\ncommands:\n  test:\n` }],
  ])("%s", async (_, files) => {
    const config = await configured(files);
    expect(errorsOf(config)).toEqual([]);
    expect(config.settings).toEqual((await load(clean)).settings);
    expect(config.settings.budgetUsd).toBe(5);
  });

  test.each(["", "# nothing yet\n", "---\n"])("%j is no settings", async (text) => {
    const config = await load(text);
    expect(errorsOf(config)).toEqual([]);
    expect(config.settings).toEqual((await configured({})).settings);
  });
});

test.each([
  ["label: a\nbudget_uds: 5", 2, '"budget_uds" is not a known key. Did you mean "budget_usd"?'],
  ["maxFixLoops: 2", 1, 'Did you mean "max_fix_loops"?'],
  ["swarm:\n  scaners: 2", 2, 'Did you mean "scanners"?'],
  ["swarm:\nscanners: 2", 2, 'It belongs under "swarm"'],
  ["swarm:\n\tscanners: 2", 2, "tabs as indentation. Use spaces."],
  ["\nmax_fix_loops: 9", 2, "max_fix_loops is 9, but can be at most 3."],
  ["max_fix_loops: 1.5", 1, "must be a whole number"],
  ["budget_usd: 0", 1, "must be more than 0"],
  ["budget_usd: 1,500", 1, 'must be a number, such as 5, not "1,500"'],
  ["blocking_severity: majr", 1, 'Did you mean "major"?'],
  ["approve_plan: maybe", 1, "must be true or false"],
  ["label: a\nlabel: b", 2, '"label" is set twice'],
  ["label: a\n---\nlabel: b", 2, "A second YAML document"],
  ["protected_paths:\n  - *.lock", 2, "Put quotes around it."],
  ["reviewers:\n  - a\n  - b@example.com", 3, "must hold logins or teams"],
  ["commands:\n  test: { a: b }", 2, "commands.test must be a command, a list of commands, or false"],
  ["app:\n  directory: ../other", 2, "must be a folder inside the repository"],
  ["app:\n  login:\n    - open: /\n    - type: x", 4, 'Add "into: <selector>"'],
  ["app:\n  login:\n    - open: /\n      click: a", 3, "in one step"],
  ["app:\n  login:\n    - clik: a", 3, 'Did you mean "click"?'],
  ["ui:\n  ignore:\n    - rule: overlap\n      selector: #ad", 4, 'Write selector: "#ad".'],
  ["labels:\n  a: feature\n  Dig: reserch", 3, 'There is no pipeline "reserch". Did you mean "research"?'],
  ["models:\n  planer: opus", 2, 'There is no agent "planer". Did you mean "planner"?'],
  ["models:\n  planner: sonet", 2, 'Did you mean "sonnet"?'],
  ["models:\n  planner: other-model-1", 2, "ORCHESTRATE_MODEL_PRICES"],
  ["just words", 1, "The file must be keys with values"],
])("%j is refused with its line and the cure", async (text, line, message) => {
  expect((await load(text)).errors).toEqual([{ file: FILE, line, message: expect.stringContaining(message) }]);
});

test("all mistakes are reported at once, and the valid keys still apply", async () => {
  const config = await load("label: bot\nbudgt_usd: 1\nswarm: { scanners: 0 }\nfixci: no");
  expect(config.errors.map(({ line }) => line)).toEqual([2, 3, 4]);
  expect(config.settings.label).toBe("bot");
});

test("a file full of mistakes gives the first 25", async () => {
  const config = await load(`${Array.from({ length: 200 }, (_, i) => `k${i}: 1\n`).join("")}label: bot`);
  expect(config.errors.map(({ line }) => line)).toEqual(Array.from({ length: 25 }, (_, i) => i + 1));
  expect(config.settings.label).toBe("bot");
});

test("the operator's ceiling holds the budget", async () => {
  const env = { ORCHESTRATE_MAX_BUDGET_USD: "8" };
  const asked = await load("budget_usd: 50", env);
  expect(asked.settings.budgetUsd).toBe(8);
  expect(warningsOf(asked)).toEqual([expect.stringMatching(/:1: .*may spend \$8/)]);
  expect(await load("", env)).toMatchObject({ settings: { budgetUsd: 8 }, warnings: [] });
});

test("with both spellings of the file, .yml is read and the other is named", async () => {
  const config = await configured({ ".github/orchestrate.yaml": "label: b", [FILE]: "label: a" });
  expect(config.settings.label).toBe("a");
  expect(warningsOf(config)).toEqual([expect.stringContaining("orchestrate.yaml: It is ignored")]);
});

const laughs = Array.from({ length: 10 }, (_, i) => `k${i + 1}: &k${i + 1} [${Array(9).fill(`*k${i}`)}]`).join("\n");
test.each([
  ["size", `# ${"x".repeat(300_000)}`, "limit of 256 KB"],
  ["aliases", `label: &a x\nreviewers: [${Array(101).fill("*a")}]`, "100 YAML aliases"],
  ["expansion", `k0: &k0 x\n${laughs}`, "repeats too much"],
  ["self-reference", "reviewers: &a [*a]", "repeats too much"],
  ["binary content", "a\0b", "not text"],
])("a file is refused for its %s", async (_, text, message) => {
  expect(errorsOf(await load(text))).toEqual([expect.stringContaining(message)]);
});

test("the light load reads only the settings, and knows every pipeline's name", async () => {
  const source = memorySource({
    [FILE]: "label: bot\nnope: 1",
    ".github/orchestrate/pipelines/Audit.yaml": "broken: [",
  });
  const read = jest.spyOn(source, "read");
  const { settings, pipelines, errors } = await loadSettingsOnly(source, { maxBudgetUsd: 100 });
  expect(settings.label).toBe("bot");
  expect(pipelines).toEqual(expect.arrayContaining(["audit", "feature", "research"]));
  expect(errors).toMatchObject([{ line: 2 }]);
  expect(read.mock.calls.flat()).toEqual([FILE, ".github/orchestrate.yaml"]);
});
