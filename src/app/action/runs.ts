import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Stop } from "../../core/fault.ts";
import { endedRecord, hasEnded, type RunRecord } from "../../core/run-record.ts";
import { chargedSoFar, openFolderLedger } from "../../store/folder/ledger.ts";
import type { RefRun, ThreadState } from "../../store/side-ref/thread-ref.ts";
import type { Publisher } from "../publish/publisher.ts";
import { type HeldRun, openPublisher, prepareRun, reasonOf, watchRun } from "../runs/host.ts";
import type { Job } from "./job.ts";

/** How often a job fetches its thread to look for a cancel. Git is not under the API's rate limit. */
const CANCEL_POLL_MS = 5000;
/** How often spending is saved between checkpoints, which bounds what a lost machine takes out of the budget's count. */
const SAVE_COST_MS = 60_000;

const JOB_ENDED = {
  code: "cancelled",
  message: "The job ended before the run did. The work up to the last checkpoint is kept.",
};

/** A run that a job has ended, and the error that kept part of its result from GitHub, if there was one. */
export interface EndedRun {
  run: RefRun;
  publishError?: unknown;
  /** False when the job only published the ending. */
  wasExecuted?: boolean;
}

export function nextQueued({ runs }: ThreadState): RefRun | undefined {
  return runs.find(({ record, holder }) => record.status === "queued" && !holder);
}

/** Ends the runs whose jobs are gone, after a cancel that left no time or on a lost machine, so that they can resume. */
export async function endAbandonedRuns(job: Job, threadId: string): Promise<void> {
  for (const { id, holder, lease } of await job.threads.runs(threadId)) {
    const other = holder?.workflowRun === job.settings.workflowRun ? undefined : holder?.workflowRun;
    if (!holder || (other !== undefined && (await job.repo.isWorkflowRunning(other)))) continue;
    const spentUsd = await chargedSoFar(ledgerPath(job, id));
    await job.threads.ref(threadId).update(({ runs }) => {
      const run = runs.find((candidate) => candidate.id === id && candidate.lease === lease && candidate.holder);
      if (!run) return;
      const record = { ...run.record, costUsd: Math.max(run.record.costUsd, spentUsd) };
      if (!hasEnded(record.status)) run.record = endedRecord(record, "cancelled", JOB_ENDED);
      // The new lease stops the old holder, should it be alive after all.
      Object.assign(run, { holder: undefined, cancelReason: undefined, lease: lease + 1 });
    });
  }
}

/** Publishes the endings that no job has published whole, unless a later run has written over their comments. */
export async function publishEndings(job: Job, threadId: string): Promise<EndedRun[]> {
  const runs = await job.threads.runs(threadId);
  const current = runs.slice(
    Math.max(
      runs.findLastIndex(({ lease }) => lease > 0),
      0,
    ),
  );
  const ended: EndedRun[] = [];
  for (const run of current) {
    if (run.holder || !hasEnded(run.record.status) || run.publishedEnding === run.record.endedAt) continue;
    const publisher = await openPublisher(job, heldInRef(job, run), { workDir: join(job.workDir, "publish") });
    ended.push(await publishAndRelease(job, run, publisher, run.record));
  }
  return ended;
}

/** Executes the thread's queued runs, one after another. While another job holds one, that job takes the rest too. */
export async function executeQueuedRuns(job: Job, threadId: string): Promise<EndedRun[]> {
  const ended: EndedRun[] = [];
  while (!job.stopping.aborted) {
    await job.threads.ref(threadId).refresh();
    const run = await job.threads.ref(threadId).update((state) => {
      const next = state.runs.some(({ holder }) => holder) ? undefined : nextQueued(state);
      return next && Object.assign(next, { lease: next.lease + 1, holder: { workflowRun: job.settings.workflowRun } });
    });
    if (!run) break;
    ended.push({ ...(await execute(job, run)), wasExecuted: true });
  }
  return ended;
}

async function execute(shared: Job, run: RefRun): Promise<EndedRun> {
  const job = { ...shared, log: shared.log.child({ run: run.id }) };
  job.log.info({ number: run.origin.number, pipeline: run.record.pipeline }, "Run taken");
  const held = heldInRef(job, run);
  const publisher = await openPublisher(job, held, { workDir: join(job.workDir, "publish") });
  const watch = watchRun(job, leaseRenewer(job, held), CANCEL_POLL_MS);
  let record: RunRecord;
  try {
    const [cacheDir, runDir] = [join(job.workDir, "cache"), join(job.workDir, `${run.id}-${run.lease}`)];
    for (const folder of [cacheDir, runDir, join(job.operator.dataDir, "ledgers")])
      await mkdir(folder, { recursive: true });
    // The pipeline takes a while to load, which a job that only answers a comment should not wait for.
    const { executeRun } = await import("../../pipeline/execute.ts");
    record = await executeRun(...(await prepareRun(job, held, { publisher, cacheDir, runDir, signal: watch.signal })));
  } catch (err) {
    job.log.error({ err }, "The run could not be carried out");
    const saved = { ...ownRun(job.threads.ref(run.threadId).state, run).record, costUsd: await held.costUsd() };
    record = endedRecord(saved, "failed", reasonOf(err, "Look at the job's log"));
    await held.save(record);
  } finally {
    await watch.end();
  }
  job.log.info({ status: record.status, reason: record.reason?.code, costUsd: record.costUsd }, "Run ended");
  return publishAndRelease(job, run, publisher, record);
}

async function publishAndRelease(job: Job, run: RefRun, publisher: Publisher, record: RunRecord): Promise<EndedRun> {
  let publishError: unknown;
  await publisher.flush(record).catch((err: unknown) => {
    job.log.error({ err }, "The run's result could not be published");
    publishError = err;
  });
  await publisher.close();
  await job.threads.ref(run.threadId).update((state) => {
    const own = ownRun(state, run);
    Object.assign(own, { holder: undefined, cancelReason: undefined });
    if (!publishError) own.publishedEnding = record.endedAt;
  });
  return { run: { ...run, record }, publishError };
}

function leaseRenewer({ threads }: Job, { run, costUsd }: HeldRun): () => Promise<Stop | undefined> {
  const ref = threads.ref(run.threadId);
  let costSavedAt = performance.now();
  return async () => {
    await ref.refresh();
    const current = ref.state?.runs.find(({ id, lease }) => id === run.id && lease === run.lease);
    if (!current) return takenOver();
    if (performance.now() - costSavedAt > SAVE_COST_MS) {
      const spentUsd = await costUsd();
      await ref.update((state) => Object.assign(ownRun(state, run).record, { costUsd: spentUsd }));
      costSavedAt = performance.now();
    }
    return current.cancelReason === undefined ? undefined : new Stop("cancelled", current.cancelReason);
  };
}

function heldInRef(job: Job, run: RefRun): HeldRun {
  const ref = job.threads.ref(run.threadId);
  const { workflowRun } = job.settings;
  const path = ledgerPath(job, run.id);
  const spentElsewhereUsd = run.record.costUsd;
  const resumeCommand = "Comment `/orchestrate resume --budget <usd>`";
  return {
    run,
    runPage: workflowRun === undefined ? undefined : `${job.repo.webUrl}/actions/runs/${workflowRun}`,
    hasButtons: false,
    retry: (call) => call(),
    guard: async () => void ownRun(ref.state, run),
    save: (record) => ref.update((state) => void Object.assign(ownRun(state, run), { record })),
    ledger: (budgetUsd) => openFolderLedger(path, budgetUsd, { spentElsewhereUsd, resumeCommand }),
    costUsd: async () => Math.max(spentElsewhereUsd, await chargedSoFar(path)),
    loadState: async () => run.published,
    saveState: (published) => ref.update((state) => void Object.assign(ownRun(state, run), { published })),
  };
}

/** The run in a thread's state. Throws unless this job still has its lease. */
function ownRun(state: ThreadState | undefined, { id, lease }: RefRun): RefRun {
  const run = state?.runs.find((candidate) => candidate.id === id && candidate.lease === lease);
  if (!run) throw takenOver();
  return run;
}

function takenOver(): Stop {
  return new Stop("handed-back", "Another job has taken this run over.");
}

/** The ledger outlives the process, so that the step after a killed one can still count what was spent. */
function ledgerPath({ operator }: Job, runId: string): string {
  return join(operator.dataDir, "ledgers", `${runId}.json`);
}
