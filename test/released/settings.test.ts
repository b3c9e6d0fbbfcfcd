import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { jsonSchemas } from "../../scripts/json-schemas.ts";
import { readServerSettings } from "../../src/app/server-settings.ts";
import { parseCommand } from "../../src/app/text/command.ts";
import { findCommandLine } from "../../src/app/text/command-line.ts";
import { readOperator } from "../../src/config/operator/read.ts";
import { tempDir } from "../support/folders.ts";
import { expectReleased } from "./released.ts";

/** Every key that a schema takes, and every named value, such as `stages[].on_partial=block`. */
function keysOf(schema, path = ""): string[] {
  const child = (name: string) => (path ? `${path}.${name}` : name);
  return [
    path,
    ...(schema.enum ?? []).map((value) => `${path}=${value}`),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, inner]) => keysOf(inner, child(name))),
    ...(schema.additionalProperties ? keysOf(schema.additionalProperties, child("*")) : []),
    ...(schema.items ? keysOf(schema.items, `${path}[]`) : []),
    ...[...(schema.anyOf ?? []), ...(schema.oneOf ?? [])].flatMap((inner) => keysOf(inner, path)),
  ];
}

test.each(["settings", "operator", "pipeline", "profile"])(
  "the loader's %s schema takes every released key",
  (name) => {
    expectReleased(`${name} keys`, keysOf(JSON.parse(jsonSchemas()[`${name}.json`])));
  },
);

const SWARM_PHRASES = [
  ...["swarm", "adversarial swarm", "adversarial review", "devil's advocate", "devils advocate", "agent debate"],
  ...["swarm review", "start swarm", "schwarm starten", "teufels advokat", "adversarialer review"],
];

test.each([
  ["", { kind: "task", text: "" }],
  ["Add a search field", { kind: "task", text: "Add a search field" }],
  ["--budget 5 Add a search field", { kind: "task", text: "Add a search field", budgetUsd: 5 }],
  ["cancel button is misaligned", { kind: "task", text: "cancel button is misaligned" }],
  ["review", { kind: "review", fix: false }],
  ["review --fix --budget=2.50", { kind: "review", fix: true, budgetUsd: 2.5 }],
  ["resume", { kind: "resume", text: "" }],
  ["resume Keep the old route --budget 20", { kind: "resume", text: "Keep the old route", budgetUsd: 20 }],
  ["run feature Add a search field", { kind: "run", pipeline: "feature", text: "Add a search field" }],
  ["dismiss F003 It is intended", { kind: "dismiss", id: "F003", reason: "It is intended" }],
  ...["approve", "update", "cancel", "status", "help"].map((kind) => [kind, { kind }]),
  ...SWARM_PHRASES.map((phrase) => [phrase, { kind: "review", fix: true }]),
])("the comment `/orchestrate %s` means what it did", (words, command) => {
  const context = { pipelines: ["feature"], hasUnfinishedRun: true };
  expect(parseCommand(findCommandLine(`/orchestrate ${words}`), context)).toMatchObject(command);
});

const dir = tempDir();

function file(name: string, content: string): string {
  writeFileSync(join(dir, name), content);
  return join(dir, name);
}

const APP = { HOME: "/home/operator", APP_ID: "1", PRIVATE_KEY: "first key", WEBHOOK_SECRET: "first secret" };
const TOKEN = "a-token-of-enough-length";
const SIGNING = {
  ORCHESTRATE_SIGNING_KEY: file("signing-key", "key"),
  ORCHESTRATE_SIGNING_NAME: "Signer",
  ORCHESTRATE_SIGNING_EMAIL: "signer@example.com",
};

/** A variable, a value, what that is read as if it is not the same text, and other variables that it needs. */
const VARIABLES: [string, string, unknown?, object?][] = [
  ["APP_ID", "4711", 4711],
  ["PRIVATE_KEY", "second key"],
  ["PRIVATE_KEY_PATH", file("app.pem", "key from a file"), "key from a file", { PRIVATE_KEY: undefined }],
  ["WEBHOOK_SECRET", "second secret"],
  ["WEBHOOK_PATH", "/hooks"],
  ["WEBHOOK_PROXY_URL", "https://smee.example.com/channel"],
  ["HOST", "0.0.0.0"],
  ["PORT", "8123", 8123],
  ["LOG_LEVEL", "debug"],
  ["GITHUB_API_URL", "https://github.example.com/api/v3"],
  ["GITHUB_SERVER_URL", "https://github.example.com"],
  ["DATABASE_URL", "postgres://db.example.com/orchestrate"],
  ["XDG_DATA_HOME", "/data", "/data/orchestrate"],
  ["ANTHROPIC_API_KEY", "a model key"],
  ["ANTHROPIC_AUTH_TOKEN", "a gateway token"],
  ["ANTHROPIC_BASE_URL", "https://gateway.example.com"],
  ["ANTHROPIC_CUSTOM_HEADERS", "X-Team: checkout", "checkout"],
  ["ORCHESTRATE_ADMIN_TOKEN", TOKEN],
  ["ORCHESTRATE_AGENTS_DIR", dir],
  ["ORCHESTRATE_ALLOWED_HOSTS", "a.example.com, b.example.com", "b.example.com"],
  ["ORCHESTRATE_BROWSER", "/opt/chromium"],
  ["ORCHESTRATE_CACHE_GB", "7", 7 * 1024 ** 3],
  ["ORCHESTRATE_DAILY_BUDGET_USD", "37.5", 37.5],
  ["ORCHESTRATE_DATA_DIR", "/data"],
  ["ORCHESTRATE_KEEP_CACHE_DAYS", "37", 37],
  ["ORCHESTRATE_KEEP_RUNS_DAYS", "37", 37],
  ["ORCHESTRATE_LINK_SECRET", TOKEN],
  ["ORCHESTRATE_MAX_BUDGET_USD", "37.5", 37.5],
  ["ORCHESTRATE_MCP_FILE", file("servers.json", '{"mcpServers": {"notes": {"command": "notes-mcp"}}}'), "notes-mcp"],
  ["ORCHESTRATE_MCP_TOKEN", TOKEN],
  ["ORCHESTRATE_MEMORY_MB", "3700", 3700],
  ["ORCHESTRATE_METRICS_TOKEN", TOKEN],
  ["ORCHESTRATE_MODEL_HAIKU", "claude-haiku-4-5"],
  ["ORCHESTRATE_MODEL_OPUS", "claude-opus-4-8"],
  ["ORCHESTRATE_MODEL_PATIENCE_SECONDS", "37", 37_000],
  [
    "ORCHESTRATE_MODEL_PRICES",
    '{"own": {"input": 3, "output": 37, "cacheRead": 1, "cacheWrite5m": 4, "cacheWrite1h": 6}}',
    37,
  ],
  ["ORCHESTRATE_MODEL_SONNET", "claude-sonnet-4-6"],
  ["ORCHESTRATE_OPERATOR_FILE", file("operator.yml", "grants:\n  - repository: acme/*\n"), "acme/*"],
  ["ORCHESTRATE_OWNERS", "Acme, other", "acme"],
  ["ORCHESTRATE_PROCESSES", "37", 37],
  ["ORCHESTRATE_PUBLIC_URL", "https://bot.example.com"],
  ["ORCHESTRATE_RUNS_AT_ONCE", "37", 37],
  ["ORCHESTRATE_RUN_MINUTES", "37", 37 * 60_000],
  ["ORCHESTRATE_SANDBOX", "none"],
  ["ORCHESTRATE_SIGNING_EMAIL", "bot@example.com", undefined, SIGNING],
  ["ORCHESTRATE_SIGNING_KEY", file("other-key", "key"), undefined, SIGNING],
  ["ORCHESTRATE_SIGNING_NAME", "Bot", undefined, SIGNING],
  ["ORCHESTRATE_TOOLCHAINS", dir],
];

const leavesOf = (value) => (value && typeof value === "object" ? Object.values(value).flatMap(leavesOf) : [value]);

/** The values in the settings, apart from those that only copy the environment. */
async function valuesRead(env): Promise<unknown[]> {
  const copies = { hostEnv: undefined, secrets: undefined };
  return leavesOf([await readOperator(env), readServerSettings(env)].map((settings) => ({ ...settings, ...copies })));
}

test.each(VARIABLES.map(([name, value, read, needs]) => ({ name, value, read, needs })))(
  "$name is still read, in the same unit",
  async ({ name, value, read = value, needs }) => {
    expect(await valuesRead(APP)).not.toContain(read);
    expect(await valuesRead({ ...APP, ...needs, [name]: value })).toContain(read);
  },
);
