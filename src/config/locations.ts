/** The settings file is the first of these that exists. */
export const SETTINGS_FILES: readonly string[] = [".github/orchestrate.yml", ".github/orchestrate.yaml"];
export const PIPELINES_FOLDER = ".github/orchestrate/pipelines";
export const AGENTS_FOLDER = ".github/orchestrate/agents";
/** Other tools' profile folders. A later folder overrides an earlier one, but never a built-in profile. */
export const FOREIGN_AGENT_FOLDERS: readonly string[] = [".claude/agents", ".kiro/agents"];

/** Limits on the configuration files of one repository, or of the operator. */
export const FILE_LIMITS = { bytes: 256 * 1024, files: 500, aliases: 100, problems: 25 } as const;

/** A file that is not read, but was surely meant as the settings. */
export function isStraySettings(path: string): boolean {
  const pattern = /^\.github\/(\.?orchestrate|orchestrate\/(orchestrate|settings|config))\.(ya?ml|json)(\.txt)?$/i;
  return pattern.test(path) && !SETTINGS_FILES.includes(path);
}

export function isPipelineFile(path: string, folder: string): boolean {
  return path.startsWith(`${folder}/`) && /\.(ya?ml|json)$/i.test(path);
}

export function isProfileFile(path: string): boolean {
  return /\.(md|json)$/i.test(path) && !/(^|\/)(readme[^/]*\.md|mcp\.json)$/i.test(path);
}

/** A file's name without its folder and extension. */
export function stemOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1).replace(/\.[^.]+$/, "");
}

/** A pipeline is named by its file, so that a list of files tells which pipelines exist. */
export function pipelineNameOf(path: string): string {
  return stemOf(path).toLowerCase();
}
