import type { Command } from "../../sandbox/sandbox.ts";

/** A path prefix, the port that answers it, and the path that replaces the prefix, if any. */
type Route = [prefix: string, port: number, replacement: string];

export function proxyRoutes(proxy: Readonly<Record<string, string>>): Route[] {
  return Object.entries(proxy)
    .map(
      ([path, target]): Route => [path.replace(/\/?\*?$/, ""), Number.parseInt(target, 10), target.replace(/^\d+/, "")],
    )
    .sort(([a], [b]) => b.length - a.length);
}

/** Stands in for the reverse proxy that an app has in production. It prints its own address. */
export function pathProxyCommand(routes: readonly Route[]): Command {
  return [process.execPath, "-e", `(${proxyInside})(require, ${JSON.stringify(routes)})`];
}

/** Sent to the sandbox as source text, so it can use nothing else from this file. */
function proxyInside(load: NodeJS.Require, routes: Route[]): void {
  const http: typeof import("node:http") = load("node:http");
  const forward = (request: import("node:http").IncomingMessage): import("node:http").ClientRequest => {
    const url = request.url ?? "/";
    const matches = ([prefix]: Route): boolean => url.startsWith(prefix) && /^($|[/?])/.test(url.slice(prefix.length));
    const [prefix = "", port, replacement] = routes.find(matches) ?? [];
    const path = replacement
      ? (replacement.replace(/\/$/, "") + url.slice(prefix.length)).replace(/^(?!\/)/, "/")
      : url;
    // A server may listen on either loopback address, and the sandbox's `localhost` is only the first.
    const addresses = [
      { address: "127.0.0.1", family: 4 },
      { address: "::1", family: 6 },
    ];
    const lookup: import("node:net").LookupFunction = (_host, _options, done) => done(null, addresses);
    return http.request({
      host: "localhost",
      port,
      path,
      method: request.method,
      headers: request.headers,
      lookup,
      agent: false,
    });
  };
  const server = http.createServer((request, response) => {
    const sent = forward(request);
    sent.on("response", (answer) =>
      answer
        .on("error", () => response.destroy())
        .pipe(response.writeHead(answer.statusCode ?? 502, answer.rawHeaders)),
    );
    sent.on("error", () =>
      response.headersSent
        ? response.destroy()
        : response.writeHead(502).end("The server behind app.proxy did not answer."),
    );
    request.pipe(sent);
  });
  server.on("upgrade", (request, client) => {
    const sent = forward(request)
      .on("error", () => client.destroy())
      .on("response", () => client.destroy());
    client.on("error", () => sent.destroy());
    sent.end().on("upgrade", (answer, remote, head) => {
      const headers = Object.entries(answer.headers).map(([name, value]) => `${name}: ${value}\r\n`);
      client.write(Buffer.concat([Buffer.from(`HTTP/1.1 101 Switching Protocols\r\n${headers.join("")}\r\n`), head]));
      remote
        .on("error", () => client.destroy())
        .pipe(client)
        .pipe(remote);
    });
  });
  server.listen(0, "127.0.0.1", () => {
    const address = server.address();
    if (address && typeof address === "object") console.log(`Routing at http://localhost:${address.port}/`);
  });
}
