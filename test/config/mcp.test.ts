// biome-ignore-all lint/suspicious/noTemplateCurlyInString: MCP configurations name variables in this form
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { freezeConfig } from "../../src/config/freeze.ts";
import { loadConfig } from "../../src/config/load.ts";
import { readOperator } from "../../src/config/read-operator.ts";
import { configured, memorySource, temporaryFolders, warningsOf } from "./configured.ts";

const folderWith = temporaryFolders();
const folder = folderWith({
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

async function repositoryServer(server: object, tools = ["@s"]) {
  const config = await configured(
    { ".kiro/agents/x.json": JSON.stringify({ prompt: "p", tools, mcpServers: { s: server } }) },
    env,
  );
  return { servers: config.profiles.get("x")?.mcpServers, warnings: warningsOf(config) };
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
  expect(profiles.get("ops")).toMatchObject({ mcpServers: [cluster], mcpTools: { allow: ["mcp__*"] } });
  expect(profiles.get("theirs")?.mcpServers).toMatchObject([cluster, { args: ["canary-own"], trusted: true }]);
  expect(warnings).toEqual([]);
  expect(operator.secrets.sort()).toEqual(["canary-cluster", "canary-docs", "canary-own"]);
  expect(frozen).not.toContain("canary");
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

test("a server that the tool list leaves out is not started", async () => {
  expect(await repositoryServer({ command: "node" }, ["read"])).toEqual({
    servers: [],
    warnings: [expect.stringContaining('Add "mcp__s__*"')],
  });
});

test("a configured playwright server takes the place of the browser tools", async () => {
  const text =
    "---\ntools: mcp__playwright__*\nmcpServers:\n  - playwright:\n      command: npx\n  - elsewhere\n---\nLook.";
  const { profiles } = await configured({ ".claude/agents/x.md": text });
  expect(profiles.get("x")).toMatchObject({ tools: [], mcpServers: [{ name: "playwright" }] });
});
