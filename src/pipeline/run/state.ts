import type { Config, Profile, StageDefinition } from "../../config/config.ts";
import { Fault } from "../../core/fault.ts";
import type { Finding, Reproduction } from "../../core/finding.ts";
import type { Redact } from "../../core/redact.ts";
import { addNote, type ReadonlyRun, type RunRecord, type Waiver } from "../../core/run-record.ts";
import { factsOf, type KindFacts } from "../../core/stage-kinds.ts";
import type { Plan } from "../../core/task.ts";
import { hasNewFailure } from "../../toolchain/runner-output.ts";
import type { RunHost, Ticket } from "../host.ts";

export interface StateParts {
  record: RunRecord;
  config: Config;
  host: Pick<RunHost, "signal" | "progress" | "waivers" | "implementTicket">;
  redact: Redact;
  checkpoint(): Promise<void>;
}

type PlanningResult = Pick<RunRecord, "plan" | "questions" | "answer" | "wasTalk" | "replies">;

/**
 * A run while it executes. Stages read the whole record here, and change its run-level fields only through these
 * methods. `Branch` owns the fields about commits, and each stage's `StageReport` owns that stage's record.
 */
export class RunState {
  readonly record: ReadonlyRun;
  readonly config: Config;
  readonly signal: AbortSignal;
  readonly redact: Redact;
  readonly checkpoint: () => Promise<void>;
  readonly #record: RunRecord;
  readonly #host: StateParts["host"];

  constructor({ record, config, host, redact, checkpoint }: StateParts) {
    this.record = this.#record = record;
    this.config = config;
    this.signal = host.signal;
    this.redact = redact;
    this.checkpoint = checkpoint;
    this.#host = host;
  }

  profile(name: string): Profile {
    const profile = this.config.profiles.get(name);
    if (profile) return profile;
    const remedy = `Use one of: ${[...this.config.profiles.keys()].join(", ")}.`;
    throw new Fault("unknown-agent", `There is no agent named "${name}".`, remedy);
  }

  definitions(): readonly StageDefinition[] {
    return this.config.pipelines.get(this.record.pipeline)?.stages ?? [];
  }

  hasStageThat(fact: keyof KindFacts): boolean {
    return this.record.stages.some(({ kind }) => factsOf(kind)[fact]);
  }

  /** The names of all the stages that this one depends on, directly or not. */
  ancestorsOf(name: string): Set<string> {
    const dependencies = new Map(this.record.stages.map((stage) => [stage.name, stage.dependsOn]));
    const found = new Set(dependencies.get(name));
    for (const ancestor of found) for (const next of dependencies.get(ancestor) ?? []) found.add(next);
    return found;
  }

  /**
   * The commit that this run's work is measured against. A run that adds to a branch answers for what it adds, so that
   * is where it began. A run that builds nothing and tests what is there answers for the whole branch.
   */
  comparedWith(): string {
    const { base = "", start = base } = this.record.git;
    const builds = this.record.stages.some(({ kind }) => factsOf(kind).doesTask);
    return !builds && (this.record.plan || this.hasStageThat("runsSuite")) ? base : start;
  }

  /** True if a stage, other than the one named, has yet to build. The run takes writers' messages for that long. */
  hasBuilderLeft(except?: string): boolean {
    const { plan, stages } = this.record;
    return this.definitions().some(({ name, kind, role = "", when }) => {
      const stage = stages.find((one) => one.name === name);
      const isDue = stage && !stage.built && (stage.status === "pending" || stage.status === "running");
      const hasWork = !when || !plan || plan[when];
      return name !== except && isDue && hasWork && factsOf(kind).doesTask && this.config.profiles.get(role)?.writer;
    });
  }

  /** True while the planner's questions are unanswered, or its plan needs approval. */
  awaitsPerson(): boolean {
    const { questions, plan, planApproved } = this.record;
    return questions.length > 0 || (this.config.settings.approvePlan && plan !== undefined && !planApproved);
  }

  /** Tells the host that the record has changed since the last checkpoint. */
  showProgress(): void {
    this.#host.progress(this.#record);
  }

  note(text: string): void {
    addNote(this.#record, text);
  }

  addCost(usd: number): void {
    this.#record.costUsd += usd;
    this.showProgress();
  }

  nextFindingId(): string {
    return `F${String(this.#record.nextFinding++).padStart(3, "0")}`;
  }

  setPlanningResult(result: PlanningResult): void {
    Object.assign(this.#record, result);
  }

  revisePlan(changes: Partial<Plan>): void {
    if (this.#record.plan) Object.assign(this.#record.plan, changes);
  }

  /** Gives every stage to a change that the plan wrongly called trivial. */
  treatAsNormal(why: string): void {
    if (this.#record.plan) this.#record.plan.size = "normal";
    this.note(`The plan called this trivial, but ${why}, so it gets every stage.`);
  }

  /** Sets the reply to one feedback thread. A reply to a thread that does not exist is dropped. */
  reply(reply: RunRecord["replies"][number]): void {
    const record = this.#record;
    if (!record.task.feedback.some(({ id }) => id === reply.id)) return;
    record.replies = [...record.replies.filter(({ id }) => id !== reply.id), reply];
  }

  addTestChanges(changes: RunRecord["testChanges"]): void {
    this.#record.testChanges.push(...changes);
  }

  addWithheld(paths: string[], patch: string): void {
    if (!this.record.withheld.some((known) => known.patch === patch)) this.#record.withheld.push({ paths, patch });
  }

  /** The test that reproduced the bug. The caller may record on it how it has fared since. */
  bug(): Reproduction | undefined {
    return this.#record.stages.find((stage) => stage.reproduction)?.reproduction;
  }

  /** Replaces a stage's summary when a later stage has learnt more. */
  reviseSummary(stageName: string, summary: string): void {
    for (const stage of this.#record.stages) if (stage.name === stageName) stage.summary = summary;
  }

  /** A copy of the checks that the branch's earlier runs passed. */
  earlierChecks(): RunRecord["earlierChecks"] {
    return structuredClone(this.#record.earlierChecks);
  }

  /** The findings that earlier runs left open. The caller may rule on them. */
  openEarlierFindings(): Finding[] {
    return this.#record.earlierFindings.filter(({ status }) => status === "open");
  }

  /** Call this when a stage has made these earlier findings its own. */
  dropEarlierFindings(taken: readonly Finding[]): void {
    this.#record.earlierFindings = this.#record.earlierFindings.filter((finding) => !taken.includes(finding));
  }

  /** Fetches what people have waived so far, also during this run, and marks the open findings that it covers. */
  async applyWaivers(): Promise<void> {
    const record = this.#record;
    record.waivers = (await this.#host.waivers?.()) ?? record.waivers;
    const covers = ({ key, output }: Waiver, finding: Finding): boolean =>
      key === finding.key && (output === undefined || !hasNewFailure(finding.evidence, output));
    for (const finding of [...record.stages.flatMap((stage) => stage.findings), ...record.earlierFindings]) {
      const waiver = finding.status === "open" && record.waivers.find((candidate) => covers(candidate, finding));
      if (!waiver) continue;
      finding.status = "waived";
      finding.resolution = `Waived by ${waiver.by}${waiver.reason ? `: ${waiver.reason}` : "."}`;
    }
  }

  canStartChildRuns(): boolean {
    return this.#host.implementTicket !== undefined && this.record.mayCommit;
  }

  /** Starts an independent run, and returns its address. */
  async startChildRun(ticket: Ticket): Promise<string | undefined> {
    const child = await this.#host.implementTicket?.(ticket);
    if (child && !this.record.children.some(({ id }) => id === child.id)) this.#record.children.push(child);
    await this.checkpoint();
    return child?.url;
  }
}
