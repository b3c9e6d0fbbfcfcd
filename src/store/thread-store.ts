import type { Blobs } from "../core/blobs.ts";
import type { RunRecord } from "../core/run-record.ts";
import type { Cancellation, StoredRun } from "./sql/runs.ts";
import type { Thread } from "./sql/threads.ts";

export type NewStoredRun = Pick<StoredRun, "id" | "threadId" | "lineage" | "origin" | "record">;

/** The threads and runs that event handlers work with. A server keeps them in its database, the Action in side refs. */
export interface ThreadStore {
  /** By the number of its issue or of its pull request. */
  find(repositoryId: number, number: number): Promise<Thread | undefined>;
  findByBranch(repositoryId: number, branch: string): Promise<Thread | undefined>;
  ensure(repositoryId: number, number: number, isPull: boolean): Promise<Thread>;
  get(id: string): Promise<Thread>;
  /** A thread's runs, oldest first. */
  runs(id: string): Promise<StoredRun[]>;
  findRun(runId: string): Promise<StoredRun | undefined>;
  /** The run that a trigger has already led to. */
  runOfTrigger(id: string, key: string): Promise<string | undefined>;
  /** What all of a thread's runs have cost, apart from the run given. */
  costUsd(id: string, exceptRunId?: string): Promise<number>;
  blobs(id: string): Blobs;
  /** Gives the ids of the runs that were cancelled. */
  cancel(cancellation: Cancellation): Promise<string[]>;
  /** Stores all that `change` does, or none of it. If another process gets there first, `change` may run again. */
  change<Result>(id: string, change: (thread: Thread, runs: ThreadRuns) => Promise<Result> | Result): Promise<Result>;
}

/** One thread's runs and triggers, during a change. */
export interface ThreadRuns {
  /** Oldest first. No worker can take one of them until the change ends. */
  list(): Promise<StoredRun[]>;
  runOfTrigger(key: string): Promise<string | undefined>;
  /** `queued` is false for a trigger that was merged into a run that another had started. */
  recordTrigger(trigger: { key: string; runId: string; queued: boolean }): Promise<void>;
  /** How often a run was started or resumed in the last hour. */
  startsInLastHour(): Promise<number>;
  insert(run: NewStoredRun): Promise<void>;
  /** Replaces the record of a run that no worker holds. */
  rewrite(record: RunRecord): Promise<void>;
  queue(run: Pick<StoredRun, "id" | "threadId" | "origin">, delayMs?: number): Promise<void>;
}
