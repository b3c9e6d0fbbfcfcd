import { setMaxListeners } from "node:events";
import pLimit from "p-limit";
import type { Logger } from "pino";
import { Fault, messageOf, Stop } from "../../core/fault.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { Reason } from "../../core/stage-record.ts";
import { waitOrAbort } from "../../core/time.ts";
import type { RunHost } from "../../pipeline/host.ts";
import type { StoredRun } from "../../store/thread-store.ts";
import type { PublisherOptions } from "../publish/attempt.ts";
import { createPublisher, type Publisher } from "../publish/publisher.ts";
import { resolvedByPeople } from "../publish/review.ts";
import type { EventServices } from "../services.ts";
import { parentLink, pullNumberOf } from "./addresses.ts";
import { carryOver, mergeWaivers } from "./carry-over.ts";
import { readInbox } from "./steer.ts";

/** A run whose lease this process holds, as a server's worker or as the Action's job, and where it is stored. */
export interface HeldRun
  extends Pick<RunHost, "save" | "ledger" | "implementTicket">,
    Pick<PublisherOptions, "guard" | "loadState" | "saveState" | "hasButtons"> {
  run: StoredRun;
  runPage: string | undefined;
  costUsd(): Promise<number>;
  /** Repeats a call to the thread store while the store is down. */
  retry<Result>(call: () => Promise<Result>): Promise<Result>;
}

export interface HostOptions extends Pick<RunHost, "cacheDir" | "runDir" | "signal" | "onClosing"> {
  publisher: Publisher;
}

/** Gives the record to execute, with what it inherits from its thread, and the host to execute it on. */
export async function prepareRun(
  services: EventServices,
  held: HeldRun,
  { publisher, ...options }: HostOptions,
): Promise<[RunRecord, RunHost]> {
  const { threads, github, operator, log } = services;
  const { run } = held;
  const { place, trusted, number, cause } = run.origin;
  const { pullNumber } = await held.retry(() => threads.get(run.threadId));
  const { login, email } = await github.identity(place.installationId);
  let saved = run.record.status === "queued" ? await inheritFromThread(services, run) : run.record;
  // Stages that run together save together, and an older record must not land on a newer one.
  const savesInOrder = pLimit(1);
  const logStages = stageLogger(log, saved);
  const host: RunHost = {
    ...options,
    operator,
    trusted,
    repositoryName: `${place.owner}/${place.repo}`,
    remote: github.repository(place, { beforeWrite: held.guard }).remote,
    branchRules: (branch) => github.repository(place, { signal: options.signal }).branchRules(branch),
    author: { name: login, email },
    blobs: threads.blobs(run.threadId),
    ledger: held.ledger,
    implementTicket: held.implementTicket,
    save(live: RunRecord): Promise<void> {
      const record = structuredClone(live);
      logStages(record);
      return savesInOrder(async () => {
        await held.save(record);
        saved = record;
        publisher.update(record);
      });
    },
    progress(live: RunRecord): void {
      logStages(live);
      publisher.update(withActivity(saved, live));
    },
    origin: { source: `#${number}`, isCorrection: cause === "command" && number === pullNumber },
    steering: (isOpen) => held.retry(() => readInbox(threads, run, isOpen)),
    waivers: async () => (await held.retry(() => threads.get(run.threadId))).waivers,
  };
  return [saved, host];
}

/** The record of a run that is about to start, with its thread's waivers and earlier findings. */
async function inheritFromThread({ threads, github }: EventServices, run: StoredRun): Promise<RunRecord> {
  const { pullNumber } = await threads.get(run.threadId);
  const repo = github.repository(run.origin.place);
  const resolved = pullNumber === undefined ? [] : await resolvedByPeople(repo, pullNumber);
  const waivers = resolved.map(({ key, by }) => ({ key, by, reason: "Its review thread was resolved." }));
  return threads.change(run.threadId, async (thread, stored) => {
    thread.waivers = mergeWaivers(thread.waivers, waivers);
    const others = (await stored.list()).filter(({ id }) => id !== run.id);
    return carryOver(
      run.record,
      thread,
      others.map((other) => other.record),
    );
  });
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
  const logged = new Map(start.stages.map(({ name, status, roundsUsed }) => [name, { status, roundsUsed }]));
  return (record) => {
    for (const { name, status, roundsUsed, maxRounds } of record.stages) {
      // The previous record is saved again before a push, and there a stage that has since begun is still pending.
      if (status === "pending") continue;
      const before = logged.get(name) ?? { status: "pending", roundsUsed: 0 };
      if (roundsUsed > before.roundsUsed) log.info({ stage: name, round: roundsUsed, maxRounds }, "Fix round");
      if (status !== before.status) log.info({ stage: name, status }, "Stage changed");
      logged.set(name, { status, roundsUsed });
    }
  };
}

export async function openPublisher(
  services: EventServices,
  { run, runPage, costUsd, retry, guard, loadState, saveState, hasButtons }: HeldRun,
  options: Pick<PublisherOptions, "workDir" | "signal">,
): Promise<Publisher> {
  const { threads, github, redact, operator, log } = services;
  const { place, number, requester } = run.origin;
  const thread = await threads.get(run.threadId);
  const parent = await parentLink(services, run);
  return createPublisher({
    ...{ github, requester, redact, guard, loadState, saveState, hasButtons, ...options },
    repository: place,
    thread: number,
    issueNumber: thread.number === thread.pullNumber ? undefined : thread.number,
    pullNumber: pullNumberOf(run, thread),
    extras: async () => ({
      parent,
      runPage,
      totalCostUsd: (await threads.costUsd(thread.id, run.id)) + (await costUsd()),
    }),
    blobs: threads.blobs(thread.id),
    hostEnv: operator.hostEnv,
    onPullRequest: (pullNumber) =>
      retry(() =>
        threads.change(thread.id, (current) => {
          if (current.branch === run.record.git.branch) current.pullNumber = pullNumber;
        }),
      ),
    onError: (err) => log.warn({ err }, "Publishing failed, and will be tried again"),
  });
}

export interface Watch {
  /** Aborts with a `Stop`: on a cancel, at the time limit, on shutdown, or when another worker has the run. */
  signal: AbortSignal;
  end(): Promise<void>;
}

/** Calls `renewLease` at the interval, and stops the run if that gives a reason. */
export function watchRun(
  { operator, log, stopping }: EventServices & { stopping: AbortSignal },
  renewLease: () => Promise<Stop | undefined>,
  intervalMs: number,
): Watch {
  const run = new AbortController();
  const watching = new AbortController();
  setMaxListeners(0, run.signal);
  const minutes = Number((operator.runTimeLimitMs / 60_000).toFixed(2));
  const overdue = new Stop("time-limit", `The run reached its time limit of ${minutes} minutes.`);
  const timer = setTimeout(() => run.abort(overdue), operator.runTimeLimitMs);
  const handBack = (): void => run.abort(stopping.reason);
  stopping.addEventListener("abort", handBack);
  if (stopping.aborted) handBack();

  const renewing = (async (): Promise<void> => {
    while (!watching.signal.aborted) {
      const stop = await renewLease().catch((err: unknown) => log.warn({ err }, "The lease was not renewed"));
      if (stop) run.abort(stop);
      await waitOrAbort(intervalMs, watching.signal);
    }
  })();
  return {
    signal: run.signal,
    end(): Promise<void> {
      clearTimeout(timer);
      stopping.removeEventListener("abort", handBack);
      watching.abort();
      return renewing;
    },
  };
}

/** Why a run failed outside the pipeline. `whereToLook` starts the remedy for an error that has none of its own. */
export function reasonOf(error: unknown, whereToLook: string): Reason {
  if (error instanceof Fault) return { code: error.code, message: error.message, remedy: error.remedy };
  const remedy = `${whereToLook}, then comment \`/orchestrate resume\`.`;
  return { code: "internal", message: `The worker failed: ${messageOf(error)}`, remedy };
}
