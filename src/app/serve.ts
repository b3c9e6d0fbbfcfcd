import { setMaxListeners } from "node:events";
import type { Operator } from "../config/operator/operator.ts";
import { Stop } from "../core/fault.ts";
import { createRedactor } from "../core/redact.ts";
import { GitHubApp } from "../github/app.ts";
import { openStore } from "../store/open.ts";
import { catchUpOnDeliveries } from "./catch-up.ts";
import { createRoutes } from "./http/routes.ts";
import { listen } from "./http/server.ts";
import { forwardFromProxy } from "./http/webhook.ts";
import { createMetrics } from "./metrics.ts";
import type { ServerSettings } from "./server-settings.ts";
import type { Services } from "./services.ts";
import { createLog } from "./services.ts";

export interface RunningServer {
  services: Services;
  /** Stops taking work, hands the runs under way back, and closes everything. */
  stop(): Promise<void>;
}

type Closer = () => Promise<unknown>;

export async function startServer(settings: ServerSettings, given: Operator): Promise<RunningServer> {
  const operator = { ...given, secrets: [...given.secrets, ...settings.secrets] };
  const redact = createRedactor(operator.secrets);
  const log = createLog(settings.logLevel, redact);
  const stopper = new AbortController();
  setMaxListeners(0, stopper.signal);
  const github = new GitHubApp({ ...settings, signal: stopper.signal });
  const { close, ...store } = await openStore({
    dataDir: operator.dataDir,
    databaseUrl: settings.databaseUrl,
    onError: (err) => log.warn({ err }, "The database reported an error"),
  });
  const metrics = createMetrics(store);
  const services: Services = { ...store, settings, operator, github, log, metrics, redact, stopping: stopper.signal };
  const closers: Closer[] = [close];
  const stop = async (): Promise<void> => {
    stopper.abort(new Stop("handed-back", "The server is stopping."));
    for (const closer of closers.splice(0).reverse()) {
      await closer().catch((err: unknown) => log.warn({ err }, "Something did not close cleanly"));
    }
  };
  try {
    await startParts(services, closers);
  } catch (error) {
    await stop();
    throw error;
  }
  return { services, stop };
}

async function startParts(services: Services, closers: Closer[]): Promise<void> {
  const { settings, log } = services;
  const http = await listen(await createRoutes(services), settings, log);
  closers.push(http.close);
  if (settings.role !== "web") {
    const { startWorker } = await import("./worker/worker.ts");
    closers.push((await startWorker(services)).stopped);
  }
  if (settings.role !== "worker") {
    if (settings.webhookProxyUrl) {
      closers.push(await forwardFromProxy(settings.webhookProxyUrl, http.url + settings.webhookPath, log));
    }
    const catchingUp = catchUpOnDeliveries(services);
    closers.push(() => catchingUp);
  }
  const database = settings.databaseUrl ? "postgresql" : "embedded";
  log.info({ role: settings.role, url: http.url, port: http.port, database }, "Listening");
}
