import type { Services } from "../services.ts";
import { healthRoutes } from "./health.ts";
import { mcpRoutes } from "./mcp.ts";
import { metricsRoutes } from "./metrics.ts";
import { runPageRoutes } from "./run-pages.ts";
import type { Route } from "./server.ts";
import { webhookRoute } from "./webhook.ts";

/** Every HTTP route. A process that is only a worker has just those that describe the process itself. */
export async function createRoutes(services: Services): Promise<Route[]> {
  const everywhere = [...healthRoutes(services), ...metricsRoutes(services)];
  if (services.settings.role === "worker") return everywhere;
  return [...everywhere, await webhookRoute(services), ...runPageRoutes(services), ...mcpRoutes(services)];
}
