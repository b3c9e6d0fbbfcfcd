import { once } from "node:events";
import { createServer, type ListenOptions, type Server, type Socket } from "node:net";
import type { Destination } from "./allow-list.ts";
import { dialDirect, splice } from "./dial.ts";

/** Each connection costs the worker two file descriptors. */
const MOST_CONNECTIONS = 256;

/** Gives the function that closes the server, and its connections with it. */
export async function listen(server: Server, options: ListenOptions): Promise<() => Promise<void>> {
  const sockets = new Set<Socket>();
  server.maxConnections = MOST_CONNECTIONS;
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
  return createServer({ allowHalfOpen: true }, (client) => {
    client.on("error", () => {});
    dialDirect({ host, port }, false).then(
      (remote) => splice(client, remote),
      () => client.destroy(),
    );
  });
}
