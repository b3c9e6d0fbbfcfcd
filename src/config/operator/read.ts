import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Environment } from "../../core/environment.ts";
import { findProgram } from "../../sandbox/programs.ts";
import { quote } from "../parsing/problem.ts";
import { HOST_PATTERN, readMcpFile, readOperatorFile } from "./files.ts";
import { readModelSettings } from "./model-settings.ts";
import type { Operator } from "./operator.ts";
import { secretsOf } from "./secrets.ts";
import { badSetting, listVariable, numberVariable, textVariable } from "./variables.ts";

/** Node's timers hold no more than about 24 days. */
const LONGEST_RUN_MINUTES = 20_000;

function home(env: Environment): string {
  return textVariable(env, "HOME") ?? homedir();
}

/** Expands a leading `~`, which no shell has done for a value from a `.env` file. */
function absolute(env: Environment, path: string): string {
  return resolve(path.replace(/^~(?=\/|$)/, () => home(env)));
}

function pathVariable(env: Environment, name: string): string | undefined {
  const path = textVariable(env, name);
  return path && absolute(env, path);
}

function existing(name: string, path: string, type: "file" | "folder"): string {
  if (existsSync(path) && statSync(path).isDirectory() === (type === "folder")) return path;
  // A key that was pasted in place of its path must not be printed.
  const shown = path.includes("PRIVATE KEY") ? "a key's text" : path;
  throw badSetting(`${name} holds ${shown}, which is not a ${type}.`, `Set it to the path of a ${type}, or unset it.`);
}

function readSandbox(env: Environment): Operator["sandbox"] {
  const mode = textVariable(env, "ORCHESTRATE_SANDBOX")?.toLowerCase() ?? "bubblewrap";
  if (mode !== "bubblewrap" && mode !== "none") {
    throw badSetting(
      `ORCHESTRATE_SANDBOX is ${quote(mode)}.`,
      "Set it to bubblewrap, or to none for a repository that you trust.",
    );
  }
  const allowedHosts = listVariable(env, "ORCHESTRATE_ALLOWED_HOSTS", /[\s,]/);
  const wrong = allowedHosts.find((host) => !HOST_PATTERN.test(host));
  if (wrong)
    throw badSetting(
      `ORCHESTRATE_ALLOWED_HOSTS holds ${quote(wrong)}.`,
      "Write host, host:port or *.domain, without https://.",
    );
  const toolchains = listVariable(env, "ORCHESTRATE_TOOLCHAINS", /[:,]/);
  return {
    mode,
    allowedHosts,
    toolchains: toolchains.map((path) => existing("ORCHESTRATE_TOOLCHAINS", absolute(env, path), "folder")),
    memoryMb: Math.ceil(numberVariable(env, "ORCHESTRATE_MEMORY_MB", 4096)),
    processes: Math.ceil(numberVariable(env, "ORCHESTRATE_PROCESSES", 1024)),
  };
}

function findMicromamba(env: Environment): string | undefined {
  if (textVariable(env, "ORCHESTRATE_MICROMAMBA")?.toLowerCase() === "none") return undefined;
  const path = pathVariable(env, "ORCHESTRATE_MICROMAMBA");
  return path ? existing("ORCHESTRATE_MICROMAMBA", path, "file") : findProgram("micromamba", env.PATH);
}

function readSigning(env: Environment): Operator["signing"] {
  const key = pathVariable(env, "ORCHESTRATE_SIGNING_KEY");
  const name = textVariable(env, "ORCHESTRATE_SIGNING_NAME");
  const email = textVariable(env, "ORCHESTRATE_SIGNING_EMAIL");
  if (key && name && email) return { key: existing("ORCHESTRATE_SIGNING_KEY", key, "file"), identity: { name, email } };
  if (!key && !name && !email) return undefined;
  throw badSetting(
    "Commit signing is only partly set up.",
    "Set all of ORCHESTRATE_SIGNING_KEY, ORCHESTRATE_SIGNING_NAME and ORCHESTRATE_SIGNING_EMAIL, or none.",
  );
}

/** Reads the operator's variables and files. Throws a `Fault` that names the one that is wrong. */
export async function readOperator(env: Environment): Promise<Operator> {
  const agentsPath = pathVariable(env, "ORCHESTRATE_AGENTS_DIR");
  const agentsDir = agentsPath && existing("ORCHESTRATE_AGENTS_DIR", agentsPath, "folder");
  const besideAgents = agentsDir && existsSync(join(agentsDir, "mcp.json")) ? join(agentsDir, "mcp.json") : undefined;
  const mcpFile = pathVariable(env, "ORCHESTRATE_MCP_FILE") ?? besideAgents;
  const mcp = mcpFile ? await readMcpFile(mcpFile, env) : { servers: [], variables: [] };
  const operatorFile = pathVariable(env, "ORCHESTRATE_OPERATOR_FILE");
  const dataDir =
    pathVariable(env, "ORCHESTRATE_DATA_DIR") ??
    join(pathVariable(env, "XDG_DATA_HOME") ?? join(home(env), ".local", "share"), "orchestrate");
  const operator: Omit<Operator, "secrets"> = {
    dataDir,
    tools: {
      dir: pathVariable(env, "ORCHESTRATE_TOOLS_DIR") ?? join(dataDir, "tools"),
      micromamba: findMicromamba(env),
    },
    hostEnv: env,
    model: readModelSettings(env),
    browser: pathVariable(env, "ORCHESTRATE_BROWSER"),
    sandbox: readSandbox(env),
    ...(operatorFile ? await readOperatorFile(operatorFile, env) : { grants: [], mcpVariables: {} }),
    agentsDir,
    mcpServers: mcp.servers,
    maxBudgetUsd: numberVariable(env, "ORCHESTRATE_MAX_BUDGET_USD", 100),
    dailyBudgetUsd: numberVariable(env, "ORCHESTRATE_DAILY_BUDGET_USD", 100),
    runTimeLimitMs: Math.ceil(numberVariable(env, "ORCHESTRATE_RUN_MINUTES", 180, LONGEST_RUN_MINUTES) * 60_000),
    signing: readSigning(env),
  };
  return { ...operator, secrets: await secretsOf(operator, mcp.variables) };
}
