import { afterAll, afterEach, beforeAll, expect, test } from "@jest/globals";
import type { RunningApp } from "../../src/testbed/app/recipe.ts";
import { startApp } from "../../src/testbed/app/start.ts";
import { type TemporaryWorkspace, temporaryWorkspace } from "../support/git.ts";
import { sh } from "./writer.ts";

const SERVER = `
const [kind, port, host = "127.0.0.1"] = process.argv.slice(2);
require("node:http").createServer((request, response) => {
  if (kind === "api") return response.writeHead(404, { "content-type": "text/html" }).end("Cannot GET");
  if (kind === "login" && request.url === "/") return response.writeHead(302, { location: "/login/" }).end();
  if (kind === "shop" && !request.url.startsWith("/shop")) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": "text/html" }).end("<h1>" + (process.env.GREETING ?? kind));
}).listen(port, host, () => kind === "shop" && console.log("Ready on http://0.0.0.0:" + port + "/shop."));
`;

let made: TemporaryWorkspace;
let app: RunningApp;
beforeAll(async () => {
  made = await temporaryWorkspace({
    "server.js": SERVER,
    "web/site/index.html": "Home",
    "web/site/é b/index.html": "Sub",
  });
});
afterEach(() => app?.stop());
afterAll(() => made.close());

async function start(recipe, signal = new AbortController().signal) {
  const defaults = { directory: ".", services: [], setup: [], dev: [], env: {} };
  app = await startApp(
    made.workspace,
    { ...defaults, startTimeoutMs: 120_000, commandTimeoutMs: 120_000, ...recipe },
    signal,
  );
  return app;
}

const get = (url) =>
  sh(app.tree, `node -e 'fetch("${url}").then(async (r) => console.log(r.status + " " + await r.text()))'`);

test("finds a silent server on IPv6 by its port, and frees the port for the next start", async () => {
  for (const GREETING of ["first", "second"]) {
    await start({ dev: ["node server.js page 4100 ::1"], env: { GREETING } });
    expect(app.url).toBe("http://localhost:4100/");
    expect(await get("http://[::1]:4100/")).toBe(`200 <h1>${GREETING}`);
    await app.stop();
    expect(await made.workspace.sandbox.listeningPorts()).toEqual([]);
  }
});

test("an app that has moved since its last start is found where it is now", async () => {
  const { address: lastAddress } = await start({ dev: ["node server.js page 4100"] });
  expect(lastAddress).toEqual({ url: "http://localhost:4100/", servesPages: true, ports: [4100] });
  await app.stop();
  await start({ dev: ["node server.js api 4100", "sleep 1; node server.js page 4101"], lastAddress });
  expect(app.url).toBe("http://localhost:4101/");
});

test("takes the base path from the output, but not from a redirect to a login page", async () => {
  expect((await start({ dev: ["node server.js shop 4100"] })).url).toBe("http://localhost:4100/shop/");
  await app.stop();
  expect((await start({ dev: ["node server.js login 4100"] })).url).toBe("http://localhost:4100/");
});

test("chooses the client, though a service with pages and the API were up before it", async () => {
  await start({
    services: ["node server.js page 4000"],
    dev: [
      "echo API at http://localhost:4100; node server.js api 4100",
      "until (: < /dev/tcp/127.0.0.1/4100) 2>/dev/null; do sleep 0.1; done; node server.js page 4200",
    ],
  });
  expect(app.url).toBe("http://localhost:4200/");
});

test("set-up is tried again while the database refuses, and leaves the real tree alone", async () => {
  await start({
    services: ["node server.js api 4000"],
    setup: ["test -e tried || { touch tried; echo 'the database system is starting up'; exit 1; }", "echo seeded"],
    dev: ["node server.js api 4100"],
    url: "localhost:4100/v1",
  });
  expect(app.url).toBe("http://localhost:4100/v1/");
  expect(app.log()).toContain("$ echo seeded\nseeded");
  expect(await made.workspace.tree.stat("tried")).toBeUndefined();
});

test("serves a static folder, and nothing above it", async () => {
  await start({ directory: "web", staticDir: "site" });
  expect(await get(app.url)).toBe("200 Home");
  expect(await get(`${app.url}é b`)).toBe("200 Sub");
  expect(await get(`${app.url}..%2f..%2fserver.js`)).toBe("404 Not found");
  expect(await get(`${app.url}%zz%00`)).toBe("404 Not found");
});

// With no time limit to speak of, these end only if the failure itself is noticed.
test.each([
  [{ dev: ["sleep 9999", "echo No module; exit 3"] }, "app-not-started", "commands.dev", "No module"],
  [{ dev: ["true"], setup: ["echo Bad SQL; false"] }, "app-setup-failed", "app.setup", "Bad SQL"],
  [{ dev: ["sleep 9999"], services: ["echo No data; false"] }, "app-setup-failed", "app.services", "No data"],
  [{ dev: ["sleep 9999"], startTimeoutMs: 1 }, "app-not-started", "app.start_timeout_seconds", "$ sleep"],
  [{ dev: ["sleep 9999"], url: "http://localhost:4100", startTimeoutMs: 1 }, "app-not-started", "app.url", "$ sleep"],
  [{ staticDir: "dist", setup: ["echo Built"] }, "app-not-started", "app.setup", "Built"],
])("%j fails with its log and the setting that would help", async (recipe, code, setting, log) => {
  await expect(start({ startTimeoutMs: 9_999_000, ...recipe })).rejects.toMatchObject({
    code,
    remedy: expect.stringContaining(setting),
    log: expect.stringContaining(log),
  });
});

test("a server that is already at the address is not taken for the app", async () => {
  const recipe = { dev: ["node server.js page 4100"], url: "http://localhost:4100" };
  await start(recipe);
  await expect(start(recipe)).rejects.toThrow("Another server already answers");
});

test("a recipe that cannot work is refused", async () => {
  await expect(start({})).rejects.toThrow("No command is known");
  await expect(start({ dev: ["true"], directory: "nowhere" })).rejects.toThrow("nowhere does not exist");
  await expect(start({ dev: ["true"], url: "ftp://x" })).rejects.toThrow("is not a web address");
});

test("cancelling ends the start with the run's reason", async () => {
  const run = new AbortController();
  const starting = start({ dev: ["touch .agent-memory/up; sleep 9999"] }, run.signal).catch((error) => error);
  await sh(made.workspace.tree, "until test -e .agent-memory/up; do sleep 0.05; done");
  run.abort(new Error("Cancelled"));
  expect((await starting).message).toBe("Cancelled");
});

test("a crash under a watcher ends the wait, and a write outside the tree is named", async () => {
  const write = `node -e 'fs.mkdirSync("/etc/shop", { recursive: true })'`;
  const dev = [`${write}; echo '[nodemon] app crashed - waiting for file changes before starting...'; sleep 1000`];
  await expect(start({ dev, startTimeoutMs: 3_600_000 })).rejects.toMatchObject({
    code: "app-not-started",
    message: expect.stringMatching(/crashed with "Error: E\w+: .*mkdir/),
    remedy: expect.stringContaining("It writes to /etc/shop"),
  });
});

test("a crashed server is waited for while a second process may mend it", async () => {
  await start({ dev: ["echo 'Failed running server.js'; sleep 1; node server.js page 4100", "sleep 1000"] });
  expect(app.url).toBe("http://localhost:4100/");
});
