import { readFileSync } from "node:fs";
import { z } from "zod";
import { textVariable } from "../config/operator/variables.ts";
import type { Environment } from "../core/environment.ts";
import { Fault, messageOf } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";

/** `web` takes deliveries in, and `worker` acts on them. */
export type Role = "web" | "worker" | "all";

function wholeNumber(min: number, max: number): z.ZodType<number> {
  const error = `a whole number from ${min} to ${max}`;
  return z.coerce.number({ error }).int({ error }).min(min, { error }).max(max, { error });
}

const token = z
  .string({ error: "at least 16 characters without spaces, such as the output of `openssl rand -hex 24`" })
  .regex(/^[!-~]{16,}$/)
  .optional();

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal"] as const;

/** The App's variables. Each error says what is expected. */
export const serverVariables = z.object({
  APP_ID: z.string({ error: "the App's id, from its settings page" }).regex(/^\d+$/),
  PRIVATE_KEY: z.string().optional(),
  PRIVATE_KEY_PATH: z.string().optional(),
  WEBHOOK_SECRET: z.string({ error: "the App's webhook secret, without which anyone could forge a delivery" }),
  WEBHOOK_PATH: z
    .string({ error: "a path that starts with /" })
    .regex(/^\/[^\s?#]*$/)
    .default("/api/github/webhooks"),
  WEBHOOK_PROXY_URL: z.url({ protocol: /^https?$/, error: "the address of a smee channel" }).optional(),
  HOST: z.string().default("localhost"),
  PORT: wholeNumber(0, 65_535).default(3000),
  LOG_LEVEL: z
    .string()
    .toLowerCase()
    .pipe(z.enum(LOG_LEVELS, { error: `one of ${LOG_LEVELS.join(", ")}` }))
    .default("info"),
  GITHUB_API_URL: z.string().optional(),
  GITHUB_SERVER_URL: z.string().optional(),
  DATABASE_URL: z
    .string({ error: "an address such as postgres://user:password@host/database" })
    .regex(/^postgres(ql)?:\/\//)
    .optional(),
  ORCHESTRATE_PUBLIC_URL: z
    .url({ protocol: /^https?$/, error: "this server's address, such as https://orchestrate.example.com" })
    .regex(/^[^?#@\s]+$/)
    .optional(),
  ORCHESTRATE_LINK_SECRET: token,
  ORCHESTRATE_ADMIN_TOKEN: token,
  ORCHESTRATE_PUBLIC_TRANSCRIPTS: z.stringbool({ error: "true or false" }).default(false),
  ORCHESTRATE_METRICS_TOKEN: token,
  ORCHESTRATE_MCP_TOKEN: token,
  ORCHESTRATE_OWNERS: z.string().default(""),
  ORCHESTRATE_RUNS_AT_ONCE: wholeNumber(1, 100).default(LIMITS.runsAtOnce),
  ORCHESTRATE_KEEP_RUNS_DAYS: wholeNumber(2, 36_500).default(90),
  ORCHESTRATE_KEEP_CACHE_DAYS: wholeNumber(2, 36_500).default(14),
  ORCHESTRATE_CACHE_GB: wholeNumber(1, 1_000_000).default(20),
});
type Variables = z.infer<typeof serverVariables>;

const settingsSchema = serverVariables.transform((variables) => ({
  appId: Number(variables.APP_ID),
  privateKey: readPrivateKey(variables),
  webhookSecret: variables.WEBHOOK_SECRET,
  webhookPath: variables.WEBHOOK_PATH,
  webhookProxyUrl: variables.WEBHOOK_PROXY_URL,
  host: variables.HOST,
  port: variables.PORT,
  logLevel: variables.LOG_LEVEL,
  apiUrl: variables.GITHUB_API_URL,
  serverUrl: variables.GITHUB_SERVER_URL,
  databaseUrl: variables.DATABASE_URL,
  /** The server's public address, without a trailing slash. */
  publicUrl: variables.ORCHESTRATE_PUBLIC_URL?.replace(/\/+$/, ""),
  /** Signs the addresses of run pages. */
  linkSecret: variables.ORCHESTRATE_LINK_SECRET ?? variables.WEBHOOK_SECRET,
  adminToken: variables.ORCHESTRATE_ADMIN_TOKEN,
  /** Whether a run's link opens its transcripts on a public repository too. */
  publicTranscripts: variables.ORCHESTRATE_PUBLIC_TRANSCRIPTS,
  metricsToken: variables.ORCHESTRATE_METRICS_TOKEN,
  mcpToken: variables.ORCHESTRATE_MCP_TOKEN,
  /** The accounts to serve, in lower case. When empty, every account that installed the App is served. */
  owners: variables.ORCHESTRATE_OWNERS.toLowerCase().match(/[^\s,@]+/g) ?? ([] as string[]),
  runsAtOnce: variables.ORCHESTRATE_RUNS_AT_ONCE,
  keepRunsDays: variables.ORCHESTRATE_KEEP_RUNS_DAYS,
  keepCacheDays: variables.ORCHESTRATE_KEEP_CACHE_DAYS,
  cacheBytes: variables.ORCHESTRATE_CACHE_GB * 1024 ** 3,
}));

/** `secrets` lists the secret values among the settings, for redaction. */
export type ServerSettings = z.output<typeof settingsSchema> & { role: Role; secrets: string[] };

export function readServerSettings(env: Environment, role: Role = "all"): ServerSettings {
  const settings = parseSettings(env);
  if (role !== "all" && !settings.databaseUrl) {
    const message = `\`--role ${role}\` needs a database that other processes can reach.`;
    throw new Fault("server-settings", message, "Set DATABASE_URL, or leave `--role` out.");
  }
  const secrets = [settings.privateKey, settings.webhookSecret, settings.databaseUrl, settings.webhookProxyUrl];
  return { ...settings, role, secrets: secrets.filter((secret) => secret !== undefined) };
}

/** Which of an App's credentials are set. With none, no App has been set up. */
export function appVariablesIn(env: Environment): string[] {
  return ["APP_ID", "PRIVATE_KEY", "PRIVATE_KEY_PATH", "WEBHOOK_SECRET"].filter((name) => textVariable(env, name));
}

export function servesOwner(settings: Pick<ServerSettings, "owners">, owner: string): boolean {
  return settings.owners.length === 0 || settings.owners.includes(owner.toLowerCase());
}

function parseSettings(env: Environment): z.output<typeof settingsSchema> {
  const given = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value?.trim() || undefined]));
  const parsed = settingsSchema.safeParse(given);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const name = String(issue?.path[0]);
  const missing = given[name] === undefined;
  const remedy = `Set it to ${issue?.message}.${missing ? " `orchestrate setup` registers an App and does this." : ""}`;
  throw new Fault("server-settings", `${name} is ${missing ? "not set" : "not valid"}.`, remedy);
}

function readPrivateKey({ PRIVATE_KEY, PRIVATE_KEY_PATH }: Variables): string {
  const remedy = "Set PRIVATE_KEY to the App's private key, or PRIVATE_KEY_PATH to its .pem file.";
  if (PRIVATE_KEY) return PRIVATE_KEY;
  if (!PRIVATE_KEY_PATH) throw new Fault("server-settings", "PRIVATE_KEY is not set.", remedy);
  try {
    return readFileSync(PRIVATE_KEY_PATH, "utf8");
  } catch (cause) {
    throw new Fault("server-settings", `PRIVATE_KEY_PATH cannot be read: ${messageOf(cause)}`, remedy, { cause });
  }
}
