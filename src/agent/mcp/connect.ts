import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  type Tool as ListedTool,
  ListToolsResultSchema,
  McpError,
} from "@modelcontextprotocol/sdk/types.js";
import type { McpServer } from "../../config/config.ts";
import { messageOf } from "../../core/fault.ts";
import type { Tree } from "../../sandbox/sandbox.ts";
import type { AgentRuntime } from "../agent.ts";
import { createPublicFetch } from "./public-fetch.ts";
import { sandboxTransport } from "./sandbox-transport.ts";

export interface McpConnection {
  tools: ListedTool[];
  call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult>;
  close(): Promise<void>;
}

export interface ConnectOptions {
  tree: Tree;
  hostEnv: AgentRuntime["hostEnv"];
  signal: AbortSignal;
  /** For the handshake and the list of tools together, and for each call. */
  timeouts: { startMs: number; callMs: number };
  /** It went away after it had been reached. */
  onLost(cause: string): void;
}

interface Link {
  transport: Transport;
  /** The end of what the server wrote to standard error. */
  log(): string;
  /** What has to happen before the transport closes, and after. */
  leave?(): Promise<void>;
  release?(): Promise<void>;
}

const MOST_PAGES = 50;
const LOG_TAIL = 4000;
const GOODBYE_MS = 2000;

function httpLink(server: McpServer & { transport: "http" }): Link {
  const guard = server.trusted ? undefined : createPublicFetch();
  const transport = new StreamableHTTPClientTransport(new URL(server.url), {
    requestInit: { headers: server.headers },
    fetch: guard?.fetch,
  });
  const leave = (): Promise<void> =>
    new Promise((done) => {
      setTimeout(done, GOODBYE_MS).unref();
      transport.terminateSession().then(done, () => done());
    });
  return { transport, log: () => "", leave, release: guard?.close };
}

async function openLink(server: McpServer, { tree, hostEnv, signal }: ConnectOptions): Promise<Link> {
  if (server.transport === "http") return httpLink(server);
  if (!server.trusted) {
    const piped = await tree.pipe([server.command, ...server.args], { signal, env: server.env });
    return { transport: sandboxTransport(piped), log: () => piped.output(), release: () => piped.stop() };
  }
  const env = {
    ...(hostEnv.PATH && { PATH: hostEnv.PATH }),
    ...(hostEnv.HOME && { HOME: hostEnv.HOME }),
    ...server.env,
  };
  const transport = new StdioClientTransport({ command: server.command, args: server.args, env, stderr: "pipe" });
  let log = "";
  transport.stderr?.on("data", (chunk: Buffer) => {
    log = (log + chunk.toString()).slice(-LOG_TAIL);
  });
  return { transport, log: () => log };
}

// The client's own `listTools` and `callTool` compile and run the server's output schemas, patterns included, in this
// process. Plain requests do not.
async function listTools(client: Client, signal: AbortSignal, deadline: number): Promise<ListedTool[]> {
  const tools: ListedTool[] = [];
  if (!client.getServerCapabilities()?.tools) return tools;
  let cursor: string | undefined;
  for (let page = 0; page < MOST_PAGES; page++) {
    const options = { signal: AbortSignal.any([signal]), timeout: Math.max(1, deadline - Date.now()) };
    const listed = await client.request({ method: "tools/list", params: { cursor } }, ListToolsResultSchema, options);
    tools.push(...listed.tools);
    cursor = listed.nextCursor;
    if (!cursor) return tools;
  }
  throw new Error(`its list of tools has more than ${MOST_PAGES} pages`);
}

function explain(error: unknown, log: string): string {
  const cause = typeof error === "object" && error !== null && "cause" in error ? error.cause : undefined;
  return [messageOf(cause ?? error) || messageOf(error), log.trim()].filter(Boolean).join(": ");
}

function caller(client: Client, { timeouts, onLost }: ConnectOptions): McpConnection["call"] {
  return async (name, input, signal) => {
    try {
      const request = { method: "tools/call", params: { name, arguments: input } };
      const options = { signal: AbortSignal.any([signal]), timeout: timeouts.callMs };
      return await client.request(request, CallToolResultSchema, options);
    } catch (error) {
      // Nothing closes when an HTTP server goes away: a call fails below the protocol.
      if (client.transport && !signal.aborted && !(error instanceof McpError)) onLost(explain(error, ""));
      throw error;
    }
  };
}

/** Starts or reaches a server, and lists its tools. Rejects with the cause in words. */
export async function connectServer(server: McpServer, options: ConnectOptions): Promise<McpConnection> {
  const { signal, timeouts } = options;
  const link = await openLink(server, options);
  const client = new Client({ name: "orchestrate", version: "1" });
  const close = async (): Promise<void> => {
    client.onclose = undefined;
    await link.leave?.();
    await client.close();
    await link.release?.();
  };
  try {
    const deadline = Date.now() + timeouts.startMs;
    // The SDK never removes its listener from a signal, so each request gets one of its own.
    await client.connect(link.transport, { signal: AbortSignal.any([signal]), timeout: timeouts.startMs });
    const tools = await listTools(client, signal, deadline);
    client.onclose = () => options.onLost(explain("it stopped", link.log()));
    return { tools, call: caller(client, options), close };
  } catch (error) {
    await close();
    throw new Error(explain(error, link.log()));
  }
}
