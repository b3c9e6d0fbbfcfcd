import { expect, test } from "@jest/globals";
import sharp from "sharp";
import { soundPage } from "../../bench/inspector/site.ts";
import { browsing, colourAt, signal } from "./browsing.ts";

const web = browsing();
const DESKTOP = [{ label: "desktop", width: 1280, dark: false }];

test("takes phone, desktop, dark mode and the extra widths", async () => {
  const script = `<script>if (matchMedia("(prefers-color-scheme: dark)").matches) document.body.style.background = "#000"</script>`;
  const url = await web.serve({ "/": soundPage(script) });

  const { screenshots, accessibilityTree } = await web.browser.capture(url, { signal, extraWidths: [612, 375, 612] });

  const seen = screenshots.map(async ({ label, png }) => [
    label,
    (await sharp(png).metadata()).width,
    (await colourAt(png, 5, 700))[0],
  ]);
  expect(await Promise.all(seen)).toEqual([
    ["phone", 375, 255],
    ["desktop", 1280, 255],
    ["phone, dark", 375, 0],
    ["desktop, dark", 1280, 0],
    ["612 px", 612, 255],
  ]);
  expect(accessibilityTree).toContain('heading "New this week"');
});

test("leaves out dark mode where only an unused rule mentions it", async () => {
  const url = await web.serve({ "/": soundPage("", "@media(prefers-color-scheme:dark){.unused{color:#fff}}") });

  const { screenshots } = await web.browser.capture(url, { signal });

  expect(screenshots.map(({ label }) => label)).toEqual(["phone", "desktop"]);
});

test("takes the same picture twice of a tall page that moves and loads as it is scrolled", async () => {
  const body = `<input autofocus><p class="spin">Loading</p><p id="pulse">Live</p><div class="gap"></div><div id="late"></div><script>
    pulse.animate({ opacity: [1, 0] }, { duration: 700, iterations: Infinity });
    new IntersectionObserver(async ([entry]) => { if (entry.isIntersecting) late.style.background = await (await fetch("/colour")).text() }).observe(late)</script>`;
  const css =
    ".spin{animation:spin 1s infinite}@keyframes spin{to{rotate:1turn}}.gap{height:12000px}#late{position:absolute;top:11000px;width:100px;height:100px}";
  const url = await web.serve({
    "/": soundPage(body, css),
    "/colour": (_, response) => setTimeout(() => response.end("#00f"), 200),
  });
  const take = async () => (await web.browser.capture(url, { signal, viewports: DESKTOP })).screenshots[0].png;

  const [first, second] = [await take(), await take()];

  expect(first.equals(second)).toBe(true);
  expect((await sharp(first).metadata()).height).toBeGreaterThan(12_000);
  expect(await colourAt(first, 50, 11_050)).toEqual([0, 0, 255]);
});

test("shows all of an app whose main pane scrolls, and says what it cut from an endless page", async () => {
  const url = await web.serve({
    "/pane":
      '<body style="margin:0"><main style="height:100vh;overflow:auto"><div style="height:2000px">Inbox</div></main>',
    "/endless": '<body style="margin:0;height:20000px">Feed',
  });
  const take = async (path) => (await web.browser.capture(url + path, { signal, viewports: DESKTOP })).screenshots[0];

  expect((await sharp((await take("pane")).png).metadata()).height).toBe(2000);
  expect((await take("endless")).cutPx).toBe(4000);
});

test("pictures the very item that a finding was about, and nothing once it is gone", async () => {
  const item = (text, colour) => `<p class="item" style="height:1000px;background:${colour}">${text}</p>`;
  const url = await web.serve({ "/": soundPage(item("Fine", "#fcc") + item("NaN", "#ccf")), "/gone": soundPage("") });
  const [{ selector }] = (await web.browser.inspect(url, { signal })).measurements;

  expect(await colourAt(await web.browser.picture(url, selector, 400, signal), 200, 300)).toEqual([204, 204, 255]);
  expect(await web.browser.picture(`${url}gone`, selector, 400, signal)).toBeUndefined();
  expect(await web.browser.picture(url, "the /api/books list", 400, signal)).toBeUndefined();
});
