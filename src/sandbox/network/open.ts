import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import type * as NodeNet from "node:net";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { Fault } from "../../core/fault.ts";
import { diagnose, type Holder, START_TIMEOUT_MS } from "../bubblewrap/holder.ts";
import { defaultRegistries, type HostSettings } from "../environment/host-settings.ts";
import type { NodeInstallation } from "../environment/node.ts";
import type { SandboxOptions, SandboxPolicy } from "../sandbox.ts";
import { destinationOf, isLoopback, parseRule, type Rule, ruleFor } from "./allow-list.ts";
import { forwarder, listen } from "./dial.ts";
import { AllowListProxy } from "./proxy.ts";

const EPHEMERAL_PORTS = [32_768, 61_000] as const;

type Service = SandboxPolicy["services"][number];

export interface Network {
  /** The proxy's address inside. */
  proxy: string;
  /** The ports of the proxy and the services inside. */
  ports: number[];
  /** Resolves once those ports are open. Only a process has to wait for that. */
  ready: Promise<void>;
  blockedHosts(): string[];
  unreachableHosts(): string[];
  allowRegistries(registries: readonly URL[]): Promise<void>;
}

export interface NetworkParts {
  holder: Holder;
  options: SandboxOptions;
  node: NodeInstallation;
  settings: HostSettings;
  onClose(step: () => Promise<void>): void;
}

/** Opens the proxy and the granted services on the sandbox's loopback. */
export function openNetwork(parts: NetworkParts): Network {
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
  const ports = services.map(localPortOf);
  // Nothing else listens in the new namespace yet, so the port can be named before it is open.
  let port = randomInt(...EPHEMERAL_PORTS);
  while (ports.includes(port)) port++;
  ports.push(port);
  const ready = listenInside(parts, [...services.map(forwarder), proxy.server], ports);
  const settled = ready.catch(() => {});
  parts.onClose(() => settled);
  return {
    proxy: `http://127.0.0.1:${port}`,
    ports,
    ready,
    blockedHosts: () => [...proxy.blocked].map(redact),
    unreachableHosts: () => [...proxy.unreachable].map(redact),
    async allowRegistries(registries) {
      rules.push(...registries.map(ruleFor));
      const added = loopbackRegistries(registries, ports);
      ports.push(...added.map(localPortOf));
      if (added.length > 0) await listenInside(parts, added.map(forwarder), added.map(localPortOf));
    },
  };
}

/**
 * Makes each server listen on the port at the same index of the sandbox's loopback. A socket stays in the network
 * namespace that it was made in, so a process there makes them, hands them over and ends.
 */
async function listenInside(parts: NetworkParts, servers: NodeNet.Server[], ports: number[]): Promise<void> {
  const { holder, node, onClose } = parts;
  const script = `(${handOverSockets})(require("node:net"), ${JSON.stringify(ports)})`;
  const [program = "", ...args] = [...holder.enter(), node.executable, "-e", script];
  const child = spawn(program, args, { env: {}, cwd: "/", detached: true, stdio: ["ignore", "ignore", "pipe", "ipc"] });
  child.on("message", (index: number, socket: NodeNet.Server) => {
    const closing = listen(servers[index] as NodeNet.Server, socket);
    onClose(async () => (await closing)());
  });
  const ended = once(child, "close", { signal: AbortSignal.timeout(START_TIMEOUT_MS) });
  const [log] = await Promise.all([text(child.stderr as Readable), ended]);
  if (child.exitCode !== 0) throw diagnose(/^Error: (.*)/m.exec(log)?.[1] ?? log);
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

/** Runs as source text, so it must not refer to anything else in this module. */
async function handOverSockets(net: typeof NodeNet, ports: number[]): Promise<void> {
  for (const [index, port] of ports.entries()) {
    const server = net.createServer();
    await new Promise<void>((resolve) => server.listen(port, "127.0.0.1", resolve));
    await new Promise((resolve) => process.send?.(index, server, {}, resolve));
    server.close();
  }
}
