import { expect, test } from "@jest/globals";
import sharp from "sharp";
import { soundPage } from "../../bench/inspector/site.ts";
import { browsing, signal } from "./browsing.ts";

const TIMEOUT_MS = 6000;
const web = browsing({ timeoutMs: TIMEOUT_MS });
const APP = '<!doctype html><html lang="en"><title>Shop</title><body><script type="module" src="/main.js"></script>';
const MAIN = 'document.body.innerHTML = "<h1>Books</h1>"';
const script = (response, text: string) => response.writeHead(200, { "content-type": "text/javascript" }).end(text);

test("opening waits for a module that takes longer to compile than any other request may", async () => {
  const url = await web.serve({
    "/": APP,
    "/main.js": (_, response) => setTimeout(() => script(response, MAIN), TIMEOUT_MS + 1000),
  });
  const driver = await web.browser.drive(url, signal);

  expect(await driver.perform({ action: "open", path: "/" })).toEqual({ ok: true, message: `Opened ${url}.` });
  expect(await driver.snapshot()).toContain("Books");
});

test("a page that is blank only while its server warms up is measured again", async () => {
  let requests = 0;
  const url = await web.serve({ "/": APP, "/main.js": (_, response) => script(response, requests++ ? MAIN : "") });

  expect((await web.browser.inspect(url, { signal })).measurements).toEqual([]);
});

test("a step that times out is inconclusive, and the size that was asked for outlasts the hung page", async () => {
  const hang = '<button onclick="setTimeout(() => { for (;;); })">Hang</button>';
  const driver = await web.browser.drive(await web.serve({ "/": soundPage(hang) }), signal);
  await driver.perform({ action: "open", path: "/" });

  expect(await driver.perform({ action: "click", target: "button" })).toMatchObject({ ok: false, inconclusive: true });
  await driver.perform({ action: "resize", width: 360, height: 640 });
  await driver.perform({ action: "open", path: "/" });

  expect(await sharp(await driver.screenshot()).metadata()).toMatchObject({ width: 360, height: 640 });
});
