import type { FileSource } from "../../core/file-source.ts";
import type { Problem, Settings } from "../config.ts";
import { folderSource } from "../folder-source.ts";
import { isPipelineFile, PIPELINES_FOLDER, pipelineNameOf, SETTINGS_FILES } from "../locations.ts";
import type { Operator } from "../operator/operator.ts";
import { packagePath } from "../package-root.ts";
import type { Problems } from "../parsing/problem.ts";
import { readTextFile } from "../parsing/text-file.ts";
import { loadSettings } from "./load.ts";

export interface SettingsOnly {
  settings: Settings;
  /** Broken ones too: the run that one starts reports what is wrong with it. */
  pipelines: string[];
  errors: Problem[];
}

async function pipelineNames(source: FileSource, folder: string): Promise<string[]> {
  return (await source.list()).filter((path) => isPipelineFile(path, folder)).map(pipelineNameOf);
}

/** What it takes to answer an event. Only the settings are read, and `source` need list only the pipelines' folder. */
export async function loadSettingsOnly(
  source: FileSource,
  operator: Pick<Operator, "maxBudgetUsd" | "agentsDir">,
): Promise<SettingsOnly> {
  const folders = [packagePath("agents"), ...(operator.agentsDir ? [operator.agentsDir] : [])];
  const [files, names] = await Promise.all([
    Promise.all(SETTINGS_FILES.map((path) => readTextFile(source, path))),
    Promise.all([
      ...folders.map((folder) => pipelineNames(folderSource(folder, ["pipelines"]), "pipelines")),
      pipelineNames(source, PIPELINES_FOLDER),
    ]),
  ]);
  const problems: Problems = { errors: [], warnings: [] };
  const { settings } = loadSettings(
    files.filter((file) => file !== undefined),
    operator,
    problems,
  );
  return { settings, pipelines: [...new Set(names.flat())].sort(), errors: problems.errors };
}
