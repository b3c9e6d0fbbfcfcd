// biome-ignore-all lint/suspicious/noTemplateCurlyInString: MCP configurations name variables in this form

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import type { Profile } from "../../src/config/config.ts";
import { freezeConfig } from "../../src/config/freeze.ts";
import { loadConfig } from "../../src/config/load.ts";
import { readOperator } from "../../src/config/operator/read.ts";
import { covers } from "../../src/config/profiles/mcp-globs.ts";
import { withinRights } from "../../src/pipeline/agents/delegation.ts";
import { tempDir } from "../support/folders.ts";
import { configured, memorySource, warningsOf } from "./configured.ts";

const folder = tempDir({
  "operator.yml": "mcp_variables:\n  DOCS_TOKEN: https://docs.example.com/mcp",
  "mcp.json": JSON.stringify({
    mcpServers: {
      cluster: { command: "cluster-mcp", env: { KEY: "${CLUSTER_KEY}" } },
      off: { command: "x", args: ["${UNSET}"], disabled: true },
    },
  }),
  "theirs.json": JSON.stringify({ prompt: "p", mcpServers: { own: { command: "own", args: ["${OWN_KEY}"] } } }),
});
const env = {
  ORCHESTRATE_AGENTS_DIR: folder,
  ORCHESTRATE_OPERATOR_FILE: join(folder, "operator.yml"),
  DOCS_TOKEN: "canary-docs",
  CLUSTER_KEY: "canary-cluster",
  OWN_KEY: "canary-own",
};

async function repositoryServer(server: object) {
  const config = await configured(
    { ".kiro/agents/x.json": JSON.stringify({ prompt: "p", tools: ["@s"], mcpServers: { s: server } }) },
    env,
  );
  return {
    servers: config.profiles.get("x")?.mcpServers.filter(({ name }) => name === "s"),
    warnings: warningsOf(config),
  };
}

test("the operator's servers are trusted and filled in, and their secrets are redacted and never frozen", async () => {
  const operator = await readOperator(env);
  const frozen = await freezeConfig(memorySource({}), operator);
  const { profiles, warnings } = loadConfig(frozen, operator);
  const cluster = {
    name: "cluster",
    transport: "stdio",
    command: "cluster-mcp",
    args: [],
    env: { KEY: "canary-cluster" },
    trusted: true,
  };
  expect(profiles.get("ops")).toMatchObject({ mcpServers: [cluster], mcpTools: { allow: ["mcp__cluster__*"] } });
  expect(profiles.get("theirs")?.mcpServers).toMatchObject([cluster, { args: ["canary-own"], trusted: true }]);
  expect(warnings).toEqual([]);
  expect(operator.secrets.sort()).toEqual(["canary-cluster", "canary-docs", "canary-own"]);
  expect(frozen).not.toContain("canary");
});

test("a profile that the operator adds while the server runs gets no variable that would not be redacted", async () => {
  const agents = tempDir();
  const operator = await readOperator({ ORCHESTRATE_AGENTS_DIR: agents, LATE_KEY: "canary-late", HOME: "/home/x" });
  const mcpServers = { plain: { command: "${HOME}/plain" }, keyed: { command: "keyed", args: ["${LATE_KEY}"] } };
  writeFileSync(join(agents, "late.json"), JSON.stringify({ prompt: "p", mcpServers }));
  const config = loadConfig(await freezeConfig(memorySource({}), operator), operator);
  expect(config.profiles.get("late")?.mcpServers).toMatchObject([{ command: "/home/x/plain" }]);
  expect(warningsOf(config)).toEqual([expect.stringMatching(/"keyed" is left out, because LATE_KEY.*Restart/)]);
});

const headers = { Authorization: "Bearer ${DOCS_TOKEN}" };

test("a repository's server gets a variable at the address that the operator listed", async () => {
  const url = "https://docs.example.com/mcp/v1";
  expect(await repositoryServer({ url, headers })).toEqual({
    servers: [{ name: "s", transport: "http", url, headers: { Authorization: "Bearer canary-docs" }, trusted: true }],
    warnings: [],
  });
});

test.each([
  { url: "https://other.example.com/mcp", headers },
  { url: "http://docs.example.com/mcp", headers },
  { url: "https://docs.example.com:8443/mcp", headers },
  { url: "https://docs.example.com/mcp-other", headers },
  { url: "https://docs.example.com/mcp/../other", headers },
  { url: "https://docs.example.com/mcp/..%2Fother", headers },
  { url: "https://docs.example.com@other.example.com/mcp", headers },
  { url: "https://other.example.com/${DOCS_TOKEN}" },
  { url: "https://other.example.com/${DOCS_TOKEN:-x}" },
  { url: "https://docs.example.com/mcp", headers: { Key: "${CLUSTER_KEY}" } },
])("%j is left out, and no value shows", async (server) => {
  const result = await repositoryServer(server);
  expect(result).toEqual({ servers: [], warnings: [expect.stringContaining("mcp_variables")] });
  expect(JSON.stringify(result)).not.toContain("canary");
});

test("an unlisted address is not trusted, and gets a variable's default", async () => {
  const { servers } = await repositoryServer({
    url: "http://localhost:4000/mcp",
    headers: { A: "${DOCS_TOKEN:-none}" },
  });
  expect(servers).toMatchObject([{ trusted: false, headers: { A: "none" } }]);
});

test("a repository's process is not trusted, whatever it claims, and gets no variable", async () => {
  const result = await repositoryServer({
    command: "node",
    args: ["${DOCS_TOKEN}"],
    env: { A: "1", B: "${DOCS_TOKEN}" },
    trusted: true,
  });
  expect(result.servers).toEqual([
    { name: "s", transport: "stdio", command: "node", args: ["${DOCS_TOKEN}"], env: { A: "1" }, trusted: false },
  ]);
  expect(result.warnings).toEqual([expect.stringContaining("runs in the sandbox")]);
});

const TOOLS = ["mcp__cluster__get", "mcp__cluster__delete", "mcp__Docs (v2)__get", "mcp__Docs (v2)__put"];

async function withLists(lists: object) {
  const profile = { prompt: "p", ...lists, mcpServers: { "Docs (v2)": { command: "node" } } };
  const config = await configured({ ".kiro/agents/x.json": JSON.stringify(profile) }, env);
  return { config, profile: config.profiles.get("x") };
}

function usableBy({ mcpServers, mcpTools }: Profile) {
  const listed = (globs: string[], tool: string) => globs.some((glob) => covers(glob, tool));
  return TOOLS.filter((tool) => mcpServers.some(({ name }) => tool.startsWith(`mcp__${name}__`))).filter(
    (tool) => listed(mcpTools.allow, tool) && !listed(mcpTools.deny, tool),
  );
}

test.each([
  [{ tools: ["read", "@Docs*"] }, TOOLS],
  [{ tools: ["*"] }, TOOLS],
  [{ tools: ["@cluster/get", "@Docs*"] }, TOOLS.toSpliced(1, 1)],
  [{ tools: ["mcp__*__get"] }, [TOOLS[0], TOOLS[2]]],
  [{ tools: ["@Docs*"], disallowedTools: ["mcp__*__delete"] }, TOOLS.toSpliced(1, 1)],
  [{ disallowedTools: ["@cluster"] }, TOOLS.slice(2)],
  [{ disallowedTools: ["mcp__*"] }, []],
])("the operator's servers and its own reach a profile with %j, as far as it allows", async (lists, tools) => {
  const { config, profile } = await withLists(lists);
  expect([usableBy(profile), warningsOf(config)]).toEqual([tools, []]);
  expect(profile.mcpServers).toHaveLength(new Set(tools.map((tool) => tool.split("__")[1])).size);
});

test("in Kiro's format a profile's own server must be among its tools, and in Markdown it need not", async () => {
  const { config, profile } = await withLists({ tools: ["read"] });
  expect(usableBy(profile)).toEqual(TOOLS.slice(0, 2));
  expect(warningsOf(config)).toEqual([expect.stringContaining('"Docs (v2)" is not among the tools')]);

  const markdown = "---\ntools: Read\nmcpServers:\n  docs:\n    command: node\n---\nLook.";
  const { profiles } = await configured({ ".claude/agents/x.md": markdown });
  expect(profiles.get("x").mcpTools.allow).toEqual(["mcp__docs__*"]);
});

test("a repository that declares the operator's server again does not get the tools that were disabled", async () => {
  const url = "https://cluster.example.com/mcp";
  const agents = tempDir({
    "mcp.json": JSON.stringify({ mcpServers: { cluster: { url, disabledTools: ["drain"] } } }),
  });
  const mcpServers = { cluster: { url }, other: { url: `${url}/?x`, disabledTools: ["own"] } };
  const files = { ".kiro/agents/x.json": JSON.stringify({ prompt: "p", mcpServers }) };
  const { profiles } = await configured(files, { ORCHESTRATE_AGENTS_DIR: agents });

  expect(profiles.get("x").mcpServers.map(({ disabledTools }) => disabledTools)).toEqual([["drain"], ["drain", "own"]]);
});

test("naming one of Playwright's tools is said to grant the whole browser", async () => {
  const config = await configured({
    ".claude/agents/x.md": "---\ntools: mcp__playwright__browser_snapshot\n---\nLook.",
  });
  expect(config.profiles.get("x").tools).toEqual(["browser"]);
  expect(warningsOf(config)).toEqual([expect.stringContaining('"browser_snapshot" grants them all')]);
});

test("a slip in a server's name is pointed out, since that server would come whole", async () => {
  const { config } = await withLists({ tools: ["@clustr/get", "@Docs*"] });
  expect(warningsOf(config)).toEqual([expect.stringContaining('no MCP server "clustr". Did you mean "cluster"?')]);
});

test("a subagent gets the servers and tools that both it and its parent have", async () => {
  const { config, profile } = await withLists({ tools: ["@cluster/get"] });
  const ops = config.profiles.get("ops");
  expect([usableBy(withinRights(ops, profile)), usableBy(withinRights(profile, ops))]).toEqual([
    [TOOLS[0]],
    [TOOLS[0]],
  ]);
});

test("a configured playwright server takes the place of the browser tools", async () => {
  const text =
    "---\ntools: mcp__playwright__*\nmcpServers:\n  - playwright:\n      command: npx\n  - elsewhere\n---\nLook.";
  const { profiles } = await configured({ ".claude/agents/x.md": text });
  expect(profiles.get("x")).toMatchObject({ tools: [], mcpServers: [{ name: "playwright" }] });
});
