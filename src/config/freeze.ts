import pLimit from "p-limit";
import type { FileSource } from "../core/file-source.ts";
import { folderSource } from "./folder-source.ts";
import { type Frozen, holdsPipeline, holdsProfile, ORIGINS, type Origin } from "./frozen.ts";
import { FILE_LIMITS, FOREIGN_AGENT_FOLDERS, isStraySettings, SETTINGS_FILES } from "./locations.ts";
import type { Operator } from "./operator/operator.ts";
import { packagePath } from "./package-root.ts";
import { readTextFile, type TextFile } from "./parsing/text-file.ts";
import { promptFilesOf } from "./profiles/prompt-file.ts";

const READS_AT_ONCE = 8;

async function readAll(source: FileSource, paths: readonly string[]): Promise<TextFile[]> {
  const files = await pLimit(READS_AT_ONCE).map(paths, (path) => readTextFile(source, path));
  return files.filter((file) => file !== undefined);
}

function isForeign(path: string): boolean {
  return FOREIGN_AGENT_FOLDERS.some((folder) => path.startsWith(`${folder}/`));
}

async function collect(origin: Origin, source: FileSource): Promise<{ files: TextFile[]; overflowing: boolean }> {
  const listed = [...new Set(await source.list())].sort();
  const wanted = listed.filter((path) => holdsPipeline(origin, path) || holdsProfile(origin, path));
  const settings = origin === "repository" ? [...SETTINGS_FILES, ...listed.filter(isStraySettings).slice(0, 1)] : [];
  // Other tools' profiles are the first to go when there are too many.
  const kept = [...wanted.filter((path) => !isForeign(path)), ...wanted.filter(isForeign)].slice(0, FILE_LIMITS.files);
  const files = await readAll(source, [...settings, ...kept]);
  const prompts = new Set(files.filter(({ path }) => holdsProfile(origin, path)).flatMap(promptFilesOf));
  const more = await readAll(
    source,
    [...prompts].filter((path) => !kept.includes(path)),
  );
  return { files: [...files, ...more], overflowing: wanted.length > kept.length };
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
