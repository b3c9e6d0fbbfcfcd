import { threadBlobs } from "../../store/sql/blobs.ts";
import { assertLease, loadPublished, savePublished } from "../../store/sql/leases.ts";
import { runCostUsd } from "../../store/sql/ledger.ts";
import { retryDuringOutage } from "../../store/sql/outage.ts";
import type { StoredRun } from "../../store/sql/runs.ts";
import { changeThread, getThread, otherRunsCostUsd } from "../../store/sql/threads.ts";
import { runPageUrl } from "../http/access.ts";
import { createPublisher, type Publisher } from "../publish/publisher.ts";
import { parentLink, pullNumberOf } from "../runs/addresses.ts";
import { addressOf, type Services } from "../services.ts";

/** The publisher of a run whose lease this worker holds. */
export async function openPublisher(services: Services, run: StoredRun, workDir: string): Promise<Publisher> {
  const { database, github, redact, operator, log } = services;
  const { place, number, requester } = run.origin;
  const thread = await getThread(database, run.threadId);
  const parent = await parentLink(services, run);
  return createPublisher({
    github,
    repository: addressOf(place),
    thread: number,
    issueNumber: thread.number === thread.pullNumber ? undefined : thread.number,
    pullNumber: pullNumberOf(run, thread),
    requester,
    extras: async () => ({
      parent,
      runPage: runPageUrl(services.settings, run.id),
      totalCostUsd: (await otherRunsCostUsd(database, run.threadId, run.id)) + (await runCostUsd(database, run.id)),
    }),
    blobs: threadBlobs(database, run.threadId),
    redact,
    hostEnv: operator.hostEnv,
    workDir,
    signal: services.stopping,
    guard: () => assertLease(database, run),
    loadState: () => loadPublished(database, run.id),
    saveState: (state) => savePublished(database, run, state),
    onPullRequest: (pullNumber) =>
      retryDuringOutage(() =>
        changeThread(database, run.threadId, (current) => {
          if (current.branch === run.record.git.branch) current.pullNumber = pullNumber;
        }),
      ),
    onError: (err) => log.warn({ err }, "Publishing failed, and will be tried again"),
  });
}
