import { type Logger, pino } from "pino";
import type { Operator } from "../config/operator/operator.ts";
import { Fault, messageOf } from "../core/fault.ts";
import type { Redact } from "../core/redact.ts";
import type { GitHubApp } from "../github/app.ts";
import type { GitHubClient } from "../github/client.ts";
import type { Store } from "../store/open.ts";
import type { ThreadStore } from "../store/thread-store.ts";
import type { Metrics } from "./metrics.ts";
import type { ServerSettings } from "./server-settings.ts";

/** The services that handling an event and publishing a run need, in a server and in the Action alike. */
export interface EventServices {
  operator: Operator;
  github: GitHubClient;
  threads: ThreadStore;
  log: Logger;
  redact: Redact;
}

/** The services that a server process opens once, and that its routes and workers share. */
export interface Services extends EventServices, Pick<Store, "database" | "queues"> {
  settings: ServerSettings;
  github: GitHubApp;
  metrics: Metrics;
  /** Aborts, with a `Stop` of kind `handed-back`, when the process is told to stop. */
  stopping: AbortSignal;
}

/** One JSON object a line on standard output, with every known secret taken out. */
export function createLog(level: string, redact: Redact): Logger {
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: describeError },
      hooks: { streamWrite: redact },
    },
    pino.destination({ sync: true }),
  );
}

/** Logs only these fields: errors of HTTP and database clients also carry their requests, credentials included. */
function describeError(error: unknown): object {
  if (error instanceof Fault) return { code: error.code, message: error.message, remedy: error.remedy };
  return { message: messageOf(error), stack: error instanceof Error ? error.stack : undefined };
}
