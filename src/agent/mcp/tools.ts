import type { McpServer, Profile } from "../../config/config.ts";
import { covers, reachesServer } from "../../config/profiles/mcp-globs.ts";
import { messageOf } from "../../core/fault.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import type { AgentRuntime, Tool } from "../agent.ts";
import { cutText } from "../content.ts";
import type { ConnectOptions, McpConnection } from "./connect.ts";

export interface McpTools {
  tools: Tool[];
  close(): Promise<void>;
}

type Runtime = Pick<AgentRuntime, "hostEnv" | "redact" | "warn">;

/** A first start may include a download by `npx`. */
const TIMEOUTS = { startMs: 60_000, callMs: 120_000 };
const MAX_TOOLS_PER_SERVER = 100;
const LONGEST_DESCRIPTION = 2000;
const LONGEST_CAUSE = 400;

function matches(globs: string[], name: string): boolean {
  return globs.some((glob) => covers(glob, name));
}

async function grantedBy(
  runtime: Runtime,
  profile: Profile,
  server: McpServer,
  connection: McpConnection,
): Promise<Tool[]> {
  const { apiName, apiSchema, toToolResult } = await import("./translate.ts");
  return connection.tools.flatMap((listed): Tool[] => {
    if (matches(server.disabledTools ?? [], listed.name)) return [];
    const name = `mcp__${server.name}__${listed.name}`;
    if (!matches(profile.mcpTools.allow, name) || matches(profile.mcpTools.deny, name)) return [];
    try {
      const { schema, toArguments } = apiSchema(listed.inputSchema);
      return [
        {
          name: apiName(name),
          description: Buffer.from((listed.description || listed.name).slice(0, LONGEST_DESCRIPTION)).toString(),
          inputSchema: schema,
          ordered: listed.annotations?.readOnlyHint !== true,
          run: async (input, signal) => toToolResult(await connection.call(listed.name, toArguments(input), signal)),
        },
      ];
    } catch (error) {
      runtime.warn(toolLeftOut(apiName(name), runtime.redact(messageOf(error))));
      return [];
    }
  });
}

export function toolLeftOut(name: string, cause: string): string {
  return `The MCP tool ${name} was left out, because the model API cannot take its schema: ${cutText(cause, LONGEST_CAUSE)}`;
}

async function openServer(
  runtime: Runtime,
  profile: Profile,
  server: McpServer,
  options: Pick<ConnectOptions, "tree" | "signal" | "timeouts">,
): Promise<McpTools | undefined> {
  const reportDown = (cause: string): void => {
    const brief = cutText(runtime.redact(cause), LONGEST_CAUSE).replace(/\s+/g, " ");
    if (!options.signal.aborted)
      runtime.warn(`The MCP server "${server.name}" is down, so it was left out (${brief}).`);
  };
  const { connectServer } = await import("./connect.ts");
  let connection: McpConnection | undefined;
  try {
    connection = await connectServer(server, { ...options, hostEnv: runtime.hostEnv, onLost: reportDown });
    const tools = await grantedBy(runtime, profile, server, connection);
    if (tools.length > MAX_TOOLS_PER_SERVER) {
      runtime.warn(
        `The MCP server "${server.name}" has ${tools.length} tools. The first ${MAX_TOOLS_PER_SERVER} are used.`,
      );
    }
    return { tools: tools.slice(0, MAX_TOOLS_PER_SERVER), close: connection.close };
  } catch (error) {
    await connection?.close();
    reportDown(messageOf(error));
    return undefined;
  }
}

/** The tools that a profile grants from its MCP servers. A server that is down is a warning. */
export async function openMcpTools(
  runtime: Runtime,
  profile: Profile,
  tree: Tree,
  signal: AbortSignal,
  timeouts: ConnectOptions["timeouts"] = TIMEOUTS,
): Promise<McpTools> {
  const wanted = profile.mcpServers.filter((server) => reachesServer(profile.mcpTools, server.name));
  const tried = await Promise.all(
    wanted.map((server) => openServer(runtime, profile, server, { tree, signal, timeouts })),
  );
  const opened = tried.filter((server) => server !== undefined);
  const tools = opened.flatMap((server) => server.tools);
  return {
    // The API refuses two tools of one name.
    tools: tools.filter((tool, index) => tools.findIndex(({ name }) => name === tool.name) === index),
    async close() {
      await Promise.allSettled(opened.map((server) => server.close()));
    },
  };
}
