import { format } from "node:util";
import type { Logger } from "pino";
import { z } from "zod";
import { type AppEvent, readEvent } from "../events/event.ts";
import { servesOwner } from "../server-settings.ts";
import type { Services } from "../services.ts";
import { type Exchange, type Route, readBody, sendText } from "./server.ts";

/** Anyone can send a body, and it has to be held until its signature is checked. The App's events are far smaller. */
const MAX_BODY_BYTES = 5 * 1024 * 1024;

const headersSchema = z.object({
  "x-github-event": z.string().min(1),
  "x-github-delivery": z.string().min(1),
  "x-hub-signature-256": z.string().min(1),
});

/** Verifies, stores, and only then answers: GitHub does not repeat a delivery that was acknowledged. */
export async function webhookRoute({ settings, github, queues, log }: Services): Promise<Route> {
  const { webhooks } = await github.probot.ready();

  async function handle(exchange: Exchange): Promise<void> {
    const { request, response } = exchange;
    const body = (await readBody(exchange, MAX_BODY_BYTES))?.toString();
    if (body === undefined) return;
    const headers = headersSchema.safeParse(request.headers).data;
    if (!headers || body === "")
      return sendText(response, 400, "A delivery needs a body, an event, an id and a signature.");
    const { "x-github-event": name, "x-github-delivery": delivery } = headers;
    if (!(await webhooks.verify(body, headers["x-hub-signature-256"]))) {
      log.warn({ delivery }, "A delivery's signature is wrong. WEBHOOK_SECRET must be the App's webhook secret");
      return sendText(response, 401, "The signature does not match WEBHOOK_SECRET.");
    }
    let event: AppEvent | undefined;
    try {
      event = readEvent({ name, delivery, payload: JSON.parse(body), appId: settings.appId });
    } catch (err) {
      log.warn({ err, delivery, event: name }, "A delivery cannot be read");
      return sendText(response, 400, "The body is not the JSON of that event.");
    }
    if (!event) return sendText(response, 200, "Nothing to do.");
    if (event.kind !== "removed" && !servesOwner(settings, event.place.owner)) {
      log.info({ delivery, owner: event.place.owner }, "Ignored: the owner is not in ORCHESTRATE_OWNERS");
      return sendText(response, 200, "This server does not serve that owner.");
    }
    const isNew = await queues.addEvent(event.key, JSON.stringify(event));
    log.info({ delivery, event: event.key, kind: event.kind }, isNew ? "Event stored" : "Event already stored");
    sendText(response, 202, "Stored.");
  }

  return { method: "POST", path: settings.webhookPath, handle };
}

/** Passes a smee channel's deliveries on to our own route, which verifies them. Gives the function that ends this. */
export async function forwardFromProxy(source: string, target: string, log: Logger): Promise<() => Promise<void>> {
  const { SmeeClient } = await import("smee-client");
  const logger = {
    info: (...parts: unknown[]): void => log.debug(format(...parts)),
    error: (...parts: unknown[]): void => log.warn({ detail: format(...parts) }, "The webhook proxy reported an error"),
  };
  const client = new SmeeClient({ source, target, logger });
  // The client keeps trying by itself, so a proxy that is down does not stop the server.
  client.start().then(
    () => log.info("Connected to the webhook proxy"),
    () => log.warn("The webhook proxy cannot be reached. Check WEBHOOK_PROXY_URL"),
  );
  return () => client.stop();
}
