import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "@jest/globals";
import { patiently, temporaryTree } from "../support/sandbox.ts";

const CLIENT = `
  import { once } from "node:events";
  import { createServer } from "node:http";
  const own = createServer((_, response) => response.end("own")).listen(4000);
  await once(own, "listening");
  for (const host of ["localhost:4000", "127.0.0.1:4000", "[::1]:4000", ...process.argv.slice(2)]) {
    console.log(await fetch("http://" + host, { method: "POST", body: "hi" }).then((r) => r.text(), () => "refused"));
  }
  process.exit();`;

test("Node's fetch reaches a granted host and the sandbox's own servers, and another host is named as blocked", async () => {
  // Clients go round the proxy for 127.0.0.1, so these take another loopback address.
  const servers = [1, 2].map(() => createServer((request, response) => request.pipe(response)).listen(0, "127.0.0.2"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const [granted, other] = servers.map((server) => `127.0.0.2:${server.address().port}`);
  const hostEnv = { PATH: process.env.PATH, npm_config_registry: "https://registry.invalid/" };
  const box = await temporaryTree({ "client.mjs": CLIENT }, { policy: { allowedHosts: [granted], hostEnv } });
  try {
    const { output } = await box.tree.run(["node", "client.mjs", granted, other], patiently());
    expect(output).toBe("own\nown\nown\nhi\nrefused\n");
    expect(box.sandbox.blockedHosts()).toEqual([other]);
  } finally {
    await box.close();
    for (const server of servers) server.close().closeAllConnections();
  }
});
