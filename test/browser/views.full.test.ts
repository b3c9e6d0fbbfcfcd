import { expect, test } from "@jest/globals";
import sharp from "sharp";
import { soundPage } from "../../bench/inspector/site.ts";
import { STATE_SEEDS } from "../../bench/inspector/state-seeds.ts";
import { PHONE } from "../../src/browser/browser.ts";
import { Replay } from "../../src/browser/replay.ts";
import { browsing, colourAt, signal } from "./browsing.ts";

const web = browsing({ timeoutMs: 30_000 });
const click = (target: string) => ({ action: "click", target }) as const;
const type = (target: string, text: string) => ({ action: "type", target, text }) as const;
const facts = (found) => found.map((m) => `${m.severity} ${m.rule} ${m.selector}`).sort();

async function inspectAfter(pages, steps, more = {}) {
  const url = await web.serve(typeof pages === "string" ? { "/": pages } : pages);
  const replay = new Replay(url, steps);
  return { url, replay, ...(await web.browser.inspect(url, { signal, replay, ...more })) };
}

test.each([
  ["dialog, fixed height that scrolls inside", "#panel", [[320, 500]]],
  ["dialog, container query", "#panel div.x p", [[676, 682]]],
  ["menu that only phones have", "#panel", [[320, 406]]],
  ["panel centred in a backdrop that scrolls", "#panel div.box", [[320, 500]]],
  ["text in a frame", "#preview >>> p", [[320, 1440]]],
])("finds %s", async (title, selector, ranges) => {
  const { rule, page, steps } = STATE_SEEDS.find(({ name }) => name === title);

  expect((await inspectAfter(page, steps)).measurements).toMatchObject([{ rule, selector, severity: "major", ranges }]);
});

test("a long dialog that scrolls is sound, and neither what it covers nor the page behind it is its fault", async () => {
  const body = `<button id="open" onclick="panel.showModal()">Edit</button><p>Total: NaN</p>
    <dialog id="panel" aria-label="Edit">${"<p>Deliver before the weekend</p>".repeat(40)}<button>Save</button></dialog>`;

  expect((await inspectAfter(soundPage(body), [click("#open")])).measurements).toEqual([]);
});

test("steps that write reach the server once, however often a resize makes them run again, and whatever its headers", async () => {
  const books = [];
  const body = `<button id="add">Add</button><button id="more" onclick="menu.hidden = false">More</button><ul></ul>
    <div id="menu" hidden class="box" style="position: absolute; left: 1100px; white-space: nowrap"><a href="#">Rename it</a></div><script>
    const show = async () => { document.querySelector("ul").innerHTML = await (await fetch("/books")).text() };
    add.onclick = async () => { localStorage.added = Number(localStorage.added ?? 0) + 1; await fetch("/books", { method: "POST" }); show() };
    if (localStorage.added) document.write("undefined");
    onresize = () => { menu.hidden = true }; show()</script>`;
  const pages = {
    "/": soundPage(
      body,
      "li{height:40px;background:#00f;color:#fff} ul{position:absolute;top:450px;left:0;margin:0;padding:0} @media(max-width:1099px){#menu{left:0!important}}",
    ),
    "/books": (request, response) => {
      if (request.method === "POST") books.push("<li>Atlas of harbours</li>");
      response.setHeader("vary", ["Origin", "Accept"]).end(books.join(""));
    },
  };

  const { url, replay, measurements } = await inspectAfter(pages, [click("#add"), click("#more")]);
  const [{ png }] = (await web.browser.capture(url, { signal, replay, viewports: [PHONE] })).screenshots;

  expect(measurements).toMatchObject([
    { rule: "viewport-overflow", selector: "#menu", widths: [1100, expect.any(Number)] },
  ]);
  expect([books.length, replay.wrote]).toEqual([1, true]);
  expect([await colourAt(png, 2, 485), await colourAt(png, 2, 525)]).toEqual([
    [0, 0, 255],
    [255, 255, 255],
  ]);
  expect(await sharp(png).metadata()).toMatchObject({ width: 375, height: 568 });
});

test("what only long values break is minor, and a state is measured once", async () => {
  const body = `<input aria-label="Title" size="8"><input id="key" aria-label="Key" type="password" size="4"><p id="echo"></p>
    <button onclick="echo.textContent = document.querySelector('input').value + key.value.length">Add</button>`;
  const measured = new Map();
  const steps = [type("input >> nth=0", "Atlas"), type("#key", "secret"), click("button")];

  const { url, measurements } = await inspectAfter(soundPage(body), steps, { longValues: true, measured });
  await web.browser.inspect(url, { signal, measured, replay: new Replay(url, [click("button"), ...steps]) });

  expect(facts(measurements)).toEqual(["minor viewport-overflow #echo"]);
  expect(measurements[0].message).toMatch(/^With long values typed in/);
  expect(measured.size).toBe(1);
});

test("states that differ only in a colour are each measured", async () => {
  const body = `<p id="due">Due on Monday</p><button onclick="due.dataset.late = 1">Pass</button>`;
  const [url, measured] = [await web.serve({ "/": soundPage(body, "[data-late]{color:#ccc}") }), new Map()];

  await web.browser.inspect(url, { signal, measured, replay: new Replay(url, [click("h1")]) });
  const late = await web.browser.inspect(url, {
    signal,
    measured,
    replay: new Replay(url, [click("button"), click("h1")]),
  });

  expect(facts(late.measurements)).toEqual(["major a11y/color-contrast #due"]);
});

test("states that differ only in how far down something is, or in an ARIA attribute, are each measured", async () => {
  const body = `<button id="down" onclick="menu.style.top = '300px'">Down</button>
    <button id="name" onclick="menu.ariaLabel = 'Rows'">Name</button>
    <nav id="menu" style="position: absolute; top: 200px">Edit</nav>`;
  const [url, measured] = [await web.serve({ "/": soundPage(body) }), new Map()];

  for (const target of ["h1", "#down", "#name"])
    await web.browser.inspect(url, { signal, measured, replay: new Replay(url, [click(target), click("h1")]) });

  expect(measured.size).toBe(3);
});

test("after steps a refused request is minor, a crash blocks, and an intercepted request is no finding", async () => {
  const page = soundPage(`<button onclick="fetch('/status/422').then(() => null.total)">Save</button>
    <script>fetch("/stock").catch(() => console.error("No stock"))</script>`);
  const pages = { "/": page, "/stock": "3" };
  const offline = { action: "open", path: "/", intercept: { match: "/stock", mode: "fail" } };

  expect(facts((await inspectAfter(pages, [click("button")])).measurements)).toEqual([
    "major console-error console: TypeError: Cannot read properties of null (reading 'total')",
    "minor failed-request GET /status/422",
  ]);
  expect((await inspectAfter(pages, [offline])).measurements).toEqual([]);
});

test("finds an icon that drops for a few widths between two of the fixed ones, and gives separate ranges", async () => {
  const body = `<p id="social">Follow us: ${'<a href="#" aria-label="Feed"></a>'.repeat(19)}<button aria-label="More"></button></p>
    <p class="cut">Deliver before the weekend</p>`;
  const css = `#social{display:flex;flex-wrap:wrap} #social *{width:24px;height:24px;background:#246}
    @media (width <= 400px), (1000px <= width <= 1100px){.cut{width:90px;overflow:hidden;white-space:nowrap}}`;

  const [cut, dropped] = await web.inspect(soundPage(body, css));

  expect(cut).toMatchObject({
    widths: [320, 1100],
    ranges: [
      [320, 400],
      [1000, 1100],
    ],
  });
  expect([dropped.rule, dropped.widths[1] - dropped.widths[0]]).toEqual(["wrapping", 23]);
});
