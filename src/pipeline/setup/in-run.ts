import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Config, Profile } from "../../config/config.ts";
import { resolveCommands } from "../../config/detect.ts";
import { hasOwnSetup, withSetup } from "../../config/settings/setup.ts";
import { addNote, type RunRecord } from "../../core/run-record.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import { START_FAULTS } from "../../testbed/apps.ts";
import { manifestsHash } from "../../testbed/installer.ts";
import type { TrialStep } from "../../testbed/trial-start.ts";
import { filesAt, type Repository } from "../../workspace/workspace.ts";
import { isAgentFault } from "../agents/question.ts";
import type { Uses } from "../context.ts";
import { requireBranch } from "../git/find-head.ts";
import type { RunHost } from "../host.ts";
import type { Opening, OpenRun } from "../run/open.ts";
import { setupQuestion } from "./propose.ts";

/** Files that show a project with something to build or start, whether or not its language is known. */
const LOOKS_RUNNABLE =
  /^([^/]+\/){0,2}(Dockerfile|Makefile|Procfile|justfile|(docker-)?compose\.ya?ml|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|mix\.exs|deno\.jsonc?)$/;

async function memoryFile(host: RunHost, repository: Repository, commit: string): Promise<string> {
  return join(host.cacheDir, "setups", `${await manifestsHash(repository, commit)}.yml`);
}

function mayPropose({ settings }: Config): boolean {
  return settings.setupAgent && !hasOwnSetup(settings);
}

/** The configuration with the set-up that was verified for this run, or earlier for the default branch's manifests. */
export async function withKnownSetup({ record, host, config, repository }: Omit<Opening, "redact">): Promise<Config> {
  const remembered = async (): Promise<string | undefined> => {
    if (!existsSync(join(host.cacheDir, "setups"))) return undefined;
    const file = await memoryFile(host, repository, await requireBranch(repository, record.git.defaultBranch));
    return readFile(file, "utf8").catch(() => undefined);
  };
  const text = mayPropose(config) ? (record.proposedSettings ?? (await remembered())) : undefined;
  const settings = text && withSetup(config.settings, text);
  record.proposedSettings = typeof settings === "object" ? text : undefined;
  return typeof settings === "object" ? { ...config, settings } : config;
}

/** The stage that stopped the run because the repository did not install or start as it was. */
function stoppedByStart({ stages }: RunRecord): StageRecord | undefined {
  return stages.find(({ status, reason }) => status === "failed" && START_FAULTS.includes(reason?.code ?? ""));
}

async function foundNothing({ repository, config }: Opening, commit: string): Promise<boolean> {
  const source = filesAt(repository, commit);
  const { check, test, dev, staticDir, warnings } = await resolveCommands(source, config.settings);
  if (check.length + test.length + dev.length > 0 || staticDir) return false;
  return warnings !== undefined || (await source.list()).some((path) => LOOKS_RUNNABLE.test(path));
}

/**
 * Has the set-up agent propose settings when detection found nothing, or when what it found has stopped the run. True
 * if they were verified: they are then in the record, and the stages that had stopped are pending again.
 */
export async function findSetup(opening: Opening, open: OpenRun): Promise<boolean> {
  const { record, host, config, repository } = opening;
  const commit = open.tree.head();
  const profile = config.profiles.get("setup");
  // A pull request must not choose its own checks, so the agent sees only a commit of the default branch.
  const onDefaultBranch =
    host.trusted && record.git.baseBranch === record.git.defaultBranch && commit === record.git.base;
  if (!onDefaultBranch || !mayPropose(config) || record.proposedSettings || !profile) return false;
  const stopped = stoppedByStart(record);
  const isNew = open.run.hasStageThat("runsSuite") && record.stages.every(({ startedAt }) => !startedAt);
  const definition = open.run.definitions().find(({ name }) => !stopped || name === stopped.name);
  if (!definition || !(stopped || (isNew && (await foundNothing(opening, commit))))) return false;
  // An empty file means that the agent gave up. A run that can go on without settings does not pay for that again.
  const file = await memoryFile(host, repository, commit);
  if (!stopped && existsSync(file)) return false;

  const text = await open.tree.read(() => propose(opening, open.contextOf(definition), { commit, profile }));
  if (text === undefined) return false;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, text);
  if (text === "") return false;
  record.proposedSettings = text;
  for (const stage of record.stages.filter(({ status }) => status === "failed" || status === "blocked")) {
    Object.assign(stage, { status: "pending", reason: undefined, endedAt: undefined });
  }
  return true;
}

/** The verified settings. Empty if the agent gave up, and undefined if it failed. */
async function propose(
  { record, host, config, repository, redact }: Opening,
  { agents, report }: Uses<"agents" | "report">,
  { commit, profile }: { commit: string; profile: Profile },
): Promise<string | undefined> {
  const { message = "No command was found.", remedy = "", log = "" } = report.stage.reason ?? {};
  const onStep = ({ detail }: TrialStep): void => report.activity(`trying ${detail}`);
  const trial = { ...host, repository, commit, settings: config.settings, onStep };
  const explain = (why: string): void =>
    addNote(record, `The set-up agent found no settings that work. ${redact(why).slice(0, 500)}`);
  try {
    const question = await setupQuestion(trial, {
      failures: [{ code: "", message, remedy }],
      log,
      notes: record.notes,
    });
    const { settings, explanation } = await agents.ask({ ...question, profile });
    if (settings?.trim()) return `${redact(settings.trim())}\n`;
    explain(explanation);
    return "";
  } catch (error) {
    if (!isAgentFault(error)) throw error;
    explain(error.message);
    return undefined;
  } finally {
    report.stage.activity = undefined;
  }
}
