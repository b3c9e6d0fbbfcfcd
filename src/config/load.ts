import { Fault } from "../core/fault.ts";
import type { Config, Pipeline, Problem, Profile } from "./config.ts";
import { type Frozen, frozenSchema, shownPath } from "./freeze.ts";
import { AGENTS_FOLDER, FILE_LIMITS } from "./locations.ts";
import type { Operator } from "./operator/operator.ts";
import { type Problems, quote, suggest } from "./parsing/problem.ts";
import { loadPipelines } from "./pipelines/load-pipelines.ts";
import { agentsOf } from "./pipelines/stages.ts";
import { loadProfiles } from "./profiles/load-profiles.ts";
import type { ReadProfile } from "./profiles/profile.ts";
import { modelName } from "./profiles/profile.ts";
import { type LoadedSettings, loadSettings } from "./settings/load.ts";

function parseFrozen(text: string): Frozen {
  try {
    return frozenSchema.parse(JSON.parse(text));
  } catch (cause) {
    const message = "This run's saved settings are damaged, or were written by a newer release.";
    throw new Fault("config-unreadable", message, "Upgrade Orchestrate, or start a new run.", { reach: "run", cause });
  }
}

function applyModels(
  entries: Map<string, ReadProfile>,
  { settings, problemAt }: LoadedSettings,
  operator: Operator,
  problems: Problems,
): void {
  for (const [agent, written] of Object.entries(settings.models ?? {})) {
    const entry = entries.get(agent);
    const { name, problem } = modelName(written, operator.model);
    const message = entry ? problem : `There is no agent ${quote(agent)}. ${suggest(agent, entries.keys())}`;
    if (message) problems.errors.push(problemAt(["models", agent], message));
    else if (entry?.profile && name)
      entries.set(agent, { ...entry, profile: { ...entry.profile, model: name }, unpriced: undefined });
  }
}

/** A broken profile stops runs only when a pipeline would call it. */
function usableProfiles(
  entries: Map<string, ReadProfile>,
  pipelines: Iterable<Pipeline>,
  problems: Problems,
): Map<string, Profile> {
  const used = new Set([...pipelines].flatMap(({ stages }) => stages.flatMap(agentsOf)));
  const profiles = new Map<string, Profile>();
  for (const { name, profile, errors, unpriced, renamed, warnings } of entries.values()) {
    (used.has(name) ? problems.errors : problems.warnings).push(...errors, ...(unpriced ? [unpriced] : []));
    problems.warnings.push(...warnings, ...(renamed && !used.has(name) ? [renamed] : []));
    if (profile) profiles.set(name, profile);
  }
  return profiles;
}

function labelProblems({ settings, problemAt }: LoadedSettings, pipelines: readonly string[]): Problem[] {
  return Object.entries(settings.labels)
    .filter(([, pipeline]) => !pipelines.includes(pipeline))
    .map(([label, pipeline]) =>
      problemAt(["labels", label], `There is no pipeline ${quote(pipeline)}. ${suggest(pipeline, pipelines)}`),
    );
}

function inOrder(problems: Problem[]): Problem[] {
  return problems.sort((a, b) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0));
}

/** Reads what `freezeConfig` kept. A user's mistake is never thrown: it is in `errors` or `warnings`. */
export function loadConfig(frozenText: string, operator: Operator): Config {
  const frozen = parseFrozen(frozenText);
  const problems: Problems = { errors: [], warnings: [] };
  for (const origin of frozen.overflowing) {
    const message = `There are more than ${FILE_LIMITS.files} profile and pipeline files, and the rest were not read. Remove some.`;
    problems.warnings.push({ file: shownPath(origin, origin === "repository" ? AGENTS_FOLDER : ""), message });
  }
  const loaded = loadSettings(frozen.files.repository, operator, problems);
  const entries = loadProfiles(frozen, operator, problems.warnings);
  applyModels(entries, loaded, operator, problems);
  // Count a broken profile as a writer, so that it is not also reported as unable to write.
  const writers = new Map([...entries].map(([name, { profile }]) => [name, profile?.writer ?? true]));
  const named = loadPipelines(frozen, writers, problems);
  problems.errors.push(...labelProblems(loaded, [...named.keys()]));
  const pipelines = new Map(
    [...named.values()].flatMap((pipeline) => (pipeline ? [[pipeline.name, pipeline] as const] : [])),
  );
  const profiles = usableProfiles(entries, pipelines.values(), problems);
  return {
    settings: loaded.settings,
    profiles,
    pipelines,
    errors: inOrder(problems.errors),
    warnings: inOrder(problems.warnings),
  };
}
