import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Logger } from "pino";
import { Fault, messageOf } from "../../core/fault.ts";

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  url: URL;
  /** The named groups of the route's pattern. */
  params: Record<string, string>;
}

export interface Route {
  /** A `GET` route answers `HEAD` too. */
  method: "GET" | "POST" | "DELETE";
  path: string | RegExp;
  handle(exchange: Exchange): Promise<void> | void;
}

export interface HttpServer {
  url: string;
  port: number;
  close(): Promise<void>;
}

const REQUEST_TIMEOUT_MS = 30_000;
const CLOSING_GRACE_MS = 3000;

export async function listen(
  routes: readonly Route[],
  at: { host: string; port: number },
  log: Logger,
): Promise<HttpServer> {
  const server = createServer({ requestTimeout: REQUEST_TIMEOUT_MS }, (request, response) => {
    dispatch(routes, request, response).catch((err: unknown) => {
      log.error({ err, method: request.method, path: request.url?.split("?")[0] }, "A request failed");
      if (response.headersSent) response.destroy();
      else sendText(response, 500, "The request failed. The server's log says why.");
    });
  });
  await once(server.listen(at.port, at.host), "listening").catch((cause: unknown) => {
    const message = `The server cannot listen on ${at.host}, port ${at.port}: ${messageOf(cause)}`;
    throw new Fault("cannot-listen", message, "Set PORT to a free port, and HOST to an address of this machine.", {
      cause,
    });
  });
  const { address, port } = server.address() as AddressInfo;
  const host = { "0.0.0.0": "127.0.0.1", "::": "::1" }[address] ?? address;
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${port}`,
    port,
    async close(): Promise<void> {
      const timer = setTimeout(() => server.closeAllConnections(), CLOSING_GRACE_MS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}

async function dispatch(routes: readonly Route[], request: IncomingMessage, response: ServerResponse): Promise<void> {
  const url = URL.parse(`http://server${request.url}`);
  if (!url) return sendText(response, 400, "That is not a path.");
  const method = request.method === "HEAD" ? "GET" : request.method;
  const here = routes.filter(({ path }) =>
    typeof path === "string" ? path === url.pathname : path.test(url.pathname),
  );
  const route = here.find((candidate) => candidate.method === method);
  if (here.length === 0) return sendText(response, 404, "There is nothing here.");
  if (!route) {
    const allowed = here.map((candidate) => candidate.method).join(", ");
    return sendText(response.setHeader("allow", allowed), 405, `This path takes ${allowed}.`);
  }
  const params = typeof route.path === "string" ? {} : { ...route.path.exec(url.pathname)?.groups };
  await route.handle({ request, response, url, params });
}

export function sendText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" });
  response.end(`${text}\n`);
}

/** Our pages' addresses hold secrets, so nothing may cache them, index them or pass them on. */
export function sendPage(response: ServerResponse, status: number, page: string, policy: string): void {
  response.writeHead(status, {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": policy,
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
  });
  response.end(page);
}

/** Gives undefined, having answered 413, as soon as the body is known to be over the limit. */
export function readBody({ request, response }: Exchange, maxBytes: number): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const refuse = (): void => {
      request.off("data", collect).pause();
      sendText(response.setHeader("connection", "close"), 413, `The body may have at most ${maxBytes} bytes.`);
      resolve(undefined);
    };
    const collect = (chunk: Buffer): void => {
      size += chunk.length;
      if (size > maxBytes) refuse();
      else chunks.push(chunk);
    };
    request.on("error", reject);
    if (Number(request.headers["content-length"]) > maxBytes) refuse();
    else request.on("data", collect).on("end", () => resolve(Buffer.concat(chunks)));
  });
}
