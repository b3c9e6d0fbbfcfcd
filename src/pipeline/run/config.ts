import type { Config, Pipeline } from "../../config/config.ts";
import { freezeConfig } from "../../config/freeze.ts";
import { loadConfig } from "../../config/load.ts";
import { formatProblem } from "../../config/parsing/problem.ts";
import { Fault } from "../../core/fault.ts";
import { lastNodes } from "../../core/graph.ts";
import { addNote, type RunRecord } from "../../core/run-record.ts";
import { FINAL_GATE } from "../../core/stage-kinds.ts";
import { newStageRecord } from "../../core/stage-record.ts";
import { filesAt, type Repository } from "../../workspace/workspace.ts";
import { requireBranch } from "../git/find-head.ts";
import type { RunHost } from "../host.ts";

/**
 * The run's settings, profiles and pipeline. They are read from the default branch when a person starts or resumes the
 * run, since a new setting is often the fix, and stay the same across a crash.
 */
export async function configFor(
  record: RunRecord,
  host: RunHost,
  repository: Repository,
  recovering: boolean,
): Promise<Config> {
  const { operator, blobs } = host;
  const earlier = record.frozenConfig && (await blobs.get(record.frozenConfig)).toString();
  const current = async (): Promise<string> =>
    freezeConfig(filesAt(repository, await requireBranch(repository, record.git.defaultBranch)), operator);
  let frozen = recovering && earlier ? earlier : await current();
  let loaded = load(frozen, record, host);
  if (earlier && !fits(loaded.pipeline, record)) {
    addNote(
      record,
      "The pipeline's stages have changed since this run began, so it keeps the settings that it began with.",
    );
    frozen = earlier;
    loaded = load(frozen, record, host);
  }
  record.frozenConfig = await blobs.put(frozen);
  apply(record, host, loaded.config, loaded.pipeline);
  return loaded.config;
}

function load(frozen: string, record: RunRecord, host: RunHost): { config: Config; pipeline: Pipeline } {
  const config = loadConfig(frozen, host.operator);
  const [first, ...more] = config.errors.map(formatProblem);
  if (first) {
    const remedy = `Correct it on ${record.git.defaultBranch}; \`orchestrate check\` shows the same errors.`;
    const log = more.length > 0 ? [first, ...more].join("\n") : undefined;
    throw new Fault("bad-settings", first, remedy, { reach: "run", log });
  }
  const pipeline = config.pipelines.get(record.pipeline);
  if (pipeline) return { config, pipeline };
  const remedy = `Use one of: ${[...config.pipelines.keys()].join(", ")}.`;
  throw new Fault("unknown-pipeline", `There is no pipeline named "${record.pipeline}".`, remedy, { reach: "run" });
}

function fits(pipeline: Pipeline, record: RunRecord): boolean {
  const shape = (stages: readonly { name: string; kind: string; dependsOn: string[] }[]): string =>
    JSON.stringify(stages.map(({ name, kind, dependsOn }) => [name, kind, dependsOn]));
  return shape(pipeline.stages) === shape(record.stages.filter(({ name }) => name !== FINAL_GATE));
}

function apply(record: RunRecord, host: RunHost, { settings, warnings }: Config, pipeline: Pipeline): void {
  const wanted = record.budgetUsd ?? settings.budgetUsd;
  record.budgetUsd = Math.min(wanted, host.operator.maxBudgetUsd);
  if (record.budgetUsd < wanted) addNote(record, `The budget is $${record.budgetUsd}, the operator's ceiling.`);
  record.blockingSeverity = settings.blockingSeverity;
  record.reviewers.configured = settings.reviewers;
  for (const warning of warnings) addNote(record, formatProblem(warning));

  if (record.stages.length === 0) {
    record.stages = [
      ...pipeline.stages.map(({ name, kind, dependsOn }) => newStageRecord(name, kind, dependsOn, 0)),
      newStageRecord(FINAL_GATE, FINAL_GATE, lastNodes(pipeline.stages), 0),
    ];
  }
  for (const [index, { maxFixLoops }] of pipeline.stages.entries()) {
    const stage = record.stages[index];
    if (stage) stage.maxRounds = record.mayCommit ? (maxFixLoops ?? settings.maxFixLoops) : 0;
  }
}
