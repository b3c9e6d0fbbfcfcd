import type { Services } from "../services.ts";
import { behindToken } from "./access.ts";
import type { Route } from "./server.ts";

export function metricsRoutes({ settings, metrics }: Pick<Services, "settings" | "metrics">): Route[] {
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
