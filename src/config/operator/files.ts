import { readFile } from "node:fs/promises";
import { z } from "zod";
import type { Environment } from "../../core/environment.ts";
import { messageOf } from "../../core/fault.ts";
import type { McpServer, Problem } from "../config.ts";
import { isHttpAddress, mcpServersSchema, operatorServer, variablesOf } from "../mcp.ts";
import { isProblem, type Parsed, parseFile } from "../parsing/document.ts";
import { commaList, count, list, text, textMap, validate } from "../parsing/fields.ts";
import { formatProblem, quote } from "../parsing/problem.ts";
import { toTextFile } from "../parsing/text-file.ts";
import { expandVariables } from "../parsing/variables.ts";
import type { Operator } from "./operator.ts";
import { badSetting } from "./variables.ts";

export const HOST_PATTERN = /^((\*\.)?[\w.-]+|\[[\da-f:]+\])(:\d+)?$/i;

const serviceSchema = z.strictObject({
  host: text.describe("Where the service is, as the worker sees it."),
  port: count(1, 65_535).describe("Its port there."),
  local_port: count(1, 65_535).optional().describe("Its port on the sandbox's loopback. Defaults to port."),
});

const grantSchema = z.strictObject({
  repository: text
    .regex(/^\*\*?$|^[^/\s]+\/[^/\s]+$/, "must be owner/name or a glob, such as acme/*.")
    .describe("A glob over owner/name."),
  secrets: textMap
    .default({})
    .describe("Test values for the repository's commands. They can name the operator's variables."),
  hosts: commaList(text.regex(HOST_PATTERN, "must hold host, host:port or *.domain, without https://."))
    .default([])
    .describe("Hosts that the sandbox may reach."),
  services: list(serviceSchema).default([]).describe("TCP services that appear inside the sandbox."),
});

/** The file that ORCHESTRATE_OPERATOR_FILE names. */
export const operatorFileSchema = z.strictObject({
  grants: list(grantSchema).default([]).describe("What each repository's code may use."),
  mcp_variables: z
    .record(z.string(), list(text.refine(isHttpAddress, "must hold addresses that start with https:// or http://.")))
    .default({})
    .describe("For each variable, the addresses that a repository's MCP servers may send it to."),
});

function refuse(problem: Problem): never {
  throw badSetting(formatProblem(problem), "Correct the file and start again.");
}

async function readValid<Value>(
  path: string,
  variable: string,
  schema: z.ZodType<Value>,
): Promise<{ value: Value; parsed: Parsed }> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw badSetting(`${path} cannot be read: ${messageOf(error)}.`, `Correct ${variable}, or unset it.`);
  });
  const parsed = parseFile(toTextFile(path, bytes));
  if (isProblem(parsed)) refuse(parsed);
  const { value, invalid } = validate(schema, parsed);
  if (invalid) refuse(invalid[0] ?? parsed.problemAt([], "It is not valid."));
  return { value, parsed };
}

export async function readOperatorFile(
  path: string,
  env: Environment,
): Promise<Pick<Operator, "grants" | "mcpVariables">> {
  const { value, parsed } = await readValid(path, "ORCHESTRATE_OPERATOR_FILE", operatorFileSchema);
  const grants = value.grants.map((grant, index) => {
    const secrets = Object.entries(grant.secrets).map(([name, written]) => {
      const { text: secret, missing } = expandVariables(written, env);
      if (missing.length > 0)
        refuse(
          parsed.problemAt(["grants", index, "secrets", name], `${missing.join(", ")} is not set in the environment.`),
        );
      return [name, secret];
    });
    const services = grant.services.map(({ host, port, local_port }) => ({
      host,
      port,
      localPort: local_port ?? port,
    }));
    return { ...grant, secrets: Object.fromEntries(secrets), services };
  });
  return { grants, mcpVariables: value.mcp_variables };
}

/** The operator's `mcp.json`, and the names of the variables that it uses. */
export async function readMcpFile(
  path: string,
  env: Environment,
): Promise<{ servers: McpServer[]; variables: string[] }> {
  const { value, parsed } = await readValid(path, "ORCHESTRATE_MCP_FILE", z.object({ mcpServers: mcpServersSchema }));
  const entries = Object.entries(value.mcpServers).filter(([, entry]) => !entry.disabled);
  const servers = entries.map(([name, entry]) => {
    const { server, problem } = operatorServer(name, entry, env);
    return server ?? refuse(parsed.problemAt(["mcpServers", name], `The MCP server ${quote(name)} ${problem}`));
  });
  return { servers, variables: entries.flatMap(([, entry]) => variablesOf(entry)) };
}
