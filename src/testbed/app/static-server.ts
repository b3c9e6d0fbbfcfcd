import { once } from "node:events";
import type { Server } from "node:http";
import { createRequire } from "node:module";
import { contentType } from "mime-types";
import type { Command } from "../../sandbox/sandbox.ts";

const EXTENSIONS =
  ".html .htm .css .js .mjs .txt .json .webmanifest .xml .wasm .pdf .svg .png .jpg .jpeg .gif .webp .avif .ico .woff .woff2 .ttf .mp4 .webm";
const CONTENT_TYPES = Object.fromEntries(EXTENSIONS.split(" ").map((ending) => [ending, String(contentType(ending))]));

/** Serves a folder from inside the sandbox, where nothing but Node can be counted on. Port 0 takes a free one. */
export function staticServerCommand(folder: string, port: number): Command {
  return [
    process.execPath,
    "-e",
    `(${serveInside})(require, ...${JSON.stringify([folder, port, CONTENT_TYPES])}, console.log)`,
  ];
}

/** Serves a folder from this process, on a free port of the loopback interface. */
export async function serveFolder(folder: string): Promise<Server> {
  const server = serveInside(createRequire(import.meta.url), folder, 0, CONTENT_TYPES, () => undefined);
  await once(server, "listening");
  return server;
}

/** Sent to the sandbox as source text, so it can use nothing else from this file. */
function serveInside(
  load: NodeJS.Require,
  folder: string,
  port: number,
  types: Record<string, string>,
  log: (line: string) => void,
): Server {
  const fs: typeof import("node:fs") = load("node:fs");
  const path: typeof import("node:path") = load("node:path");
  const http: typeof import("node:http") = load("node:http");
  const root = path.resolve(folder);
  const stat = (file: string): import("node:fs").Stats | undefined =>
    fs.existsSync(file) ? fs.statSync(file) : undefined;
  const server = http.createServer((request, response) => {
    const [, pathname = "/", query = ""] = /^\/*(\/[^?]*)(.*)$/.exec(request.url ?? "") ?? [];
    const querystring: typeof import("node:querystring") = load("node:querystring");
    const target = path.join(root, path.normalize(querystring.unescape(pathname)));
    if (stat(target)?.isDirectory() && !pathname.endsWith("/")) {
      response.writeHead(301, { location: `${pathname}/${query}` }).end();
      return;
    }
    const file = [target, path.join(target, "index.html"), `${target}.html`].find((name) => stat(name)?.isFile());
    if (!file) {
      response.writeHead(404, { "content-type": "text/plain" }).end("Not found");
      return;
    }
    const type = types[path.extname(file).toLowerCase()] ?? "application/octet-stream";
    response.writeHead(200, { "content-type": type, "cache-control": "no-store" });
    fs.createReadStream(file)
      .on("error", () => response.destroy())
      .pipe(response);
  });
  return server.listen(port, "127.0.0.1", () => {
    const address = server.address();
    if (address && typeof address === "object") log(`Serving ${folder} at http://localhost:${address.port}/`);
  });
}
