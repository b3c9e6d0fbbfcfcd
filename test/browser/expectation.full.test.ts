import { expect, test } from "@jest/globals";
import { checkExpectation } from "../../src/browser/expectation.ts";
import { openBrowser } from "../../src/browser/open.ts";
import { browsing, signal } from "./browsing.ts";
import { SHOP } from "./shop.ts";

const web = browsing();

test("each kind of expectation can fail, and says what was there", async () => {
  const driver = await web.browser.drive(`${await web.serve(SHOP)}shop/`, signal);
  await driver.perform({ action: "open", path: "/" });
  await driver.perform({ action: "expect", that: "visible", target: "li" });
  await driver.perform({ action: "resize", width: 200, height: 200 });
  await driver.tab.page.addStyleTag({ content: "h1 { margin-bottom: 300px }" });
  expect(await checkExpectation(driver.tab, { that: "in-viewport", target: "h1" }, 0)).toMatchObject({ ok: true });
  const cases = [
    [{ that: "in-viewport", target: "#pay" }, "#pay is within the viewport, but it is out of view"],
    [{ that: "visible", target: "table" }, "table is visible, but nothing matches"],
    [{ that: "hidden", target: "h1" }, "h1 is hidden, but it is visible"],
    [{ that: "text", target: "h1", value: "Maps" }, 'h1 shows "Maps", but it shows "Books"'],
    [{ that: "value", target: "select", value: "Audio" }, 'select has the value "Audio", but its value is "Paperback"'],
    [{ that: "count", target: "button", value: "2" }, "button is shown 2 times, but it is shown 3 times"],
    [{ that: "checked", target: "#gift" }, "#gift is checked, but it is unchecked"],
    [{ that: "enabled", target: "#pay" }, "#pay is enabled, but it is disabled"],
    [{ that: "disabled", target: "button" }, "button is disabled, but 3 elements match"],
    [{ that: "url", value: "/cart" }, 'the address matches "/cart", but it is /shop/'],
  ];

  for (const [step, message] of cases) {
    expect(await checkExpectation(driver.tab, step, 0)).toEqual({ ok: false, message: `Expected that ${message}.` });
  }
});

test("a browser that has gone is a fault, not a failed step", async () => {
  const browser = await openBrowser({ hostEnv: process.env });
  const driver = await browser.drive(await web.serve(SHOP), signal);
  await browser.close();

  await expect(driver.perform({ action: "open", path: "/shop/" })).rejects.toMatchObject({ code: "browser-failed" });
});
