import { type Logger, pino } from "pino";
import { Fault, messageOf } from "../core/fault.ts";
import type { Redact } from "../core/redact.ts";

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
