import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { resolveCommands } from "../config/detect.ts";
import { folderSource } from "../config/folder-source.ts";
import { freezeConfig } from "../config/freeze.ts";
import { loadConfig } from "../config/load.ts";
import { AGENTS_FOLDER, FOREIGN_AGENT_FOLDERS, PIPELINES_FOLDER, SETTINGS_FILES } from "../config/locations.ts";
import type { Operator } from "../config/operator/operator.ts";
import { quote } from "../config/parsing/problem.ts";
import type { Checked } from "./check-report.ts";

/** The nearest folder, from `start` upwards, that has settings or is a repository's root. Else `start` itself. */
function findRoot(start: string): string {
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    const marks = [".git", ...SETTINGS_FILES, dirname(AGENTS_FOLDER)];
    if (marks.some((mark) => existsSync(join(folder, mark)))) return folder;
  }
  return start;
}

/** The configuration as it is on disk around `folder`, uncommitted changes included. */
export async function loadWorkingConfig(folder: string, operator: Operator): Promise<Checked> {
  const root = findRoot(folder);
  const source = folderSource(root, [".github", AGENTS_FOLDER, PIPELINES_FOLDER, ...FOREIGN_AGENT_FOLDERS]);
  const config = loadConfig(await freezeConfig(source, operator), operator);
  const commands = await resolveCommands(source, config.settings);
  config.warnings.push(...(commands.warnings ?? []));
  const { directory } = config.settings.app;
  if (!existsSync(join(root, directory))) {
    const file = SETTINGS_FILES.find((path) => existsSync(join(root, path))) ?? "settings";
    config.errors.push({
      file,
      message: `app.directory is ${quote(directory)}, but there is no such folder. Correct the path.`,
    });
  }
  return { root, config, commands };
}
