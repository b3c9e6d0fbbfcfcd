import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import { type CallToolResult, CallToolResultSchema, McpError } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { McpServer } from "../../config/config.ts";
import { messageOf } from "../../core/fault.ts";
import { withTimeout } from "../../core/time.ts";
import type { PipedProcess, Tree } from "../../sandbox/sandbox.ts";
import type { AgentRuntime } from "../agent.ts";
import { createPublicFetch } from "./public-fetch.ts";

/** Looser than the SDK's schema, which would reject a server's whole list for one malformed tool. */
const listedToolSchema = z.object({
  name: z.string(),
  description: z.string().optional().catch(undefined),
  inputSchema: z.unknown().optional(),
  annotations: z.object({ readOnlyHint: z.boolean().optional() }).optional().catch(undefined),
});
const toolListSchema = z.object({ tools: z.array(listedToolSchema), nextCursor: z.string().nullish() });
type ListedTool = z.infer<typeof listedToolSchema>;

export interface McpConnection {
  tools: ListedTool[];
  call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult>;
  close(): Promise<void>;
}

export interface ConnectOptions {
  tree: Tree;
  hostEnv: AgentRuntime["hostEnv"];
  signal: AbortSignal;
  /** `startMs` covers the handshake and the list of tools. `callMs` covers one call. */
  timeouts: { startMs: number; callMs: number };
  /** Called when a server that had connected goes away. */
  onLost(cause: string): void;
}

interface Channel {
  transport: Transport;
  /** The end of what the server wrote to standard error. */
  log(): string;
  beforeClose?(): Promise<void>;
  afterClose?(): Promise<void>;
}

const MAX_PAGES = 50;
const LOG_TAIL = 4000;
const DISCONNECT_MS = 2000;

function httpChannel(server: McpServer & { transport: "http" }): Channel {
  const guard = server.trusted ? undefined : createPublicFetch();
  const transport = new StreamableHTTPClientTransport(new URL(server.url), {
    requestInit: { headers: server.headers },
    fetch: guard?.fetch,
  });
  const beforeClose = (): Promise<void> =>
    withTimeout(transport.terminateSession(), { ms: DISCONNECT_MS }).catch(() => {});
  return { transport, log: () => "", beforeClose, afterClose: guard?.close };
}

async function openChannel(server: McpServer, { tree, hostEnv, signal }: ConnectOptions): Promise<Channel> {
  if (server.transport === "http") return httpChannel(server);
  if (!server.trusted) {
    const piped = await tree.pipe([server.command, ...server.args], { signal, env: server.env });
    return { transport: sandboxTransport(piped), log: () => piped.output(), afterClose: () => piped.stop() };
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
  for (let page = 0; page < MAX_PAGES; page++) {
    const options = { signal: AbortSignal.any([signal]), timeout: Math.max(1, deadline - Date.now()) };
    const listed = await client.request({ method: "tools/list", params: { cursor } }, toolListSchema, options);
    tools.push(...listed.tools);
    cursor = listed.nextCursor ?? undefined;
    if (!cursor) return tools;
  }
  throw new Error(`its list of tools has more than ${MAX_PAGES} pages`);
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

/** Starts a server or connects to it, and lists its tools. The error's message includes the server's log. */
export async function connectServer(server: McpServer, options: ConnectOptions): Promise<McpConnection> {
  const { signal, timeouts } = options;
  const channel = await openChannel(server, options);
  const client = new Client({ name: "orchestrate", version: "1" });
  const close = async (): Promise<void> => {
    client.onclose = undefined;
    await channel.beforeClose?.();
    await client.close();
    await channel.afterClose?.();
  };
  try {
    const deadline = Date.now() + timeouts.startMs;
    // The SDK never removes its listener from a signal, so each request gets one of its own.
    await client.connect(channel.transport, { signal: AbortSignal.any([signal]), timeout: timeouts.startMs });
    const tools = await listTools(client, signal, deadline);
    client.onclose = () => options.onLost(explain("it stopped", channel.log()));
    return { tools, call: caller(client, options), close };
  } catch (error) {
    await close();
    throw new Error(explain(error, channel.log()));
  }
}

function* messagesIn(buffer: ReadBuffer): Generator<JSONRPCMessage> {
  for (;;) {
    try {
      const message = buffer.readMessage();
      if (!message) return;
      yield message;
    } catch {
      // Servers print banners and logs among their messages. The buffer has already moved past the line.
    }
  }
}

/** The protocol's stdio transport, over a process that runs in the sandbox. */
function sandboxTransport(server: PipedProcess): Transport {
  const buffer = new ReadBuffer();
  const transport: Transport = {
    async start() {
      server.stdout.on("data", (chunk: Buffer) => {
        try {
          buffer.append(chunk);
        } catch {
          // One message has outgrown the buffer, and its call could only wait for the timeout.
          void server.stop();
        }
        for (const message of messagesIn(buffer)) transport.onmessage?.(message);
      });
      server.stdin.on("error", (error) => transport.onerror?.(error));
      const closed = (): void => transport.onclose?.();
      server.exited.then(closed, closed);
    },
    async send(message) {
      server.stdin.write(serializeMessage(message));
    },
    close: () => server.stop(),
  };
  return transport;
}
