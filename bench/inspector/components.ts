import type { BrowserStep } from "../../src/core/step.ts";

/** Dialogs, menus and drawers of a public library, used as its manual shows. Each is opened by a click on `#open`. */
export interface Library {
  /** npm packages under the MIT licence, served under their names. */
  packages: string[];
  page(example: string): string;
  examples: Record<string, string>;
}

export const OPEN: BrowserStep[] = [{ action: "click", target: "#open" }];
const PROSE = "A lighthouse keeper finds a bundle of letters, and sets out to deliver every one of them by hand.";
const LONG = `<p>${PROSE}</p>`.repeat(25);
const LONG_LIST = `Array.from({ length: 25 }, (_, key) => h("p", { key }, "${PROSE}"))`;

function shell(head: string, body: string): string {
  return `<!doctype html><html lang="en"><meta charset="utf-8"><title>Harbour Books</title>
<meta name="viewport" content="width=device-width, initial-scale=1">${head}
<body><main style="padding:16px"><h1>New this week</h1><div id="app">${body}</div>${`<p>${PROSE}</p>`.repeat(12)}</main>`;
}
const sheet = (path: string): string => `<link rel="stylesheet" href="/${path}">`;
const scripts = (...paths: string[]): string => paths.map((path) => `<script src="/${path}"></script>`).join("");
const REACT = ["react/umd/react.production.min.js", "react-dom/umd/react-dom.production.min.js"];

/** `example` is an expression for an element. It can use `h`, `L` for the library, `open`, `show` and `hide`. */
const reactPage = (library: string, paths: string[]) => (example: string) =>
  `${shell(scripts(...REACT, ...paths), "")}<script>const h = React.createElement, L = ${library};
function App() { const [anchor, set] = React.useState(null), open = Boolean(anchor), show = (event) => set(event.currentTarget), hide = () => set(null);
  const button = h(L.Button, { id: "open", onClick: show }, "Open"); return h("div", null, ...[${example}].flat()) }
ReactDOM.createRoot(app).render(h(App))</script>`;

const bsButton = (attributes: string): string =>
  `<button id="open" class="btn btn-primary" ${attributes}>Open</button>`;
const bsModal = (kind: string, body: string): string => `${bsButton('data-bs-toggle="modal" data-bs-target="#it"')}
<div id="it" class="modal fade" tabindex="-1"><div class="modal-dialog ${kind}"><div class="modal-content"><div class="modal-header"><h2 class="modal-title fs-5">Delivery</h2>
<button class="btn-close" aria-label="Close"></button></div><div class="modal-body">${body}</div><div class="modal-footer"><button class="btn btn-primary">Save</button></div></div></div></div>`;
const bsDrawer = (side: string): string => `${bsButton('data-bs-toggle="offcanvas" data-bs-target="#it"')}
<div id="it" class="offcanvas offcanvas-${side}" tabindex="-1"><div class="offcanvas-header"><h2 class="offcanvas-title h5">Basket</h2><button class="btn-close" aria-label="Close"></button></div><div class="offcanvas-body">${LONG}</div></div>`;
const ukButton = (attributes: string): string =>
  `<button id="open" class="uk-button uk-button-default" ${attributes}>Open</button>`;
const slPanel = (tag: string, attributes: string): string =>
  `<sl-button id="open" onclick="it.show()">Open</sl-button><${tag} id="it" label="Delivery" ${attributes}>${LONG}<sl-button slot="footer">Save</sl-button></${tag}>`;

// biome-ignore format: one example a line
export const LIBRARIES: Record<string, Library> = {
  Bootstrap: {
    packages: ["bootstrap@5.3.3"],
    page: (example) => shell(sheet("bootstrap/dist/css/bootstrap.min.css") + scripts("bootstrap/dist/js/bootstrap.bundle.min.js"), example),
    examples: {
      "long modal": bsModal("", LONG),
      "scrollable modal": bsModal("modal-dialog-centered modal-dialog-scrollable", LONG),
      "full-screen modal": bsModal("modal-fullscreen-sm-down", PROSE),
      "drawer": bsDrawer("end"),
      "bottom drawer": bsDrawer("bottom"),
      "dropdown": `<div class="dropdown text-end">${bsButton('data-bs-toggle="dropdown"')}<ul class="dropdown-menu">${'<li><a class="dropdown-item" href="#">Your orders</a></li>'.repeat(5)}</ul></div>`,
      "popover": `${bsButton(`data-bs-title="Delivery" data-bs-placement="bottom" data-bs-content="${PROSE}"`)}<script>new bootstrap.Popover("#open")</script>`,
    },
  },
  UIkit: {
    packages: ["uikit@3.21.6"],
    page: (example) => shell(sheet("uikit/dist/css/uikit.min.css") + scripts("uikit/dist/js/uikit.min.js"), example),
    examples: {
      "modal": `${ukButton('uk-toggle="#it"')}<div id="it" uk-modal><div class="uk-modal-dialog uk-modal-body"><button class="uk-modal-close-default" uk-close></button><h2 class="uk-modal-title">Delivery</h2>${LONG}</div></div>`,
      "modal that scrolls inside": `${ukButton('uk-toggle="#it"')}<div id="it" uk-modal><div class="uk-modal-dialog"><div class="uk-modal-body" uk-overflow-auto>${LONG}</div><div class="uk-modal-footer"><button class="uk-button">Save</button></div></div></div>`,
      "drawer": `${ukButton('uk-toggle="#it"')}<div id="it" uk-offcanvas="overlay: true"><div class="uk-offcanvas-bar">${LONG}</div></div>`,
      "drawer that pushes the page": `${ukButton('uk-toggle="#it"')}<div id="it" uk-offcanvas="mode: push"><div class="uk-offcanvas-bar">${LONG}</div></div>`,
      "dropdown": `<div class="uk-inline">${ukButton("")}<div uk-dropdown="mode: click"><ul class="uk-nav uk-dropdown-nav">${'<li><a href="#">Your orders</a></li>'.repeat(5)}</ul></div></div>`,
    },
  },
  Shoelace: {
    packages: ["@shoelace-style/shoelace@2.20.1"],
    page: (example) => shell(`${sheet("@shoelace-style/shoelace/cdn/themes/light.css")}<script type="module" src="/@shoelace-style/shoelace/cdn/shoelace-autoloader.js"></script>`, example),
    examples: {
      "dialog": slPanel("sl-dialog", ""),
      "drawer": slPanel("sl-drawer", ""),
      "top drawer": slPanel("sl-drawer", 'placement="top"'),
      "dropdown": `<sl-dropdown><sl-button id="open" slot="trigger" caret>Open</sl-button><sl-menu>${"<sl-menu-item>Your orders</sl-menu-item>".repeat(6)}</sl-menu></sl-dropdown>`,
      "select": `<sl-select id="open" label="Format">${'<sl-option value="a">Paperback</sl-option>'.repeat(30)}</sl-select>`,
    },
  },
  "Material UI": {
    packages: ["react@18.3.1", "react-dom@18.3.1", "@mui/material@5.16.7"],
    page: reactPage("MaterialUI", ["@mui/material/umd/material-ui.production.min.js"]),
    examples: {
      "dialog": `button, h(L.Dialog, { open }, h(L.DialogTitle, null, "Delivery"), h(L.DialogContent, null, ${LONG_LIST}), h(L.DialogActions, null, h(L.Button, null, "Save")))`,
      "form dialog": `button, h(L.Dialog, { open, scroll: "body" }, h(L.DialogTitle, null, "Delivery"), h(L.DialogContent, null, h(L.TextField, { autoFocus: true, margin: "dense", label: "Street", fullWidth: true }), ${LONG_LIST}))`,
      "drawer": `button, h(L.Drawer, { open }, h(L.Box, { sx: { width: 250, p: 2 } }, ${LONG_LIST}))`,
      "menu": `button, h(L.Menu, { open, anchorEl: anchor }, Array.from({ length: 30 }, (_, key) => h(L.MenuItem, { key }, "Your orders")))`,
      "popover": `button, h(L.Popover, { open, anchorEl: anchor, anchorOrigin: { vertical: "bottom", horizontal: "left" } }, h(L.Typography, { sx: { p: 2 } }, "${PROSE}"))`,
      "snackbar": `button, h(L.Snackbar, { open, message: "Added to your basket", action: h(L.Button, { color: "inherit" }, "Undo") })`,
    },
  },
  "Ant Design": {
    packages: ["react@18.3.1", "react-dom@18.3.1", "dayjs@1.11.13", "antd@5.21.6"],
    page: reactPage("antd", ["dayjs/dayjs.min.js", "antd/dist/antd.min.js"]),
    examples: {
      "modal": `button, h(L.Modal, { open, title: "Delivery" }, ${LONG_LIST})`,
      "centred modal": `button, h(L.Modal, { open, centered: true, title: "Delivery" }, "${PROSE}")`,
      "drawer": `button, h(L.Drawer, { open, title: "Basket" }, ${LONG_LIST})`,
      "dropdown": `h(L.Dropdown, { trigger: ["click"], menu: { items: [1, 2, 3, 4].map((key) => ({ key, label: "Your orders" })) } }, button)`,
      "confirmation": `h(L.Popconfirm, { title: "Remove the book?", placement: "bottomLeft" }, button)`,
      "select": `h("div", { id: "open", style: { width: 200 } }, h(L.Select, { "aria-label": "Format", style: { width: 200 }, options: Array.from({ length: 40 }, (_, value) => ({ value, label: "Paperback" })) }))`,
      "date picker": `h(L.DatePicker, { id: "open" })`,
    },
  },
};
