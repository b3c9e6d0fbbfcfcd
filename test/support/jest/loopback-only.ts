import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { afterAll, beforeAll, expect } from "@jest/globals";

// Watches sockets rather than patching HTTP, so that streams and cut connections behave as they really do.
const strangers = [];
// A path is a Unix socket.
const isLoopback = (host) => /^(\/.*|localhost|127\.\d+\.\d+\.\d+|::1|::ffff:127\..*)$/.test(host);

function watch({ socket }) {
  const refuseUnlessLoopback = (host) => {
    if (isLoopback(host)) return;
    strangers.push(host);
    socket.destroy(new Error(`Tests stay on loopback, but one tried to reach ${host}`));
  };
  socket.on("lookup", (_error, _address, _family, host) => refuseUnlessLoopback(host));
  socket.on("connectionAttempt", refuseUnlessLoopback);
}

beforeAll(() => subscribe("net.client.socket", watch));
afterAll(() => {
  unsubscribe("net.client.socket", watch);
  expect(strangers).toEqual([]);
});
