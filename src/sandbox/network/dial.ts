import { lookup } from "node:dns";
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import {
  BlockList,
  connect,
  createServer,
  type ListenOptions,
  type LookupFunction,
  type Server,
  type Socket,
} from "node:net";
import { rootCertificates, connect as tlsConnect } from "node:tls";
import { type HostSettings, systemCertificates } from "../environment/host-settings.ts";
import { authorityOf, type Destination, destinationOf, isLoopback } from "./allow-list.ts";

const CONNECT_TIMEOUT_MS = 30_000;

const PRIVATE_RANGES = {
  ipv4: "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 224.0.0.0/3",
  ipv6: "::/127 fc00::/7 fe80::/10 ff00::/8",
} as const;

export const PRIVATE_ADDRESS = "EPRIVATE";

export function isPrivateAddress(address: string): boolean {
  const list = new BlockList();
  for (const family of ["ipv4", "ipv6"] as const) {
    for (const [network = "", bits] of PRIVATE_RANGES[family].split(" ").map((range) => range.split("/"))) {
      list.addSubnet(network, Number(bits), family);
    }
  }
  return list.check(address, address.includes(":") ? "ipv6" : "ipv4");
}

const publicLookup = checkedLookup(
  (address) => !isPrivateAddress(address),
  (host) => Object.assign(new Error(`${host} has a private address`), { code: PRIVATE_ADDRESS }),
);

export function dialDirect(to: Destination, publicOnly: boolean): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = connect({ ...to, allowHalfOpen: true, lookup: publicOnly ? publicLookup : undefined });
    socket.setTimeout(CONNECT_TIMEOUT_MS, () => socket.destroy(new Error("the connection timed out")));
    socket.on("error", reject).once("connect", () => resolve(socket.setTimeout(0)));
  });
}

/** The operator's own proxy for this destination, if there is one. */
export function upstreamFor({ upstream }: HostSettings, to: Destination, scheme: "http" | "https"): URL | undefined {
  const address = upstream[scheme];
  const bypassed = upstream.bypass
    .toLowerCase()
    .split(/[\s,]+/)
    .map((entry) => entry.replace(/^\*?\./, ""))
    .some((entry) => entry === "*" || [to.host, authorityOf(to)].some((name) => `.${name}`.endsWith(`.${entry}`)));
  if (!address || bypassed || isLoopback(to.host)) return undefined;
  return new URL(address.includes("://") ? address : `http://${address}`);
}

/** A request to the operator's proxy. Its password stays on this side of the sandbox. */
export function askUpstream(
  settings: HostSettings,
  upstream: URL,
  { method, path, headers }: { method: string | undefined; path: string; headers: Record<string, unknown> },
): ReturnType<typeof httpRequest> {
  const login = `${decodeURIComponent(upstream.username)}:${decodeURIComponent(upstream.password)}`;
  const authorization = upstream.username && {
    "proxy-authorization": `Basic ${Buffer.from(login).toString("base64")}`,
  };
  const options = { ...destinationOf(upstream), method, path, headers: { ...headers, ...authorization }, agent: false };
  if (upstream.protocol !== "https:") return httpRequest(options);
  // Otherwise Node would check the proxy's certificate against the Host header.
  return httpsRequest({ ...options, ...trustFor(settings, options.host) });
}

/** Starts TLS on a connection, and checks the certificate against the destination. */
export function encrypt(settings: HostSettings, socket: Socket, { host }: Destination): Socket {
  return tlsConnect({ socket, host, ...trustFor(settings, host) });
}

function trustFor(settings: HostSettings, host: string): { servername: string; ca: string[] } {
  const servername = /^[\d.]+$|:/.test(host) ? "" : host;
  return { servername, ca: [...rootCertificates, systemCertificates(), settings.certificates] };
}

export function tunnelThrough(settings: HostSettings, upstream: URL, to: Destination): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const path = authorityOf(to);
    const request = askUpstream(settings, upstream, { method: "CONNECT", path, headers: { host: path } });
    request.setTimeout(CONNECT_TIMEOUT_MS, () => request.destroy(new Error("the upstream proxy timed out")));
    request.on("error", reject).on("connect", (response, socket, head) => {
      if (response.statusCode !== 200) {
        socket.destroy();
        return reject(new Error(`the upstream proxy answered ${response.statusCode}`));
      }
      socket.unshift(head);
      resolve(socket.setTimeout(0));
    });
    request.end();
  });
}

/** Joins two connections, and lets each finish what it has to send. */
export function splice(a: Socket, b: Socket): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    from.on("error", () => to.destroy()).on("close", () => (from.readableEnded ? to.destroySoon() : to.destroy()));
    if (from.destroyed) to.destroy();
    else from.pipe(to);
  }
}

/** A socket with this lookup connects to the very addresses that were checked, so a name cannot change in between. */
export function checkedLookup(allows: (address: string) => boolean, refusal: (host: string) => Error): LookupFunction {
  return (host, options, done) =>
    lookup(host, { ...options, all: true }, (error, addresses) => {
      const first = addresses?.[0];
      if (error || !first || !addresses.every(({ address }) => allows(address))) done(error ?? refusal(host), []);
      else if (options.all) done(null, addresses);
      else done(null, first.address, first.family);
    });
}

/** Each connection costs the worker two file descriptors. */
const MAX_CONNECTIONS = 256;

/** Starts a server, on an address or on the socket of another, and returns a function that closes it and its connections. */
export async function listen(server: Server, options: ListenOptions | Server): Promise<() => Promise<void>> {
  const sockets = new Set<Socket>();
  server.maxConnections = MAX_CONNECTIONS;
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
  });
  await once(server.listen(options), "listening");
  // A failure to accept loses that connection only.
  server.on("error", () => {});
  return () =>
    new Promise((resolve) => {
      server.close(() => resolve());
      for (const socket of sockets) socket.destroy();
    });
}

/** A server that passes every connection on to one granted service. */
export function forwarder({ host, port }: Destination): Server {
  return createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    client.on("error", () => {});
    dialDirect({ host, port }, false).then(
      (remote) => splice(client, remote),
      () => client.destroy(),
    );
  });
}
