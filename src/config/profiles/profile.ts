import { Fault } from "../../core/fault.ts";
import { ALIASES, findModel } from "../../model/catalog.ts";
import type { ModelSettings } from "../../model/model-settings.ts";
import type { McpServer, Problem, Profile } from "../config.ts";
import { type Origin, shownPath } from "../freeze.ts";
import { AGENTS_FOLDER, stemOf } from "../locations.ts";
import { operatorServer, type Resolved, repositoryServer, type ServerEntry, variablesOf } from "../mcp.ts";
import type { Operator } from "../operator/operator.ts";
import { unredacted } from "../operator/secrets.ts";
import { isProblem } from "../parsing/document.ts";
import { validate } from "../parsing/fields.ts";
import { foldName, nearestName, quote } from "../parsing/problem.ts";
import type { TextFile } from "../parsing/text-file.ts";
import { reachesServer } from "./mcp-globs.ts";
import {
  type ProfileFields,
  type ProfileFile,
  parseProfileFile,
  profileSchema,
  promptCandidates,
  promptReference,
} from "./profile-file.ts";
import { grantTools, type ToolGrant } from "./tools.ts";

export interface ProfileContext {
  origin: Origin;
  /** The files of the same origin, by path. */
  files: ReadonlyMap<string, TextFile>;
  operator: Operator;
  /** The built-in profiles, whose model and effort a replacement inherits. */
  builtIn: ReadonlyMap<string, Profile>;
  /** A prefix for a profile with a built-in agent's name, in a folder whose profiles cannot replace built-in ones. */
  qualifier?: string;
}

/** One file's outcome: a profile, or the errors that make it broken. */
export interface ReadProfile {
  name: string;
  path: string;
  profile?: Profile;
  errors: Problem[];
  /** Set if the profile's model has no price. The settings can still give it another. */
  unpriced?: Problem;
  /** Set if the profile was renamed because a built-in agent has its name. Shown only while no pipeline uses it. */
  renamed?: Problem;
  warnings: Problem[];
  problemAt(key: string, message: string): Problem;
}

type Warn = (key: string, message: string) => void;

const UNSUPPORTED_KEYS: Readonly<Record<string, string>> = {
  hooks: "Hooks never run here. Use a command stage in a pipeline.",
  toolssettings: "toolsSettings is not enforced here. Leave a tool out of tools to take it away.",
};

function warnOfForeignKeys(fields: ProfileFields, warn: Warn): void {
  const known = Object.keys(profileSchema.shape);
  for (const key of Object.keys(fields).filter((name) => !known.includes(name))) {
    const nearest = nearestName(
      key,
      known.filter((name) => Math.abs(name.length - key.length) <= 2),
    );
    if (Object.hasOwn(UNSUPPORTED_KEYS, foldName(key))) warn(key, UNSUPPORTED_KEYS[foldName(key)] ?? "");
    else if (nearest) warn(key, `${quote(key)} is ignored. Did you mean ${quote(nearest)}?`);
  }
}

function promptOf(
  fields: ProfileFields,
  parsed: ProfileFile,
  path: string,
  context: ProfileContext,
): { prompt: string } | Problem {
  const key = fields.prompt === undefined ? "systemPrompt" : "prompt";
  const written = fields[key]?.trim() || fields.description?.trim();
  if (!written) {
    const cure = parsed.format === "json" ? 'Add "prompt".' : "Write it below the front matter.";
    return parsed.problemAt([], `The profile has no prompt. ${cure}`);
  }
  const reference = promptReference(written);
  if (reference === undefined) return { prompt: written };
  const candidates = promptCandidates(path, reference);
  if (candidates.length === 0) {
    const root = context.origin === "repository" ? "repository" : "operator's folder";
    return parsed.problemAt(
      [key],
      `${quote(written)} is outside the ${root}, and is refused. Give a path relative to the profile.`,
    );
  }
  const file = candidates.map((candidate) => context.files.get(candidate)).find((found) => found !== undefined);
  if (!file)
    return parsed.problemAt(
      [key],
      `There is no prompt file at ${candidates.join(" or ")}. Add it, or correct the path.`,
    );
  return file.refused ? parsed.problemAt([key], `${file.path}: ${file.refused}`) : { prompt: file.text.trim() };
}

function ownServers({ mcpServers = {} }: ProfileFields): [string, ServerEntry][] {
  return Object.entries(mcpServers).filter(([, entry]) => !entry.disabled);
}

function toolsOf(fields: ProfileFields, parsed: ProfileFile, context: ProfileContext, warn: Warn): ToolGrant {
  const key = fields.tools === undefined && parsed.format === "markdown" ? "allowedTools" : "tools";
  const own = ownServers(fields).map(([name]) => name);
  return grantTools(fields[key] ?? ["*"], fields.disallowedTools ?? [], {
    format: parsed.format,
    servers: [...context.operator.mcpServers.map(({ name }) => name), ...own],
    ownServers: own,
    warn: (list, message) => warn(list === "tools" ? key : list, message),
  });
}

function trustedServer(name: string, entry: ServerEntry, operator: Operator): Resolved {
  const fresh = unredacted(variablesOf(entry), operator);
  if (fresh.length === 0) return operatorServer(name, entry, operator.hostEnv);
  return { problem: `is left out, because ${fresh.join(", ")} would not be redacted yet. Restart Orchestrate.` };
}

function serversOf(
  fields: ProfileFields,
  { mcpTools }: ToolGrant,
  { origin, operator }: ProfileContext,
  warn: Warn,
): McpServer[] {
  const own = ownServers(fields);
  const shared = operator.mcpServers.filter((server) => !own.some(([name]) => name === server.name));
  const resolved = own.flatMap(([name, entry]) => {
    const { server, problem } = (origin === "repository" ? repositoryServer : trustedServer)(name, entry, operator);
    if (problem) warn("mcpServers", `The MCP server ${quote(name)} ${problem}`);
    return server ?? [];
  });
  return [...shared, ...resolved].filter(({ name }) => reachesServer(mcpTools, name));
}

/** Reads one profile file, in either format. */
export function readProfile(file: TextFile, context: ProfileContext): ReadProfile {
  const shown = shownPath(context.origin, file.path);
  const parsed = parseProfileFile({ ...file, path: shown });
  const written = isProblem(parsed) ? undefined : parsed.value.name;
  const own = (typeof written === "string" && written.trim()) || stemOf(file.path);
  const name = context.qualifier && context.builtIn.has(own) ? `${context.qualifier}/${own}` : own;
  const problemAt = (key: string, message: string): Problem =>
    isProblem(parsed) ? { file: shown, message } : parsed.problemAt([key], message);
  const result: ReadProfile = { name, path: shown, errors: [], warnings: [], problemAt };
  if (name !== own) {
    const cure = `A pipeline calls this one ${quote(name)}. To replace the built-in one, move it to ${AGENTS_FOLDER}/.`;
    result.renamed = problemAt("name", `${quote(own)} is a built-in agent. ${cure}`);
  }
  if (isProblem(parsed)) return { ...result, errors: [parsed] };
  const { value: fields, invalid } = validate(profileSchema, parsed);
  if (invalid) return { ...result, errors: invalid };
  const prompt = promptOf(fields, parsed, file.path, context);
  if (isProblem(prompt)) return { ...result, errors: [prompt] };

  const warn: Warn = (key, message) => void result.warnings.push(problemAt(key, message));
  warnOfForeignKeys(fields, warn);
  if (prompt.prompt.includes("\ufffd"))
    warn("prompt", "Some characters of the prompt are lost. Save its file as UTF-8.");
  const grant = toolsOf(fields, parsed, context, warn);
  const writer = fields.writes !== false && grant.tools.some((tool) => tool === "write" || tool === "edit");
  const inherited = context.builtIn.get(name);
  const effort = fields.effort ?? inherited?.effort ?? "medium";
  const model = modelName(fields.model, context.operator.model);
  const profile: Profile = {
    name,
    description: fields.description?.trim() ?? "",
    source: context.origin === "built-in" ? "built-in" : shown,
    ...prompt,
    model: model.name ?? inherited?.model ?? (writer ? "opus" : "sonnet"),
    effort: effort === "xhigh" || effort === "max" ? "high" : effort,
    ...grant,
    mcpServers: serversOf(fields, grant, context, warn),
    writer,
  };
  return { ...result, profile, unpriced: model.problem === undefined ? undefined : problemAt("model", model.problem) };
}

const UNSPECIFIED = ["", "inherit", "default", "auto"];

/** An alias, or the id as the API takes it. `name` is unset when the profile leaves the model to Orchestrate. */
export function modelName(written: string | undefined, settings: ModelSettings): { name?: string; problem?: string } {
  const word = (written ?? "").toLowerCase().replace(/\[1m\]$/, "");
  if (written === undefined || UNSPECIFIED.includes(word)) return {};
  const alias = ALIASES.find((name) => name === word);
  try {
    const { id } = findModel(alias ?? written, settings);
    return { name: alias ?? id };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    const nearest = !alias && word.length <= 8 && nearestName(word, ALIASES);
    return {
      name: alias ?? written,
      problem: `${error.message} ${nearest ? `Did you mean ${quote(nearest)}?` : error.remedy}`,
    };
  }
}
