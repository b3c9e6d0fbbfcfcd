import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export interface Relay {
  url: string;
  /** The connection that carried the newest request. */
  newest(): Socket;
  close(): void;
}

/** Stands between the worker and the model's stand-in, to show when the worker hangs up. */
export async function startRelay(target: () => string): Promise<Relay> {
  let newest: Socket;
  const server = createServer((incoming) => {
    const { hostname, port } = new URL(target());
    const outgoing = connect(Number(port), hostname);
    for (const [from, to] of [
      [incoming, outgoing],
      [outgoing, incoming],
    ]) {
      from.on("error", () => {}).on("close", () => to.destroy());
      from.pipe(to);
    }
    incoming.on("data", () => {
      newest = incoming;
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, newest: () => newest, close: () => void server.close() };
}
