import { type Profile, TOOL_NAMES, type ToolName } from "../config.ts";
import { foldName, nearestName, quote } from "../parsing/problem.ts";
import { allToolsOf, namesServer } from "./mcp-globs.ts";

/** Delegation spends money and opens pull requests, so a profile has to name it. */
const DEFAULT_TOOLS: readonly ToolName[] = TOOL_NAMES.filter(
  (tool) => tool !== "subagent" && tool !== "implement_ticket",
);

/** Claude Code's and Kiro's names, folded. */
const FOREIGN_NAMES: Readonly<Record<string, readonly ToolName[]>> = {
  fsread: ["read", "search", "glob"],
  notebookread: ["read"],
  fswrite: ["write", "edit"],
  multiedit: ["edit"],
  notebookedit: ["edit"],
  grep: ["search"],
  ls: ["glob"],
  bash: ["shell"],
  executebash: ["shell"],
  executecmd: ["shell"],
  agent: ["subagent"],
  task: ["subagent"],
  usesubagent: ["subagent"],
};

export interface ToolContext {
  format: "markdown" | "json";
  /** The names of the MCP servers that are configured for this profile. */
  servers: readonly string[];
  /** The servers that the profile itself declares. */
  ownServers: readonly string[];
  warn(key: "tools" | "disallowedTools", message: string): void;
}

/** What one entry of a tool list stands for. `scope` is what it had in brackets. */
interface ToolEntry {
  tools: readonly ToolName[];
  mcp?: string;
  server?: string;
  scope?: string;
  /** The one tool of Playwright's server that was named, where our browser stands in for that server. */
  browserTool?: string;
}

/** Splits at commas and spaces, except inside brackets as in `Agent(a, b)`, which a YAML list cuts in two. */
function splitEntries(written: readonly string[]): string[] {
  return written.join(",").match(/[^\s,()[\]"']+(\([^()]*(\([^()]*\)[^()]*)*\)?)?/g) ?? [];
}

function mcpEntry(server: string, tool: string | undefined, context: ToolContext): ToolEntry {
  if (server === "playwright" && !context.servers.includes(server))
    return { tools: ["browser"], browserTool: tool && tool !== "*" ? tool : undefined };
  return { tools: [], mcp: server === "*" && !tool ? "mcp__*" : `mcp__${server}__${tool || "*"}`, server };
}

function parseEntry(entry: string, context: ToolContext): ToolEntry | undefined {
  if (entry === "*" || entry.toLowerCase() === "all") return { tools: DEFAULT_TOOLS, mcp: "mcp__*" };
  if (entry === "@builtin" || entry === "@builtin/*") return { tools: DEFAULT_TOOLS };
  const [, name = "", scope] = /^(?:@builtin\/)?([^(]*)(?:\((.*?)\)?)?$/s.exec(entry) ?? [];
  const [, server, tool] = /^mcp__(.+?)(?:__(.*))?$/.exec(name) ?? /^@([^/]+)(?:\/(.*))?$/.exec(name) ?? [];
  if (server) return mcpEntry(server, tool, context);
  // Kiro's one tool for writing also edits.
  const folded = context.format === "json" && name === "write" ? "fswrite" : foldName(name);
  const tools = Object.hasOwn(FOREIGN_NAMES, folded)
    ? FOREIGN_NAMES[folded]
    : TOOL_NAMES.filter((own) => foldName(own) === folded);
  if (!tools?.length) return undefined;
  return { tools, scope: /^[\s*:]*$/.test(scope ?? "") ? undefined : scope };
}

function parseEntries(key: "tools" | "disallowedTools", written: readonly string[], context: ToolContext): ToolEntry[] {
  const entries = splitEntries(written).map((entry) => ({ entry, parsed: parseEntry(entry, context) }));
  for (const { entry } of entries.filter(({ parsed }) => !parsed)) {
    const nearest = nearestName(
      entry,
      [...TOOL_NAMES, "Bash", "Grep"].filter((name) => name.length + 2 >= entry.length),
    );
    const cure = nearest ? `Did you mean ${quote(nearest)}?` : `The tools are: ${TOOL_NAMES.join(", ")}.`;
    context.warn(
      key,
      `There is no tool ${quote(entry)}, so it ${key === "tools" ? "grants" : "takes away"} nothing. ${cure}`,
    );
  }
  const list = entries.flatMap(({ parsed }) => parsed ?? []);
  const single = list.find(({ browserTool }) => browserTool)?.browserTool;
  if (single) {
    const effect = key === "tools" ? "grants them all" : "takes them all away";
    context.warn(key, `The browser tools go together, so ${quote(single)} ${effect}. Write mcp__playwright__*.`);
  }
  // Other unknown servers get no warning: they may be the operator's, which `orchestrate check` does not see.
  for (const server of new Set(list.flatMap((parsed) => parsed.server ?? []))) {
    const nearest = server.includes("*") ? undefined : nearestName(server, context.servers);
    if (nearest && !context.servers.includes(server))
      context.warn(key, `There is no MCP server ${quote(server)}. Did you mean ${quote(nearest)}?`);
  }
  return list;
}

/**
 * A server's tools are all allowed unless a list names the server. In Kiro's format, a profile must list its own
 * servers.
 */
function mcpToolsOf(grants: ToolEntry[], denials: ToolEntry[], context: ToolContext): Profile["mcpTools"] {
  const globs = (list: ToolEntry[]): string[] => [...new Set(list.flatMap(({ mcp }) => mcp ?? []))];
  const named = globs(grants);
  const unnamed = [...new Set(context.servers)].filter((server) => !namesServer(named, server));
  const unlisted = unnamed.filter((server) => context.format === "json" && context.ownServers.includes(server));
  for (const server of unlisted)
    context.warn(
      "tools",
      `The MCP server ${quote(server)} is not among the tools. Add ${quote(`@${server}`)} to use it.`,
    );
  const whole = unnamed.filter((server) => !unlisted.includes(server));
  return { allow: [...named, ...whole.map(allToolsOf)], deny: globs(denials) };
}

/** The command prefixes or roles in a scope, when it is of a sort that can be enforced. */
function limitsOf({ tools, scope = "" }: ToolEntry): string[] {
  const parts = scope.split(",").map((part) => part.trim().replace(/(:|\s+)?\*$/, ""));
  const enforceable = tools[0] === "shell" || tools[0] === "subagent";
  return enforceable && !parts.some((part) => part.includes("*")) ? parts.filter((part) => part !== "") : [];
}

export type ToolGrant = Pick<Profile, "tools" | "shellPrefixes" | "subagentRoles" | "mcpTools">;

/** Maps a profile's lists to our tools. A limit that cannot be enforced takes the tool away. */
export function grantTools(allowed: readonly string[], denied: readonly string[], context: ToolContext): ToolGrant {
  const grants = parseEntries("tools", allowed, context).filter((parsed) => {
    if (parsed.scope === undefined || limitsOf(parsed).length > 0) return true;
    context.warn(
      "tools",
      `The limit ${quote(parsed.scope)} on ${parsed.tools[0]} cannot be enforced, so that entry grants nothing. Name the tool without it.`,
    );
    return false;
  });
  const denials = parseEntries("disallowedTools", denied, context);
  for (const { tools, scope } of denials.filter((denial) => denial.scope !== undefined)) {
    context.warn(
      "disallowedTools",
      `${quote(scope)} alone cannot be forbidden, so the agent has no ${tools[0]} tool. List what it may do under tools.`,
    );
  }
  const names = (list: ToolEntry[], tool: ToolName): ToolEntry[] => list.filter(({ tools }) => tools.includes(tool));
  const tools = TOOL_NAMES.filter((tool) => names(grants, tool).length > 0 && names(denials, tool).length === 0);
  const limits = (tool: ToolName): string[] | undefined => {
    const limited = tools.includes(tool) && names(grants, tool).every(({ scope }) => scope !== undefined);
    return limited ? [...new Set(names(grants, tool).flatMap(limitsOf))] : undefined;
  };
  return {
    tools,
    shellPrefixes: limits("shell"),
    subagentRoles: limits("subagent"),
    mcpTools: mcpToolsOf(grants, denials, context),
  };
}
