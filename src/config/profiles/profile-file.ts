import { posix } from "node:path";
import { z } from "zod";
import { isRecord } from "../../core/json.ts";
import type { Problem } from "../config.ts";
import { mcpServersSchema } from "../mcp.ts";
import { isProblem, type Parsed, parseFile } from "../parsing/document.ts";
import { choice, flag, list, text } from "../parsing/fields.ts";
import { foldName } from "../parsing/problem.ts";
import type { TextFile } from "../parsing/text-file.ts";
import { parseFrontMatter } from "./front-matter.ts";

const toolList = list(z.string());

/** The keys that are read, in either format. Other tools' keys are allowed. */
export const profileSchema = z.looseObject({
  name: text
    .regex(/^.{1,100}$/, "must be one short line.")
    .optional()
    .describe("Defaults to the file's name."),
  description: z.string().optional().describe("What the agent is for."),
  prompt: z
    .string()
    .optional()
    .describe("The system prompt, or file:// and a relative path. In Markdown it is the body."),
  systemPrompt: z.string().optional().describe("Another name for prompt."),
  model: z.string().trim().optional().describe("opus, sonnet, haiku, inherit or a model's id."),
  effort: choice(["low", "medium", "high", "xhigh", "max"]).optional().describe("How hard the model thinks."),
  tools: toolList.optional().describe("The tools that the agent has. Without it, all."),
  allowedTools: toolList.optional().describe("In Markdown, another name for tools. In JSON it grants nothing."),
  disallowedTools: toolList.optional().describe("Tools to take away."),
  writes: flag.optional().describe("With false, the agent writes only notes, whatever its tools."),
  mcpServers: mcpServersSchema.optional().describe("MCP servers for this agent, by name."),
});
export type ProfileFields = z.infer<typeof profileSchema>;

export interface ProfileFile extends Parsed {
  format: "markdown" | "json";
  value: Record<string, unknown>;
}

/** Renames `allowed-tools`, `Tools` and the like to the schema's keys, and keeps their lines. */
function withSchemaKeys(parsed: Parsed, format: ProfileFile["format"], body?: string): ProfileFile | Problem {
  if (!isRecord(parsed.value)) return parsed.problemAt([], 'A profile is one object, such as { "prompt": "…" }.');
  const known = Object.keys(profileSchema.shape);
  const written = new Map<PropertyKey | undefined, string>();
  const entries = Object.entries(parsed.value).map(([key, value]) => {
    const name = known.find((candidate) => foldName(candidate) === foldName(key)) ?? key;
    written.set(name, key);
    return [name, value];
  });
  return {
    format,
    value: { ...Object.fromEntries(entries), ...(body && { prompt: body }) },
    problemAt: ([key, ...rest], message) => parsed.problemAt([written.get(key) ?? key ?? "", ...rest], message),
  };
}

/** Reads Kiro's JSON, or Claude Code's Markdown. */
export function parseProfileFile(file: TextFile): ProfileFile | Problem {
  if (/\.json$/i.test(file.path)) {
    const parsed = parseFile(file);
    return isProblem(parsed) ? parsed : withSchemaKeys(parsed, "json");
  }
  const split = parseFrontMatter(file);
  return isProblem(split) ? split : withSchemaKeys(split.parsed, "markdown", split.body);
}

/** The path in a prompt that is only a `file://` address. */
export function promptReference(prompt: string): string | undefined {
  return /^file:\/\/(.*)$/i.exec(prompt.trim())?.[1]?.replaceAll("\\", "/");
}

/** Where a reference may lead, in order: from the profile's folder, its parent and the root. Never outside the root. */
export function promptCandidates(profilePath: string, reference: string): string[] {
  if (/^([/~]|[a-z]:)/i.test(reference) || reference.includes("\0")) return [];
  const folder = posix.dirname(profilePath);
  const paths = [folder, posix.dirname(folder), "."].map((base) => posix.join(base, reference));
  return [...new Set(paths)].filter((path) => !/^(\.\.|\.git)(\/|$)/.test(path));
}

/** The files that a profile's prompt may be in. */
export function promptFilesOf(file: TextFile): string[] {
  if (!/file:\\?\/\\?\//i.test(file.text)) return [];
  const profile = parseProfileFile(file);
  const prompt = isProblem(profile) ? undefined : (profile.value.prompt ?? profile.value.systemPrompt);
  const reference = typeof prompt === "string" ? promptReference(prompt) : undefined;
  return reference ? promptCandidates(file.path, reference) : [];
}
