import { parseJson } from "../../core/json.ts";
import type { Services } from "../services.ts";
import { behindToken } from "./access.ts";
import { type Exchange, type Route, readBody, sendText } from "./server.ts";

const LARGEST_MESSAGE = 1_000_000;

/** The MCP route keeps no sessions, so any web process can answer any request. */
export function mcpRoutes(services: Services): Route[] {
  const handle = (exchange: Exchange): Promise<void> => answer(services, exchange);
  return behindToken([services.settings.mcpToken], "Bearer", { method: "POST", path: "/mcp", handle });
}

async function answer(services: Services, exchange: Exchange): Promise<void> {
  const { request, response } = exchange;
  const { publicUrl } = services.settings;
  // MCP requires a server to check the origin, against DNS rebinding.
  if (request.headers.origin !== undefined && request.headers.origin !== (publicUrl && new URL(publicUrl).origin)) {
    return sendText(response, 403, "Pages of other sites may not call this server.");
  }
  const body = await readBody(exchange, LARGEST_MESSAGE);
  if (!body) return;
  const message = parseJson(body);
  if (message === undefined) {
    const error = { code: -32_700, message: "The body is not JSON." };
    response.writeHead(400, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id: null, error }));
    return;
  }
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const server = (await import("./mcp-tools.ts")).createMcpServer(services);
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.once("close", () => server.close().catch(() => {}));
  await server.connect(transport);
  await transport.handleRequest(request, response, message);
}
