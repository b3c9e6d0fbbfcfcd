import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { afterEach, expect, test } from "@jest/globals";
import { tempDir } from "../support/folders.ts";
import { patiently, temporaryTree } from "../support/sandbox.ts";

/** Posts to each address with each kind of client, and prints what comes back. It has to end by itself. */
const CLIENT = `
  import { once } from "node:events";
  import http from "node:http";
  import https from "node:https";
  import { text } from "node:stream/consumers";
  // Frameworks touch this before any request is made.
  class Sealed extends Headers {}
  const own = http.createServer((request, response) => request.pipe(response)).listen(4000);
  await once(own, "listening");
  const body = "x".repeat(300_000);
  const answerOf = async (request) => text((await once(request.end(body), "response"))[0]);
  const moduleOf = (url) => (url.startsWith("https") ? https : http);
  const clients = {
    fetch: (url) => fetch(url, { method: "POST", body }).then((answer) => answer.text()),
    plain: (url) => answerOf(moduleOf(url).request(url, { method: "POST" })),
    agent: (url) => answerOf(moduleOf(url).request(url, { method: "POST", agent: new (moduleOf(url).Agent)({ keepAlive: true }) })),
    asking: (url) => answerOf(http.request(process.env.http_proxy, { method: "POST", path: url })),
  };
  for (const [name, url] of process.argv.slice(2).map((line) => line.split(" "))) {
    console.log(await clients[name](url).then((got) => (got === body ? "echoed" : got.trim()), (error) => error.message));
  }
  own.close().closeAllConnections();`;

const cleanUp = [];
afterEach(async () => {
  for (const step of cleanUp.splice(0)) await step();
});

/** Clients go round the proxy for 127.0.0.1, so this takes another loopback address. */
async function echoing(server): Promise<string> {
  await once(server.on("request", (request, response) => request.pipe(response)).listen(0, "127.0.0.2"), "listening");
  server.keepAliveTimeout = 0;
  cleanUp.push(() => server.close().closeAllConnections());
  return `127.0.0.2:${server.address().port}`;
}

function certificate() {
  const dir = tempDir();
  const request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=staging";
  execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.2"], {
    cwd: dir,
    stdio: "pipe",
  });
  const path = join(dir, "cert.pem");
  return { path, key: readFileSync(join(dir, "key.pem")), cert: readFileSync(path) };
}

async function open(allowedHosts: string[], env = {}) {
  const hostEnv = { PATH: process.env.PATH, npm_config_registry: "https://registry.invalid/", ...env };
  const box = await temporaryTree({ "client.mjs": CLIENT }, { policy: { allowedHosts, hostEnv } });
  cleanUp.push(box.close);
  const options = patiently({ env: { NODE_OPTIONS: "--no-deprecation" } });
  const ask = async (lines: string[]) => {
    const { output, ok } = await box.tree.run(["node", "client.mjs", ...lines], options);
    return ok ? output.trim().split("\n") : [output];
  };
  return { ask, blocked: box.sandbox.blockedHosts };
}

const each = (clients: string[], urls: string[]) => clients.flatMap((name) => urls.map((url) => `${name} ${url}`));

test("Node's HTTP clients reach granted hosts and the sandbox's own servers, and still check certificates", async () => {
  const trusted = certificate();
  const servers = [createServer(), createSecureServer(trusted), createSecureServer(certificate())];
  const [plain, secure, forged] = await Promise.all(servers.map(echoing));
  const box = await open([plain, secure, forged], { NODE_EXTRA_CA_CERTS: trusted.path });
  const clients = ["fetch", "plain", "agent", "asking"];
  const lines = [
    ...each(clients, [`http://${plain}`, `https://${secure}`]),
    ...each(["fetch", "plain"], ["http://localhost:4000", "http://127.0.0.1:4000", "http://[::1]:4000"]),
  ];

  expect(await box.ask([...lines, ...each(clients, [`https://${forged}`])])).toEqual([
    ...lines.map(() => "echoed"),
    "fetch failed",
    ...Array(3).fill(expect.stringMatching(/self.signed certificate|certificate signature/)),
  ]);
  expect(box.blocked()).toEqual([]);
});

test("with no host granted, each one that Node asks for is named, except in a check for updates", async () => {
  const box = await open([]);
  const updates = "fetch https://news.invalid/-/package/next/dist-tags";

  expect(
    await box.ask(["fetch https://a.invalid", "plain http://b.invalid", "agent https://c.invalid", updates]),
  ).toEqual([
    "fetch failed",
    expect.stringContaining("b.invalid is not on the sandbox's allow-list"),
    expect.stringContaining("c.invalid is not on the sandbox's allow-list"),
    "fetch failed",
  ]);
  expect(box.blocked()).toEqual(["a.invalid", "b.invalid", "c.invalid"]);
});
