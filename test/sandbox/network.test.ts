import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { afterEach, expect, test } from "@jest/globals";
import { findRule, parseRule } from "../../src/sandbox/network/allow-list.ts";
import { dialDirect, isPrivateAddress } from "../../src/sandbox/network/dial.ts";
import { tempDir } from "../support/folders.ts";
import { patiently, temporaryTree } from "../support/sandbox.ts";

/** Sends each argument to the proxy as a request line, and prints the statuses and the last line of each answer. */
const CLIENT = `
  import { connect } from "node:net";
  for (const line of process.argv.slice(2)) {
    const socket = connect(new URL(process.env.HTTP_PROXY).port, "127.0.0.1");
    const tunnelled = line.startsWith("CONNECT") ? "GET /tunnelled HTTP/1.0\\r\\n\\r\\n" : "";
    socket.write(line + " HTTP/1.0\\r\\nHost: forged.invalid\\r\\n\\r\\n" + tunnelled);
    const answer = (await socket.toArray()).join("").trim();
    console.log(answer.split(" ")[1], answer.split("\\n").at(-1));
  }`;

const cleanUp = [];
afterEach(async () => {
  for (const step of cleanUp.splice(0)) await step();
});

async function serve(answer = (request) => `saw ${request.url}`) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    response.end(answer(request));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  cleanUp.push(() => server.close().closeAllConnections());
  return { server, requests, port: server.address().port };
}

/** The operator has named a registry, so that the machine's own settings play no part. */
async function open({ hostEnv = {}, ...policy }) {
  const env = { PATH: process.env.PATH, npm_config_registry: "https://registry.invalid/", ...hostEnv };
  const box = await temporaryTree({ "client.mjs": CLIENT }, { policy: { ...policy, hostEnv: env } });
  cleanUp.push(box.close);
  const run = async (command) => (await box.tree.run(command, patiently())).output.trim();
  return { ...box, run, ask: async (...lines) => (await run(["node", "client.mjs", ...lines])).split("\n") };
}

test("the proxy passes what is allowed, and refuses and reports the rest", async () => {
  const [allowed, forbidden] = [await serve(), await serve()];
  const [yes, no] = [`127.0.0.1:${allowed.port}`, `127.0.0.1:${forbidden.port}`];
  const box = await open({ allowedHosts: [yes] });
  expect(await box.ask(`GET http://${yes}/a?b`, `CONNECT ${yes}`)).toEqual(["200 saw /a?b", "200 saw /tunnelled"]);
  expect(allowed.requests[0].headers.host).toBe(yes);
  const refused = `403 ${no} is not on the sandbox's allow-list. The operator can allow it by name.`;
  expect(await box.ask(`GET http://${no}/`, `CONNECT ${no}`, `GET http://${yes}@${no}/`)).toEqual(
    Array(3).fill(refused),
  );
  expect((await box.ask("CONNECT blocked.invalid:443", "GET /", "CONNECT [")).map((line) => line.slice(0, 3))).toEqual([
    "403",
    "400",
    "400",
  ]);
  expect(forbidden.requests).toEqual([]);
  expect(box.sandbox.blockedHosts()).toEqual([no, "blocked.invalid"]);
});

test("an allowed host that is down is a 502, and is not reported as blocked", async () => {
  const { server, port } = await serve();
  server.on("connection", (socket) => socket.destroy());
  const box = await open({ allowedHosts: [`127.0.0.1:${port}`] });
  expect(await box.ask(`GET http://127.0.0.1:${port}/`)).toEqual([expect.stringMatching(/^502 The host could not be/)]);
  expect(box.sandbox.blockedHosts()).toEqual([]);
});

test("the operator's registries are reached through the operator's proxy, whose password stays outside", async () => {
  const upstream = await serve();
  upstream.server.on("connect", (request, socket) => {
    upstream.requests.push(request);
    socket.resume().end(`HTTP/1.1 200 OK\r\n\r\ntunnel to ${request.url}`);
  });
  const home = tempDir();
  writeFileSync(join(home, ".npmrc"), `\uFEFF@acme:registry = "http://\${SCOPED}/npm/"\r\ncafile=${home}/ca.pem\r\n`);
  const damaged = "-----BEGIN CERTIFICATE-----\nb3du\n-----END CERTIFICATE-----";
  writeFileSync(join(home, "ca.pem"), [rootCertificates[0], damaged, "canary-key"].join("\n"));
  const http_proxy = `http://operator:canary%40password@127.0.0.1:${upstream.port}`;
  const box = await open({ hostEnv: { HOME: home, SCOPED: "scoped.invalid", http_proxy } });

  expect(
    await box.ask("CONNECT registry.invalid:443", "GET http://scoped.invalid/npm/x", "CONNECT other.invalid:443"),
  ).toEqual([
    "200 tunnel to registry.invalid:443",
    "200 saw http://scoped.invalid/npm/x",
    expect.stringMatching(/^403/),
  ]);
  const login = `Basic ${btoa("operator:canary@password")}`;
  expect(upstream.requests.map((request) => request.headers["proxy-authorization"])).toEqual([login, login]);
  const inside = await box.run("env; cat ~/.npmrc ~/.yarnrc*; tail -n 5 $NODE_EXTRA_CA_CERTS");
  expect(inside).toContain("@acme:registry=http://scoped.invalid/npm/");
  expect(inside.endsWith(rootCertificates[0].slice(-150))).toBe(true);
  expect(inside).not.toContain("canary");
});

test("npm reaches a registry on the operator's loopback", async () => {
  const registry = await serve(() =>
    JSON.stringify({ name: "p", "dist-tags": { latest: "1.2.3" }, versions: { "1.2.3": { version: "1.2.3" } } }),
  );
  const box = await open({ hostEnv: { npm_config_registry: `http://127.0.0.1:${registry.port}` } });
  expect(await box.run("npm view p version")).toBe("1.2.3");
});

test("a granted service is on the sandbox's loopback, and is not listed as the app's port", async () => {
  const { port } = await serve(() => "x".repeat(3_000_000));
  const box = await open({ services: [{ localPort: 5432, host: "127.0.0.1", port }] });
  const get = "fetch('http://localhost:5432').then((r) => r.text()).then((text) => console.log(text.length))";
  expect(await box.run(["node", "-e", get])).toBe("3000000");
  expect(await box.sandbox.listeningPorts()).toEqual([]);
});

test.each([
  ["Example.test", "example.test", 443, true],
  ["example.test", "example.test", 22, false],
  ["example.test", "a.example.test", 443, false],
  ["example.test:8443", "example.test", 443, false],
  ["*.example.test", "a.b.example.test", 80, true],
  ["*.example.test", "example.test", 443, false],
  ["*.example.test", "notexample.test", 443, false],
])("the rule %s for %s:%d is %s", (rule, host, port, allowed) => {
  expect(findRule([parseRule(rule)], { host, port }) !== undefined).toBe(allowed);
});

test("a name under a wildcard may not lead to a private address", async () => {
  const { port } = await serve();
  await expect(dialDirect({ host: "localhost", port }, true)).rejects.toMatchObject({ code: "EPRIVATE" });
  const addresses = ["10.1.2.3", "169.254.0.1", "::1", "::ffff:127.0.0.1", "fd00::1", "192.0.2.1", "2001:db8::1"];
  expect(addresses.filter((address) => !isPrivateAddress(address))).toEqual(["192.0.2.1", "2001:db8::1"]);
});
