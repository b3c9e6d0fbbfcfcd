import { z } from "zod";
import type { FileSource } from "../core/file-source.ts";
import { folderSource } from "./folder-source.ts";
import {
  AGENTS_FOLDER,
  FILE_LIMITS,
  FOREIGN_AGENT_FOLDERS,
  isPipelineFile,
  isProfileFile,
  isStraySettings,
  PIPELINES_FOLDER,
  SETTINGS_FILES,
} from "./locations.ts";
import type { Operator } from "./operator/operator.ts";
import { packagePath } from "./package-root.ts";
import { readAll, type TextFile, textFileSchema } from "./parsing/text-file.ts";
import { promptFilesOf } from "./profiles/profile-file.ts";

/** Where configuration comes from. A later origin overrides an earlier one. */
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

function isForeign(path: string): boolean {
  return FOREIGN_AGENT_FOLDERS.some((folder) => path.startsWith(`${folder}/`));
}

async function collect(origin: Origin, source: FileSource): Promise<{ files: TextFile[]; overflowing: boolean }> {
  const listed = [...new Set(await source.list())].sort();
  const wanted = listed.filter((path) => holdsPipeline(origin, path) || holdsProfile(origin, path));
  const settings = origin === "repository" ? [...SETTINGS_FILES, ...listed.filter(isStraySettings).slice(0, 1)] : [];
  // When there are too many files, drop other tools' profiles first.
  const kept = [...wanted.filter((path) => !isForeign(path)), ...wanted.filter(isForeign)].slice(0, FILE_LIMITS.files);
  const files = await readAll(source, [...settings, ...kept]);
  const prompts = new Set(files.filter(({ path }) => holdsProfile(origin, path)).flatMap(promptFilesOf));
  const unread = [...prompts].filter((path) => !kept.includes(path));
  return { files: [...files, ...(await readAll(source, unread))], overflowing: wanted.length > kept.length };
}

/** The text of every settings, profile and pipeline file, for `loadConfig`. No variable is expanded in it. */
export async function freezeConfig(source: FileSource, operator: Pick<Operator, "agentsDir">): Promise<string> {
  const sources: Record<Origin, FileSource | undefined> = {
    "built-in": folderSource(packagePath("agents")),
    operator: operator.agentsDir ? folderSource(operator.agentsDir) : undefined,
    repository: source,
  };
  const frozen: Frozen = { version: 1, files: { "built-in": [], operator: [], repository: [] }, overflowing: [] };
  for (const origin of ORIGINS) {
    if (!sources[origin]) continue;
    const { files, overflowing } = await collect(origin, sources[origin]);
    frozen.files[origin] = files;
    if (overflowing) frozen.overflowing.push(origin);
  }
  return JSON.stringify(frozen);
}
