import type { FileSource } from "../../core/file-source.ts";
import { isRecord } from "../../core/json.ts";
import type { ToolRanges } from "../../toolchain/toolchain.ts";
import type { Problem, Settings } from "../config.ts";
import { folderSource } from "../folder-source.ts";
import { isPipelineFile, isStraySettings, PIPELINES_FOLDER, pipelineNameOf, SETTINGS_FILES } from "../locations.ts";
import type { Operator } from "../operator/operator.ts";
import { packagePath } from "../package-root.ts";
import { isProblem, type Parsed, parseFile } from "../parsing/document.ts";
import { validate } from "../parsing/fields.ts";
import type { Problems } from "../parsing/problem.ts";
import { readAll, type TextFile } from "../parsing/text-file.ts";
import { DEFAULT_BUDGET_USD, type SettingsFile, settingsSchema } from "./schema.ts";

/** GitHub refuses an App's push that changes a workflow, and a workflow runs with the repository's secrets. */
const ALWAYS_PROTECTED = ".github/workflows/**";

/** As in a `.gitignore`, `*.pem` means any such file, however deep. */
function atAnyDepth(glob: string): string {
  return /^\*[^/]*$/.test(glob) ? `**/${glob}` : glob;
}

function toSettings(file: SettingsFile, maxBudgetUsd: number): Settings {
  const { start_timeout_seconds, env_file, routes, ...app } = file.app;
  const labels = Object.entries(file.labels).map(([label, pipeline]) => [label.toLowerCase(), pipeline.toLowerCase()]);
  return {
    label: file.label,
    labels: Object.fromEntries(labels),
    budgetUsd: Math.min(file.budget_usd ?? DEFAULT_BUDGET_USD, maxBudgetUsd),
    maxFixLoops: file.max_fix_loops,
    blockingSeverity: file.blocking_severity,
    approvePlan: file.approve_plan,
    fixCi: file.fix_ci,
    setupAgent: file.setup_agent,
    reviewers: [...new Set(file.reviewers)],
    protectedPaths: [...new Set([ALWAYS_PROTECTED, ...file.protected_paths.map(atAnyDepth)])],
    maxParallelStages: file.max_parallel_stages,
    commandTimeoutSeconds: file.command_timeout_seconds,
    commands: Object.fromEntries(Object.entries(file.commands).map(([name, commands]) => [name, commands || []])),
    models: file.models,
    ...(file.tools && { tools: file.tools as ToolRanges }),
    app: {
      ...app,
      routes: [...new Set(routes.map(({ route }) => route))],
      views: routes.filter(({ steps }) => steps.length > 0),
      ...(env_file !== undefined && { envFile: env_file }),
      startTimeoutSeconds: start_timeout_seconds,
    },
    ui: file.ui,
    tests: {
      junit: file.tests.junit,
      mutants: file.tests.mutants,
      mutationSeconds: file.tests.mutation_seconds,
      standingSeconds: file.tests.standing_seconds,
    },
    swarm: {
      scanners: file.swarm.scanners,
      scannerTimeoutSeconds: file.swarm.scanner_timeout_seconds,
      debateRounds: file.swarm.debate_rounds,
    },
    review: { auto: file.review.auto, label: file.review.label, onPush: file.review.on_push },
  };
}

/** Keeps the valid keys of a file with errors, so that the team's own label still starts a run, which reports them. */
function validKeys(parsed: Parsed, problems: Problems): SettingsFile {
  const { value, invalid } = validate(settingsSchema, parsed);
  if (!invalid) return value;
  problems.errors.push(...invalid);
  const written = isRecord(parsed.value) ? parsed.value : {};
  const valid = Object.entries(settingsSchema.shape).filter(([key, field]) => field.safeParse(written[key]).success);
  return settingsSchema.parse(Object.fromEntries(valid.map(([key]) => [key, written[key]])));
}

export interface LoadedSettings {
  settings: Settings;
  problemAt: Parsed["problemAt"];
}

/** Reads the settings among a repository's files. With none, or none that can be read, they are the defaults. */
export function loadSettings(
  files: readonly TextFile[],
  operator: Pick<Operator, "maxBudgetUsd">,
  problems: Problems,
): LoadedSettings {
  const [file, second] = SETTINGS_FILES.flatMap((path) => files.filter((candidate) => candidate.path === path));
  if (file && second) {
    problems.warnings.push({
      file: second.path,
      message: `It is ignored, because ${file.path} exists. Keep one of them.`,
    });
  }
  const stray = file ? undefined : files.find(({ path }) => isStraySettings(path));
  if (stray) {
    const message = `It is not read, so the default settings apply. Rename it to ${SETTINGS_FILES[0]}.`;
    problems.warnings.push({ file: stray.path, message });
  }
  const result = file && parseFile(file);
  if (result && isProblem(result)) problems.errors.push(result);
  const parsed: Parsed =
    result && !isProblem(result)
      ? result
      : { value: {}, problemAt: (_, message) => ({ file: file?.path ?? "settings", message }) };
  const values = validKeys(parsed, problems);
  if ((values.budget_usd ?? 0) > operator.maxBudgetUsd) {
    const message = `budget_usd is above the operator's ceiling, so a run may spend $${operator.maxBudgetUsd}. Lower it, or ask the operator to raise ORCHESTRATE_MAX_BUDGET_USD.`;
    problems.warnings.push(parsed.problemAt(["budget_usd"], message));
  }
  return { settings: toSettings(values, operator.maxBudgetUsd), problemAt: parsed.problemAt };
}

export interface SettingsOnly {
  settings: Settings;
  /** The pipelines' names, broken ones included: starting a broken pipeline reports what is wrong with it. */
  pipelines: string[];
  errors: Problem[];
}

async function pipelineNames(source: FileSource, folder: string): Promise<string[]> {
  return (await source.list()).filter((path) => isPipelineFile(path, folder)).map(pipelineNameOf);
}

/**
 * Loads what is needed to answer an event. Only the settings are read, and `source` need list only the pipelines'
 * folder.
 */
export async function loadSettingsOnly(
  source: FileSource,
  operator: Pick<Operator, "maxBudgetUsd" | "agentsDir">,
): Promise<SettingsOnly> {
  const folders = [packagePath("agents"), ...(operator.agentsDir ? [operator.agentsDir] : [])];
  const [files, names] = await Promise.all([
    readAll(source, SETTINGS_FILES),
    Promise.all([
      ...folders.map((folder) => pipelineNames(folderSource(folder, ["pipelines"]), "pipelines")),
      pipelineNames(source, PIPELINES_FOLDER),
    ]),
  ]);
  const problems: Problems = { errors: [], warnings: [] };
  const { settings } = loadSettings(files, operator, problems);
  return { settings, pipelines: [...new Set(names.flat())].sort(), errors: problems.errors };
}
