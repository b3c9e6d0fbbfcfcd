import type { Services } from "../services.ts";
import { type Exchange, type Route, sendText } from "./server.ts";

/** `/healthz`: the process answers. `/readyz`: it can store a delivery, and this is how much is waiting or under way. */
export function healthRoutes({ queues, stopping }: Pick<Services, "queues" | "stopping">): Route[] {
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
