import { resolve } from "node:path";
import { appVariablesIn, serverVariables } from "../../app/server-settings.ts";
import { createLog } from "../../app/services.ts";
import { readOrganisation } from "../../app/setup/answers.ts";
import { type SetupOptions, startSetup } from "../../app/setup/setup-server.ts";
import { readCloud } from "../../config/operator/cloud.ts";
import { badSetting, textVariable } from "../../config/operator/variables.ts";
import type { Environment } from "../../core/environment.ts";
import { Fault } from "../../core/fault.ts";
import { createRedactor } from "../../core/redact.ts";
import { resolveHosts } from "../../github/hosts.ts";

export interface SetupFlags {
  org?: string;
  url?: string;
  port?: string;
}

export async function run(flags: SetupFlags, env: Environment): Promise<number> {
  const set = appVariablesIn(env).join(", ");
  if (set) {
    const remedy = `\`orchestrate doctor\` checks it. To register another, take ${set} out of .env and the environment.`;
    throw new Fault("already-set-up", "An App is already set up here.", remedy);
  }
  await register({ ...readOptions(flags, env), serves: false });
  return 0;
}

/** Registers an App for `serve --setup`, unless there is one. `serve` itself names a missing credential. */
export async function setUpIfNeeded(env: Environment): Promise<void> {
  if (appVariablesIn(env).length === 0) await register({ ...readOptions({}, env), serves: true });
}

async function register(options: SetupOptions): Promise<void> {
  const server = await startSetup(options);
  try {
    const tunnel = `ssh -L ${server.port}:127.0.0.1:${server.port} THIS_MACHINE`;
    process.stderr.write(`To register your GitHub App, open:\n\n  ${server.url}\n\n`);
    process.stderr.write(`Only this machine can reach that page. From another, first run: ${tunnel}\n`);
    const { slug, installUrl } = await server.registered;
    process.stderr.write(`\nRegistered ${slug}, and saved its credentials in ${options.envFile}.\n`);
    process.stderr.write(`Install it on your repositories: ${installUrl}\n`);
    if (!options.serves) process.stderr.write("Then run `orchestrate doctor` and `orchestrate serve`.\n");
  } finally {
    await server.close();
  }
}

function readOptions(flags: SetupFlags, env: Environment): Omit<SetupOptions, "serves"> {
  const variable = (name: string): string | undefined => textVariable(env, name);
  const port = serverVariables.shape.PORT.safeParse(flags.port ?? 0).data;
  if (port === undefined) throw new Fault("setup-port", "`--port` is not a port.", "Give a number up to 65535.");
  const webhookPath = serverVariables.shape.WEBHOOK_PATH.safeParse(variable("WEBHOOK_PATH")).data;
  if (!webhookPath) throw badSetting("WEBHOOK_PATH is not valid.", "Set it to a path that starts with /.");
  return {
    port,
    webhookPath,
    webhookProxyUrl: variable("WEBHOOK_PROXY_URL"),
    hosts: resolveHosts({ apiUrl: variable("GITHUB_API_URL"), serverUrl: variable("GITHUB_SERVER_URL") }),
    envFile: resolve(".env"),
    organisation: readOrganisation(flags.org ?? "") ?? "",
    address: flags.url ?? variable("WEBHOOK_PROXY_URL") ?? variable("ORCHESTRATE_PUBLIC_URL") ?? "",
    hasModelKey: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"].some(variable) || !!readCloud(env),
    log: createLog("error", createRedactor([])),
  };
}
