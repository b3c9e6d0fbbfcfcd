import { format } from "node:util";
import type { Logger } from "pino";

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
