import { PHOTO, soundPage } from "./site.ts";

/** A page with one fault in it. */
export interface Seed {
  rule: string;
  name: string;
  page: string;
  /** The exact range, where it follows from the style sheet and not from the font. */
  widths?: [number, number];
}

const LONG = "Order_2291_confirmation_and_delivery_schedule_final_version.pdf";
const PROSE = "A lighthouse keeper finds a bundle of letters, and sets out to deliver every one of them by hand.";
const times = (amount: number, item: string): string => item.repeat(amount);
const links = (tag: string): string =>
  ["Fiction", "History", "Science", "Children", "Gift cards"]
    .map((name) => `<${tag}><a href="#">${name}</a></${tag}>`)
    .join(" ");

type Variant = [name: string, body: string, css?: string, widths?: [number, number]];

function seeds(rule: string, variants: Variant[]): Seed[] {
  return variants.map(([name, body, css, widths]) => ({ rule, name, page: soundPage(body, css), widths }));
}

// biome-ignore format: one seed a line
export const SEEDS: Seed[] = [
  ...seeds("viewport-overflow", [
    ["fixed width", `<div class="box x">${PROSE}</div>`, ".x{width:600px}", [320, 615]],
    ["wide table", `<table class="x"><tr>${times(8, "<td>Paperback</td>")}</tr></table>`, ".x{min-width:900px}", [320, 915]],
    ["image", `<img alt="Cover" src="${PHOTO}">`, "", [320, 655]],
    ["long word", `<p>${LONG}</p>`],
    ["preformatted text", `<pre>${PROSE}</pre>`],
    ["100vw beside padding", `<div class="x">${PROSE}</div>`, ".x{width:100vw;margin-left:20px;background:#dde}", [320, 1440]],
    ["row that cannot shrink", `<div class="row">${times(4, '<div class="box x">Atlas</div>')}</div>`, ".x{flex:0 0 200px}", [320, 851]],
    ["one pixel beside a breakpoint", `<div class="box x">${PROSE}</div>`, ".x{width:1000px}@media(max-width:899px){.x{width:auto}}@media(min-width:901px){.x{width:auto}}", [900, 900]],
    ["between phone and desktop", `<div class="box x">${PROSE}</div>`, "@media(min-width:48em){.x{width:790px}}", [768, 805]],
    ["cut off by the body", `<div class="box x">${PROSE}</div>`, "body{overflow-x:hidden}.x{width:700px}"],
    ["cut off by a wrapper", `<div class="row">${times(4, `<div class="box x">${PROSE}</div>`)}</div>`, "main{overflow:hidden}.x{flex:0 0 240px}"],
    ["off the left edge", `<p class="x">${PROSE}</p>`, "@media(max-width:500px){.x{margin-left:-60px}}", [320, 500]],
  ]),
  ...seeds("overlap", [
    ["negative margin", `<p>${PROSE}</p><p class="x">In stock and ready to ship</p>`, ".x{margin-top:-38px}"],
    ["absolute price", '<div class="box x">The Collected Letters of the Keeper<span class="y">From 24 euros</span></div>', ".x{position:relative}.y{position:absolute;top:12px;right:12px}"],
    ["fixed height", `<div class="x">${PROSE} ${PROSE}</div>`, ".x{height:24px}"],
    ["grid cells", `<div class="x"><span>${LONG.slice(0, 30)}</span><span>Shipped on Monday</span></div>`, ".x{display:grid;grid-template-columns:minmax(0,1fr) minmax(0,1fr)}"],
    ["two pixels beside a breakpoint", '<p>Signed first edition</p><p class="x">Only three left</p>', "@media(min-width:700px) and (max-width:701px){.x{margin-top:-38px}}", [700, 701]],
    ["covered button", '<div class="x"><button>Add to basket</button><div class="y"></div></div>', ".x{position:relative}.y{position:absolute;left:0;top:0;width:140px;height:30px;background:#c84}", [320, 1440]],
    ["image over a link", `<div class="x"><a href="#">Read the first chapter</a><img alt="Cover" src="${PHOTO}"></div>`, ".x{position:relative;height:80px}.x img{position:absolute;right:0;top:0;width:200px}"],
    ["heading under a fixed bar", "", "header{position:fixed;top:0;left:0;right:0;height:90px}", [320, 1440]],
    ["line height of small print", `<h2 class="x">${PROSE}</h2>`, ".x{font-size:32px;line-height:14px}"],
    ["card scaled on hover", `<div class="row">${times(3, '<a href="#" class="box x">Atlas</a>')}</div>`, ".x{flex:1;transition:transform .3s}.x:hover{transform:scale(1.25)}"],
    ["field widened on focus", '<div class="row"><div class="x"><input aria-label="Search"></div><button>Search the shop</button></div>', ".x,.x input{width:120px;position:relative}.x input:focus{width:260px}"],
  ]),
  ...seeds("protrusion", [
    ["long word", `<div class="box x">${LONG.slice(0, 28)}</div>`, ".x{width:140px}", [320, 1440]],
    ["fixed height", `<div class="box x">${PROSE}</div><div class="y"></div>`, ".x{width:220px;height:60px}.y{height:80px}", [320, 1440]],
    ["image", `<div class="box x"><img alt="Cover" width="260" src="${PHOTO}"></div>`, ".x{width:200px}", [320, 1440]],
    ["button label", '<button class="x">Continue to checkout</button>', ".x{width:80px;white-space:nowrap}", [320, 1440]],
    ["field with padding", '<div class="box x"><input aria-label="Name"></div>', ".x{width:220px}.x input{box-sizing:content-box;width:100%;padding:8px 20px}", [320, 1440]],
    ["narrow column", '<div class="box x"><div class="y">Summary</div></div>', ".x{width:25%}.y{width:250px;background:#cde}"],
    ["row of buttons", `<div class="box row x">${times(3, "<button>Bookmark</button>")}</div>`, ".x{width:200px}", [320, 1440]],
    ["float", '<div class="box"><div class="x"></div>Atlas</div><div class="y"></div>', ".x{float:right;width:60px;height:90px;background:#468}.y{height:80px}", [320, 1440]],
    ["white text out of a dark box", '<div class="x">Free delivery on all orders</div>', ".x{width:110px;white-space:nowrap;background:#135;color:#fff}", [320, 1440]],
    ["tablet only", '<div class="box x">Recommendations</div>', "@media(min-width:600px) and (max-width:819px){.x{width:90px}}", [600, 819]],
  ]),
  ...seeds("clipped-text", [
    ["one line", `<div class="x">${PROSE}</div>`, ".x{width:200px;overflow:hidden;white-space:nowrap}", [320, 1440]],
    ["fixed height", `<div class="box x">${PROSE}</div>`, ".x{width:240px;height:50px;overflow:hidden}", [320, 1440]],
    ["whole lines lost", `<div class="x">${PROSE}</div>`, ".x{width:240px;height:48px;overflow:hidden}", [320, 1440]],
    ["button", '<button class="x">Continue to checkout</button>', ".x{width:80px;overflow:hidden;white-space:nowrap}", [320, 1440]],
    ["by an ancestor", `<div class="box x"><div><b>${LONG}</b></div></div>`, ".x{width:220px;overflow:hidden}", [320, 1440]],
    ["overflow: clip", `<div class="x">${LONG}</div>`, ".x{width:50%;overflow:clip}"],
    ["table cell", `<table class="x"><tr><td>${LONG}</td><td>Sent</td></tr></table>`, ".x{width:100%;table-layout:fixed}td{overflow:hidden}"],
    ["lower half of a heading", '<h2 class="x">Staff picks</h2>', ".x{height:18px;overflow:hidden}", [320, 1440]],
    ["ellipsis that a flex box ignores", `<div class="x">${PROSE}</div>`, ".x{display:flex;width:200px;overflow:hidden;white-space:nowrap;text-overflow:ellipsis}", [320, 1440]],
    ["one pixel beside a breakpoint", `<div class="x">${PROSE}</div>`, "@media(1023px < width <= 1024px){.x{width:200px;overflow:hidden;white-space:nowrap}}", [1024, 1024]],
  ]),
  ...seeds("wrapping", [
    ["flex menu", `<nav><ul class="bare row x">${links("li")}</ul></nav>`, ".x{flex-wrap:wrap;gap:32px}"],
    ["floated menu", `<nav><ul class="bare x">${links("li")}</ul></nav>`, ".x{display:flow-root}.x li{float:left;padding:0 20px}"],
    ["inline blocks", `<div class="x">${links("span")}</div>`, ".x span{display:inline-block;width:120px}"],
    ["buttons", `<div class="row x">${times(4, "<button>Bookmark</button>")}</div>`, ".x{flex-wrap:wrap}.x button{width:100px}", [356, 467]],
    ["quarters with margins", `<div class="x">${times(4, '<div class="box">Map</div>')}</div>`, ".x{display:flex;flex-wrap:wrap}.x div{width:25%;margin-right:4px}", [320, 1440]],
    ["icons", `<div class="row x">${times(6, `<img alt="Award" width="60" src="${PHOTO}">`)}</div>`, ".x{flex-wrap:wrap}", [380, 451]],
    ["just past a breakpoint", `<div class="x">${times(3, '<div class="box">Map</div>')}</div>`, "@media(min-width:750px){.x{display:flex;flex-wrap:wrap}.x div{width:240px}}", [750, 751]],
    ["tabs", `<div class="x">${times(5, "<button>Reviews</button>")}</div>`, ".x button{width:150px}", [632, 781]],
    ["plain links", `<nav class="x">${times(5, '<a href="#">Catalogue</a> ')}</nav>`, ".x a{margin-right:30px}"],
    ["steps", `<ol class="row x">${times(3, "<li>Delivery address</li>")}</ol>`, ".x{flex-wrap:wrap;gap:40px}"],
  ]),
  ...seeds("broken-image", [
    ["missing file", '<img alt="Cover" src="/cover.png">'],
    ["no alternative text", '<img alt="" src="/cover.png">'],
    ["server error", '<img alt="Cover" width="80" height="80" src="/status/500">'],
    ["not an image", '<img alt="Cover" src="/status/200">'],
    ["bad inline data", '<img alt="Cover" src="data:image/png;base64,AAAA">'],
    ["lazy, far down", '<div class="x"></div><img alt="Cover" loading="lazy" src="/cover.png">', ".x{height:6000px}"],
    ["source set", '<img alt="Cover" srcset="/cover.png 1x">'],
    ["on phones only", '<img class="x" alt="Cover" src="/cover.png">', "@media(min-width:500px){.x{display:none}}", [320, 499]],
    ["source for phones", `<picture><source media="(max-width:500px)" srcset="/cover.png"><img alt="Cover" width="200" src="${PHOTO}"></picture>`],
    ["added by a script", '<script>setTimeout(()=>document.querySelector("h1").insertAdjacentHTML("afterend",`<img alt="Cover" src="/`+window.cover+`">`),300)</script>'],
  ]),
  ...seeds("placeholder-text", [
    ["undefined", "<p>undefined</p>"],
    ["in a greeting", "<p>Welcome back, undefined!</p>"],
    ["price", "<p>$NaN</p>"],
    ["with a unit", "<p>Ships in NaNh</p>"],
    ["object", "<p>By [object Object]</p>"],
    ["twice", "<p>undefinedundefined</p>"],
    ["field", '<input aria-label="Name" value="undefined">'],
    ["option", '<select aria-label="Format"><option>[object Object]</option></select>'],
    ["after a request", '<p id="x"></p><script>fetch("/status/200").then((r)=>{x.textContent=r.total+" books"})</script>'],
    ["in a shadow tree", '<div id="x"></div><script>x.attachShadow({mode:"open"}).innerHTML="<p>NaN books</p>"</script>'],
  ]),
  ...seeds("blank-page", [
    ["emptied", '<script>onload=()=>{document.body.innerHTML="<div id=root></div>"}</script>'],
    ["hidden", "", "body{display:none}"],
    ["transparent", "", "body{opacity:0}"],
    ["invisible", "", "body{visibility:hidden}"],
    ["only a background", "", "body>*{display:none}html{background:linear-gradient(#fff,#ccd)}"],
    ["collapsed", "", "html,body{height:0;overflow:hidden}"],
    ["under a white sheet", '<div class="x"></div>', ".x{position:fixed;inset:0;background:#fff}"],
    ["Vite's overlay", '<vite-error-overlay id="x"></vite-error-overlay><script>x.attachShadow({mode:"open"}).innerHTML=`<div style="position:fixed;inset:0;background:#eee"><pre class="message">Unexpected token</pre></div>`</script>'],
    ["Next.js's overlay", '<nextjs-portal id="x"></nextjs-portal><script>setTimeout(()=>{x.attachShadow({mode:"open"}).innerHTML=`<div data-nextjs-dialog style="position:fixed;inset:0;background:#eee">Build Error</div>`},600)</script>'],
    ["webpack's overlay", '<iframe id="webpack-dev-server-client-overlay" srcdoc="Compiled with problems"></iframe>'],
  ]),
  ...seeds("console-error", [
    ["logged", '<script>console.error("The basket is corrupt")</script>'],
    ["thrown", "<script>null.total</script>"],
    ["rejected", '<script>Promise.reject(new Error("No stock"))</script>'],
    ["syntax", "<script>const = 1</script>"],
    ["in a timer", "<script>setTimeout(()=>basket.open(),500)</script>"],
    ["in a module", '<script type="module">import "left-pad"</script>'],
    ["on resize", "<script>onresize=()=>innerWidth<500&&menu.fold()</script>"],
    ["on scroll", '<div class="x"></div><script>onscroll=()=>feed.more()</script>', ".x{height:3000px}"],
    ["bad JSON", '<script>fetch("/status/200").then((r)=>r.json())</script>'],
    ["not an Error", '<script>throw "out of stock"</script>'],
  ]),
  ...seeds("failed-request", [
    ["fetch, 404", '<script>fetch("/api/books")</script>'],
    ["fetch, 500", '<script>fetch("/status/500")</script>'],
    ["post, 400", '<script>fetch("/status/400",{method:"POST"})</script>'],
    ["dropped connection", '<script>fetch("/reset").catch(()=>{})</script>'],
    ["XMLHttpRequest", '<script>const r=new XMLHttpRequest();r.open("GET","/status/503");r.send()</script>'],
    ["script", '<script src="/app.js"></script>'],
    ["style sheet", '<link rel="stylesheet" href="/app.css">'],
    ["font", "", "@font-face{font-family:Shop;src:url(/shop.woff2)}h1{font-family:Shop}"],
    ["background", "", "header{background-image:url(/paper.png)}"],
    ["frame", '<iframe title="Map" width="200" src="/map"></iframe>'],
  ]),
  ...seeds("a11y/button-name", [["empty button", "<button></button>"], ["on phones only", '<button class="x"></button>', "@media(min-width:600px){.x{display:none}}"]]),
  ...seeds("a11y/image-alt", [["no alternative text", `<img width="100" src="${PHOTO}">`]]),
  ...seeds("a11y/label", [["no label", "<input>"]]),
  ...seeds("a11y/select-name", [["no label", "<select><option>Paperback</option></select>"]]),
  ...seeds("a11y/link-name", [["icon link", `<a href="#"><img alt="" width="40" src="${PHOTO}"></a>`]]),
  ...seeds("a11y/color-contrast", [["pale text", '<p class="x">Sold out</p>', ".x{color:#ccc}"], ["in dark mode", "", "@media(prefers-color-scheme:dark){main{background:#111}}"]]),
  ...seeds("a11y/list", [["stray child", "<ul><div>Atlas</div></ul>"]]),
  ...seeds("a11y/aria-valid-attr-value", [["bad value", '<button aria-expanded="maybe">Filters</button>']]),
];
