import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import type { Browser } from "playwright";
import { findChromium, launch } from "../../src/browser/launch.ts";
import { openBrowser } from "../../src/browser/open.ts";
import { CONTENT_SECURITY_POLICY } from "../../src/report/html/page.ts";
import { runListPage } from "../../src/report/html/run-list.ts";
import { runPage } from "../../src/report/html/run-page.ts";
import { startGitHub } from "../support/github/stand-in.ts";
import { githubView, partialRun, provedRun, record, runsInEachState, successfulRun } from "../support/records.ts";
import { pictureFor, publishedPage } from "./published.ts";

const now = new Date("2026-01-05T10:09:00Z");
const view = githubView({ origin: { repository: "acme/shop", number: 7 } });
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
const patches = new Map([["src/cart.ts", `diff\n@@ -1 +1 @@\n-return subtotal;\n+return ${"floor".repeat(40)};\n`]]);
const show = (run) => runPage(run, view, { transcripts, patches, now, live: true });

const pages = new Map<string, string>();
const server = createServer(async (request, response) => {
  if (request.url.startsWith("/pictures/")) {
    response.writeHead(200, { "content-type": "image/png" }).end(await pictureFor(request.url));
  } else if (request.url === "/pull") {
    // The demo's page is a file, with a content policy of its own.
    response.writeHead(200, { "content-type": "text/html" }).end(pages.get(request.url));
  } else {
    const headers = {
      "content-type": "text/html",
      "content-security-policy": CONTENT_SECURITY_POLICY,
      "cache-control": "no-store",
    };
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

test("the inspector finds nothing on the run page, on the pull request or on the list, every fold open", async () => {
  const run = runsInEachState().partial;
  run.stages[6] = partialRun().stages[6];
  run.stages[2].dependsOn = ["plan"];
  run.stages[2].name = "a-stage-whose-name-is-much-too-long-for-one-line-of-the-graph";
  run.stages[3].dependsOn = ["backend", run.stages[2].name];
  run.files[0].path = `src/${"deep/".repeat(30)}cart.ts`;
  const listed = [run, successfulRun()].map((record) => ({ record, url: "/run", repository: "acme/shop", number: 7 }));
  pages.set("/run", show(run).replaceAll(/<details id="([^"]*)">/g, '<details id="$1" open>'));
  const hub = await startGitHub();
  const pullRequest = await readFile(
    await publishedPage(hub, runsInEachState().partial).finally(() => hub.close()),
    "utf8",
  );
  pages.set("/pull", pullRequest.replaceAll(/<details(?![^>]* open)/g, "<details open"));
  pages.set("/list", runListPage(listed, now));
  const browser = await openBrowser({ executable: process.env.ORCHESTRATE_BROWSER, hostEnv: process.env });
  try {
    for (const path of ["/run", "/pull", "/list"]) {
      const { measurements } = await browser.inspect(address(path), { signal: new AbortController().signal });
      expect(measurements.map(({ rule, selector, message }) => `${rule} ${selector}: ${message}`)).toEqual([]);
    }
  } finally {
    await browser.close();
  }
});

/** What the first screen has to say: the verdict, what was built, what is proved, and what is left to do. */
const FIRST_SCREEN = {
  running: [/Running|under way/, /Customers can enter a code/, /not checked yet|To be proved/],
  waiting: [/the plan needs approval/, /Customers can enter a code/, /A valid code lowers the total/],
  success: [/Success/, /Customers can enter a code/, /2 criteria proved, 1 held/, /2 major faults found and fixed/],
  partial: [/Partial: built/, /Customers can enter a code/, /1 criterion proved/, /a person has to check this/],
  failed: [/Failed in ui-review/, /Customers can enter a code/, /3 criteria not checked/, /Set commands.dev/],
};

test.each(Object.entries(runsInEachState()))(
  "the first screen of a %s run says enough, on the pull request and the run page",
  async (state, run) => {
    const hub = await startGitHub();
    const pullRequest = `file://${await publishedPage(hub, run).finally(() => hub.close())}`;
    const page = await visit(`/${state}`, show(run));
    for (const url of [address(`/${state}`), pullRequest]) {
      await page.goto(url);
      for (const [width, colorScheme] of [
        [375, "dark"],
        [1280, "light"],
      ] as const) {
        await page.setViewportSize({ width, height: 812 });
        await page.emulateMedia({ colorScheme });
        const seen = await page.locator("h1, h2, h3, h4, p, li").evaluateAll((all) =>
          all
            .filter((it) => it.checkVisibility() && it.getBoundingClientRect().top < innerHeight - 20)
            .map((it) => it.textContent)
            .join("\n"),
        );
        for (const words of FIRST_SCREEN[state]) expect(seen).toMatch(words);
        expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(width);
      }
    }
    await page.close();
  },
);

test("on a phone, pictures stand one above the other and every cost is on the screen", async () => {
  const page = await visit("/phone", show(provedRun()), { viewport: { width: 375, height: 700 } });
  const [before, after] = await Promise.all(
    (await page.locator(".pair:visible figure").all()).map((it) => it.boundingBox()),
  );
  expect([after.x, after.width > 300, after.y > before.y]).toEqual([before.x, true, true]);
  const cost = await page.locator("#cost td", { hasText: "$3.01" }).boundingBox();
  expect(cost.x + cost.width).toBeLessThan(375);
});

test("a picture's link shows its focus, and the way back leads to the same place", async () => {
  const page = await visit("/back", show(provedRun()));
  await page.locator("#verdict").getByRole("link", { name: "F001" }).click();
  const link = page.getByRole("link", { name: "The place of F001, later" });
  await page.keyboard.press("Tab");
  await link.focus();
  await link.locator("img").evaluate((image) => image.decode());
  await link.scrollIntoViewIfNeeded();
  const place = await link.boundingBox();
  expect(await link.evaluate((it) => [getComputedStyle(it).outlineStyle, getComputedStyle(it).display])).toEqual([
    "solid",
    "block",
  ]);
  await page.keyboard.press("Enter");
  await page.waitForURL(/pictures/);
  await page.goBack();
  await link.and(page.locator(":focus")).waitFor();
  expect(Math.abs((await link.boundingBox()).y - place.y)).toBeLessThan(2);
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
  expect(await page.locator("#verdict").getByText("A new note.").isVisible()).toBe(true);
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
  const [before, after] = await comparison.locator("a:visible").all();
  const labels = await comparison.locator("figcaption:visible").allInnerTexts();
  expect(labels).toEqual(["Before", "After"]);
  expect(await after.boundingBox()).toMatchObject({
    x: (await before.boundingBox()).x,
    y: (await before.boundingBox()).y,
  });
  expect(await after.evaluate((link) => getComputedStyle(link).clipPath)).toContain("20%");
  expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe("rgb(14, 17, 22)");
});

test("the content policy would stop a script that escaping had missed", async () => {
  const page = await visit(
    "/policy",
    show(successfulRun()).replace("<main", "<script>document.title = 'ran'</script><main"),
  );
  expect(await page.title()).toMatch(/^Success/);
});
