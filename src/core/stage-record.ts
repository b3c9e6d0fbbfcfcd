import { z } from "zod";
import { usageSchema } from "./budget.ts";
import { baseResultSchema, testEvidenceSchema } from "./evidence.ts";
import { findingSchema, reproductionSchema } from "./finding.ts";
import { FINAL_GATE, PIPELINE_KINDS, type StageKind } from "./stage-kinds.ts";
import { stepSchema, viewSchema } from "./step.ts";

const stageStatusSchema = z.enum(["pending", "running", "passed", "partial", "failed", "skipped", "blocked"]);
export type StageStatus = z.infer<typeof stageStatusSchema>;

/** Why a stage or a run did not simply pass. */
export const reasonSchema = z.object({
  code: z.string(),
  message: z.string(),
  remedy: z.string().optional(),
  log: z.string().optional(),
});
export type Reason = z.infer<typeof reasonSchema>;

const testCountsSchema = z.object({ passed: z.number(), failed: z.number(), skipped: z.number() });
export type TestCounts = z.infer<typeof testCountsSchema>;

const commandRunSchema = z.object({
  purpose: z.enum(["check", "test", "command"]),
  command: z.string(),
  commit: z.string(),
  outcome: z.enum(["passed", "failed", "flaky", "preexisting", "no-tests"]),
  /** Read from the runner's output; absent when its format is unknown. */
  counts: testCountsSchema.optional(),
  output: z.string(),
  durationMs: z.number(),
  /** Set when some tests did not get to run, on the base either. That costs no fix round, and is not a pass. */
  unfinished: reasonSchema.optional(),
});
export type CommandRun = z.infer<typeof commandRunSchema>;

const roundSchema = z.object({
  /** Counts through the stage's whole life, also across a person's resume. */
  number: z.number(),
  findings: z.array(z.string()),
  commit: z.string().optional(),
});
export type Round = z.infer<typeof roundSchema>;

export const checkSchema = z.object({
  /** The number of the last fix round before it; 0 for the first check. */
  afterRound: z.number(),
  commit: z.string(),
  summary: z.string(),
  open: z.array(z.string()),
});

const agentRunSchema = z.object({
  /** `scanner-2`, or the profile's name. */
  label: z.string(),
  model: z.string(),
  status: z.enum(["running", "answered", "failed"]),
  /** The number of the stage's last fix round when the agent began. */
  round: z.number().optional(),
  usage: usageSchema,
  /** A blob that holds a JSON list of `TranscriptEntry`. */
  transcript: z.string().optional(),
});
export type AgentRun = z.infer<typeof agentRunSchema>;

/** `before`, `after` and `changed` are PNG blobs: the base, the head, and the head with the changed area marked. */
const shotSchema = z.object({
  route: z.string(),
  /** The name of the state, for a view that has steps. */
  view: z.string().optional(),
  label: z.string(),
  width: z.number(),
  before: z.string().optional(),
  after: z.string(),
  changed: z.string().optional(),
  /** `before` and `changed`, both cut down to the area that differs. */
  crop: z.object({ before: z.string(), after: z.string(), width: z.number() }).optional(),
});
export type Shot = z.infer<typeof shotSchema>;

const criterionResultSchema = z.object({
  criterion: z.string(),
  status: z.enum(["passed", "failed", "not-checked"]),
  note: z.string(),
  steps: z.array(stepSchema),
  /** The page at the criterion's main assertion, or at its failure. */
  picture: z.string().optional(),
  /** A GIF with a captioned frame for each step. */
  film: z.string().optional(),
  /** The commit on which the steps last ran. */
  commit: z.string().optional(),
  /** What the agent said of it, when that is less than its assertions show. */
  reported: z.object({ status: z.enum(["failed", "not-checked"]), note: z.string() }).optional(),
  /** How an assertion failed that the agent then replaced with others, although no fix had made it pass. */
  replacedFailure: z.string().optional(),
  onBase: baseResultSchema.optional(),
  /** Whether the steps call a function that the change touches. Absent when that was not found out. */
  runsChange: z.boolean().optional(),
});
export type CriterionResult = z.infer<typeof criterionResultSchema>;

const scopeSchema = z.object({
  scanner: z.string(),
  lens: z.string(),
  focus: z.string(),
  files: z.array(z.string()),
  /** Those of `files` that another stage changed after they were read. */
  changedSince: z.array(z.string()).optional(),
  /** Set when a file's diff was too large for one scanner. */
  part: z.object({ index: z.number(), of: z.number() }).optional(),
  hard: z.boolean(),
  status: z.enum(["pending", "answered", "scanner_skipped"]),
  reason: z.string().optional(),
  found: z.number(),
});
export type Scope = z.infer<typeof scopeSchema>;

/** The only kinds of changed file that need no review. */
const leftOutKindSchema = z.enum(["picture", "font", "lock file", "generated"]);
export type LeftOutKind = z.infer<typeof leftOutKindSchema>;

const swarmSchema = z.object({
  /** The last step that is complete. Each is paid for once. */
  phase: z.enum(["assigned", "scanned", "debated", "ruled"]),
  /** The commit that was scanned, which the findings' line numbers refer to. */
  commit: z.string(),
  /** A later commit, whose changed files were given to the scanners again. */
  readUpTo: z.string().optional(),
  scopes: z.array(scopeSchema),
  /** The paths of `leftOutFiles`. A record that lacks those does not say what kind each file is. */
  generatedFiles: z.array(z.string()),
  leftOutFiles: z.array(z.object({ path: z.string(), kind: leftOutKindSchema })).optional(),
  unreadFiles: z.array(z.string()),
  /** Those of `unreadFiles` that no scanner can read: binary, a submodule or too large. */
  unreadableFiles: z.array(z.string()).optional(),
  /** Findings dropped because the code they quoted does not exist. */
  unfounded: z.number(),
  merged: z.number(),
  debateRounds: z.number(),
  consensusMethod: z.enum(["no_findings", "agreement", "conservative_fallback"]).optional(),
});
export type Swarm = z.infer<typeof swarmSchema>;

export const stageRecordSchema = z.object({
  name: z.string(),
  kind: z.enum([...PIPELINE_KINDS, FINAL_GATE]),
  dependsOn: z.array(z.string()),
  status: stageStatusSchema,
  reason: reasonSchema.optional(),
  /** What it is doing now, in a few words. */
  activity: z.string().optional(),
  startedAt: z.string().optional(),
  endedAt: z.string().optional(),
  /** Its result in prose, which dependent stages receive. */
  summary: z.string().optional(),
  /** The commit that the outcome is about. */
  commit: z.string().optional(),
  /** The commit that a model last judged, when the checks that need no model were repeated later. */
  judgedCommit: z.string().optional(),
  /** Its first piece of work, before any check, is committed. */
  built: z.boolean().default(false),
  /** Blobs with the patches of agents that did not finish, by job: a builder's prompt template, `merge` or a finding's id. */
  unfinished: z.record(z.string(), z.string()).optional(),
  maxRounds: z.number(),
  /** Rounds since a person last acted. */
  roundsUsed: z.number(),
  rounds: z.array(roundSchema),
  checks: z.array(checkSchema),
  findings: z.array(findingSchema),
  commands: z.array(commandRunSchema),
  agents: z.array(agentRunSchema),
  /** Blobs of the conversations that will be resumed, by label. */
  conversations: z.record(z.string(), z.string()),
  /** What was cut, could not be checked or was left out. */
  notes: z.array(z.string()),
  /** Blocking findings that a limit cut from an answer. They keep the stage from passing. */
  leftOut: z.number().optional(),
  /** For a `reproduce` stage: the test that fails on the base. */
  reproduction: reproductionSchema.optional(),
  /** The screenshots of each check, oldest first. */
  screenshots: z.array(z.object({ afterRound: z.number(), commit: z.string(), shots: z.array(shotSchema) })),
  /** For a UI review: the views with steps that it measured, and whether any picture showed the change. */
  views: z.array(viewSchema).optional(),
  onScreen: z.enum(["seen", "never", "same-as-intended", "not-compared"]).optional(),
  criteria: z.array(criterionResultSchema),
  swarm: swarmSchema.optional(),
  tests: testEvidenceSchema.optional(),
  /** The tests that the test agent gave for each criterion, by their titles. */
  covers: z.array(z.object({ criterion: z.string(), tests: z.array(z.string()) })).optional(),
  /** Its agent has had its one chance to supply better checks, since a person last acted. */
  hadSecondChance: z.boolean().optional(),
});
export type StageRecord = z.infer<typeof stageRecordSchema>;

export function newStageRecord(name: string, kind: StageKind, dependsOn: string[], maxRounds: number): StageRecord {
  return {
    name,
    kind,
    dependsOn,
    status: "pending",
    built: false,
    maxRounds,
    roundsUsed: 0,
    rounds: [],
    checks: [],
    findings: [],
    commands: [],
    agents: [],
    conversations: {},
    notes: [],
    screenshots: [],
    criteria: [],
  };
}
