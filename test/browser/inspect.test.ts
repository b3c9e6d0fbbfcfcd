import { expect, test } from "@jest/globals";
import { LOOK_ALIKES } from "../../bench/inspector/look-alikes.ts";
import { PHOTO, soundPage } from "../../bench/inspector/site.ts";
import { browsing, markedArea, signal } from "./browsing.ts";

const web = browsing();
const PROSE = "A lighthouse keeper finds a bundle of letters, and sets out to deliver them.";
const identities = (found) => found.map(({ rule, selector }) => `${rule} ${selector}`).sort();

test("finds each kind of fault once, with its exact range and a marked picture, under a strict content policy", async () => {
  const css = `#wide{width:600px} #tight{width:90px} .cut{width:120px;overflow:hidden;white-space:nowrap}
    #tabs{flex-wrap:wrap} #tabs button{width:100px} .card{flex:1} .card:hover{scale:1 2}
    @media(min-width:700px) and (max-width:701px){#stock{margin-top:-38px}}`;
  const page = soundPage(
    `<div id="wide" class="box"><p>${PROSE}</p><p><b>Nested</b></p></div><p>Signed first edition</p><p id="stock">Only three left</p>
    <div id="tight" class="box">Recommendations</div>${`<p class="cut">${PROSE}</p>`.repeat(5)}
    <div id="tabs" class="row">${"<button>Tab</button>".repeat(4)}</div><img id="cover" alt="Cover" src="/cover.png">
    <p id="total">Total: NaN</p><button id="close"></button><div class="box card">One</div><div class="box">Two</div>`,
    css,
  );
  const url = await web.serve({
    "/": (_, response) => {
      response.writeHead(200, { "content-type": "text/html", "content-security-policy": "default-src 'self'" });
      response.end(page.replace(/<style>.*<\/style>/s, '<link rel="stylesheet" href="/shop.css">'));
    },
    "/shop.css": /<style>(.*)<\/style>/s.exec(page)[1],
  });

  const { measurements, arrival } = await web.browser.inspect(url, { signal });

  expect(arrival).toEqual({ status: 200, finalUrl: url, loginWall: false });
  expect(measurements.map((m) => `${m.severity} ${m.rule} ${m.selector} ${m.widths}`).sort()).toEqual([
    "major a11y/button-name #close 375,1280",
    "major broken-image #cover 320,1440",
    "major clipped-text main p.cut 320,1440",
    "major overlap #stock 700,701",
    "major overlap main div.box.card:hover 375,1280",
    "major placeholder-text #total 320,1440",
    "major protrusion #tight 320,1440",
    "major viewport-overflow #wide 320,615",
    "minor wrapping #tabs 356,467",
  ]);
  for (const { picture } of measurements) expect(await markedArea(picture)).toBeDefined();
});

test("takes none of the look-alike designs for a fault", async () => {
  const sections = LOOK_ALIKES.map(([, body]) => `<section>${body}</section>`).join("");
  const css = LOOK_ALIKES.map(([, , rules]) => rules).join("");

  const found = await web.inspect(soundPage(sections, `section{margin:48px 0}${css}`));

  expect(found.filter(({ rule }) => !rule.startsWith("a11y/")).map(({ message }) => message)).toEqual([]);
});

test("drops what the geometry suggests but the pixels do not show", async () => {
  // The spaces reach under the second text and out of the box, and draw nothing.
  const body = `<p class="a">Left${"&nbsp;".repeat(40)}</p><p class="b">Right</p>`;
  const css = ".a{width:90px;border:1px solid}.b{margin:-40px 0 0 130px}";

  expect(await web.inspect(soundPage(body, css))).toEqual([]);
});

test("looks at the next suspect when the largest of an element draws nothing", async () => {
  const body = `<p class="a">${"&nbsp;".repeat(40)}.</p><p class="b">Due</p><p id="over">Signed first edition<br>Sold</p>`;

  const found = await web.inspect(soundPage(body, "p{margin:0} #over{margin-top:-48px}"));

  expect(found).toMatchObject([{ selector: "#over", message: expect.stringContaining("p.b") }]);
});

test("reports the stretches of width that the pixels bear out, a logo over text, and a carousel that outgrows its card", async () => {
  const logo = `data:image/svg+xml,${encodeURIComponent('<svg xmlns="http://www.w3.org/2000/svg" width="200" height="24"><path d="M0 12H200" stroke="#c00" stroke-width="3"/></svg>')}`;
  const body = `<p class="a">Left${"&nbsp;".repeat(40)}</p><p id="b">Right</p><p>Signed first edition</p><img id="logo" alt="Harbour" src="${logo}">
    <div id="card" class="box"><div class="carousel"><img alt="Cover" height="90" src="${PHOTO}"><p class="cut">Summer reading</p></div></div>`;
  // Where nothing is moved, only the spaces reach under the second text.
  const css = `#b{margin:-40px 0 0 130px} @media (500px <= width <= 502px){#b{margin-left:0}} @media (width = 499px), (width = 503px){#b{margin-left:220px}}
    #logo{display:block;position:relative} @media (width <= 400px), (900px <= width <= 903px){#logo{top:-40px}}
    #card{margin-bottom:100px} .carousel{position:relative;margin-right:-4px;transform:translateZ(0)} .cut{width:60px;margin:0;overflow:hidden;white-space:nowrap} @media (width >= 1400px){#card{height:60px}}`;

  const found = await web.inspect(soundPage(body, css));

  expect(found.map((m) => `${m.rule} ${m.selector} ${m.ranges.join(" ")}`).sort()).toEqual([
    "clipped-text #card div.carousel p.cut 320,1440",
    "overlap #b 500,502",
    "overlap #logo 320,400 900,903",
    "protrusion #card div.carousel 1400,1440",
  ]);
});

test("gives a fault the same identity on another port, after a rebuild and an unrelated edit", async () => {
  const build = (hash: string, extra: string) =>
    soundPage(
      `${extra}<div id="radix-${hash}" class="css-${hash} Price_tag__${hash} active">undefined</div>
      <script>fetch("/api/orders/${crypto.randomUUID()}?t=" + Date.now());
      console.error("Sync failed at " + new Date().toISOString(), location.href + "main.js?v=${hash}");
      console.error("The %c%s is corrupt", "color: red", "basket"); null.total</script>`,
    );

  const base = await web.inspect(build("a1B2c", ""));
  const head = await web.inspect(build("9xY8z", "<div>A new banner</div>"));

  expect(identities(head)).toEqual(identities(base));
  expect(identities(head)).toEqual([
    "console-error console: Sync failed at * /main.js",
    "console-error console: The basket is corrupt",
    "console-error console: TypeError: Cannot read properties of null (reading 'total')",
    "failed-request GET /api/orders/*",
    'placeholder-text main div[class*="Price_tag__"]',
  ]);
});

test("ignores by rule, by an enclosing selector and by a finding's own selector", async () => {
  const body = `<div class="legacy"><p>NaN</p></div><p id="kept">undefined</p><button></button>
    <script>console.error("Known noise")</script>`;
  const ignore = [
    { rule: "a11y/*" },
    { rule: "placeholder-text", selector: ".legacy" },
    { selector: "console: Known noise" },
  ];

  expect(identities(await web.inspect(soundPage(body), { ignore }))).toEqual(["placeholder-text #kept"]);
});

test("ignores an item that pushes its row past the viewport", async () => {
  const body = `<div id="row" style="display: flex"><p>Offers</p><p class="ad" style="flex: 0 0 600px">Sale</p></div>`;

  expect(identities(await web.inspect(soundPage(body)))).toEqual(["viewport-overflow #row"]);
  expect(identities(await web.inspect(soundPage(body), { ignore: [{ selector: ".ad" }] }))).toEqual([]);
});

test.each([404, 500])("a page that gives %i is said to, even with an empty body", async (status) => {
  const url = `${await web.serve({})}status/${status}`;

  const { arrival, measurements } = await web.browser.inspect(url, { signal });

  expect(arrival).toEqual({ status, finalUrl: url, loginWall: false });
  expect(measurements).toMatchObject([{ severity: "critical", message: `/status/${status} gives ${status}.` }]);
  expect((await web.browser.capture(url, { signal, viewports: [] })).arrival).toEqual(arrival);
});

test("stops at the signal while a page hangs", async () => {
  const controller = new AbortController();
  const reason = new Error("Cancelled");
  const url = await web.serve({
    "/": '<script>const r = new XMLHttpRequest(); r.open("GET", "/hung", false); r.send()</script>',
    "/hung": () => controller.abort(reason),
  });

  await expect(web.browser.inspect(url, { signal: controller.signal })).rejects.toBe(reason);
});
