import { expect, test } from "@jest/globals";
import { SEEDS } from "../../bench/inspector/seeds.ts";
import { soundPage } from "../../bench/inspector/site.ts";
import { openBrowser } from "../../src/browser/open.ts";
import { temporaryTree, until } from "../support/sandbox.ts";
import { browsing, colourAt, signal } from "./browsing.ts";

const web = browsing();

test.each([
  "viewport-overflow, one pixel beside a breakpoint",
  "viewport-overflow, cut off by the body",
  "viewport-overflow, cut off by a wrapper",
  "overlap, covered button",
  "overlap, heading under a fixed bar",
  "overlap, field widened on focus",
  "protrusion, image",
  "clipped-text, whole lines lost",
  "broken-image, lazy, far down",
  "placeholder-text, in a shadow tree",
  "blank-page, emptied",
  "blank-page, under a white sheet",
  "blank-page, Vite's overlay",
  "blank-page, Next.js's overlay",
  "a11y/color-contrast, in dark mode",
])("finds %s", async (title) => {
  const { rule, page, widths } = SEEDS.find((seed) => `${seed.rule}, ${seed.name}` === title);

  const blocking = (await web.inspect(page)).filter(({ severity }) => severity !== "minor");

  expect(blocking).toMatchObject([{ rule, ...(widths && { widths }) }]);
});

test("finds a breakpoint that only a script, or a sheet of another origin, knows", async () => {
  const elsewhere = await web.serve({ "/far.css": "@media (width: 1001px) { #far { width: 1100px } }" });
  const body = `<link rel="stylesheet" href="${elsewhere}far.css"><p id="far" class="box">Far</p><p id="near" class="box">Near</p>
    <script>const query = matchMedia("(min-width: 611px) and (max-width: 612px)");
    (query.onchange = () => { near.style.width = query.matches ? "700px" : "" })()</script>`;

  expect((await web.inspect(soundPage(body))).map(({ selector, widths }) => `${selector} ${widths}`).sort()).toEqual([
    "#far 1001,1001",
    "#near 611,612",
  ]);
});

test("does not blame a page for what its script leaves behind after a resize", async () => {
  const body = `<div id="chart" class="box">Sales</div>
    <script>chart.style.width = innerWidth - 40 + "px"; onresize = () => { chart.dataset.stale = innerWidth }</script>`;

  expect(await web.inspect(soundPage(body))).toEqual([]);
});

test("hovers over a changed control whose effect is in a script", async () => {
  const body = `<div class="row"><button id="buy" onmouseenter="this.style.scale = 2" onmouseleave="this.style.scale = 1">Buy it now</button>
    <button>Save for later</button></div>`;

  const found = await web.inspect(soundPage(body), { changedText: '+ <button id="buy">' });

  expect(found).toMatchObject([{ rule: "overlap", selector: "#buy:hover", severity: "major" }]);
});

test("tells broken images apart by their file, but takes a numbered series for one fault", async () => {
  const images = ["cover", "logo", "readers/1", "readers/2"].map((name) => `<img alt="Art" src="/${name}.png">`);

  expect((await web.inspect(soundPage(images.join("")))).map(({ rule, selector }) => `${rule} ${selector}`)).toEqual([
    'broken-image main img[src$="cover.png"]',
    'broken-image main img[src$="logo.png"]',
    "broken-image main img",
  ]);
});

test("one element that is too wide for its box and the viewport is one finding, but two elements are two", async () => {
  const body = `<div class="box"><div id="table" class="box" style="width:600px">Prices</div></div>
    <p class="box" style="width:700px">Offers</p><p class="box" style="width:90px">Recommendations</p>`;

  expect((await web.inspect(soundPage(body))).map(({ rule, selector }) => `${rule} ${selector}`).sort()).toEqual([
    "protrusion main p.box",
    "viewport-overflow #table",
    "viewport-overflow main p.box",
  ]);
});

test("a protrusion on wide screens keeps the widths at which the same element overflows a phone", async () => {
  const body =
    '<div class="box" style="max-width:500px"><div id="table" class="box" style="width:600px">Prices</div></div>';

  expect(await web.inspect(soundPage(body))).toMatchObject([
    {
      rule: "protrusion",
      selector: "#table",
      ranges: [[320, 1440]],
      message: expect.stringMatching(/At 320–6\d\d px it passes the edge of the viewport/),
    },
  ]);
});

test("siblings that one mistake pushes out are one finding, which names the item at fault", async () => {
  const row = (id: string) =>
    `<div id="${id}" class="row"><input aria-label="Search" class="fixed"><nav class="box">All</nav><button>Add</button></div>`;
  const body = `${row("bar")}<div class="box">${row("boxed")}</div>
    <div id="stack"><h2 class="box">Orders</h2><p id="code" class="box">${"W".repeat(30)}</p><form class="box">None</form></div>
    <div id="two"><p>Catalogue</p><p id="wide">${"W".repeat(18)}</p><p>Help</p><p>${"W".repeat(16)}</p></div>`;

  const found = await web.inspect(
    soundPage(body, ".fixed{flex:none;width:20rem} #stack,#two{display:grid} #two{grid-template-columns:1fr 3fr}"),
  );

  expect(found.sort((a, b) => a.selector.localeCompare(b.selector))).toMatchObject([
    { selector: "#bar", message: expect.stringContaining('Its widest item is input.fixed ("Search"), at 320 px.') },
    { selector: "#boxed" },
    { selector: "#stack", message: expect.stringContaining("Its items are widened by #code") },
    { selector: "#two", message: expect.stringContaining("Its items are widened by #wide") },
  ]);
});

test("finds a focus that breaks only the phone's layout", async () => {
  const found = await web.inspect(soundPage('<input id="find" aria-label="Find">', "#find:focus{width:500px}"));

  expect(found).toMatchObject([{ rule: "viewport-overflow", selector: "#find:focus", widths: [375, 375] }]);
});

test("a console error and a failed request show the page, also after a fix", async () => {
  const url = await web.serve({ "/": soundPage('<script>console.error("No stock"); fetch("/stock")</script>') });

  const { measurements } = await web.browser.inspect(url, { signal });

  expect(measurements.map(({ rule }) => rule).sort()).toEqual(["console-error", "failed-request"]);
  for (const { picture, selector } of measurements) {
    expect(await colourAt(picture, 1270, 10)).toEqual([0xee, 0xf2, 0xf7]);
    expect(await colourAt(await web.browser.picture(url, selector, 1280, signal), 1270, 10)).toEqual([
      0xee, 0xf2, 0xf7,
    ]);
  }
});

test("a closed menu that lets the page scroll sideways does not block", async () => {
  const css = "@media(max-width:600px){#menu{position:absolute;left:100%;width:200px;scale:.9;opacity:0}}";

  const found = await web.inspect(soundPage('<div id="menu">Account</div>', css));

  expect(found).toMatchObject([{ rule: "viewport-overflow", selector: "#menu", severity: "minor" }]);
});

test("measures a page that polls for ever and has bent its built-in functions", async () => {
  const url = await web.serve({
    "/": soundPage(`<p id="clock"></p><p id="total">NaN</p><script>let turn = 0;
      (async () => { for (;;) clock.textContent = await (await fetch("/tick?turn=" + turn++)).text() + turn })();
      new EventSource("/events"); getComputedStyle = null; Element.prototype.getBoundingClientRect = null; alert("Hi")</script>`),
    "/tick": (_, response) => setTimeout(() => response.end("Turn "), 30),
    "/events": (_, response) => response.writeHead(200, { "content-type": "text/event-stream" }).write("\n"),
  });

  const { measurements, notes } = await web.browser.inspect(url, { signal });

  expect(measurements).toMatchObject([{ rule: "placeholder-text", selector: "#total" }]);
  expect(notes.join()).not.toContain("still loading");
});

test("names a page whose script never ends", async () => {
  const impatient = await openBrowser({ hostEnv: process.env, timeoutMs: 2000 });
  const url = await web.serve({ "/": "<script>for (;;);</script>" });

  await expect(impatient.inspect(url, { signal }).finally(impatient.close)).rejects.toMatchObject({
    code: "page-unreachable",
    message: expect.stringMatching(/stopped responding|no answer came/),
  });
});

test("reaches an app inside a sandbox, names a blocked host without blocking, and calls no other host", async () => {
  const page = soundPage(`<script src="https://cdn.invalid/chart.js"></script><script>new Chart()</script>
    <link rel="stylesheet" href="https://cdn.invalid/icon?family=Material+Icons">
    <button style="width: 40px"><i class="material-icons">account_balance_wallet</i></button><img alt="Map" src="http://cdn.invalid/map.png"><form><input aria-label="Mail" name="email"><input aria-label="Key" type="password"></form>`);
  const server = `require("http").createServer((_, r) => r.writeHead(200, { "content-type": "text/html" })
    .end(${JSON.stringify(page)})).listen(3000, "127.0.0.1", () => console.log("ready"))`;
  const { tree, sandbox, close } = await temporaryTree({ "server.cjs": server });
  try {
    const app = await tree.start("node server.cjs", { signal });
    await until(() => app.output().includes("ready"));
    const browser = await openBrowser({ hostEnv: process.env, sandbox, timeoutMs: 90_000 });

    const { measurements, notes } = await browser.inspect("http://localhost:3000/", { signal }).finally(browser.close);

    expect(measurements).toMatchObject([
      { severity: "minor", selector: "console: ReferenceError: Chart is not defined" },
    ]);
    expect(notes).toEqual(["The sandbox blocked cdn.invalid, so the page may look different."]);
    expect(sandbox.blockedHosts()).toEqual(["cdn.invalid"]);
  } finally {
    await close();
  }
});
