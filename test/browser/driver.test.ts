import { expect, test } from "@jest/globals";
import sharp from "sharp";
import type { BrowserStep } from "../../src/core/step.ts";
import { browsing, signal } from "./browsing.ts";
import { SHOP } from "./shop.ts";

const web = browsing();

async function drive(steps: BrowserStep[]) {
  const driver = await web.browser.drive(`${await web.serve(SHOP)}shop/`, signal);
  const failures = [];
  for (const step of steps) {
    const { ok, message } = await driver.perform(step);
    if (!ok) failures.push(message);
  }
  return { driver, failures };
}

test("uses an app under its base path, as a person would", async () => {
  const { driver, failures } = await drive([
    { action: "open", path: "/" },
    { action: "expect", that: "text", target: "li", value: "Atlas" },
    { action: "type", target: 'role=textbox[name="Title"]', text: "Tide $& <tables>" },
    { action: "click", target: "text=Add" },
    { action: "expect", that: "count", target: "li", value: "2" },
    { action: "expect", that: "text", value: "Tide $& <tables>" },
    { action: "select", target: "select", option: "Audio" },
    { action: "expect", that: "value", target: "select", value: "Audio" },
    { action: "press", target: "#gift", key: "Space" },
    { action: "expect", that: "checked", target: "#gift" },
    { action: "hover", target: "h1" },
    { action: "expect", that: "disabled", target: "#pay" },
    { action: "click", target: "#clear" },
    { action: "expect", that: "hidden", target: "li" },
    { action: "resize", width: 400, height: 600 },
    { action: "click", target: "text=Account" },
    { action: "expect", that: "url", value: "/welcome" },
  ]);

  expect(failures).toEqual([]);
  expect(await driver.snapshot()).toMatch(/\/shop\/welcome\n.*button "Enter"/s);
  expect(await sharp(await driver.screenshot()).metadata()).toMatchObject({ width: 400, height: 600 });
  expect(driver.console()).toContain("confirm, accepted: Sure?");
  expect(driver.console()).toEqual([]);
});

test("brings about the empty, error and loading states, each for one visit", async () => {
  const shows = (value: string): BrowserStep => ({ action: "expect", that: "text", target: "#state", value });

  const { failures } = await drive([
    { action: "open", path: "/", intercept: { match: "books", mode: "respond", body: "[]" } },
    shows("No books yet"),
    { action: "open", path: "/", intercept: { match: "/shop", mode: "fail" } },
    shows("Could not load"),
    { action: "open", path: "/", intercept: { match: "books", mode: "hang" } },
    shows("Loading"),
    { action: "open", path: "/shop/" },
    shows("Ready"),
  ]);

  expect(failures).toEqual([]);
});

test("refuses steps that leave the app, are ambiguous or could not fail", async () => {
  const { failures } = await drive([
    { action: "expect", that: "hidden", target: "li" },
    { action: "open", path: "file:///nowhere.html" },
    { action: "open", path: "/missing" },
    { action: "open", path: "" },
    { action: "click", target: "button" },
    { action: "click", target: "li[" },
    { action: "expect", that: "text", value: " " },
    { action: "expect", that: "hidden" },
    { action: "resize", width: 0, height: 90_000 },
  ]);

  expect(failures).toEqual([
    "No page of the app is open. Open one first.",
    '"file:///nowhere.html" is outside the app. Give a path such as "/".',
    "/missing gives 404.",
    'Could not click button: 3 elements match. Narrow the target, or add ">> nth=0".',
    expect.stringMatching(/^Could not click li\[: .*selector/),
    'Expecting "text" needs a value.',
    'Expecting "hidden" needs a target.',
    "Width and height must be from 200 to 2000 px.",
  ]);
});

test("sees a login wall, refuses a failed log-in, and carries a good one to later pages", async () => {
  const base = `${await web.serve(SHOP)}shop/`;
  const steps = (text: string): BrowserStep[] => [
    { action: "open", path: "/account" },
    { action: "type", target: "#key", text },
    { action: "click", target: "button" },
  ];
  const look = () => web.browser.capture(`${base}account`, { signal, viewports: [] });

  expect((await look()).arrival).toEqual({ status: 200, finalUrl: `${base}welcome`, loginWall: true });
  await expect(web.browser.logIn(base, steps("wrong"), signal)).rejects.toMatchObject({
    code: "login-failed",
    message: expect.stringContaining("still asks for a password"),
  });
  await web.browser.logIn(base, steps("right"), signal);

  expect(await look()).toMatchObject({
    arrival: { loginWall: false },
    accessibilityTree: expect.stringContaining("Reader one"),
  });
});

test("knows when an action may have changed the server's data", async () => {
  const url = await web.serve({
    "/": `<button id="read" onclick="fetch('/list')">Read</button> <a id="link" href="/list">Delete</a>
      <button id="post" onclick="fetch('/list', { method: 'POST' })">Save</button>
      <script>fetch("/list", { method: "POST" })</script>`,
    "/list": "<p>Milk</p>",
  });
  const wroteBy = async (target: string) => {
    const driver = await web.browser.drive(url, signal);
    await driver.perform({ action: "open", path: "/" });
    expect(await driver.perform({ action: "click", target })).toMatchObject({ ok: true });
    await driver.perform({ action: "open", path: "/list" });
    await driver.close();
    return driver.mayHaveWritten();
  };

  expect([await wroteBy("#read"), await wroteBy("#post"), await wroteBy("#link")]).toEqual([false, true, true]);
});
