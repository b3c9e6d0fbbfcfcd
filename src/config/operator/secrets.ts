import { folderSource } from "../folder-source.ts";
import { holdsProfile } from "../freeze.ts";
import { readText } from "../parsing/text-file.ts";
import { variablesIn } from "../parsing/variables.ts";
import type { Operator } from "./operator.ts";

const OWN_SECRETS =
  /^(ANTHROPIC_(API_KEY|AUTH_TOKEN)|PRIVATE_KEY|WEBHOOK_SECRET|GITHUB_CLIENT_SECRET|ORCHESTRATE_\w*(TOKEN|SECRET))$/;
const SECRET_NAME = /auth|token|secret|passw|key|cookie|credential/i;
/** MCP configurations use these variables for paths, and redacting them would blank out ordinary output. */
const PATH_VARIABLES = new Set(["HOME", "PATH", "PWD", "TMPDIR", "USER"]);

function credentialsIn(values: Readonly<Record<string, string>>): string[] {
  const secret = Object.entries(values).filter(([name]) => SECRET_NAME.test(name));
  return secret.map(([, value]) => value.replace(/^(Bearer|Basic|token) +/i, ""));
}

/** A short password is often a word such as `postgres`, so it is hidden only beside its user's name. */
function databaseSecrets(url = ""): string[] {
  const { username, password } = URL.parse(url) ?? {};
  return password ? [`${username}:${password}@`, ...(password.length >= 12 ? [password] : [])] : [];
}

async function variablesInProfiles(agentsDir: string): Promise<string[]> {
  const source = folderSource(agentsDir);
  const paths = (await source.list()).filter((path) => holdsProfile("operator", path));
  const texts = await Promise.all(paths.map(async (path) => (await readText(source, path)) ?? ""));
  return texts.filter((text) => /mcp[-_]?servers/i.test(text)).flatMap(variablesIn);
}

/** Every value to redact. `mcpVariables` are the variables that the operator's `mcp.json` uses. */
export async function secretsOf(
  operator: Omit<Operator, "secrets">,
  mcpVariables: readonly string[],
): Promise<string[]> {
  const { hostEnv, agentsDir } = operator;
  const names = [
    ...Object.keys(hostEnv).filter((name) => OWN_SECRETS.test(name)),
    ...Object.keys(operator.mcpVariables),
    ...mcpVariables,
    ...(agentsDir ? await variablesInProfiles(agentsDir) : []),
  ];
  const values = [
    ...names.filter((name) => !PATH_VARIABLES.has(name)).map((name) => hostEnv[name]),
    ...databaseSecrets(hostEnv.DATABASE_URL),
    ...credentialsIn(operator.model.headers),
    ...(operator.model.cloud?.secrets ?? []),
    ...operator.mcpServers.flatMap((server) =>
      credentialsIn(server.transport === "http" ? server.headers : server.env),
    ),
    ...operator.grants.flatMap(({ secrets }) => Object.values(secrets)),
  ];
  return [...new Set(values.flatMap((value) => value?.trim() || []))];
}

/** The variables whose values would not be redacted. Secrets are gathered at start, and a profile can come later. */
export function unredacted(names: readonly string[], operator: Pick<Operator, "hostEnv" | "secrets">): string[] {
  return names.filter((name) => {
    const value = operator.hostEnv[name]?.trim();
    return value && !PATH_VARIABLES.has(name) && !operator.secrets.includes(value);
  });
}
