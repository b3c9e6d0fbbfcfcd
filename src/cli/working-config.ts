import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Commands, Problem, Settings } from "../config/config.ts";
import { resolveCommands } from "../config/detect.ts";
import { folderSource, listNearFiles } from "../config/folder-source.ts";
import { freezeConfig } from "../config/freeze.ts";
import { loadConfig } from "../config/load.ts";
import { AGENTS_FOLDER, FOREIGN_AGENT_FOLDERS, PIPELINES_FOLDER, SETTINGS_FILES } from "../config/locations.ts";
import type { Operator } from "../config/operator/operator.ts";
import { sandboxPolicy } from "../config/operator/policy.ts";
import { quote } from "../config/parsing/problem.ts";
import { loadRules } from "../config/rules/load.ts";
import { onlyOnce } from "../core/only-once.ts";
import { listWorkingFiles } from "../workspace/local.ts";
import type { Checked } from "./check-report.ts";

/** The nearest folder, from `start` upwards, that has settings or is a repository's root. Else `start` itself. */
function findRoot(start: string): string {
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    const marks = [".git", ...SETTINGS_FILES, dirname(AGENTS_FOLDER)];
    if (marks.some((mark) => existsSync(join(folder, mark)))) return folder;
  }
  return start;
}

function nothingToRun({ check, test, dev, staticDir }: Commands, { commands = {} }: Settings): Problem[] {
  if (staticDir || check.length + test.length + dev.length + Object.keys(commands).length > 0) return [];
  const message =
    "No command was found that checks, tests or starts anything, so a run could verify nothing. Set commands or app.directory, or run `orchestrate init`.";
  return [{ file: SETTINGS_FILES[0] ?? "", message }];
}

/** The configuration as it is on disk around `folder`, uncommitted changes included. */
export async function loadWorkingConfig(folder: string, operator: Operator): Promise<Checked> {
  const root = findRoot(folder);
  const source = folderSource(root, [".github", AGENTS_FOLDER, PIPELINES_FOLDER, ...FOREIGN_AGENT_FOLDERS]);
  const config = loadConfig(await freezeConfig(source, operator), operator);
  // Detection sees what a run would: in a git repository, the files that git does not ignore.
  const list = onlyOnce(() => listWorkingFiles(root, operator.hostEnv).catch(() => listNearFiles(root)));
  const grants = sandboxPolicy(operator, `local/${basename(root)}`, true);
  const commands = await resolveCommands({ ...source, list }, config.settings, grants);
  const rulebook = await loadRules({ ...source, list });
  config.warnings.push(...(commands.warnings ?? []), ...rulebook.warnings);
  const { directory } = config.settings.app;
  if (!existsSync(join(root, directory))) {
    const file = SETTINGS_FILES.find((path) => existsSync(join(root, path))) ?? "settings";
    config.errors.push({
      file,
      message: `app.directory is ${quote(directory)}, but there is no such folder. Correct the path.`,
    });
  }
  if (config.errors.length === 0 && !commands.warnings)
    config.warnings.push(...nothingToRun(commands, config.settings));
  return { root, config, commands, rulebook };
}
