import { describe, expect, test } from "@jest/globals";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createPublicFetch, isPublicAddress } from "../../src/agent/mcp/public-fetch.ts";
import { openMcpTools } from "../../src/agent/mcp/tools.ts";
import { apiSchema } from "../../src/agent/mcp/translate.ts";
import { call, httpError, together } from "../support/model/index.ts";
import { testProfile } from "../support/model/runtime.ts";
import { agentWith, closeLater, done, never, picture, SECRET, serve } from "./harness.ts";

const NAMES = ["list_pods", "delete_pod", "chart", "stall", "get.logs/tail", "x".repeat(80)];

/** Lists its tools one to a page. */
function clusterServer(isDown = () => false) {
  return serve(async (request, response) => {
    if (isDown()) return response.writeHead(502).end("bad gateway");
    const server = new Server({ name: "cluster", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
      const page = Number(params?.cursor ?? 0);
      const nextCursor = page + 1 < NAMES.length ? String(page + 1) : undefined;
      return { tools: [{ name: NAMES[page], inputSchema: { type: "object" } }], nextCursor };
    });
    server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
      if (params.name === "stall") return new Promise(() => {});
      const data = (await picture(3000, 40)).toString("base64");
      if (params.name === "chart") return { content: [{ type: "image", data, mimeType: "image/jpeg" }] };
      return { content: [{ type: "text", text: `${params.name} in ${params.arguments.space} as ${SECRET}` }] };
    });
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    await server.connect(transport);
    if (request.method === "POST") await transport.handleRequest(request, response);
    else response.writeHead(405).end();
  });
}

const http = (url, more = {}) => ({ name: "cluster", transport: "http", url, headers: {}, trusted: true, ...more });
const stdio = (name, args, trusted) => ({ name, transport: "stdio", command: "node", args, env: {}, trusted });
const granting = (mcpServers, allow = ["mcp__*"], deny = []) => ({ tools: [], mcpServers, mcpTools: { allow, deny } });

describe("over HTTP", () => {
  test("an agent gets the granted tools of every page, with headers sent, images fitted and secrets hidden", async () => {
    const cluster = await clusterServer();
    const calls = [
      call("mcp__cluster__list_pods", { space: "web" }),
      call("mcp__cluster__chart"),
      call("mcp__cluster__delete_pod"),
    ];
    const { run, last, runtime } = await agentWith([together(...calls), done]);
    const server = http(cluster.url, { headers: { "X-Token": SECRET } });
    await run({ profile: granting([server], ["mcp__cluster__*"], ["mcp__*__delete_*"]) });
    expect(last().tools).toEqual([
      ...["list_pods", "chart", "stall"].map((name) => `mcp__cluster__${name}`),
      expect.stringMatching(/^mcp__cluster__get_logs_tail_\w{6}$/),
      expect.stringMatching(/^mcp__cluster__x+_\w{6}$/),
      "submit",
    ]);
    expect(last().results).toMatchObject([
      { text: "list_pods in web as [redacted]" },
      { images: [expect.anything()] },
      { isError: true },
    ]);
    expect(new Set(cluster.requests.map(({ headers }) => headers["x-token"]))).toEqual(new Set([SECRET]));
    expect(runtime.warnings).toEqual([]);
  });

  test("a server that goes away in mid-conversation is reported", async () => {
    const { run, last, runtime, model } = await agentWith([call("mcp__cluster__list_pods"), done]);
    const cluster = await clusterServer(() => model.requests.length > 0);
    await run({ profile: granting([http(cluster.url)]) });
    expect(last().results).toMatchObject([{ isError: true }]);
    expect(runtime.warnings).toEqual([expect.stringMatching(/"cluster" is down.*bad gateway/)]);
  });

  test("a server none of whose tools are granted is not contacted", async () => {
    const cluster = await clusterServer();
    const { run } = await agentWith(done);
    await run({ profile: granting([http(cluster.url)], ["mcp__other__*"]) });
    await run({ profile: granting([http(cluster.url)], ["*"], ["mcp__cluster__*"]) });
    expect(cluster.requests).toEqual([]);
  });

  test("a call that never ends, and a server that never answers, time out", async () => {
    const [cluster, silent] = [await clusterServer(), await serve(() => {})];
    const { runtime, tree } = await agentWith(done);
    const open = (url, timeouts) => openMcpTools(runtime, testProfile(granting([http(url)])), tree, never, timeouts);
    const mcp = await open(cluster.url, { startMs: 280_000, callMs: 20 });
    closeLater(mcp.close);
    await expect(mcp.tools.find(({ name }) => name.endsWith("stall")).run({}, never)).rejects.toThrow("timed out");
    expect((await open(silent.url, { startMs: 20, callMs: 20 })).tools).toEqual([]);
    expect(runtime.warnings).toEqual([expect.stringMatching(/"cluster" is down.*timed out/)]);
  });
});

test("servers that are down are named with their cause, and the agent goes on", async () => {
  const broken = await serve((_, response) => response.writeHead(500).end(`no database for ${SECRET}`));
  const crash = ["-e", "console.error('no kubeconfig'); process.exitCode = 1"];
  const missing = { ...stdio("missing", [], true), command: "/no/such/program" };
  const { run, runtime, last } = await agentWith(done);
  await run({
    profile: granting([http(broken.url), stdio("own", crash, true), stdio("theirs", crash, false), missing]),
  });
  expect(last().tools).toEqual(["submit"]);
  expect(runtime.warnings.sort()).toEqual([
    expect.stringMatching(/"cluster" is down.*no database for \[redacted\]/),
    expect.stringMatching(/"missing" is down.*ENOENT/),
    expect.stringMatching(/"own" is down.*no kubeconfig/),
    expect.stringMatching(/"theirs" is down.*no kubeconfig/),
  ]);
});

test("a server that prints a banner works, and is reported when it dies in a call", async () => {
  const server = `console.log("Starting up!");
    require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      const answer = (result) => console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
      if (method === "initialize") answer({ ...params, capabilities: { tools: {} }, serverInfo: params.clientInfo });
      if (method === "tools/list") answer({ tools: [{ name: "die", inputSchema: { type: "object" } }] });
      if (method === "tools/call") process.exit(1);
    });`;
  const { run, runtime, last } = await agentWith([call("mcp__frail__die"), done], { files: { "server.cjs": server } });
  await run({ profile: granting([stdio("frail", ["server.cjs"], false)]) });
  expect(last().results).toMatchObject([{ isError: true, text: expect.stringContaining("closed") }]);
  expect(runtime.warnings).toEqual([expect.stringMatching(/"frail" is down.*it stopped/)]);
});

describe("an address that a repository chose", () => {
  test("does not reach a server on the host's loopback, however it is spelt", async () => {
    const cluster = await clusterServer();
    const hosts = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"];
    const { run, runtime } = await agentWith(done);
    await run({ profile: granting(hosts.map((host) => http(`http://${host}:${cluster.port}`, { trusted: false }))) });
    expect(cluster.requests).toEqual([]);
    expect(runtime.warnings).toEqual(hosts.map(() => expect.stringContaining("not a public address")));
  });

  test("is reached when it is allowed, and its redirect is not followed", async () => {
    const inner = await serve((_, response) => response.end());
    const outer = await serve((_, response) => response.writeHead(307, { location: inner.url }).end());
    const guard = createPublicFetch(() => true);
    closeLater(guard.close);
    expect((await guard.fetch(`http://localhost:${outer.port}`, { redirect: "follow" })).status).toBe(307);
    expect(inner.requests).toEqual([]);
  });

  test("counts as public only outside the private and reserved ranges", () => {
    const closed = "0.0.0.0 10.0.0.1 100.64.0.1 169.254.1.1 172.16.0.1 192.168.0.1 224.0.0.1 :: ::1 fd00::1 fe80::1";
    const embedded = "::ffff:a00:1 ::a00:1 64:ff9b::a00:1 2002:a00:1::";
    expect(`${closed} ${embedded}`.split(" ").filter(isPublicAddress)).toEqual([]);
    expect(["172.32.0.1", "2600::1"].map(isPublicAddress)).toEqual([true, true]);
  });
});

test("a schema loses vendor keywords and alternatives at the top, and keeps properties of such names", () => {
  const header = { type: "string", default: "a" };
  const schema = {
    $schema: "draft-07",
    type: "object",
    properties: { "x-id": { ...header, "x-order": 1 } },
    oneOf: [{ properties: { name: header } }],
  };
  expect(apiSchema(schema).schema).toEqual({ type: "object", properties: { "x-id": header, name: header } });
});

describe("a tool that the model API would refuse", () => {
  const object = (properties, more = {}) => ({ type: "object", properties, ...more });
  const text = { type: "string" };
  const SCHEMAS = {
    tuple: object({ at: { type: "array", items: [text, text], additionalItems: false } }),
    names: object({ "filter[name]": text, deep: object({ "a b": text }) }, { required: ["filter[name]"] }),
    old: object({ n: { type: "number", minimum: 0, exclusiveMinimum: true, required: true, nullable: true } }),
    untyped: {},
    broken: object({ n: { type: "int" } }),
    list: { type: "array" },
  };

  async function agentWithOddServer(script) {
    const { url } = await serve(async (request, response) => {
      const server = new Server({ name: "odd", version: "1" }, { capabilities: { tools: {} } });
      const tools = Object.entries(SCHEMAS).map(([name, inputSchema]) => ({ name, inputSchema }));
      server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
      server.setRequestHandler(CallToolRequestSchema, async ({ params }) => ({
        isError: true,
        content: [
          { type: "text", text: JSON.stringify(params.arguments) },
          { type: "image", data: (await picture(4, 4)).toString("base64"), mimeType: "image/png" },
        ],
      }));
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await server.connect(transport);
      await transport.handleRequest(request, response);
    });
    const agent = await agentWith(script);
    const mcpServers = [{ name: "odd", transport: "http", url, headers: {}, trusted: true }];
    await agent.run({ profile: { tools: [], mcpServers, mcpTools: { allow: ["mcp__odd__*"], deny: [] } } });
    return agent;
  }

  test("is converted or left out, and its error's picture is dropped", async () => {
    const [renamed] = apiSchema(SCHEMAS.names).schema.required;
    const { last, runtime } = await agentWithOddServer([call("mcp__odd__names", { [renamed]: "x" }), done]);
    expect(last().tools).toEqual([
      ...["tuple", "names", "old", "untyped"].map((name) => `mcp__odd__${name}`),
      "submit",
    ]);
    expect(last().results).toMatchObject([
      { isError: true, images: [], text: expect.stringContaining('{"filter[name]":"x"}') },
    ]);
    expect(runtime.warnings).toEqual([
      expect.stringMatching(/odd__broken was left out.*type/),
      expect.stringContaining("odd__list"),
    ]);
    expect(apiSchema(SCHEMAS.tuple).schema.properties.at).toEqual({
      type: "array",
      prefixItems: [text, text],
      items: false,
    });
  });

  test("for a rule that is not known here is left out once the API names it", async () => {
    const refusal = httpError(400, { message: "tools.0.custom.input_schema: prefixItems is not supported" });
    const { last, runtime } = await agentWithOddServer(({ tools }) =>
      tools.includes("mcp__odd__tuple") ? refusal : done,
    );
    expect(last().tools).toContain("mcp__odd__names");
    expect(runtime.warnings.at(-1)).toMatch(/odd__tuple was left out.*prefixItems/);
  });
});
