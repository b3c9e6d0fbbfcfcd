import type { BrowserStep } from "../../src/core/step.ts";
import { PHOTO, soundPage } from "./site.ts";

/** A page that is sound as it opens, with a fault that its steps bring up. */
export interface StateSeed {
  rule: string;
  name: string;
  page: string;
  steps: BrowserStep[];
}

const PROSE = "A lighthouse keeper finds a bundle of letters, and sets out to deliver every one of them by hand.";
const fields = (count: number): string => '<p><label>Street <input size="10"></label></p>'.repeat(count);
const items = (count: number): string => '<a href="#">Your orders</a>'.repeat(count);
const OPEN: BrowserStep[] = [{ action: "click", target: "#open" }];
const ADD: BrowserStep[] = [
  { action: "type", target: "#title", text: "Atlas of the northern harbours" },
  { action: "click", target: "#add" },
];

type Seed = [rule: string, name: string, content: string, css?: string];

/** `content` in a native modal dialog. */
function dialog([rule, name, content, css = ""]: Seed): StateSeed {
  const body = `<button id="open" onclick="panel.showModal()">Edit</button>
<dialog id="panel" aria-label="Edit">${content}<button>Save</button></dialog>`;
  return { rule, name: `dialog, ${name}`, page: soundPage(body, css), steps: OPEN };
}

/** `content` in a hand-made panel, with no telling name or role, that a button shows. */
function panel([rule, name, content, css = ""]: Seed, script = ""): StateSeed {
  const body = `<div class="holder"><button id="open" onclick="panel.hidden = false">Open</button>
<div id="panel" class="box" hidden>${content}</div></div><p class="next">${PROSE}</p><script>${script}</script>`;
  return { rule, name, page: soundPage(body, `.holder{position:relative}#panel a{display:block}${css}`), steps: OPEN };
}

/** A list that gains a row of `content`, in which `$` stands for what was typed. */
function list([rule, name, content, css = ""]: Seed): StateSeed {
  const body = `<input id="title" aria-label="Title" size="10"><button id="add">Add</button><ul id="books" class="bare"></ul>
<script>add.onclick = () => books.insertAdjacentHTML("beforeend", ${JSON.stringify(`<li class="box">${content}</li>`)}.replace("$", document.getElementById("title").value))</script>`;
  return { rule, name: `list, ${name}`, page: soundPage(body, css), steps: ADD };
}

const SHADOW = `<button id="open" onclick="host.attachShadow({ mode: 'open' }).append(parts.content); host.shadowRoot.querySelector('dialog').showModal()">Edit</button>
<div id="host"></div><template id="parts"><dialog aria-label="Edit" style="max-width:none;width:520px"><p>${PROSE}</p></dialog></template>`;
const FRAME = `<button id="open" onclick="preview.hidden = false">Preview</button><iframe id="preview" title="Preview" hidden style="width:100%"
srcdoc="<p style='width:120px;overflow:hidden;white-space:nowrap'>${PROSE}</p>"></iframe>`;

// biome-ignore format: one seed a line
export const STATE_SEEDS: StateSeed[] = [
  dialog(["viewport-overflow", "fixed width", `<p>${PROSE}</p>`, "dialog{max-width:none;width:520px}"]),
  dialog(["viewport-overflow", "taller than a short phone", fields(14), "dialog{max-height:none;overflow:visible}"]),
  dialog(["viewport-overflow", "fixed height that scrolls inside", fields(20), "dialog{max-height:none;height:700px}"]),
  dialog(["clipped-text", "hidden overflow", `<p>${PROSE} ${PROSE}</p>`, "dialog{width:240px;height:150px;overflow:hidden}"]),
  dialog(["overlap", "close button on the title", '<h2>Edit the delivery address</h2><button class="x">Close</button>', ".x{position:absolute;top:40px;right:16px}"]),
  dialog(["protrusion", "field wider than its group", '<div class="box x"><input aria-label="Street"></div>', ".x{width:180px}.x input{width:230px}"]),
  dialog(["a11y/color-contrast", "faint hint", '<p class="x">Leave it empty for no date</p>', ".x{color:#ccc}"]),
  dialog(["a11y/label", "field with no label", '<input type="date">']),
  dialog(["placeholder-text", "missing value", "<h2>Edit undefined</h2>"]),
  dialog(["broken-image", "lazy picture", '<img alt="Cover" loading="lazy" width="80" height="80" src="/cover.png">']),
  dialog(["clipped-text", "container query", '<div class="x"><p>Deliver before the weekend</p></div>', "dialog{width:50vw}.x{container-type:inline-size}@container (300px <= width <= 303px){.x p{width:90px;overflow:hidden;white-space:nowrap}}"]),
  panel(["viewport-overflow", "centred panel, top out of reach", fields(16), "#panel{position:fixed;top:50%;left:50%;translate:-50% -50%}"]),
  panel(["viewport-overflow", "panel centred in a backdrop that scrolls", `<div class="box">${fields(18)}</div>`, "#panel:not([hidden]){position:fixed;inset:0;display:flex;align-items:center;overflow:auto;background:#0006}"]),
  panel(["viewport-overflow", "drawer wider than a phone", `<h2>Basket</h2>${items(3)}`, "#panel{position:fixed;top:0;right:0;bottom:0;width:440px}"]),
  panel(["viewport-overflow", "drawer that cannot scroll", items(28), "#panel{position:fixed;top:0;left:0;bottom:0;width:240px}"]),
  panel(["viewport-overflow", "bottom sheet that grows off the top", fields(15), "#panel{position:fixed;left:0;right:0;bottom:0}"]),
  panel(["viewport-overflow", "menu off the left edge", items(3), ".holder{width:60px}#panel{position:absolute;right:0;width:200px}"]),
  panel(["viewport-overflow", "menu off the right edge", items(3), ".holder{margin-left:auto;width:60px}#panel{position:absolute;left:0;width:200px}"]),
  panel(["viewport-overflow", "menu cut off by its card", items(4), ".holder{overflow:hidden;height:70px;border:1px solid}#panel{position:absolute}"]),
  panel(["overlap", "menu under the next card", items(4), "#panel{position:absolute}.next{position:relative;background:#eee;height:120px}"]),
  panel(["viewport-overflow", "menu that closes on resize", items(3), "#panel{position:absolute;left:260px;width:200px}"], "onresize = () => { panel.hidden = true }"),
  panel(["viewport-overflow", "menu placed once by a script", items(3), ".holder{text-align:right}#panel{position:fixed;width:200px;text-align:left}"], 'document.getElementById("open").addEventListener("click", ({ target }) => { panel.style.left = target.offsetLeft + "px" })'),
  panel(["viewport-overflow", "menu that only phones have", items(3), "#panel{position:fixed;top:0;right:0;width:420px}@media(min-width:600px){.holder{display:none}}"]),
  panel(["viewport-overflow", "toast that cannot wrap", `<span>${PROSE}</span>`, "#panel{position:fixed;bottom:16px;left:16px;white-space:nowrap}"]),
  panel(["viewport-overflow", "table in a tab", `<table><tr>${"<td>Paperback</td>".repeat(8)}</tr></table>`, "#panel{border:0}"]),
  panel(["overlap", "error message over the next line", "Enter a date in the future", "#panel{position:absolute;top:44px;padding:0;border:0;background:none}"]),
  list(["viewport-overflow", "row that cannot shrink", "<span>$</span><span>Due on 12 March</span><button>Remove</button>", "li{display:flex;gap:16px;white-space:nowrap}"]),
  list(["a11y/color-contrast", "faint label", '$ <span class="x">Overdue</span>', ".x{color:#f9b}"]),
  list(["overlap", "label on the title", '$<span class="x">Due on 12 March</span>', "li{position:relative}.x{position:absolute;top:12px;right:12px}"]),
  list(["clipped-text", "title cut off", '<div class="x">$</div>', ".x{width:40%;overflow:hidden;white-space:nowrap}"]),
  list(["placeholder-text", "bad date", "$, due Invalid Date"]),
  list(["a11y/button-name", "icon button", `$ <button><img alt="" width="16" src="${PHOTO}"></button>`]),
  list(["protrusion", "fixed row height", `$. ${PROSE}`, "ul{margin-bottom:120px!important}li{height:50px}"]),
  { rule: "viewport-overflow", name: "dialog in a shadow tree", page: soundPage(SHADOW), steps: OPEN },
  { rule: "clipped-text", name: "text in a frame", page: soundPage(FRAME), steps: OPEN },
];
