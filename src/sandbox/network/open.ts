import { mkdir, open } from "node:fs/promises";
import type * as NodeNet from "node:net";
import { join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { type Confinement, confine } from "../bubblewrap/confine.ts";
import { awaitText } from "../bubblewrap/holder.ts";
import { readOnly } from "../bubblewrap/mounts.ts";
import { defaultRegistries, type HostSettings } from "../environment/host-settings.ts";
import { type NodeInstallation, nodePaths } from "../environment/node.ts";
import { supervise } from "../process/supervise.ts";
import type { SandboxOptions, SandboxPolicy } from "../sandbox.ts";
import { destinationOf, isLoopback, parseRule, type Rule, ruleFor } from "./allow-list.ts";
import { forwarder, listen } from "./dial.ts";
import { AllowListProxy } from "./proxy.ts";

export interface Network {
  /** The proxy's address inside. */
  proxy: string;
  /** The bridge's ports inside. */
  ports: number[];
  blockedHosts(): string[];
}

export interface NetworkParts {
  confinement: Confinement;
  options: SandboxOptions;
  node: NodeInstallation;
  settings: HostSettings;
  onClose(step: () => Promise<void>): void;
}

/** Opens the proxy and the granted services on Unix sockets, and a bridge to each from the sandbox's loopback. */
export async function openNetwork({ confinement, options, node, settings, onClose }: NetworkParts): Promise<Network> {
  const { policy, stateDir, redact } = options;
  const services = servicesOf(policy, settings);
  const proxy = new AllowListProxy({
    rules: [...policy.allowedHosts.map(parseRule), ...settings.registries.map(ruleFor)],
    fallbackRules: async (): Promise<Rule[]> =>
      settings.npm.registry ? [] : (await defaultRegistries(policy.hostEnv, node).catch(() => [])).map(ruleFor),
    settings,
  });
  const sockets = join(stateDir, "sockets");
  await mkdir(sockets);
  // A socket's path may have 107 bytes at most, and the folder's own may be longer.
  const folder = await open(sockets, "r");
  onClose(() => folder.close());
  for (const [index, server] of [...services.map(forwarder), proxy.server].entries()) {
    onClose(await listen(server, { path: `/proc/self/fd/${folder.fd}/${index}` }));
  }

  const wanted = [...services.map((service) => service.localPort), 0];
  const launch = confine(confinement, {
    argv: [node.executable, "-e", `(${bridge})(require("node:net"), ${JSON.stringify(wanted)})`],
    mounts: ["--ro-bind", sockets, "/sockets", ...readOnly(nodePaths(node))],
    cwd: "/sockets",
    env: {},
    piped: true,
  });
  // The memory and process limits apply to a repository's commands, not to the bridge.
  onClose(supervise({ ...launch, exceededLimit: async () => undefined }, { redact, piped: true }).stop);
  const [, port] = await awaitText(launch.child, launch.child.stdout, /^(\d+)\n/);
  return {
    proxy: `http://127.0.0.1:${port}`,
    ports: [...wanted, Number(port)],
    blockedHosts: () => [...proxy.blocked].map(redact),
  };
}

/** Programs do not ask a proxy for loopback, so a registry on the operator's loopback becomes a service. */
function servicesOf(policy: SandboxPolicy, settings: HostSettings): SandboxPolicy["services"] {
  const services = [...policy.services];
  for (const { host, port } of settings.registries.map(destinationOf)) {
    const free = port >= 1024 && !services.some((service) => service.localPort === port);
    if (isLoopback(host) && free) services.push({ localPort: port, host, port });
  }
  const ports = services.map((service) => service.localPort);
  const wrong = ports.find((port, index) => !(port >= 1024 && port <= 65535) || ports.indexOf(port) !== index);
  if (wrong === undefined) return services;
  const remedy = "Give each granted service a local port of its own, from 1024 to 65535.";
  throw new Fault("service-invalid", `A service cannot have the local port ${wrong}.`, remedy, { reach: "run" });
}

/**
 * Runs inside the sandbox as source text, so it must not refer to anything else in this module. Prints the last port
 * once all are open.
 */
async function bridge(net: typeof NodeNet, ports: number[]): Promise<void> {
  let last = 0;
  for (const [index, port] of ports.entries()) {
    const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (inner) => {
      const outer = net.connect({ path: `./${index}`, allowHalfOpen: true });
      inner.on("error", () => outer.destroy()).pipe(outer);
      outer.on("error", () => inner.destroy()).pipe(inner);
    });
    server.maxConnections = 256;
    await new Promise<void>((resolve) => server.listen(port, "127.0.0.1", resolve));
    server.on("error", () => {});
    last = (server.address() as NodeNet.AddressInfo).port;
  }
  process.stdout.write(`${last}\n`);
}
