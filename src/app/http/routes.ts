import { parseJson } from "../../core/json.ts";
import type { Services } from "../services.ts";
import { behindToken } from "./access.ts";
import { runPageRoutes } from "./run-pages.ts";
import { type Exchange, type Route, readBody, sendText } from "./server.ts";
import { webhookRoute } from "./webhook.ts";

/** Every HTTP route. A process that is only a worker has just those that describe the process itself. */
export async function createRoutes(services: Services): Promise<Route[]> {
  const everywhere = [...healthRoutes(services), ...metricsRoutes(services)];
  if (services.settings.role === "worker") return everywhere;
  return [...everywhere, await webhookRoute(services), ...runPageRoutes(services), ...mcpRoutes(services)];
}

/** `/healthz`: the process answers. `/readyz`: it can store a delivery, and this is how much is waiting or under way. */
function healthRoutes({ queues, stopping }: Pick<Services, "queues" | "stopping">): Route[] {
  async function readiness({ response }: Exchange): Promise<void> {
    const backlog = stopping.aborted ? undefined : await queues.backlog().catch(() => undefined);
    const reason = stopping.aborted ? "The server is stopping." : "The database does not answer.";
    response.writeHead(backlog ? 200 : 503, { "content-type": "application/json", "cache-control": "no-store" });
    response.end(JSON.stringify(backlog ? { ready: true, backlog } : { ready: false, reason }));
  }
  return [
    { method: "GET", path: "/healthz", handle: ({ response }) => sendText(response, 200, "ok") },
    { method: "GET", path: "/readyz", handle: readiness },
  ];
}

function metricsRoutes({ settings, metrics }: Pick<Services, "settings" | "metrics">): Route[] {
  return behindToken([settings.metricsToken, settings.adminToken], "Basic", {
    method: "GET",
    path: "/metrics",
    async handle({ response }): Promise<void> {
      const { contentType, text } = await metrics.read();
      response.writeHead(200, { "content-type": contentType, "cache-control": "no-store" });
      response.end(text);
    },
  });
}

const LARGEST_MESSAGE = 1_000_000;

/** The MCP route keeps no sessions, so any web process can answer any request. */
function mcpRoutes(services: Services): Route[] {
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
