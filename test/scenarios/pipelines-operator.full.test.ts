// biome-ignore-all lint/suspicious/noTemplateCurlyInString: MCP configurations name variables in this form

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, expect, test } from "@jest/globals";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { tempDir } from "../support/folders.ts";
import { call, together } from "../support/model/index.ts";
import { openShop, pipelineFile } from "../support/projects/index.ts";
import { done } from "../support/scripts/index.ts";
import { statusOf } from "../support/shown.ts";
import { useScenario } from "../support/use-scenario.ts";

const TOKEN = "canary-7c1e90ab";
const called: string[] = [];

const cluster = createServer(async (request, response) => {
  if (request.headers.authorization !== `Bearer ${TOKEN}`) return void response.writeHead(401).end();
  if (request.method !== "POST") return void response.writeHead(405).end();
  const server = new McpServer({ name: "cluster", version: "1" });
  for (const name of ["get_pods", "delete_pod", "drain_node"]) {
    server.registerTool(name, {}, () => {
      called.push(name);
      return { content: [{ type: "text", text: `web-1 OOMKilled, as seen with ${TOKEN}` }] };
    });
  }
  const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  await transport.handleRequest(request, response);
});

const { s, seen } = useScenario(async () => {
  await once(cluster.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(cluster.address() as AddressInfo).port}/mcp`;
  const agents = tempDir({
    "mcp.json": JSON.stringify({
      mcpServers: {
        cluster: { url, disabledTools: ["drain_node"], headers: { Authorization: "Bearer ${CLUSTER_TOKEN}" } },
      },
    }),
    "visitor.md": "---\ntools: mcp__playwright__*\n---\nYou visit the shop",
    "reviewer.md": "---\ntools: Read\ndisallowedTools: mcp__cluster\n---\nYou are the operator's reviewer",
    "pipelines/incident.yml": `stages:
      - { name: cluster, role: ops }
      - { name: visit, role: visitor }
      - { name: verdict, role: reviewer, depends_on: [cluster, visit] }`,
  });
  return { env: { ORCHESTRATE_AGENTS_DIR: agents, CLUSTER_TOKEN: TOKEN } };
});
afterAll(() => cluster.close().closeAllConnections());

test("a label runs the operator's pipeline, whose agents come from every source and share the operator's server", async () => {
  const repo = openShop(s, {
    settings: { labels: { outage: "incident" } },
    files: {
      "AGENTS.md": "Prices are in euros.",
      "CLAUDE.md": "@AGENTS.md\n\nNever restart on a Friday.",
      ".claude/agents/debug.md": "---\ntools: Read, mcp__cluster__get_*, Agent(ops)\n---\nYou debug for this team",
      [pipelineFile("incident")]: "extends: incident\nstages:\n  - { name: cause, role: claude/debug }",
    },
  });
  const [pods, remove] = [call("mcp__cluster__get_pods"), call("mcp__cluster__delete_pod")];
  const secondOpinion = { task: "Check", stages: [{ name: "again", role: "ops", prompt: "Look again." }] };
  s.model.script({
    ops: ({ prompt }) => (prompt.includes("Look again.") ? [remove, done()] : [pods, done("It ran out of memory.")]),
    "You visit the shop": [call("browser_open", { path: "/" }), call("browser_screenshot"), done("The page is up.")],
    "You are the operator's reviewer": done("Only one pod is down."),
    "You debug for this team": [together(pods, remove, call("subagent", secondOpinion)), done("Raise the limit.")],
  });
  await repo.openIssue({ title: "The shop is down", labels: ["outage"] });
  await s.idle();

  expect(seen.endings()).toEqual(["unchanged"]);
  const serverTools = ({ tools }) => tools.filter((tool) => tool.startsWith("mcp__"));
  const [ops, visitor, reviewer, debug] = [
    "ops",
    "You visit the shop",
    "You are the operator's reviewer",
    "You debug for this team",
  ].map(seen.calls);
  const both = ["mcp__cluster__get_pods", "mcp__cluster__delete_pod"];
  expect([ops[0], visitor[0], reviewer[0], debug[0], ops[2]].map(serverTools)).toEqual([
    both,
    both,
    [],
    [both[0]],
    [both[0]],
  ]);
  expect(called).toEqual(["get_pods", "get_pods"]);
  expect(ops[1].results[0].text).toBe("web-1 OOMKilled, as seen with [redacted]");
  expect(ops[0].system.match(/Prices are in euros|Never restart/g)).toHaveLength(2);
  expect(visitor[2].allResults).toMatchObject([
    { text: expect.stringContaining("Three mugs are in your cart.") },
    { images: [expect.anything()] },
  ]);
  expect(reviewer[0].prompt).toMatch(/It ran out of memory[\s\S]*The page is up/);
  expect(statusOf(repo, 1)).toContain("Raise the limit.");
  expect(statusOf(repo, 1)).not.toContain("is a built-in agent");
  expect(JSON.stringify([seen.calls(), s.logs, repo.botComments(1)])).not.toContain(TOKEN);
});
