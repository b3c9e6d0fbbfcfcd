import { appVariablesIn, readServerSettings, type ServerSettings } from "../../app/server-settings.ts";
import type { Operator } from "../../config/operator/operator.ts";
import { readOperator } from "../../config/operator/read.ts";
import type { Environment } from "../../core/environment.ts";
import { createRedactor } from "../../core/redact.ts";
import { type Check, check, checkLines, failureOf, redactedCheck, skipped, warning } from "../doctor/check.ts";
import { checkDatabase } from "../doctor/database.ts";
import { checkApp } from "../doctor/github.ts";
import { checkDataFolder, checkGit, checkTools, tryBrowser, trySandbox } from "../doctor/machine.ts";
import { checkModels } from "../doctor/models.ts";

export async function run(options: { json?: boolean }, env: Environment): Promise<number> {
  const secrets: string[] = [];
  const checks: Check[] = [];
  for await (const result of examine(env, secrets)) {
    const shown = redactedCheck(result, createRedactor(secrets));
    checks.push(shown);
    if (!options.json) process.stdout.write(checkLines(shown));
  }
  const failures = checks.filter(({ status }) => status === "failed").length;
  const summary = failures === 0 ? "Nothing failed." : `${failures} of ${checks.length} checks failed.`;
  process.stdout.write(
    options.json ? `${JSON.stringify({ ok: failures === 0, checks }, null, 2)}\n` : `\n${summary}\n`,
  );
  return failures === 0 ? 0 : 1;
}

/** Runs every check, and adds to `secrets` as it reads the settings. */
async function* examine(env: Environment, secrets: string[]): AsyncGenerator<Check> {
  yield await check("git", () => checkGit(env));
  let operator: Operator;
  try {
    operator = await readOperator(env);
  } catch (error) {
    yield { name: "settings", ...failureOf(error) };
    yield { name: "the rest", ...skipped("The other checks need the settings.") };
    return;
  }
  secrets.push(...operator.secrets);
  yield await check("data folder", () => checkDataFolder(operator));
  const sandbox = await check("sandbox", () => trySandbox(operator));
  yield sandbox;
  yield await check("browser", () => tryBrowser(operator, sandbox.status === "ok"));
  yield await check("toolchains", () => checkTools(operator));
  yield* checkModels(operator.model);
  yield* examineServer(env, operator, secrets);
}

async function* examineServer(env: Environment, operator: Operator, secrets: string[]): AsyncGenerator<Check> {
  yield await check("database", () => checkDatabase(operator.dataDir, env.DATABASE_URL?.trim() || undefined));
  if (appVariablesIn(env).length === 0) {
    yield { name: "app", ...warning("There is no GitHub App, so only local mode works.", "Run `orchestrate setup`.") };
    return;
  }
  let settings: ServerSettings;
  try {
    settings = readServerSettings(env);
  } catch (error) {
    yield { name: "app", ...failureOf(error) };
    return;
  }
  secrets.push(...settings.secrets);
  yield* checkApp(settings);
}
