import { once } from "node:events";
import { startServer } from "../../app/serve.ts";
import { type Role, readServerSettings } from "../../app/server-settings.ts";
import { sandboxPolicy } from "../../config/operator/policy.ts";
import { readOperator } from "../../config/operator/read.ts";
import type { Environment } from "../../core/environment.ts";
import { Fault } from "../../core/fault.ts";
import { checkSandbox } from "../../sandbox/open.ts";

/** Process managers usually allow 30 seconds. Whatever is cut off is recovered like a crash. */
const STOP_LIMIT_MS = 25_000;
const SIGNALS = ["SIGTERM", "SIGINT"];

export async function run(options: { role?: string }, env: Environment): Promise<number> {
  const settings = readServerSettings(env, readRole(options.role));
  const operator = await readOperator(env);
  // A worker that cannot contain a run would only take runs from the others and fail them.
  if (settings.role !== "web") await checkSandbox(sandboxPolicy(operator, "", false));
  const signalled = Promise.race(SIGNALS.map((signal) => once(process, signal)));
  const server = await startServer(settings, operator);
  const { log, database } = server.services;
  process.on("unhandledRejection", (err) => log.error({ err }, "Unexpected error"));
  await (database.broken ? Promise.race([signalled, once(database.broken, "abort")]) : signalled);
  const breakdown: unknown = database.broken?.reason;
  if (breakdown) log.fatal({ err: breakdown }, "The database has stopped");
  log.info("Stopping");
  // npm passes a signal on to a child that got it from the terminal too, and the second must not cut this short.
  for (const signal of SIGNALS) process.on(signal, () => {});
  setTimeout(() => {
    log.error("Stopping took too long");
    process.exit(1);
  }, STOP_LIMIT_MS).unref();
  await server.stop();
  log.info("Stopped");
  return breakdown ? 1 : 0;
}

function readRole(role: string | undefined): Role {
  if (role === undefined) return "all";
  if (role === "web" || role === "worker") return role;
  throw new Fault(
    "server-settings",
    `There is no role "${role}".`,
    "Give `web` or `worker`, or leave `--role` out to be both.",
  );
}
