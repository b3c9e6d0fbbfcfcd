import { readFile } from "node:fs/promises";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";

export interface Site {
  url: string;
  close(): Promise<void>;
}

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
};

export async function serve(listener: RequestListener): Promise<Site> {
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

/** Serves text by path. Paths under `/status/` answer with that status, and `/reset` drops the connection. */
export function servePages(pages: Record<string, string | RequestListener>): Promise<Site> {
  return serve((request, response) => {
    const { pathname } = new URL(request.url ?? "/", "http://localhost");
    const page = pages[pathname];
    if (typeof page === "function") return page(request, response);
    if (pathname === "/reset") return request.socket.destroy();
    response.statusCode = page === undefined ? Number(/^\/status\/(\d+)/.exec(pathname)?.[1] ?? 404) : 200;
    response.setHeader("content-type", TYPES[extname(pathname) || ".html"] ?? "text/plain");
    return response.end(page);
  });
}

export function serveFolder(folder: string): Promise<Site> {
  return serve(async (request, response) => {
    const { pathname } = new URL(request.url ?? "/", "http://localhost");
    const content = await readFile(join(folder, pathname)).catch(() => undefined);
    response.writeHead(content ? 200 : 404, { "content-type": TYPES[extname(pathname)] ?? "application/octet-stream" });
    response.end(content);
  });
}

export const PHOTO = `data:image/svg+xml,${encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="240"><rect width="640" height="240" fill="#246"/><circle cx="480" cy="120" r="90" fill="#368"/></svg>',
)}`;

/** A small page with nothing wrong, round `body`. */
export function soundPage(body: string, css = ""): string {
  return `<!doctype html><html lang="en"><meta charset="utf-8"><title>Harbour Books</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
* { box-sizing: border-box }
body { margin: 0; color: #222; font: 16px/1.5 "Liberation Sans", Arial, sans-serif }
header, main, footer { padding: 16px }
header { background: #eef2f7 }
.box { padding: 12px; border: 1px solid #99a; background: #fff }
.row { display: flex; gap: 12px }
ul.bare { margin: 0; padding: 0; list-style: none }
${css}
</style>
<header><strong>Harbour Books</strong></header>
<main><h1>New this week</h1>${body}<p>Orders placed before noon leave the same day.</p></main>
<footer>Open Monday to Saturday</footer>`;
}
