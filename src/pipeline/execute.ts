import { codeOwners } from "../config/codeowners.ts";
import { messageOf, Stop } from "../core/fault.ts";
import { createRedactor, type Redact } from "../core/redact.ts";
import { hasUnpushedWork, openBlockingFindings, type RunRecord } from "../core/run-record.ts";
import { openRepository } from "../workspace/repository.ts";
import type { Repository } from "../workspace/workspace.ts";
import { filesAt } from "../workspace/workspace.ts";
import { note, type Run } from "./context.ts";
import { applyWaivers } from "./findings/report.ts";
import { PushConflict, pushBranch, takeInPushes } from "./git/branch.ts";
import { tipOf } from "./git/branch-tip.ts";
import { recordHead } from "./git/commit.ts";
import type { RunHost } from "./host.ts";
import { configFor } from "./run/config.ts";
import { type OpenRun, openRun } from "./run/open.ts";
import { awaitsPerson, endingOf, verdictOf } from "./run/outcome.ts";
import { answerEveryThread, resultOf, withdrawResults } from "./run/results.ts";
import { block, runStages } from "./run/stages.ts";

/**
 * Takes a run from wherever its record stands to its end, and saves it. Every ending is a value. It rejects only when
 * the run is handed back, or cannot be saved.
 */
export async function executeRun(stored: RunRecord, given: RunHost): Promise<RunRecord> {
  const record = structuredClone(stored);
  const redact = createRedactor(given.operator.secrets);
  let lastSaved = stored;
  const host: RunHost = {
    ...given,
    async save(next) {
      await given.save(next);
      lastSaved = next;
    },
  };
  let repository: Repository | undefined;
  let run: OpenRun | undefined;
  try {
    try {
      begin(record);
      host.progress(record);
      repository = await open(host, redact);
      const { config, pipeline } = await configFor(record, host, repository, stored.status === "running");
      run = await openRun({ record, host, config, repository, redact });
      await catchUp(run);
      await runStages(run, pipeline.stages);
      conclude(run);
    } catch (thrown) {
      const error: unknown = host.signal.aborted ? host.signal.reason : thrown;
      if (error instanceof Stop && error.kind === "handed-back") throw error;
      const ending = endingOf(error, redact);
      // A stage that ran beside the one that met the conflict has only now come to its end.
      if (thrown instanceof PushConflict) thrown.reopenStages();
      if (run) await keepWork(run, () => lastSaved);
      Object.assign(record, ending);
    }
    if (run) await wrapUp(run);
    return await end(record, host, repository);
  } finally {
    await run?.close();
    await repository?.close();
  }
}

function open({ remote, cacheDir, runDir, author, operator, signal }: RunHost, redact: Redact): Promise<Repository> {
  const { signing, hostEnv } = operator;
  const identity = { author: signing?.identity ?? author, signingKey: signing?.key };
  return openRepository({ remote, cacheDir, runDir, ...identity, hostEnv, redact, signal });
}

function begin(record: RunRecord): void {
  record.status = "running";
  record.startedAt ??= new Date().toISOString();
  withdrawResults(record);
  for (const agent of record.stages.flatMap((stage) => stage.agents)) {
    if (agent.status === "running") agent.status = "failed";
  }
}

/** Takes in what people did since the record was saved, and refuses a model with no price before anything is spent. */
async function catchUp(run: Run): Promise<void> {
  const { record, config } = run;
  for (const profile of config.profiles.values()) {
    if (profile.source === "built-in") run.agents.model.resolve(profile.model);
  }
  record.waivers = (await run.host.waivers?.()) ?? record.waivers;
  applyWaivers(record);
  await recordHead(run);
  const ours = run.workspace.head();
  if (record.stages.some(({ startedAt }) => startedAt) && (await takeInPushes(run))) {
    // A withheld patch is settled once a person has changed its files.
    const changed = new Set((await run.repository.diff(ours, run.workspace.head())).map(({ path }) => path));
    record.withheld = record.withheld.filter(({ paths }) => !paths.every((path) => changed.has(path)));
  }
  await run.checkpoint();
}

/** The ending of a run that nothing stopped. A plan whose stage failed is not put up for approval. */
function conclude({ record, config }: Run): void {
  const verdict = verdictOf(record);
  const waits = verdict.status !== "failed" && awaitsPerson(record, config.settings.approvePlan);
  Object.assign(record, waits ? { status: "waiting" } : verdict);
  if (!waits && record.commits.length === 0 && record.status !== "failed") record.answer ??= resultOf(record);
}

/** A run that was stopped keeps what it committed: on the branch if it can, and otherwise at its last checkpoint. */
async function keepWork(run: Run, lastSaved: () => RunRecord): Promise<void> {
  const { git } = run.record;
  if (!hasUnpushedWork(run.record) || git.rescue) return;
  try {
    if (!run.signal.aborted) return await pushBranch(run);
    // Fetching would be cut short by the signal, so this push succeeds only if nobody else has pushed.
    await run.host.save(lastSaved());
    const head = run.workspace.head();
    if ((await run.repository.push(head, `refs/heads/${git.branch}`)).kind === "pushed") git.pushed = head;
    else git.rescue = git.checkpointRef;
  } catch (error) {
    if (error instanceof Stop && error.kind === "handed-back") throw error;
    git.rescue ??= git.checkpointRef;
  }
}

async function wrapUp(run: OpenRun): Promise<void> {
  const { record } = run;
  await run.close();
  record.costUsd = Math.max(record.costUsd, await run.agents.ledger.spentUsd());
  record.reviewers.owners = await ownersOfOpenFindings(run).catch((error: unknown) => {
    note(record, `The code owners could not be read. ${run.agents.redact(messageOf(error))}`);
    return [];
  });
}

/** As on GitHub, the owners are those that the base branch names now. */
async function ownersOfOpenFindings({ record, repository, signal }: Run): Promise<string[]> {
  const files = openBlockingFindings(record).flatMap(({ location }) => location.file ?? []);
  if (files.length === 0) return [];
  // Nothing can be fetched once the run has been stopped.
  const base = signal.aborted ? record.git.base : await tipOf(repository, record.git.baseBranch);
  return base ? codeOwners(filesAt(repository, base), files) : [];
}

async function end(record: RunRecord, host: RunHost, repository: Repository | undefined): Promise<RunRecord> {
  if (record.status !== "waiting") {
    for (const stage of record.stages) if (stage.status === "pending" || stage.status === "running") block(stage);
    answerEveryThread(record);
  }
  const spent = hasUnpushedWork(record) ? undefined : record.git.checkpointRef;
  if (spent) record.git.checkpointRef = undefined;
  record.endedAt = new Date().toISOString();
  await host.save(record);
  if (spent) await repository?.deleteRef(spent).catch(() => undefined);
  return record;
}
