import { once } from "node:events";
import { realpathSync } from "node:fs";
import { createServer } from "node:http";
import { dirname } from "node:path";
import { afterEach, expect, test } from "@jest/globals";
import { chromium } from "playwright";
import { findProgram } from "../../src/sandbox/programs.ts";
import { hostProcesses, patiently, temporaryTree, until } from "../support/sandbox.ts";

const installed = ["chromium", "google-chrome"].map((name) => findProgram(name, process.env.PATH)).find(Boolean);
const executable = process.env.ORCHESTRATE_BROWSER ?? installed ?? chromium.executablePath();

let box: Awaited<ReturnType<typeof temporaryTree>>;
afterEach(() => box.close());

async function launch() {
  const { executablePath, proxy } = await box.sandbox.browserWrapper(executable);
  return chromium.launch({ executablePath, proxy: { server: proxy, bypass: "localhost,127.0.0.1" }, timeout: 0 });
}

test("the browser reaches the app, and neither the tree, the host nor a blocked host; it ends with the sandbox", async () => {
  let hits = 0;
  const hostServer = createServer((_request, response) => response.end(String(++hits)))
    .listen(0, "127.0.0.1")
    .unref();
  await once(hostServer, "listening");
  box = await temporaryTree({ "canary.txt": "canary-file" });
  const serve =
    "http.createServer((q, r) => r.setHeader('content-type', 'text/html').end('<b>Hello</b>')).listen(3000)";
  await box.tree.start(["node", "-e", serve], patiently());
  await until(async () => (await box.sandbox.listeningPorts()).includes(3000));
  const browser = await launch();
  const context = await browser.newContext();
  context.setDefaultTimeout(0);
  const visit = async (url) => (await context.newPage()).goto(url);

  const page = (await visit("http://localhost:3000")).frame();
  // Without a font, text has no width.
  expect((await page.locator("b").boundingBox()).width).toBeGreaterThan(20);
  await expect(visit("file:///w/canary.txt")).rejects.toThrow("ERR_FILE_NOT_FOUND");
  await expect(visit(`file://${box.dir}/canary.txt`)).rejects.toThrow("ERR_FILE_NOT_FOUND");
  await expect(visit(`http://127.0.0.1:${hostServer.address().port}`)).rejects.toThrow("ERR_CONNECTION_REFUSED");
  expect((await visit("http://blocked.invalid/")).status()).toBe(403);
  expect(box.sandbox.blockedHosts()).toContain("blocked.invalid");
  expect(hits).toBe(0);
  hostServer.close();

  expect(hostProcesses(box.base).join()).toContain("--remote-debugging-pipe");
  await box.sandbox.close();
  await until(() => !browser.isConnected() && hostProcesses(box.base).length === 0);
});

test("a browser over the memory limit is ended", async () => {
  box = await temporaryTree({}, { policy: { memoryMb: 600 } });
  const browser = await launch();
  const page = await browser.newPage();
  expect(await page.evaluate("1 + 1")).toBe(2);
  const hoard = "window.hoard = new Uint8Array(700e6).fill(1); new Promise((resolve) => (window.never = resolve))";
  await expect(page.evaluate(hoard)).rejects.toThrow(/closed|crashed/);
  await until(() => !browser.isConnected());
  expect(await box.tree.run("true", patiently())).toMatchObject({ ok: true });
});

test("a repository's own command can start the browser too", async () => {
  box = await temporaryTree({}, { policy: { toolchains: [dirname(realpathSync(executable))] } });
  const result = await box.tree.run([realpathSync(executable), "--version"], patiently());
  expect(result).toMatchObject({ ok: true, output: expect.stringMatching(/Chrom.* \d+\./) });
});

test("a missing browser is a fault", async () => {
  box = await temporaryTree();
  await expect(box.sandbox.browserWrapper(`${box.base}/none`)).rejects.toMatchObject({ code: "browser-missing" });
});
