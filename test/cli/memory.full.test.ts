import { execFile } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { findChromium } from "../../src/browser/launch.ts";
import { updateMemory } from "../../src/workspace/memory-ref.ts";
import { writeFiles } from "../support/folders.ts";
import { call } from "../support/model/index.ts";
import { shopFiles } from "../support/projects/index.ts";
import { builds, goesWell, walks, writeDelivery } from "../support/scripts/index.ts";
import { projectPath } from "../support/server-process.ts";
import { localProject } from "./local-project.ts";

test("in local mode, lessons reach the builder, and a run's proof guards once its branch is merged", async () => {
  const probe = call("probe", { command: "node -p \"require('./delivery.js').delivery(50)\"", output_includes: "0" });
  const scripts = { ...goesWell(), qa: walks([[probe]], ["passed", "not-checked"]) };
  const project = await localProject(
    { ...scripts, backend: builds("Add it", writeDelivery()) },
    shopFiles({ app: false }),
  );
  try {
    expect((await project.run(["remember", "Money is in cents."])).stdout).toContain("Remembered as L1");
    const { status, branch } = await project.json(["run", "Charge for delivery"]);
    const builder = project.model.requests.find(({ agent }) => agent === "backend");
    expect([status, builder.system]).toEqual(["success", expect.stringContaining("Money is in cents.")]);
    expect((await project.json(["memory"])).checks).toEqual([]);

    project.git("merge", branch);
    project.git("switch", "-c", "dearer");
    project.commit({ "delivery.js": "exports.delivery = (total) => (total > 50 ? 0 : 5);\n" });
    const review = await project.json(["review"]);
    expect(review).toMatchObject({
      status: "partial",
      standingChecks: [{ id: "S1", source: branch, outcome: "broken" }],
    });

    expect((await project.run(["forget", "s1"])).stdout).toBe("Forgot S1: Delivery is free at a total of 50\n");
    expect(await project.json(["memory"])).toMatchObject({ checks: [], lessons: [{ id: "L1", author: "maintainer" }] });
  } finally {
    await project.close();
  }
});

/** It counts the items that were added since it started, so a test sees whether it got a fresh one. */
const SERVER = `let items = 0;
require("node:http").createServer((request, response) => {
  if (request.url === "/add") return response.end(String(++items));
  if (request.url === "/news") return response.end("Real news");
  response.setHeader("content-type", "text/html");
  response.end(require("node:fs").readFileSync("page.html"));
}).listen(process.env.PORT, "127.0.0.1");`;
const PAGE = `<input id="name"><input id="user"><button id="in" onclick="sessionStorage.user = user.value">In</button>
<select><option>A</option><option>B</option></select><input type="checkbox"><button disabled>Off</button><p hidden>Gone</p>
<button id="add" onclick="confirm('Sure?') && fetch('/add').then((r) => r.text()).then((n) => { out.textContent = n + '   item'; location.hash = 'added'; })">Add</button>
<p id="out"></p><p id="news"></p><p id="who"></p>
<script>who.textContent = sessionStorage.user; fetch("/news").then((r) => r.text()).then((text) => { news.textContent = text; })</script>`;

const is = (that: string, target?: string, value?: string) => ({ action: "expect", that, target, value });
const adds = [{ action: "open", path: "/" }, { action: "click", target: "#add" }, is("text", "#out", "1 item")];
const WALKS = {
  'Adding shows "1 item" `${now}`': [...adds, is("url", undefined, "#added"), is("text", "#who", "kim")],
  "The controls work": [
    ...adds,
    { action: "resize", width: 400, height: 700 },
    { action: "type", target: "#name", text: 'a "b"' },
    { action: "press", key: "c" },
    { action: "select", target: "select", option: "B" },
    { action: "hover", target: "#add" },
    is("value", "#name", 'a "b"c'),
    is("unchecked", "[type=checkbox]"),
    { action: "click", target: "[type=checkbox]" },
    is("checked", "[type=checkbox]"),
    ...[is("count", "button", "3"), is("hidden", "text=Gone"), is("visible", "input"), is("in-viewport", "#add")],
    ...[is("disabled", "text=Off"), is("enabled", "#add")],
  ],
  "News can be empty": [
    { action: "open", path: "/", intercept: { match: "/news", mode: "respond", body: "None" } },
    is("text", undefined, "None"),
  ],
  "A probe": [{ action: "command", command: "true", exitCode: 0, outputIncludes: "" }],
};

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

test("the exported flows pass under Playwright's own runner, and fail when the page breaks", async () => {
  const executablePath = await findChromium(process.env.ORCHESTRATE_BROWSER, process.env.PATH);
  const login = `[{ open: / }, { type: "\${SHOP_USER}", into: "#user" }, { click: "#in" }]`;
  const project = await localProject(
    {},
    {
      "server.js": SERVER,
      "page.html": PAGE,
      "package.json": JSON.stringify({ devDependencies: { playwright: "*" } }),
      ".github/orchestrate.yml": `app: { login: ${login} }`,
      "playwright.config.mjs": `export default ${JSON.stringify({ use: { launchOptions: { executablePath } } })};`,
    },
  );
  try {
    expect((await project.run(["flows", "export"])).stderr).toContain(
      "There is no standing check that uses only a browser.",
    );
    const checks = Object.entries(WALKS).map(([criterion, steps], index) => {
      return { id: `S${index + 1}`, criterion, steps, source: "#2", files: [] };
    });
    const access = { remote: { url: project.root }, author: { name: "a", email: "a@example.com" }, redact: String };
    await updateMemory({ ...access, hostEnv: process.env }, (memory) => Object.assign(memory, { checks }));
    expect((await project.run(["flows", "export"])).stdout).toMatch(/Wrote 3 tests to flows.*\nLeft out.*: S4\./);

    symlinkSync(projectPath("node_modules"), join(project.root, "node_modules"));
    const PORT = String(await freePort());
    const app = { PORT, APP_URL: `http://127.0.0.1:${PORT}`, APP_COMMAND: "node server.js", SHOP_USER: "kim" };
    const options = { cwd: project.root, env: { PATH: process.env.PATH, HOME: project.dir, ...app } };
    const playwright = (...args: string[]) =>
      new Promise((resolve) => {
        const command = ["node_modules/playwright/cli.js", "test", "--reporter=line", ...args];
        execFile(process.execPath, command, options, (_, stdout, stderr) => resolve(stdout + stderr));
      });
    expect(await playwright()).toContain("3 passed");
    writeFiles(project.root, { "page.html": PAGE.replace("item", "thing") });
    expect(await playwright("--grep", "S1")).toContain("1 failed");
  } finally {
    await project.close();
  }
});
