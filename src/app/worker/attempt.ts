import { join } from "node:path";
import { Fault, Stop } from "../../core/fault.ts";
import { LIMITS } from "../../core/limits.ts";
import { endedRecord, hasEnded, type RunRecord } from "../../core/run-record.ts";
import type { Reason } from "../../core/stage-record.ts";
import { waitOrAbort } from "../../core/time.ts";
import { isTransient } from "../../github/fault.ts";
import { executeRun } from "../../pipeline/execute.ts";
import { removeFolder } from "../../sandbox/programs.ts";
import { abandonRun, claimRun, releaseRun, renewLease, saveCheckpoint } from "../../store/sql/leases.ts";
import { runCostUsd } from "../../store/sql/ledger.ts";
import { diskFullFault } from "../../store/sql/outage.ts";
import type { Job } from "../../store/sql/queues.ts";
import type { StoredRun } from "../../store/thread-store.ts";
import type { Publisher } from "../publish/publisher.ts";
import { type HeldRun, openPublisher, prepareRun, reasonOf, watchRun } from "../runs/host.ts";
import type { Services } from "../services.ts";
import type { Folders } from "./folders.ts";
import { heldInDatabase, passOnToThread } from "./host.ts";

const RENEW_LEASE_MS = 1000;
const GITHUB_DOWN_MS = 30_000;
/** Counts of crashes after which publishing a result waits between attempts, and after which it is given up. */
const PUBLISHING = { postponedAt: 2 * LIMITS.crashes, givenUpAt: 4 * LIMITS.crashes, firstPauseMs: 15_000 };

interface Attempt {
  services: Services;
  run: StoredRun;
  held: HeldRun;
  folders: Folders;
  publisher: Publisher;
  signal: AbortSignal;
  /** Resolves once the run's sandboxes and checkouts are gone. The result is published meanwhile. */
  closed?: Promise<void>;
}

/** One worker's attempt at a run: claim it, execute it, publish the result and release it. */
export async function attemptRun(shared: Services, folders: Folders, job: Job): Promise<"done" | "again"> {
  const services = { ...shared, log: shared.log.child({ run: job.body }) };
  const { database, log } = services;
  const run = await claim(services, job.body);
  if (!run) return "done";
  const { owner, repo } = run.origin.place;
  log.info(
    {
      repository: `${owner}/${repo}`,
      number: run.origin.number,
      lease: run.lease,
      crashes: run.crashes,
      attempt: job.attempt,
    },
    "Run taken",
  );
  // A job that was put off comes back as a first attempt.
  if (hasEnded(run.record.status) && run.crashes >= PUBLISHING.postponedAt && job.attempt > 0) {
    await postponePublishing(services, run);
    return "done";
  }
  const held = heldInDatabase(services, run);
  const workDir = join(folders.ofAttempt(run), "publish");
  const publisher = await openPublisher(services, held, { workDir, signal: services.stopping });
  const watch = watchRun(services, () => renewLease(database, run), RENEW_LEASE_MS);
  const attempt: Attempt = { services, run, held, folders, publisher, signal: watch.signal };
  try {
    const outcome = await finish(attempt).finally(async () => {
      await publisher.close();
      await watch.end();
    });
    // An unexpected error skips this release, and therefore counts as a crash.
    await releaseRun(database, run);
    return outcome;
  } finally {
    await attempt.closed;
    await removeFolder(folders.ofAttempt(run)).catch((err: unknown) => log.warn({ err }, "A folder was left behind"));
  }
}

/** Takes the run to its end, unless it has ended already, and publishes the result. */
async function finish(attempt: Attempt): Promise<"done" | "again"> {
  const { services, run, signal } = attempt;
  const { log } = services;
  try {
    const endedEarlier = hasEnded(run.record.status);
    const record = endedEarlier ? run.record : await execute(attempt);
    if (!endedEarlier) services.metrics.runEnded(record);
    await publishEnding(attempt, record);
    await passOnToThread(services, run, record);
    log.info({ status: record.status, reason: record.reason?.code, costUsd: record.costUsd }, "Run ended");
    return "done";
  } catch (err) {
    if (!isHandBack(services, err) && !isTransient(err)) throw err;
    log.info({ err }, "Run handed back");
    if (isTransient(err)) await waitOrAbort(GITHUB_DOWN_MS, signal);
    return "again";
  }
}

async function claim({ database, log }: Services, id: string): Promise<StoredRun | undefined> {
  try {
    return await claimRun(database, id);
  } catch (err) {
    if (!(err instanceof Fault && err.code === "record-damaged")) throw err;
    log.error({ err }, "The run is given up");
    await abandonRun(database, id);
    return undefined;
  }
}

/** Delays publishing after crashes. The result itself may crash the worker, which takes the other runs down too. */
async function postponePublishing({ database, queues, log }: Services, run: StoredRun): Promise<void> {
  if (run.crashes < PUBLISHING.givenUpAt) {
    const pauseMs = PUBLISHING.firstPauseMs * 2 ** (run.crashes - PUBLISHING.postponedAt);
    await queues.addRun(database, run, pauseMs);
    log.warn({ pauseMs }, "Run handed back");
  } else log.error("The run's result is not published: every attempt at that crashed");
  await releaseRun(database, run);
}

function isHandBack({ stopping }: Services, error: unknown): boolean {
  return stopping.aborted || (error instanceof Stop && error.kind === "handed-back");
}

async function execute(attempt: Attempt): Promise<RunRecord> {
  const { services, run, held, folders, publisher, signal } = attempt;
  if (run.cancelReason)
    return endWithoutPipeline(attempt, "cancelled", { code: "cancelled", message: run.cancelReason });
  if (run.crashes >= LIMITS.crashes) {
    return endWithoutPipeline(attempt, "failed", {
      code: "crashed",
      message: `The worker died ${run.crashes} times at the same point of this run.`,
      remedy: "Ask the operator to look at the server's log and memory, then comment `/orchestrate resume`.",
    });
  }
  try {
    const onClosing = (closed: Promise<void>): void => {
      attempt.closed = closed.catch((err: unknown) => services.log.warn({ err }, "A checkout was left behind"));
    };
    const options = { publisher, signal, onClosing, ...(await folders.prepare(run)) };
    return await executeRun(...(await prepareRun(services, held, options)));
  } catch (err) {
    if (isHandBack(services, err) || isTransient(err)) throw err;
    services.log.error({ err }, "The run could not be carried out");
    return endWithoutPipeline(
      attempt,
      "failed",
      reasonOf(diskFullFault(err) ?? err, "Ask the operator to look at the server's log"),
    );
  }
}

/** Ends the run as it was last saved, without the pipeline. */
async function endWithoutPipeline(
  { services, run }: Attempt,
  status: "cancelled" | "failed",
  reason: Reason,
): Promise<RunRecord> {
  const { database, threads, redact } = services;
  const saved = ((await threads.findRun(run.id)) ?? run).record;
  const costUsd = await runCostUsd(database, run.id);
  const record = endedRecord({ ...saved, costUsd }, status, { ...reason, message: redact(reason.message) });
  await saveCheckpoint(database, run, record);
  return record;
}

/** While GitHub is down, the result waits in a job of its own, which holds neither a worker nor the thread. */
async function publishEnding({ services, run, publisher }: Attempt, record: RunRecord): Promise<void> {
  try {
    await publisher.flush(record);
  } catch (err) {
    if (isHandBack(services, err)) throw err;
    services.log.error({ err, willRetry: isTransient(err) }, "The run's result could not be published");
    if (isTransient(err)) await services.queues.addRun(services.database, run, GITHUB_DOWN_MS);
  }
}
