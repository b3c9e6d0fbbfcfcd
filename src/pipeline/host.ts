import type { Operator } from "../config/operator/operator.ts";
import type { Blobs } from "../core/blobs.ts";
import type { Ledger } from "../core/budget.ts";
import type { RunRecord, Waiver } from "../core/run-record.ts";
import type { SteeringMessage } from "../core/task.ts";
import type { Identity, Remote } from "../workspace/workspace.ts";

export type Ticket = { issue: number; instructions?: string } | { title: string; body: string };

/** A rule of a GitHub ruleset, in GitHub's terms, with the ruleset's name. */
export interface BranchRule {
  type: string;
  ruleset: string;
  parameters?: { operator?: string; pattern?: string; negate?: boolean };
}

/** All that a run needs from whoever runs it: the App's worker, or the command line. */
export interface RunHost {
  operator: Operator;
  /** `owner/name`, which selects the operator's grants. */
  repositoryName: string;
  /** False for a fork's code, which gets no grants and no shared package cache. */
  trusted: boolean;
  remote: Remote;
  /** The rules on a branch, existing or not, that the pusher cannot bypass. */
  branchRules?(branch: string): Promise<BranchRule[]>;
  /** Unless the operator signs commits, under the key's own identity. */
  author: Identity;
  /** This repository's cache, and a folder that only this attempt at the run uses. */
  cacheDir: string;
  runDir: string;
  /** Takes over the wait while the checkouts are closed and removed, which is long for a large repository. */
  onClosing?(closed: Promise<void>): void;
  blobs: Blobs;
  ledger(budgetUsd: number): Promise<Ledger> | Ledger;
  /** Stores a checkpoint durably. Throws a `Stop` of kind `handed-back` when the run belongs to another worker. */
  save(record: RunRecord): Promise<void>;
  /** The record changed between checkpoints. It is the live object: copy what must be kept. */
  progress(record: RunRecord): void;
  /** What people have waived so far, also during the run. */
  waivers?(): Promise<Waiver[]>;
  /** Where the run was asked for, such as `#12`, and whether that was a writer's command on a pull request. */
  origin?: { source: string; isCorrection: boolean };
  /** Gives all that writers have said to this run while it worked, and sets whether they may say more. */
  steering?(isOpen: boolean): Promise<SteeringMessage[]>;
  /** Starts an independent child run and returns at once. Throws a `Fault` when a cap forbids it. */
  implementTicket?(ticket: Ticket): Promise<RunRecord["children"][number]>;
  /** Aborts with a `Stop`. */
  signal: AbortSignal;
}
