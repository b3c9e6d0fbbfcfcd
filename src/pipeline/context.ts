import type { StageDefinition } from "../config/config.ts";
import type { Blobs } from "../core/blobs.ts";
import type { Finding } from "../core/finding.ts";
import type { ReadonlyRun } from "../core/run-record.ts";
import type { Reason, Round, StageRecord } from "../core/stage-record.ts";
import type { Testbeds } from "../testbed/testbeds.ts";
import type { Agents } from "./agents/agents.ts";
import type { Briefing } from "./agents/briefing.ts";
import type { Checks } from "./checks/checks.ts";
import type { StageReport } from "./findings/report.ts";
import type { WorkTree } from "./git/work-tree.ts";
import type { Writer } from "./git/writer.ts";
import type { RunState } from "./run/state.ts";
import type { Team } from "./run/team.ts";

/** The services that one stage works with. Each owns its state, and offers only what a stage may do with it. */
export interface StageContext {
  definition: StageDefinition;
  /** The whole run, to read, and a few named ways to change it. */
  run: RunState;
  /** This stage's part of the record. */
  report: StageReport;
  /** Writes prompts. */
  briefing: Briefing;
  /** Asks agents. */
  agents: Agents;
  /** Reads the code, and lends a `Writer` while it holds the lock. */
  tree: WorkTree;
  /** Runs the repository's commands, and compares a failure with the base. */
  checks: Checks;
  /** Installs and starts the head and the base. */
  testbeds: Testbeds;
  /** The lessons, the standing checks, and what writers say during the run. */
  team: Team;
  blobs: Blobs;
}

/** A function that needs only some of the services names them, as in `Uses<"report" | "tree">`. */
export type Uses<Service extends keyof StageContext> = Pick<StageContext, Service>;

export type Fix = (context: StageContext, writer: Writer, findings: Finding[], round: Round) => Promise<void>;

/** What one kind of stage does. Its status follows from the findings that it leaves open, or the fault that it throws. */
export interface StageWork {
  /** Returns the reason when the stage is not needed. */
  skip?(context: StageContext): Promise<string | undefined> | string | undefined;
  /** Work on the base, which begins when the plan is made. It must leave its results and errors with that testbed. */
  prepare?(context: StageContext): Promise<void>;
  /** The start of `perform` that only reads. It may run beside a stage that this one depends on. */
  readAhead?(context: StageContext): Promise<unknown>;
  perform(context: StageContext): Promise<void>;
  /** The checks that need no model, which the final gate repeats. */
  measure?(context: StageContext): Promise<void>;
  /** Queues with the spare the parts of `measure` that can be done before the final gate gets to them. */
  measureAhead?(context: StageContext): void;
  /** Replaces the usual fix round in the final gate. */
  fix?: Fix;
  /** Returns the reason when the stage has not passed although no blocking finding is open. */
  whyPartial?(stage: StageRecord, record: ReadonlyRun): Reason | undefined;
}
