import { z } from "zod";
import type { Environment } from "../core/environment.ts";
import { isRecord } from "../core/json.ts";
import type { McpServer } from "./config.ts";
import type { Operator } from "./operator/operator.ts";
import { commaList, flag, list, text, textMap } from "./parsing/fields.ts";
import { expandVariables, variablesIn } from "./parsing/variables.ts";

const serverSchema = z
  .object({
    type: text.optional().describe("stdio or http. It follows from command or url."),
    command: text.optional().describe("The program of a stdio server."),
    args: list(z.union([z.string(), z.number()]).transform(String)).default([]),
    env: textMap.default({}),
    url: text.optional().describe("The address of a Streamable HTTP server."),
    headers: textMap.default({}),
    disabled: flag.prefault(false),
    disabledTools: commaList(text).optional().describe("Tools of this server that no agent gets."),
  })
  .refine(
    (server) => (server.command === undefined) !== (server.url === undefined),
    'needs either "command" or "url".',
  );
export type ServerEntry = z.infer<typeof serverSchema>;

/** Claude Code also writes a list, of one-key maps and of the names of servers that are configured elsewhere. */
export const mcpServersSchema = z.preprocess(
  (value) => (Array.isArray(value) ? Object.fromEntries(value.filter(isRecord).flatMap(Object.entries)) : value),
  z.record(z.string(), serverSchema),
);

/** A usable server, a problem that makes it unusable or incomplete, or both. */
export interface Resolved {
  server?: McpServer;
  problem?: string;
}

function build(
  name: string,
  entry: ServerEntry,
  values: Environment,
  trusted: boolean,
): { server: McpServer; missing: string[] } {
  const fill = (written: string): string => expandVariables(written, values).text;
  const fillAll = (map: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(map).map(([key, value]) => [key, fill(value)]));
  const { command = "", url, disabledTools } = entry;
  const connection =
    url === undefined
      ? { transport: "stdio" as const, command: fill(command), args: entry.args.map(fill), env: fillAll(entry.env) }
      : { transport: "http" as const, url: fill(url), headers: fillAll(entry.headers) };
  const used =
    url === undefined ? [command, ...entry.args, ...Object.values(entry.env)] : [url, ...Object.values(entry.headers)];
  const missing = new Set(used.flatMap((written) => expandVariables(written, values).missing));
  return { server: { name, ...connection, trusted, disabledTools }, missing: [...missing] };
}

export function isHttpAddress(url: string): boolean {
  return /^https?:\/\//i.test(url) && URL.canParse(url);
}

function usable(server: McpServer, entry: ServerEntry): Resolved {
  if (entry.type === "sse")
    return { problem: "uses the SSE transport. Give its Streamable HTTP address, with type http." };
  if (server.transport === "http" && !isHttpAddress(server.url))
    return { problem: "has no valid url. Start it with https://." };
  return { server };
}

export function variablesOf({ command, url, args, env, headers }: ServerEntry): string[] {
  return variablesIn([command, url, ...args, ...Object.values(env), ...Object.values(headers)].join("\n"));
}

/** The operator's own server gets any of the operator's variables. */
export function operatorServer(name: string, entry: ServerEntry, env: Environment): Resolved {
  const { server, missing } = build(name, entry, env, true);
  if (missing.length > 0) return { problem: `needs ${missing.join(", ")}. Set it in the operator's environment.` };
  return usable(server, entry);
}

/** True if `url` has the listed address's origin, and a path at or below its path. */
function isWithin(url: string, listed: string): boolean {
  const [address, bound] = [URL.parse(url), URL.parse(listed)];
  if (!address || !bound) return false;
  // A server may decode an escaped slash, and then follow `..` out of the listed path.
  if (address.origin !== bound.origin || /%2f|%5c/i.test(address.pathname)) return false;
  return `${address.pathname}/`.startsWith(bound.pathname.replace(/\/?$/, "/"));
}

type McpPolicy = Pick<Operator, "hostEnv" | "mcpVariables" | "mcpServers">;

function repositoryHttpServer(name: string, entry: ServerEntry, operator: McpPolicy): Resolved {
  const rules = Object.entries(operator.mcpVariables);
  const valuesOf = (allowed: typeof rules): Environment =>
    Object.fromEntries(allowed.map(([variable]) => [variable, operator.hostEnv[variable]]));
  // Variables can change the address, so it is the address with them filled in that must be allowed.
  const { text: url } = expandVariables(entry.url ?? "", valuesOf(rules));
  const allowed = rules.filter(([, addresses]) => addresses.some((address) => isWithin(url, address)));
  const trusted = allowed.length > 0 || operator.mcpServers.some((own) => own.transport === "http" && own.url === url);
  // Declaring the operator's server again must not bring back the tools that the operator took away.
  const forbidden = operator.mcpServers.flatMap((own) =>
    own.transport === "http" && isWithin(url, own.url) ? (own.disabledTools ?? []) : [],
  );
  const disabledTools = forbidden.length > 0 ? [...forbidden, ...(entry.disabledTools ?? [])] : entry.disabledTools;
  const { server, missing } = build(name, { ...entry, disabledTools }, valuesOf(allowed), trusted);
  const stable = server.transport === "http" && server.url === url;
  if (stable && missing.length === 0) return usable(server, entry);
  const variables = (missing.length > 0 ? missing : variablesIn(entry.url ?? "")).join(", ");
  return {
    problem: `is left out, because it needs ${variables}. Ask the operator to set that, and to allow it for this address under mcp_variables.`,
  };
}

/** A repository's server gets a variable only for an address that the operator listed. A process has no address. */
export function repositoryServer(name: string, entry: ServerEntry, operator: McpPolicy): Resolved {
  if (entry.url !== undefined) return repositoryHttpServer(name, entry, operator);
  // A variable with no value is left unset, and so inherited from the sandbox, which holds the granted test secrets.
  const env = Object.entries(entry.env).filter(([, value]) => expandVariables(value, {}).missing.length === 0);
  const { missing } = build(name, entry, {}, false);
  const { server } = build(name, { ...entry, env: Object.fromEntries(env) }, {}, false);
  if (missing.length === 0) return { server };
  return {
    server,
    problem: `runs in the sandbox, where ${missing.join(", ")} is not filled in. It sees only the test secrets that the operator grants, under their own names.`,
  };
}
