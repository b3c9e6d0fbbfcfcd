import type { AgentRuntime } from "../agent/agent.ts";
import type { Config, StageDefinition } from "../config/config.ts";
import type { Finding } from "../core/finding.ts";
import type { RunRecord } from "../core/run-record.ts";
import type { Round, StageRecord } from "../core/stage-record.ts";
import type { TreeLock } from "../core/tree-lock.ts";
import type { Testbed } from "../testbed/testbed.ts";
import type { FileDiff, Repository, Workspace } from "../workspace/workspace.ts";
import type { RunHost } from "./host.ts";

/** A run while it is executing. Only `record` outlives the process. */
export interface Run {
  record: RunRecord;
  host: RunHost;
  config: Config;
  signal: AbortSignal;
  agents: AgentRuntime;
  repository: Repository;
  workspace: Workspace;
  lock: TreeLock;
  /** Where the head's commands and app run. */
  testbed: Testbed;
  /** The same for the base commit, checked out when it is first needed. */
  baseTestbed(): Promise<Testbed>;
  checkpoint(): Promise<void>;
}

export interface StageRun {
  run: Run;
  stage: StageRecord;
  definition: StageDefinition;
}

export type Fix = (at: StageRun, findings: Finding[], round: Round) => Promise<void>;

/** What one kind of stage does. Its status follows from the findings that it leaves open, or the fault that it throws. */
export interface StageWork {
  /** Why it is not needed, if it is not. */
  skip?(at: StageRun): Promise<string | undefined> | string | undefined;
  perform(at: StageRun): Promise<void>;
  /** Its checks that need no model, which the final gate repeats. */
  measure?(at: StageRun): Promise<void>;
  fix?: Fix;
}

/** The whole change, as the pull request shows it. */
export function changeOf(run: Run): Promise<FileDiff[]> {
  const head = run.workspace.head();
  return run.repository.diff(run.record.git.base ?? head, head);
}

export function announce({ run, stage }: StageRun, activity: string): void {
  stage.activity = activity;
  run.host.progress(run.record);
}

export function note(on: { notes: string[] }, text: string): void {
  if (!on.notes.includes(text)) on.notes.push(text);
}
