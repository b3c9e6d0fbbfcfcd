import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, expect, test } from "@jest/globals";
import sharp from "sharp";
import { writeFiles } from "../support/folders.ts";
import { type AppProject, appProject, GREEN, page, pixelAt, settings, stepsOf } from "./app-project.ts";

/** An install with an empty cache, on a busy machine. */
const TIMEOUT_MS = 900_000;

const VITE_ONLY = { "@vitejs/plugin-react": "6.3.1", vite: "8.4.3" };

let project: AppProject;
afterEach(() => project.close());

/** Runs a scaffolder, and holds each package that it asks for at the first version of its range. */
function scaffold(scaffolder: string, args: string[], fields = {}): void {
  project = appProject();
  execFileSync("npm", ["exec", "--yes", "--", scaffolder, "shop", ...args], { cwd: project.dir, stdio: "pipe" });
  const manifest = readFileSync(join(project.root, "package.json"), "utf8").replace(/"[~^](?=\d+\.\d+\.\d+")/g, '"');
  writeFiles(project.root, { "package.json": JSON.stringify({ ...JSON.parse(manifest), ...fields }) });
}

/** An empty root element, which is what is left when the scripts fail, has one colour. */
async function expectContent(screenshot: string): Promise<void> {
  expect((await sharp(screenshot).stats()).channels[0].stdev).toBeGreaterThan(5);
}

test.each([
  ["npm", {}, "npm install --no-package-lock", "> vite", ["check: npm run lint", "check: npm run build"]],
  [
    "yarn",
    // Yarn 1 downloads every platform's binaries, so this leaves out the compiler and the linter, which it does not run.
    { packageManager: "yarn@1.22.22", scripts: { dev: "vite" }, devDependencies: VITE_ONLY },
    "yarn install --no-lockfile",
    "yarn run v1.22.22",
    [],
  ],
])(
  "a fresh Vite app needs no settings under %s",
  async (manager, fields, install, logged, checks) => {
    scaffold("create-vite@9.4.1", ["--template", "react-ts", "--no-interactive", "--no-immediate"], fields);
    const run = await project.passing();
    expect(stepsOf(run)).toEqual([
      `install: ${install}`,
      `dev: ${manager} run dev`,
      "open: http://localhost:5173/",
      ...checks,
    ]);
    expect(run).toMatchObject({ notes: [], blockedHosts: [], log: expect.stringContaining(logged) });
    await expectContent(run.screenshot);
  },
  TIMEOUT_MS,
);

test(
  "a fresh Next.js app needs no settings",
  async () => {
    // The empty template has no web font to fetch.
    const choices = ["--empty", "--js", "--app", "--no-tailwind", "--no-linter", "--use-pnpm", "--yes"];
    scaffold("create-next-app@16.4.3", [...choices, "--skip-install", "--disable-git"], {
      packageManager: "pnpm@10.34.10",
      // The check would run a production build too, which is slow, and which the Vite app already shows.
      scripts: { dev: "next dev" },
    });
    const run = await project.passing();
    expect(stepsOf(run).slice(1)).toEqual(["dev: pnpm run dev", "open: http://localhost:3000/"]);
    expect(run).toMatchObject({ notes: [], blockedHosts: [], log: expect.stringContaining("GET / 200") });
  },
  TIMEOUT_MS,
);

test(
  "a Node server installs under pnpm and fetches its page from a granted staging host",
  async () => {
    // Clients go round the proxy for 127.0.0.1, so this takes another loopback address.
    const staging = createServer((_, response) => response.end(page(GREEN))).listen(0, "127.0.0.2");
    await once(staging, "listening");
    const host = `127.0.0.2:${staging.address().port}`;
    project = appProject({
      ...settings(),
      "package.json": JSON.stringify({ packageManager: "pnpm@10.34.10", dependencies: { ms: "2.1.3" } }),
      "server.js": `require("node:http").createServer(async (_, response) => {
        const answer = await fetch("http://${host}", { signal: AbortSignal.timeout(require("ms")("2m")) });
        response.setHeader("content-type", "text/html").end(await answer.text());
      }).listen(3000);`,
    });
    project.grant({ hosts: [host] });
    const run = await project.passing().finally(() => staging.close().closeAllConnections());
    expect(await pixelAt(run.screenshot)).toEqual(GREEN);
  },
  TIMEOUT_MS,
);
