import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import type { Browser } from "playwright";
import sharp from "sharp";
import { findChromium, launch } from "../../src/browser/launch.ts";
import { openBrowser } from "../../src/browser/open.ts";
import { CONTENT_SECURITY_POLICY } from "../../src/report/html/page.ts";
import { runListPage } from "../../src/report/html/run-list.ts";
import { runPage } from "../../src/report/html/run-page.ts";
import { githubView, partialRun, record, successfulRun } from "../support/records.ts";

const now = new Date("2026-01-05T10:09:00Z");
const view = githubView();
view.links.picture = (hash) => `/pictures/${hash}`;
const transcripts = new Map([
  [
    "planner-transcript",
    [
      { type: "prompt", text: "Plan this task.", pictures: [] },
      { type: "text", text: "I will read the **cart** first." },
      {
        type: "tool",
        name: "read",
        input: '{"path":"src/cart.ts"}',
        output: "x".repeat(400),
        isError: false,
        pictures: ["seen"],
      },
    ],
  ],
]);
const show = (run) => runPage(run, view, { transcripts, now, live: true });

const pages = new Map<string, string>();
const server = createServer(async (request, response) => {
  if (request.url.startsWith("/pictures/")) {
    const create = {
      width: request.url.includes("phone") ? 375 : 1280,
      height: 500,
      channels: 3,
      background: "#9ab",
    } as const;
    response.writeHead(200, { "content-type": "image/png" }).end(await sharp({ create }).png().toBuffer());
  } else {
    const headers = { "content-type": "text/html", "content-security-policy": CONTENT_SECURITY_POLICY };
    response.writeHead(pages.has(request.url) ? 200 : 503, headers).end(pages.get(request.url));
  }
});
const address = (path: string) => `http://127.0.0.1:${server.address().port}${path}`;

let chromium: Browser;
beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const executable = await findChromium(process.env.ORCHESTRATE_BROWSER, process.env.PATH);
  ({ chromium } = await launch(executable, process.env, undefined));
});
afterAll(async () => {
  await chromium?.close();
  server.closeAllConnections();
  await once(server.close(), "close");
});

async function visit(path: string, html: string, options = {}) {
  pages.set(path, html);
  const page = await chromium.newPage(options);
  page.setDefaultTimeout(0);
  await page.goto(address(path));
  return page;
}

test("the inspector finds nothing on the run page, every fold open, or on the list", async () => {
  const run = partialRun();
  run.stages[2].dependsOn = ["plan"];
  run.stages[2].name = "a-stage-whose-name-is-much-too-long-for-one-line-of-the-graph";
  run.stages[3].dependsOn = ["backend", run.stages[2].name];
  run.files[0].path = `src/${"deep/".repeat(30)}cart.ts`;
  const listed = [run, successfulRun()].map((record) => ({ record, url: "/run", repository: "acme/shop", number: 7 }));
  pages.set("/run", show(run).replaceAll(/<details id="([^"]*)">/g, '<details id="$1" open>'));
  pages.set("/list", runListPage(listed, now));
  const browser = await openBrowser({ executable: process.env.ORCHESTRATE_BROWSER, hostEnv: process.env });
  try {
    for (const path of ["/run", "/list"]) {
      const { measurements } = await browser.inspect(address(path), { signal: new AbortController().signal });
      expect(measurements.map(({ rule, selector, message }) => `${rule} ${selector}: ${message}`)).toEqual([]);
    }
  } finally {
    await browser.close();
  }
});

test("a live page follows the run, keeps open what the reader opened, and says when it is cut off", async () => {
  const run = { ...successfulRun(), status: "running" };
  const page = await visit("/live", show(run));
  await page.locator("summary", { hasText: "planner" }).click();
  await page.locator("summary", { hasText: "read src/cart.ts" }).click();
  pages.delete("/live");
  await page.getByText("may be out of date").waitFor();
  run.stages[0].notes.push("A new note.");
  pages.set("/live", show({ ...run, status: "success" }));
  await page.getByRole("heading", { name: "Success" }).waitFor();
  expect(await page.getByText("A new note.").isVisible()).toBe(true);
  expect(await page.getByText("path: src/cart.ts").isVisible()).toBe(true);
  expect(await page.getByText("may be out of date").isVisible()).toBe(false);
  expect(await page.evaluate("document.activeElement.textContent")).toBe("read src/cart.ts");
});

test("a queued run's page gains its stages", async () => {
  const page = await visit("/queued", show(record()));
  pages.set("/queued", show(partialRun()));
  await page.getByRole("heading", { name: "swarm partial" }).waitFor();
  expect(await page.title()).toBe("Partial: 1 finding is open · Add discount codes to the cart");
});

test("the slider lays after over before, on a phone in the dark", async () => {
  const page = await visit("/slider", show(successfulRun()), {
    viewport: { width: 360, height: 700 },
    colorScheme: "dark",
  });
  const comparison = page.locator(".comparison:visible");
  await comparison.getByRole("checkbox").check();
  await comparison.getByRole("slider").fill("20");
  const [before, after] = await comparison.locator("figure").all();
  expect((await after.boundingBox()).x).toBe((await before.boundingBox()).x);
  expect(await after.evaluate((figure) => getComputedStyle(figure).clipPath)).toContain("20%");
  expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe("rgb(14, 17, 22)");
});

test("the content policy would stop a script that escaping had missed", async () => {
  const page = await visit(
    "/policy",
    show(successfulRun()).replace("<main", "<script>document.title = 'ran'</script><main"),
  );
  expect(await page.title()).toMatch(/^Success/);
});
