import { z } from "zod";
import { AGENTS_FOLDER, FOREIGN_AGENT_FOLDERS, isPipelineFile, isProfileFile, PIPELINES_FOLDER } from "./locations.ts";
import { textFileSchema } from "./parsing/text-file.ts";

/** Later over earlier. */
export const ORIGINS = ["built-in", "operator", "repository"] as const;
export type Origin = (typeof ORIGINS)[number];

/** The raw files that a run started with. It is stored with the run, so later releases must read it. */
export const frozenSchema = z.object({
  version: z.literal(1),
  files: z.record(z.enum(ORIGINS), z.array(textFileSchema)),
  /** The origins that had more files than the limit. */
  overflowing: z.array(z.enum(ORIGINS)),
});
export type Frozen = z.infer<typeof frozenSchema>;

function pipelinesFolder(origin: Origin): string {
  return origin === "repository" ? PIPELINES_FOLDER : "pipelines";
}

export function holdsPipeline(origin: Origin, path: string): boolean {
  return isPipelineFile(path, pipelinesFolder(origin));
}

export function holdsProfile(origin: Origin, path: string): boolean {
  if (!isProfileFile(path)) return false;
  if (origin !== "repository") return !/^(pipelines|prompts)\//.test(path);
  return [...FOREIGN_AGENT_FOLDERS, AGENTS_FOLDER].some((folder) => path.startsWith(`${folder}/`));
}

/** How a file is named to people. The operator's real path stays out of comments. */
export function shownPath(origin: Origin, path: string): string {
  if (origin === "repository") return path;
  return `${origin === "operator" ? "$ORCHESTRATE_AGENTS_DIR" : "agents"}/${path}`;
}
