import { mkdtemp, open } from "node:fs/promises";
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

type Service = SandboxPolicy["services"][number];

export interface Network {
  /** The proxy's address inside. */
  proxy: string;
  /** The bridge's ports inside. */
  ports: number[];
  blockedHosts(): string[];
  allowRegistries(registries: readonly URL[]): Promise<void>;
}

export interface NetworkParts {
  confinement: Confinement;
  options: SandboxOptions;
  node: NodeInstallation;
  settings: HostSettings;
  onClose(step: () => Promise<void>): void;
}

/** Opens the proxy and the granted services on Unix sockets, and a bridge to each from the sandbox's loopback. */
export async function openNetwork(parts: NetworkParts): Promise<Network> {
  const { options, node, settings } = parts;
  const { policy, redact } = options;
  const services = [...policy.services, ...loopbackRegistries(settings.registries, policy.services.map(localPortOf))];
  assertPorts(services.map(localPortOf));
  const rules = [...policy.allowedHosts.map(parseRule), ...settings.registries.map(ruleFor)];
  const proxy = new AllowListProxy({
    rules,
    fallbackRules: async (): Promise<Rule[]> =>
      settings.npm.registry ? [] : (await defaultRegistries(policy.hostEnv, node).catch(() => [])).map(ruleFor),
    settings,
  });
  const port = await openBridge(parts, [...services.map(forwarder), proxy.server], [...services.map(localPortOf), 0]);
  const ports = [...services.map(localPortOf), port];
  return {
    proxy: `http://127.0.0.1:${port}`,
    ports,
    blockedHosts: () => [...proxy.blocked].map(redact),
    async allowRegistries(registries) {
      rules.push(...registries.map(ruleFor));
      const added = loopbackRegistries(registries, ports);
      ports.push(...added.map(localPortOf));
      if (added.length > 0) await openBridge(parts, added.map(forwarder), added.map(localPortOf));
    },
  };
}

/** Puts each server on a Unix socket, and bridges the port at the same index to it. Returns the last port. */
async function openBridge(parts: NetworkParts, servers: NodeNet.Server[], ports: number[]): Promise<number> {
  const { confinement, options, node, onClose } = parts;
  const sockets = await mkdtemp(join(options.stateDir, "sockets-"));
  // A socket's path may have 107 bytes at most, and the folder's own may be longer.
  const folder = await open(sockets, "r");
  onClose(() => folder.close());
  for (const [index, server] of servers.entries()) {
    onClose(await listen(server, { path: `/proc/self/fd/${folder.fd}/${index}` }));
  }
  const launch = confine(confinement, {
    argv: [node.executable, "-e", `(${bridge})(require("node:net"), ${JSON.stringify(ports)})`],
    mounts: ["--ro-bind", sockets, "/sockets", ...readOnly(nodePaths(node))],
    cwd: "/sockets",
    env: {},
    piped: true,
  });
  // The memory and process limits apply to a repository's commands, not to the bridge.
  const unlimited = { ...launch, exceededLimit: async () => undefined };
  onClose(supervise(unlimited, { redact: options.redact, piped: true }).stop);
  const [, last] = await awaitText(launch.child, launch.child.stdout, /^(\d+)\n/);
  return Number(last);
}

function localPortOf({ localPort }: Service): number {
  return localPort;
}

/** Programs do not ask a proxy for loopback, so a registry on the operator's loopback becomes a service. */
function loopbackRegistries(registries: readonly URL[], taken: readonly number[]): Service[] {
  const local = registries.map(destinationOf).filter(({ host, port }) => isLoopback(host) && port >= 1024);
  const byPort = new Map(local.map(({ host, port }) => [port, { localPort: port, host, port }]));
  return [...byPort.values()].filter(({ port }) => !taken.includes(port));
}

function assertPorts(ports: readonly number[]): void {
  const wrong = ports.find((port, index) => !(port >= 1024 && port <= 65535) || ports.indexOf(port) !== index);
  if (wrong === undefined) return;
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
