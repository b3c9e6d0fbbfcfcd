import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { afterEach, expect, test } from "@jest/globals";
import { startApp } from "../../src/testbed/app/start.ts";
import { temporaryTree } from "../support/sandbox.ts";
import { sh } from "./writer.ts";

let made: Awaited<ReturnType<typeof temporaryTree>>;
afterEach(() => made.close());

function start(recipe = {}) {
  const defaults = { directory: ".", services: [], setup: [], dev: ["npm run dev"], env: {} };
  const patient = { startTimeoutMs: 200_000, commandTimeoutMs: 200_000 };
  const workspace = { sandbox: made.sandbox, scratch: () => made.sandbox.scratch(made.source) };
  return startApp(workspace, { ...defaults, ...patient, ...recipe }, new AbortController().signal);
}

const get = (app, path = "") =>
  sh(app.tree, `node -e 'fetch("${app.url}${path}").then(async (r) => console.log(await r.text()))'`);

test("the example app installs, passes its checks and serves its page and its API", async () => {
  const dir = fileURLToPath(new URL("../../examples/tasks", import.meta.url));
  made = await temporaryTree();
  cpSync(dir, made.dir, { recursive: true, filter: (path) => !path.endsWith("node_modules") });
  execFileSync("npm", ["ci", "--no-audit", "--ignore-scripts", "--include=dev"], { cwd: made.dir });
  await sh(made.tree, "npm run check; npm test");
  const app = await start();
  expect(app.url).toBe("http://localhost:3000/");
  expect(await get(app, "src/app.tsx")).toContain("NewTaskForm");
  expect(JSON.parse(await get(app, "api/tasks"))).toHaveLength(5);
  await app.stop();

  const vite = await start({ dev: ["npx vite --base /shop/ --logLevel silent"] });
  expect(vite.url).toBe("http://localhost:5173/shop/");
  expect(await get(vite)).toContain("<title>Tasks</title>");
});

test("set-up waits for a PostgreSQL that starts inside the sandbox", async () => {
  made = await temporaryTree();
  const programs = "PATH=$(echo /usr/lib/postgresql/*/bin | tr ' ' :):$PATH";
  const psql = `${programs} psql -h 127.0.0.1 -U app postgres -Atc`;
  const app = await start({
    services: [`${programs}; initdb --no-sync -U app -A trust .db && exec postgres -D .db -k /tmp`],
    setup: [`${psql} "create table pages as select 'Seeded' as text"`, `${psql} 'table pages' > index.html`],
    dev: [],
    staticDir: ".",
  });
  expect(await get(app)).toBe("Seeded");
  await app.stop();
  expect(await made.sandbox.listeningPorts()).toEqual([]);
});
