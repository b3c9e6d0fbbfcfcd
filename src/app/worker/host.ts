import pLimit from "p-limit";
import type { Logger } from "pino";
import type { RunRecord } from "../../core/run-record.ts";
import type { RunHost } from "../../pipeline/host.ts";
import { threadBlobs } from "../../store/sql/blobs.ts";
import { assertLease, loadPublished, saveCheckpoint, savePublished } from "../../store/sql/leases.ts";
import { openLedger, runCostUsd } from "../../store/sql/ledger.ts";
import { retryDuringOutage } from "../../store/sql/outage.ts";
import type { StoredRun } from "../../store/sql/runs.ts";
import { changeThread, getThread, otherRunsCostUsd } from "../../store/sql/threads.ts";
import { runPageUrl } from "../http/access.ts";
import { createPublisher, type Publisher } from "../publish/publisher.ts";
import { parentLink, pullNumberOf } from "../runs/addresses.ts";
import { implementTicket } from "../runs/tickets.ts";
import { addressOf, type Services } from "../services.ts";

export interface HostOptions extends Pick<RunHost, "cacheDir" | "runDir" | "signal"> {
  publisher: Publisher;
}

export async function createHost(
  services: Services,
  run: StoredRun,
  { publisher, ...options }: HostOptions,
): Promise<RunHost> {
  const { database, github, operator, log } = services;
  const { place, trusted } = run.origin;
  const { login, email } = await github.identity(place.installationId);
  // Stages that run together save together, and an older record must not land on a newer one.
  const savesInOrder = pLimit(1);
  const ticketsInOrder = pLimit(1);
  const logStages = stageLogger(log, run.record);
  let saved = run.record;
  return {
    ...options,
    operator,
    trusted,
    repositoryName: `${place.owner}/${place.repo}`,
    remote: github.repository(addressOf(place), { beforeWrite: () => assertLease(database, run) }).remote,
    author: { name: login, email },
    blobs: threadBlobs(database, run.threadId),
    ledger: (runUsd) => openLedger(database, run, { runUsd, dailyUsd: operator.dailyBudgetUsd }),
    save(live: RunRecord): Promise<void> {
      const record = structuredClone(live);
      logStages(record);
      return savesInOrder(async () => {
        await saveCheckpoint(database, run, record);
        services.metrics.checkpoint(saved, record);
        saved = record;
        publisher.update(record);
      });
    },
    progress(live: RunRecord): void {
      logStages(live);
      publisher.update(withActivity(saved, live));
    },
    waivers: async () => (await retryDuringOutage(() => getThread(database, run.threadId))).waivers,
    implementTicket: (ticket) => ticketsInOrder(() => implementTicket(services, run, ticket)),
  };
}

/** Only what was saved is published, since a crash takes the rest back. What a stage is busy with is safe to show. */
function withActivity(saved: RunRecord, live: RunRecord): RunRecord {
  const stages = saved.stages.map((stage) => {
    const now = live.stages.find(({ name }) => name === stage.name);
    if (now?.status !== "running" || !["pending", "running"].includes(stage.status)) return stage;
    return { ...stage, status: now.status, activity: now.activity, agents: now.agents };
  });
  return { ...saved, stages, costUsd: live.costUsd };
}

/** Gives a function that logs each stage's changes of status and each fix round, once. */
function stageLogger(log: Logger, start: RunRecord): (record: RunRecord) => void {
  const said = new Map(start.stages.map(({ name, status, roundsUsed }) => [name, { status, roundsUsed }]));
  return (record) => {
    for (const { name, status, roundsUsed, maxRounds } of record.stages) {
      // The previous record is saved again before a push, and there a stage that has since begun is still pending.
      if (status === "pending") continue;
      const before = said.get(name) ?? { status: "pending", roundsUsed: 0 };
      if (roundsUsed > before.roundsUsed) log.info({ stage: name, round: roundsUsed, maxRounds }, "Fix round");
      if (status !== before.status) log.info({ stage: name, status }, "Stage changed");
      said.set(name, { status, roundsUsed });
    }
  };
}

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
