import { codeOwners } from "../config/codeowners.ts";
import { messageOf, Stop } from "../core/fault.ts";
import { createRedactor, type Redact } from "../core/redact.ts";
import { addNote, hasUnpushedWork, openBlockingFindings, type RunRecord } from "../core/run-record.ts";
import { openRepository } from "../workspace/repository.ts";
import { filesAt, type Repository } from "../workspace/workspace.ts";
import { PushConflict } from "./git/branch.ts";
import { checkBranchRules } from "./git/branch-rules.ts";
import { packCommits, tipOf } from "./git/find-head.ts";
import type { RunHost } from "./host.ts";
import { changeFacts } from "./run/change-facts.ts";
import { configFor } from "./run/config.ts";
import { type OpenRun, openRun } from "./run/open.ts";
import { answerEveryThread, clearPreviousAnswer, conclude, endingOf } from "./run/outcome.ts";
import { block, runStages } from "./run/stages.ts";
import { findSetup, withKnownSetup } from "./setup/in-run.ts";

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
  let open: OpenRun | undefined;
  try {
    try {
      begin(record);
      host.progress(record);
      repository = await openRemote(host, redact);
      const config = await configFor(record, host, repository, stored.status === "running");
      const opening = { record, host, config, repository, redact };
      const start = async (): Promise<OpenRun> => {
        await open?.close();
        open = await openRun({ ...opening, config: await withKnownSetup(opening) });
        await open.run.applyWaivers();
        const { branch } = open;
        await open.tree.write(() => branch.catchUp());
        await open.run.checkpoint();
        return open;
      };
      open = await start();
      // Only once: GitHub alone has the last word on its rules, so a person can overrule this check by resuming.
      if (record.mayCommit && !stored.startedAt) await checkBranchRules(record, host);
      // The set-up agent is asked before the stages if nothing was detected, and after them if that stopped the run.
      if (await findSetup(opening, open)) await start();
      await runStages(open);
      if (await findSetup(opening, open)) await runStages(await start());
      conclude(record, open.run.awaitsPerson());
    } catch (thrown) {
      const error: unknown = host.signal.aborted ? host.signal.reason : thrown;
      if (error instanceof Stop && error.kind === "handed-back") throw error;
      const ending = endingOf(error, redact);
      // A stage that ran beside the one that met the conflict may have passed since, on commits that are now gone.
      if (thrown instanceof PushConflict) thrown.reopenStages();
      await open?.branch.keepCommits(host.signal, () => host.save(lastSaved));
      if (repository && hasUnpushedWork(record) && lastSaved.git.head !== record.git.head) {
        record.git.pack = await packCommits(record, repository, host.blobs);
      }
      Object.assign(record, ending);
    }
    if (open && repository) {
      if (!host.signal.aborted) {
        record.change = await changeFacts(open, host.blobs).catch((error: unknown) => {
          addNote(record, `The diff could not be read for new dependencies and scripts. ${redact(messageOf(error))}`);
          return undefined;
        });
      }
      await open.team.stopListening();
      await open.close();
      record.reviewers.owners = await ownersOfOpenFindings(record, repository, host.signal).catch((error: unknown) => {
        addNote(record, `The code owners could not be read. ${redact(messageOf(error))}`);
        return [];
      });
    }
    return await end(record, host, repository);
  } finally {
    await open?.close().catch(() => undefined);
    const closed = repository?.close();
    if (closed && host.onClosing) host.onClosing(closed);
    else await closed;
  }
}

function openRemote(host: RunHost, redact: Redact): Promise<Repository> {
  const { cacheDir, runDir, author, signal } = host;
  const remote = { ...host.remote, outageMs: host.operator.model.retryForMs };
  const { signing, hostEnv } = host.operator;
  const identity = { author: signing?.identity ?? author, signingKey: signing?.key };
  return openRepository({ remote, cacheDir, runDir, ...identity, hostEnv, redact, signal });
}

function begin(record: RunRecord): void {
  record.status = "running";
  record.startedAt ??= new Date().toISOString();
  clearPreviousAnswer(record);
  // An earlier release did not compare its checks with the base, so the final gate has to repeat them.
  for (const stage of record.comparesWithBase ? [] : record.stages)
    if (stage.checks.length > 0) stage.commit = undefined;
  record.comparesWithBase = true;
  for (const agent of record.stages.flatMap((stage) => stage.agents)) {
    if (agent.status === "running") agent.status = "failed";
  }
}

/** As on GitHub, the owners are those that the base branch names now. */
async function ownersOfOpenFindings(record: RunRecord, repository: Repository, signal: AbortSignal): Promise<string[]> {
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
  const unneededRef = hasUnpushedWork(record) ? undefined : record.git.checkpointRef;
  if (unneededRef) record.git.checkpointRef = undefined;
  if (!hasUnpushedWork(record)) record.git.pack = undefined;
  record.endedAt = new Date().toISOString();
  await host.save(record);
  if (unneededRef) await repository?.deleteRef(unneededRef).catch(() => undefined);
  return record;
}
