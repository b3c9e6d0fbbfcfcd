import { stringify } from "yaml";
import type { StandIns } from "../stand-ins.ts";
import { README, SETTINGS } from "./paths.ts";

// A small web shop that needs no install.

const SERVER = `const { readFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { total } = require("./cart.js");

const json = (value) => [200, { "content-type": "application/json" }, JSON.stringify(value)];
const file = (name, type) => [200, { "content-type": type }, readFileSync(name)];

const routes = {
  "/": () => file("page.html", "text/html"),
  "/style.css": () => file("style.css", "text/css"),
  "/api/cart": () => json({ total: total([{ price: 4, count: 3 }]) }),
};

createServer((request, response) => {
  const url = new URL(request.url, "http://localhost");
  const [status, headers, body] = routes[url.pathname]?.(url.searchParams, request) ?? [404, {}, "Not found"];
  response.writeHead(status, headers).end(body);
}).listen(3000, "127.0.0.1", () => console.log("Listening on http://127.0.0.1:3000"));
`;

export const page = (main: string) => `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Shop</title>
    <link rel="icon" href="data:,">
    <link rel="stylesheet" href="/style.css">
  </head>
  <body>
    <main>
      <h1>Shop</h1>
      ${main}
    </main>
  </body>
</html>
`;

const STYLE = `body { margin: 1rem; font: 1rem / 1.5 sans-serif; color: #111; background: #fff; }
button, input { padding: 0.5rem; font: inherit; }
.notice { padding: 0.5rem; background: #cde; }
.wide { width: 600px; }
`;

export const testFile = (
  module: string,
  name: string,
  assertion: string,
) => `const assert = require("node:assert/strict");
const { test } = require("node:test");
const { ${name} } = require("../${module}");

test("${name}", () => ${assertion});
`;

export interface ShopOptions {
  /** For .github/orchestrate.yml. Its `commands` go over the shop's own. */
  settings?: Record<string, unknown> & { commands?: object };
  /** Over the shop's own. */
  files?: Record<string, string>;
  /** False leaves a library: no server and no page. */
  app?: boolean;
}

export function shopFiles({ settings = {}, files = {}, app = true }: ShopOptions = {}): Record<string, string> {
  const commands = { check: "sh check.sh", test: "node --test", ...settings.commands };
  return {
    ...README,
    [SETTINGS]: stringify({ ...settings, commands }),
    "check.sh": 'for file in *.js; do node --check "$file" || exit 1; done\n',
    "cart.js": "exports.total = (items) => items.reduce((sum, item) => sum + item.price * item.count, 0);\n",
    "test/cart.test.js": testFile("cart.js", "total", "assert.equal(total([{ price: 4, count: 3 }]), 12)"),
    ...(app && { "server.js": SERVER, "page.html": page("<p>Three mugs are in your cart.</p>"), "style.css": STYLE }),
    ...files,
  };
}

export const openShop = (s: StandIns, options: ShopOptions = {}) => s.repository({ files: shopFiles(options) });
