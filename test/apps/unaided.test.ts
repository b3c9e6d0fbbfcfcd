import { afterEach, expect, test } from "@jest/globals";
import { type AppProject, appProject, GREEN, page, pixelAt, settings, stepsOf } from "./app-project.ts";

const serve = (port, handler) =>
  `require("node:http").createServer((request, response) => ${handler}).listen(${port});`;
const LIST = `${page(GREEN)}<p id="items">Loading…</p>
  <script>fetch("/api/items").then((answer) => answer.json()).then((json) => (items.textContent = json))</script>`;
/** A client that answers every path with its page, as a front-end dev server does, and refuses to start under CI. */
const TWO_SERVERS = {
  "client/server.js": `if (process.env.CI) throw new Error("Not under CI");
    process.stdin.resume().on("end", () => process.exit());
    ${serve(5173, `response.setHeader("content-type", "text/html; charset=utf-8").end(${JSON.stringify(LIST)})`)}`,
  "backend/server.js": serve(3000, '(console.log("API", request.url), response.end(`"Milk"`))'),
};
const dev = ["cd backend && node server.js", "cd client && node server.js"];

let project: AppProject;
afterEach(() => project.close());

test("a client reaches its backend through app.proxy, and the checks and tests run too", async () => {
  const commands = { dev, check: "node --check client/server.js", test: "test $CI = true" };
  project = appProject({ ...TWO_SERVERS, ...settings({ commands, app: { proxy: { "/api": "3000/v1" } } }) });
  const run = await project.passing();
  expect(run.log).toContain("API /v1/items");
  expect(stepsOf(run).slice(-2)).toEqual([`check: ${commands.check}`, `test: ${commands.test}`]);
  expect(await pixelAt(run.screenshot)).toEqual(GREEN);
});

test("a page that stays loading and a test that lacks its browser each fail, with their cause", async () => {
  const test = 'echo "browserType.launch: Executable doesn\'t exist at /cache/ms-playwright"; exit 1';
  project = appProject({ ...TWO_SERVERS, ...settings({ commands: { dev, test } }) });
  const { status, run } = await project.json();
  expect(run.failures).toEqual([
    {
      code: "route-failed",
      message: expect.stringMatching(/still says "Loading…".*not valid JSON/),
      remedy: expect.stringContaining("`app.proxy`"),
    },
    { code: "test-failed", message: expect.stringContaining("status 1"), remedy: expect.stringContaining("browser") },
  ]);
  expect(status).toBe(1);
});

test("a page whose own request fails is not ready, and a blocked font's hosts are named", async () => {
  const font = '<link rel="stylesheet" href="https://fonts.googleapis.com/css2?family=Inter">';
  project = appProject({
    "index.html": `${page(GREEN)}${font}<img src="/gone.png"><script>fetch("/api/items")</script>`,
  });
  const { stdout } = await project.start().ended;
  expect(stdout).toMatch(/error: The route \/ depends on GET \S+\/api\/items, which gave 404\./);
  expect(stdout).toContain("adds fonts.googleapis.com,fonts.gstatic.com to ORCHESTRATE_ALLOWED_HOSTS");
});
