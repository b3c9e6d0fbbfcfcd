import { z } from "zod";
import { sumUsage, type Usage } from "./budget.ts";
import { Fault } from "./fault.ts";
import { blockingFindings, type Finding, findingSchema, severitySchema } from "./finding.ts";
import { factsOf } from "./stage-kinds.ts";
import { type Reason, reasonSchema, type StageRecord, stageRecordSchema } from "./stage-record.ts";
import { planSchema, steeringMessageSchema, taskSchema } from "./task.ts";

export const RECORD_VERSION = 1;

export const runStatusSchema = z.enum([
  "queued",
  "running",
  "waiting",
  "success",
  "unchanged",
  "partial",
  "failed",
  "cancelled",
]);
export type RunStatus = z.infer<typeof runStatusSchema>;

const fileChangeSchema = z.object({
  path: z.string(),
  status: z.enum(["added", "modified", "deleted", "renamed"]),
  oldPath: z.string().optional(),
  additions: z.number(),
  deletions: z.number(),
});
export type FileChange = z.infer<typeof fileChangeSchema>;

/** What the diff holds that the list of files cannot tell. */
const changeFactsSchema = z.object({
  commit: z.string(),
  /** A blob that holds a JSON object of patches by path. */
  patches: z.string(),
  dependencies: z.array(z.object({ file: z.string(), name: z.string(), installScript: z.string().optional() })),
  /** The scripts of a `package.json` that differ from the base's. One without a command was removed. */
  scripts: z.array(z.object({ file: z.string(), name: z.string(), command: z.string().optional() })),
});
export type ChangeFacts = z.infer<typeof changeFactsSchema>;

export const waiverSchema = z.object({
  key: z.string(),
  by: z.string(),
  reason: z.string(),
  /** For a failing command: the output that was waived. Any other failure of it still counts. */
  output: z.string().optional(),
});
export type Waiver = z.infer<typeof waiverSchema>;

const standingResultSchema = z.object({
  id: z.string(),
  criterion: z.string(),
  source: z.string(),
  /** `set-aside`: it fails on the base too. */
  outcome: z.enum(["holds", "broken", "set-aside", "flaky", "not-run"]),
});
export type StandingResult = z.infer<typeof standingResultSchema>;

const gitSchema = z.object({
  /** Settings, profiles and pipelines are read from here. */
  defaultBranch: z.string(),
  baseBranch: z.string(),
  /** Where the commits go. If it does not exist, the run starts from `baseBranch`. */
  branch: z.string(),
  /** Check this ref out instead of `branch`, such as the pull ref of a fork. */
  sourceRef: z.string().optional(),
  /** The head that an earlier review covered, so that this one looks at what changed since. */
  reviewedCommit: z.string().optional(),
  /** The merge base of the head and `baseBranch`. */
  base: z.string().optional(),
  /** The head when the run began. */
  start: z.string().optional(),
  head: z.string().optional(),
  /** What `branch` is known to point at on the remote. */
  pushed: z.string().optional(),
  /** The side ref that holds `head` until the branch does. */
  checkpointRef: z.string().optional(),
  /** A blob with the commits that the remote does not have, saved when it could not be reached or refused them. */
  pack: z.string().optional(),
  /** Where the work was saved when it could not go on `branch`. */
  rescue: z.string().optional(),
  outsidePushes: z.number().default(0),
});

const runRecordSchema = z.object({
  version: z.literal(RECORD_VERSION),
  id: z.string(),
  pipeline: z.string(),
  /** False for a review without `--fix` and for a fork: findings are reported, nothing is committed. */
  mayCommit: z.boolean(),
  status: runStatusSchema,
  reason: reasonSchema.optional(),
  createdAt: z.string(),
  startedAt: z.string().optional(),
  endedAt: z.string().optional(),
  task: taskSchema,
  git: gitSchema,
  /** A blob with the settings, profiles and pipelines as they were at the start. */
  frozenConfig: z.string().optional(),
  /** Settings that the set-up agent proposed and code verified, as YAML. The run uses them, and offers them. */
  proposedSettings: z.string().optional(),
  /** A blob with the agents' shared notes. */
  memory: z.string().optional(),
  blockingSeverity: severitySchema.default("major"),
  /** What a person gave with `--budget`; otherwise the settings fill it in at the start. */
  budgetUsd: z.number().optional(),
  costUsd: z.number().default(0),
  plan: planSchema.optional(),
  /** Absent from a run that ended before criteria were compared with the base. Such a run is shown as it ended. */
  comparesWithBase: z.boolean().optional(),
  planApproved: z.boolean().default(false),
  /** With status `waiting`: the planner's questions. When there are none, the plan awaits approval. */
  questions: z.array(z.string()).default([]),
  /** The result of a run that changes nothing, such as the answer to a question. */
  answer: z.string().optional(),
  /** The feedback turned out to be talk between people, which gets no reply. */
  wasTalk: z.boolean().optional(),
  /** One for each piece of `task.feedback`. */
  replies: z.array(z.object({ id: z.string(), text: z.string(), commit: z.string().optional() })).default([]),
  stages: z.array(stageRecordSchema).default([]),
  commits: z
    .array(z.object({ sha: z.string(), subject: z.string(), stage: z.string(), round: z.number().optional() }))
    .default([]),
  /** From `git.base` to `git.head`. */
  files: z.array(fileChangeSchema).default([]),
  change: changeFactsSchema.optional(),
  /** Changes to protected paths, which are shown and not pushed. */
  withheld: z.array(z.object({ paths: z.array(z.string()), patch: z.string() })).default([]),
  /** Accepted changes that weaken or rewrite existing tests and checks. */
  testChanges: z.array(z.object({ file: z.string(), change: z.string(), reason: z.string() })).default([]),
  nextFinding: z.number().default(1),
  waivers: z.array(waiverSchema).default([]),
  /** Findings that an earlier review posted and that are still open, to be ruled on and not raised again. */
  earlierFindings: stageRecordSchema.shape.findings.default([]),
  /** The checks that need no model, from the branch's earlier runs, for this one to repeat. */
  earlierChecks: z
    .object({
      commands: z.array(z.string()),
      routes: z.array(z.string()),
      views: stageRecordSchema.shape.views,
      criteria: stageRecordSchema.shape.criteria,
      /** Measurements that a reviewer ruled to be intended. */
      dismissed: stageRecordSchema.shape.findings,
    })
    .optional(),
  /** Criteria that an earlier run on the branch built and did not prove. They join this run's plan. */
  earlierUnproved: z.array(z.object({ id: z.string(), text: z.string(), stays: z.boolean() })).optional(),
  /** An earlier run pushed work and stopped before its last stage, and no review has covered that work since. */
  earlierUnfinished: z.boolean().optional(),
  /** What earlier runs' swarms dismissed. The comment is edited in place, and has to keep them readable. */
  earlierDismissed: z.array(findingSchema).optional(),
  /** The ids of the standing checks that earlier runs on the branch retired. */
  earlierRetired: z.array(z.string()).optional(),
  /** How the repository's standing checks fared when they were last replayed. */
  standingChecks: z.array(standingResultSchema).optional(),
  /** The lessons that this run stored, each with the id of the feedback that taught it, if it was feedback. */
  learned: z.array(z.object({ id: z.string(), feedback: z.string().optional() })).optional(),
  /** The messages that joined the task while the run worked, and whether the planner has seen each. */
  steering: z.array(steeringMessageSchema.extend({ planned: z.boolean() })).optional(),
  /** Logins, and teams as `org/slug`. `owners` are the CODEOWNERS of the files with open findings. */
  reviewers: z
    .object({ configured: z.array(z.string()), owners: z.array(z.string()) })
    .default({ configured: [], owners: [] }),
  pullRequestTemplate: z.string().optional(),
  children: z.array(z.object({ id: z.string(), title: z.string(), url: z.string() })).default([]),
  /** Warnings about the whole run: a blocked host, an MCP server that is down, an unknown tool in a profile. */
  notes: z.array(z.string()).default([]),
});
export type RunRecord = z.infer<typeof runRecordSchema>;

export type ReadonlyDeep<T> = T extends object ? { readonly [Key in keyof T]: ReadonlyDeep<T[Key]> } : T;

/** The record, for code that may only read it. */
export type ReadonlyRun = ReadonlyDeep<RunRecord>;

export type NewRun = Omit<z.input<typeof runRecordSchema>, "version" | "status" | "createdAt">;

export function newRunRecord(run: NewRun): RunRecord {
  return runRecordSchema.parse({
    ...run,
    version: RECORD_VERSION,
    status: "queued",
    createdAt: new Date().toISOString(),
  });
}

/** Loads a stored record. When the format changes, its migration goes here. */
export function parseRunRecord(stored: unknown): RunRecord {
  const { version } = z.object({ version: z.number() }).catch({ version: RECORD_VERSION }).parse(stored);
  if (version > RECORD_VERSION) {
    const message = `This run was saved in record format ${version}, and this release reads up to ${RECORD_VERSION}.`;
    throw new Fault("record-too-new", message, "Upgrade Orchestrate.", { reach: "run" });
  }
  const parsed = runRecordSchema.safeParse(stored);
  if (parsed.success) return parsed.data;
  const message = `The saved run is damaged: ${z.prettifyError(parsed.error).replaceAll(/\s+/g, " ")}`;
  throw new Fault("record-damaged", message, "Start a new run.", { reach: "run" });
}

export function hasEnded(status: RunStatus): boolean {
  return status !== "queued" && status !== "running";
}

/** The record of a run that is ended from outside the pipeline. */
export function endedRecord(record: RunRecord, status: "cancelled" | "failed", reason: Reason): RunRecord {
  const stages = record.stages.map((stage) =>
    stage.status === "running" ? { ...stage, status: "failed" as const, reason, activity: undefined } : stage,
  );
  return { ...record, status, reason, stages, endedAt: new Date().toISOString() };
}

export function canResume(record: RunRecord): boolean {
  return ["waiting", "partial", "failed", "cancelled"].includes(record.status);
}

export function hasUnpushedWork({ git, commits }: ReadonlyRun): boolean {
  return commits.length > 0 && git.head !== git.pushed;
}

/** True if a stage that judges the code has passed. */
export function wasReviewed({ stages }: ReadonlyRun): boolean {
  return stages.some(({ kind, status }) => status === "passed" && factsOf(kind).givesVerdict);
}

export function allFindings(record: RunRecord): Finding[] {
  return record.stages.flatMap((stage) => stage.findings);
}

export function openBlockingFindings(record: RunRecord): Finding[] {
  return blockingFindings(allFindings(record), record.blockingSeverity);
}

export function addNote(to: { notes: string[] }, text: string): void {
  if (!to.notes.includes(text)) to.notes.push(text);
}

export function stageUsage(stage: StageRecord): Usage {
  return sumUsage(stage.agents.map((agent) => agent.usage));
}
