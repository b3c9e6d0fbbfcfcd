import { Fault } from "../../core/fault.ts";

export interface Destination {
  /** Lower case, and an IPv6 address without its brackets. */
  host: string;
  port: number;
}

export interface Rule {
  host: string;
  /** True if the rule covers the subdomains of `host`. */
  wildcard: boolean;
  ports: number[];
}

export function destinationOf(url: URL): Destination {
  const host = url.hostname.replace(/^\[|\]$|\.$/g, "");
  return { host, port: Number(url.port || (url.protocol === "https:" ? 443 : 80)) };
}

export function authorityOf({ host, port }: Destination): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/** A rule without a port allows ports 80 and 443. */
export function parseRule(entry: string): Rule {
  const [, star, name, port] = /^(\*\.)?([^\s/:@*?#]+|\[[\da-f:.]+\])(?::(\d+))?$/i.exec(entry.trim()) ?? [];
  if (!name || !URL.canParse(`http://${name}:${port ?? 80}`)) {
    const remedy = "Write it as host, host:port or *.domain, without a scheme or a path.";
    throw new Fault("allowed-host-invalid", `"${entry}" is not a host that can be allowed.`, remedy, { reach: "run" });
  }
  const { host } = destinationOf(new URL(`http://${name}`));
  return { host, wildcard: star !== undefined, ports: port ? [Number(port)] : [80, 443] };
}

export function ruleFor(url: URL): Rule {
  const { host, port } = destinationOf(url);
  return { host, wildcard: false, ports: [port] };
}

/** A rule that names the host wins over a wildcard. */
export function findRule(rules: Rule[], { host, port }: Destination): Rule | undefined {
  const open = rules.filter((rule) => rule.ports.includes(port));
  return (
    open.find((rule) => !rule.wildcard && rule.host === host) ??
    open.find((rule) => rule.wildcard && host.endsWith(`.${rule.host}`))
  );
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127\.\d+\.\d+\.\d+|::1)$/.test(host);
}
