import { beforeEach, expect, test } from "@jest/globals";
import { soundPage } from "../../bench/inspector/site.ts";
import { PHONE } from "../../src/browser/browser.ts";
import { browsing, signal } from "./browsing.ts";

const pageResults = new Map();
const web = browsing({ pageResults });
beforeEach(() => pageResults.clear());

const WIDE = "#total { width: 600px; background: #ddd }";
const shop = (css: string, script = "") => ({
  "/": soundPage(`<link rel="stylesheet" href="/shop.css"><p id="total">Total</p><script src="/shop.js"></script>`),
  "/shop.css": css,
  "/shop.js": script,
});
/** Each call is another server on another port, as the app of another commit is. */
const inspect = async (pages, more = {}) =>
  (await web.browser.inspect(await web.serve(pages), { signal, ...more })).measurements;
const rules = async (pages, more = {}) => (await inspect(pages, more)).map(({ rule }) => rule);

test("a page whose bytes have not changed is not measured or photographed again, whatever Vite's version tags", async () => {
  const tagged = (version: string) => shop(WIDE, `// import "/deps/react.js?v=${version}"`);
  const photograph = async (pages) =>
    (await web.browser.capture(await web.serve(pages), { signal, viewports: [PHONE] })).screenshots;

  const [[first], [again]] = [await inspect(tagged("0123abcd")), await inspect(tagged("fedc9876"))];

  expect(first.rule).toBe("viewport-overflow");
  expect(again.picture).toBe(first.picture);
  expect(await photograph(tagged("fedc9876"))).toBe(await photograph(tagged("0123abcd")));
  expect(await rules(tagged("0123abcd"), { ignore: [{ selector: "#total" }] })).toEqual([]);
});

test("a page that looks the same on a desktop is measured again if a style sheet or a script has changed", async () => {
  expect(await rules(shop(""))).toEqual([]);
  expect(await rules(shop(`@media (max-width: 500px) { ${WIDE} }`))).toEqual(["viewport-overflow"]);
  const onPhones = `const fit = () => { total.style.cssText = innerWidth < 500 ? "width: 600px; background: #ddd" : "" }`;
  expect(await rules(shop("", `${onPhones}; onresize = fit; if (innerWidth < 500) fit()`))).toEqual([
    "viewport-overflow",
  ]);
});

test("a page is measured again if it fetches more at other widths", async () => {
  const script = `const fit = () => { if (innerWidth < 500 && !window.asked) {
    window.asked = new XMLHttpRequest(); asked.open("GET", "/phone.css", false); asked.send();
    document.head.append(Object.assign(document.createElement("style"), { textContent: asked.responseText })) } };
    onresize = fit; fit()`;

  expect(await rules({ ...shop("", script), "/phone.css": "" })).toEqual([]);
  expect(await rules({ ...shop("", script), "/phone.css": WIDE })).toEqual(["viewport-overflow"]);
});

test("console errors are read at every visit, and are not taken from an identical page", async () => {
  const logs = shop("", `if (location.hash) console.error("No stock")`);
  const url = await web.serve(logs);

  expect((await web.browser.inspect(url, { signal })).measurements).toEqual([]);
  expect((await web.browser.inspect(`${url}#late`, { signal })).measurements).toMatchObject([
    { rule: "console-error" },
  ]);
});

test("an error that only a narrow window causes is found again on an unchanged page", async () => {
  const pages = shop("", "onresize = () => { if (innerWidth < 500) null.total }");

  expect([await rules(pages), await rules(pages)]).toEqual([["console-error"], ["console-error"]]);
});

test("a control that the change names is hovered, although the page was measured before without knowing that", async () => {
  const grows = 'onmouseenter="this.style.scale = 2" onmouseleave="this.style.scale = 1"';
  const pages = {
    "/": soundPage(
      `<div class="row"><button id="buy" ${grows}>Buy it now</button><button>Save for later</button></div>`,
    ),
  };

  expect(await inspect(pages)).toEqual([]);
  expect(await inspect(pages, { changedText: '+<button id="buy">' })).toMatchObject([{ selector: "#buy:hover" }]);
});
