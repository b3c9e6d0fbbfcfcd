import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "@jest/globals";
import { writeFiles } from "../support/folders.ts";
import { git } from "../support/git.ts";
import { type AppProject, appProject, GREEN, page, pixelAt, RED, settings, stepsOf } from "./app-project.ts";

const PASSWORD = "correct horse+battery";
const secret = (name) => `\${${name}}`;

const SERVER = `
require("node:http").createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  const send = (status, body, headers) => response.writeHead(status, { "content-type": "text/html", ...headers }).end(body);
  console.log("GET " + pathname + " " + (searchParams.get("password") ?? ""));
  if (pathname === "/") return send(200, require("node:fs").readFileSync("home.html"));
  if (pathname === "/broken") return console.error("TypeError: orders is not iterable"), send(500, "Sorry");
  if (pathname === "/crashed") return send(200, "<vite-error-overlay>Failed to resolve import</vite-error-overlay>");
  if (pathname === "/login" && searchParams.get("password") === process.env.PASSWORD)
    return send(302, "", { location: "/orders", "set-cookie": "user=1" });
  if (pathname === "/login") return send(200, '<form><input name="password" type="password"><button>Sign in</button></form>');
  if (pathname === "/orders" && !request.headers.cookie) return send(302, "", { location: "/login" });
  if (pathname === "/orders") return send(200, ${JSON.stringify(page(GREEN, "Orders"))});
  send(404, "Not found");
}).listen(3000);
`;
const SHOP = { "server.js": SERVER, "home.html": page(RED) };
const LOGIN = [{ open: "/login" }, { type: secret("TEST_PASSWORD"), into: "input" }, { click: "button" }];

let project: AppProject;
afterEach(() => project.close());

describe("an app that works", () => {
  test("is shown as the working tree has it, which stays as it was", async () => {
    project = appProject({ ...SHOP, "old.txt": "", ".gitignore": ".env\n" });
    git(project.root, "add", "--all");
    git(project.root, "commit", "-m", "Start");
    const setup = ["test ! -e old.txt && test ! -e .env", "'./new é.sh'"];
    writeFiles(project.root, {
      ...settings({ commands: { install: "touch installed" }, app: { setup } }),
      "new é.sh": { executable: "#!/bin/sh\ntest -e installed && touch seeded" },
      "home.html": page(GREEN),
      "old.txt": null,
      ".env": "KEY=1",
      ".nvmrc": "8",
    });
    project.env.ORCHESTRATE_MICROMAMBA = "none";
    const before = project.contents();

    const { status, stdout, stderr } = await project.start([], join(project.root, ".github")).ended;

    expect(stderr.trimEnd().split("\n")).toEqual([
      "Installing  touch installed",
      ...setup.map((command) => `Setting up  ${command}`),
      "Starting    node server.js",
      "Opening     http://localhost:3000/",
    ]);
    expect(stdout).toContain("note: Git ignores .env, so a run does not have it.");
    expect(stdout).toContain(`note: The repository asks for Node 8, and the sandbox has ${process.version}.`);
    expect(stdout).not.toContain("blocked");
    expect(stdout).toMatch(/The app is ready for a run\.\n$/);
    expect(status).toBe(0);
    expect(await pixelAt(/^Screenshot {2}(.+)$/m.exec(stdout)[1])).toEqual(GREEN);
    expect(project.contents()).toEqual(before);
    expect(project.leftovers()).toEqual([]);
  });

  test("can be a static folder, with no settings and no commit", async () => {
    project = appProject({ "public/index.html": page(GREEN) });
    const { run, staticDir } = await project.json();
    expect(staticDir).toBe("public");
    expect(run).toMatchObject({ ok: true, failures: [], notes: [], blockedHosts: [] });
    expect(stepsOf(run)).toEqual(["dev: serve public", `open: ${run.url}`]);
    expect(await pixelAt(run.screenshot)).toEqual(GREEN);
  });

  test("can be two processes in a sub-folder, of which the one with the pages is shown", async () => {
    const serve = (port, body) => `require("node:http").createServer(async (_, out) => ${body}).listen(${port});`;
    const ask = 'const ask = () => fetch("http://127.0.0.1:4000").then((answer) => answer.json(), ask);';
    project = appProject({
      ...settings({
        commands: { dev: ["node ../api/api.js", "node client.js"] },
        app: { directory: "apps/web", env: { HOME_PAGE: page(GREEN) } },
      }),
      "apps/api/api.js": serve(4000, "out.end(JSON.stringify(process.env.HOME_PAGE))"),
      "apps/web/client.js": ask + serve(5000, 'out.setHeader("content-type", "text/html").end(await ask())'),
    });
    const run = await project.passing();
    expect(run.url).toBe("http://localhost:5000/");
    expect(await pixelAt(run.screenshot)).toEqual(GREEN);
  });

  test("is logged in to with a granted secret, which no output shows", async () => {
    const app = { env: { PASSWORD: secret("TEST_PASSWORD") }, routes: ["/orders"] };
    const login = [{ open: secret("LOGIN_PAGE:-/login") }, ...LOGIN.slice(1)];
    project = appProject({ ...SHOP, ...settings({ app: { ...app, login } }) });
    project.grant({ secrets: { TEST_PASSWORD: PASSWORD } });
    const { run, stdout, stderr } = await project.json();
    expect(run).toMatchObject({ ok: true, notes: [], blockedHosts: [] });
    expect(run.steps.map(({ name }) => name)).toEqual(["dev", "login", "open"]);
    expect(run.log).toContain("GET /login [redacted]");
    expect(stdout + stderr).not.toContain("horse");
    expect(await pixelAt(run.screenshot)).toEqual(GREEN);
  });
});

describe("a failure comes with the log and the setting that would help", () => {
  test("a route that gives 404 or 500, shows an error screen, or is behind a login", async () => {
    project = appProject({
      ...SHOP,
      ...settings({ app: { routes: ["/", "/gone", "/broken", "/crashed", "/orders"] } }),
    });
    const { status, stdout } = await project.start().ended;
    expect(stdout.match(/^error: .*/gm)).toEqual([
      expect.stringMatching(/The route \/gone gives 404\. .*`app\.routes` or `app\.url`/),
      expect.stringMatching(/The route \/broken gives 500\. .*`app\.setup` or `app\.env`/),
      expect.stringMatching(/The route \/crashed shows an error screen: "Failed to resolve import"\. .*`app\.env`/),
      expect.stringMatching(/The route \/orders redirects to a login page, \/login\. .*`app\.login`/),
    ]);
    expect(stdout).toContain("  TypeError: orders is not iterable");
    expect(stdout).not.toContain("ready");
    expect(status).toBe(1);
    expect(await pixelAt(/^Screenshot {2}(.+)$/m.exec(stdout)[1])).toEqual(RED);
  });

  test("a login whose secret is granted to another repository", async () => {
    project = appProject({ ...SHOP, ...settings({ app: { env: { PASSWORD }, login: LOGIN } }) });
    project.grant({ secrets: { TEST_PASSWORD: PASSWORD } }, "local/other");
    const { status, run } = await project.json();
    expect(run.failures).toEqual([
      {
        code: "login-failed",
        message: expect.stringContaining("password"),
        remedy: expect.stringContaining("app.login"),
      },
    ]);
    expect(run.notes).toEqual([expect.stringContaining("No secret TEST_PASSWORD is granted to local/shop")]);
    expect(run.log).toContain(`GET /login ${secret("TEST_PASSWORD")}`);
    expect(status).toBe(1);
  });

  const failing = "echo $((6 * 7)) is the cause; exit 3";
  test.each([
    ["install-failed", { commands: { install: failing } }, "The install command", "`commands.install`"],
    ["app-setup-failed", { app: { setup: failing } }, "The set-up command", "`app.setup`"],
    ["app-not-started", { commands: { dev: failing } }, "The app did not start", "`commands.dev`"],
  ])("%s", async (code, chosen, message, remedy) => {
    project = appProject({ ...SHOP, ...settings(chosen) });
    const { status, run } = await project.json();
    expect(run).toMatchObject({
      ok: false,
      url: null,
      screenshot: null,
      failures: [{ code, message: expect.stringContaining(message), remedy: expect.stringContaining(remedy) }],
      log: expect.stringContaining("42 is the cause"),
    });
    expect(run.steps.at(-1).detail).toBe(failing);
    expect(status).toBe(1);
  });

  test("a host that was blocked is named, and a granted host and service are reached", async () => {
    const reached = [];
    const servers = ["host", "service", "other"].map((name) =>
      createServer((_, response) => response.end(String(reached.push(name)))).listen(0, "127.0.0.1"),
    );
    await Promise.all(servers.map((server) => once(server, "listening")));
    const [host, service, other] = servers.map((server) => server.address().port);
    const viaProxy = `require("node:http").get(process.env.http_proxy, { path: process.argv[2] }, (answer) =>
      process.exit(answer.statusCode === 200 ? 0 : 1));`;
    const setup = [
      `node get.js http://127.0.0.1:${host}/`,
      "node -e 'fetch(`http://127.0.0.1:15432`)'",
      `node get.js http://127.0.0.1:${other}/`,
    ];
    project = appProject({ ...SHOP, "get.js": viaProxy, ...settings({ app: { setup } }) });
    project.grant({
      hosts: [`127.0.0.1:${host}`],
      services: [{ host: "127.0.0.1", port: service, local_port: 15432 }],
    });
    const { stdout } = await project.start().ended;
    for (const server of servers) server.close();
    expect(stdout).toContain(`note: The sandbox blocked 127.0.0.1:${other}. The operator can grant`);
    expect(reached).toEqual(["host", "service"]);
  });
});

describe("nothing is started", () => {
  test("with an error in the settings", async () => {
    project = appProject({ ...SHOP, ...settings({ app: { directory: "wbe" } }) });
    expect(await project.json()).toMatchObject({ status: 1, stderr: "", run: null, errors: [expect.anything()] });
  });

  test("with no app, or outside a repository", async () => {
    project = appProject({ "README.md": "A library" });
    expect((await project.json()).run.failures).toMatchObject([
      { code: "no-app", remedy: expect.stringContaining("`commands.dev`") },
    ]);
    writeFiles(project.root, Object.fromEntries([..."abcd"].map((name) => [`${name}/package.json`, "{}"])));
    expect((await project.json()).run.failures[0].remedy).toContain("Set app.directory");
    rmSync(join(project.root, ".git"), { recursive: true });
    expect(await project.json()).toMatchObject({ status: 1, run: { failures: [{ code: "not-a-repository" }] } });
  });
});

test("Ctrl-C stops the check, which still reports and cleans up", async () => {
  project = appProject(settings({ commands: { dev: "sleep 1000" } }));
  const { child, ended } = project.start(["--json"]);
  await once(child.stderr, "data");
  child.kill("SIGINT");
  const { status, stdout } = await ended;
  expect(JSON.parse(stdout).run).toMatchObject({ ok: false, failures: [{ code: "cancelled" }] });
  expect(status).toBe(1);
  expect(project.leftovers()).toEqual([]);
});

test("a host whose look-up failed in the log is named", async () => {
  const dev = "echo 'Error: getaddrinfo EAI_AGAIN staging.example.com.'; exit 1";
  project = appProject(settings({ commands: { dev } }));
  expect((await project.json()).run.notes).toEqual([expect.stringMatching(/^staging\.example\.com could not be/)]);
});
