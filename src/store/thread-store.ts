import { z } from "zod";
import type { Blobs } from "../core/blobs.ts";
import { parseRunRecord, type RunRecord, waiverSchema } from "../core/run-record.ts";
import { steeringMessageSchema } from "../core/task.ts";

const placeSchema = z.object({
  installationId: z.number(),
  repositoryId: z.number(),
  owner: z.string(),
  repo: z.string(),
});
/** A repository, and the installation through which the App reaches it. */
export type Place = z.infer<typeof placeSchema>;

export const originSchema = z.object({
  place: placeSchema,
  /** The issue or pull request on which the run was requested. */
  number: z.number(),
  /** The login of the person who asked. */
  requester: z.string(),
  cause: z.enum(["label", "command", "review", "ready", "ci", "button", "ticket", "push"]),
  /** The label that started the run, in lower case. Removing that label cancels the run. */
  label: z.string().optional(),
  /** False for a fork's code. */
  trusted: z.boolean(),
});
export type Origin = z.infer<typeof originSchema>;

export const storedRunSchema = z.object({
  id: z.string(),
  threadId: z.string(),
  /** The ids of the run's ancestors, starting at the root, and then its own id. */
  lineage: z.array(z.string()),
  origin: originSchema,
  record: z.unknown().transform(parseRunRecord),
  /** Goes up each time a worker takes the run. Only the worker with the newest number may write. */
  lease: z.number().default(0),
  /** How many workers have died while holding the run since it last made progress. */
  crashes: z.number().default(0),
  cancelReason: z.string().optional(),
});
export type StoredRun = z.infer<typeof storedRunSchema>;
export type NewStoredRun = Pick<StoredRun, "id" | "threadId" | "lineage" | "origin" | "record">;

export const threadStateSchema = z.object({
  waivers: z.array(waiverSchema).default([]),
  nextFinding: z.number().default(1),
  /** Fix rounds spent on the repository's own checks since a person last acted. */
  ciRounds: z.number().default(0),
  /** Replies that are given once per thread, by name. */
  told: z.array(z.string()).default([]),
  /** The newest run that listened, whether it takes more, and its messages with those that earlier runs have not read. */
  inbox: z
    .object({
      runId: z.string(),
      isOpen: z.boolean(),
      messages: z.array(steeringMessageSchema.extend({ runId: z.string() })),
    })
    .optional(),
});

/** An issue with the pull request that was opened for it, or somebody's pull request alone. */
export const threadSchema = threadStateSchema.extend({
  id: z.string(),
  /** The number, else the pull request's. */
  number: z.number(),
  pullNumber: z.number().optional(),
  /** The branch that was named for the issue. */
  branch: z.string().optional(),
});
export type Thread = z.infer<typeof threadSchema>;

export interface Cancellation {
  scope: "run" | "thread" | "repository" | "installation";
  id: string | number;
  /** A whole sentence, which the run's comment shows. */
  reason: string;
  /** Does not cancel the children of runs that have already ended. */
  onlyUnfinished?: boolean;
}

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
  /** The run that a trigger has already led to. An event can be handled twice, if a process dies while handling it. */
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
