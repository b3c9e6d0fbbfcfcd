import type { Services } from "../services.ts";
import { behindToken } from "./access.ts";
import { mcpRoutes } from "./mcp.ts";
import { runPageRoutes } from "./run-pages.ts";
import { type Exchange, type Route, sendText } from "./server.ts";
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
