import { randomUUID } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "@jest/globals";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { findChromium } from "../../src/browser/launch.ts";
import { call, together } from "../support/model/index.ts";
import { agentWith, closeLater, done, serve } from "./harness.ts";

const packages = realpathSync(new URL("../../node_modules", import.meta.url));
const everything = [join(packages, "@modelcontextprotocol/server-everything/dist/index.js"), "stdio"];
const granting = (server) => ({ tools: [], mcpServers: [server], mcpTools: { allow: ["mcp__*"], deny: [] } });
const stdio = (name, args, trusted) => ({
  name,
  transport: "stdio",
  command: "node",
  args,
  env: { GIVEN: "yes" },
  trusted,
});

async function everythingOverHttp() {
  const { server, cleanup } = createServer();
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await server.connect(transport);
  closeLater(async () => {
    cleanup(transport.sessionId);
    await server.close();
  });
  const { url } = await serve((request, response) => transport.handleRequest(request, response));
  return { name: "all", transport: "http", url, headers: {}, trusted: true };
}

test.each([
  ["on the host", async () => stdio("all", everything, true)],
  ["in the sandbox", async () => stdio("all", everything, false)],
  ["over Streamable HTTP", everythingOverHttp],
])("the protocol's reference server %s gives text, images and errors", async (_, server) => {
  const calls = [
    call("mcp__all__get-sum", { a: 2, b: 3 }),
    call("mcp__all__get-tiny-image"),
    call("mcp__all__get-sum"),
  ];
  const { run, last, runtime } = await agentWith([together(...calls), done], { policy: { toolchains: [packages] } });
  await run({ profile: granting(await server()) });
  expect(runtime.warnings).toEqual([]);
  expect(last().results).toMatchObject([
    { isError: false, text: expect.stringContaining("5") },
    { images: [expect.anything()] },
    { isError: true },
  ]);
});

test.each([true, false])(
  "a stdio server (trusted: %s) gets its own variables, and not the operator's",
  async (trusted) => {
    const hostEnv = { ...process.env, CANARY_KEY: "canary" };
    const { run, last, runtime } = await agentWith([call("mcp__all__get-env"), done], {
      policy: { toolchains: [packages], hostEnv },
    });
    runtime.hostEnv = hostEnv;
    await run({ profile: granting(stdio("all", everything, trusted)) });
    const env = JSON.parse(last().results[0].text);
    expect(env).toMatchObject({ GIVEN: "yes" });
    expect(env).not.toHaveProperty("CANARY_KEY");
    expect(env.HOME === process.env.HOME).toBe(trusted);
  },
);

test("Playwright's server, in the sandbox, opens a page and takes a screenshot", async () => {
  const browser = await findChromium(process.env.ORCHESTRATE_BROWSER, process.env.PATH);
  const args = [
    join(packages, "@playwright/mcp/cli.js"),
    "--headless",
    "--isolated",
    "--no-sandbox",
    "--timeout-action",
    "200000",
    "--timeout-navigation",
    "200000",
    "--executable-path",
    browser,
  ];
  // Debian's browser is in the sandbox already, but its launcher needs its settings. Playwright's own is elsewhere.
  const needed = browser.startsWith("/usr/") ? "/etc/chromium.d" : dirname(browser);
  const toolchains = [packages, needed].filter(existsSync);
  const script = [
    call("mcp__web__browser_navigate", { url: "data:text/html,<h1>Oak shelf</h1>" }),
    together(call("mcp__web__browser_snapshot"), call("mcp__web__browser_take_screenshot", { type: "png" })),
    done,
  ];
  const { run, last, runtime } = await agentWith(script, { policy: { toolchains } });
  await run({ profile: granting(stdio("web", args, false)) });
  expect(runtime.warnings).toEqual([]);
  expect(last().results).toMatchObject([
    { text: expect.stringContaining('heading "Oak shelf"') },
    { images: [expect.anything()] },
  ]);
});
