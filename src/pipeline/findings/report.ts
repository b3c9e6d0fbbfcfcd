import type { StageDefinition } from "../../config/config.ts";
import { type Finding, type FindingDraft, isAtLeast, SEVERITIES, type Severity } from "../../core/finding.ts";
import { LIMITS } from "../../core/limits.ts";
import { addNote } from "../../core/run-record.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import type { StageRecord } from "../../core/stage-record.ts";
import type { RunState } from "../run/state.ts";

/** One stage's part of the record: its findings, notes and results. Only that stage is given this report. */
export class StageReport {
  readonly stage: StageRecord;
  readonly #definition: StageDefinition;
  readonly #run: RunState;

  constructor(stage: StageRecord, definition: StageDefinition, run: RunState) {
    this.stage = stage;
    this.#definition = definition;
    this.#run = run;
  }

  /** Shows what the stage is doing now, in a few words. */
  activity(text: string): void {
    this.stage.activity = text;
    this.#run.showProgress();
  }

  note(text: string): void {
    addNote(this.stage, text);
  }

  openFindings(): Finding[] {
    return this.stage.findings.filter(({ status }) => status === "open");
  }

  hasCommittedFix(): boolean {
    return this.stage.rounds.some((round) => round.commit);
  }

  add(draft: FindingDraft): Finding {
    const finding: Finding = { ...draft, id: this.#run.nextFindingId(), status: draft.status ?? "open", attempts: [] };
    this.stage.findings.push(finding);
    return finding;
  }

  /**
   * Makes the findings match what code has just measured. `covers` picks the findings that this measurement would have
   * shown again: one of those that is not among the drafts is fixed.
   */
  reconcile(drafts: readonly FindingDraft[], covers: (finding: Finding) => boolean): void {
    const seen = new Set(drafts.map((draft) => draft.key));
    for (const finding of this.stage.findings.filter(covers)) {
      if (seen.has(finding.key) || (finding.status !== "open" && finding.status !== "preexisting")) continue;
      finding.status = "fixed";
      finding.resolution = "Checked again by code, and gone.";
    }
    const own = new Map(this.stage.findings.map((finding) => [finding.key, finding]));
    for (const draft of drafts) {
      const known = own.get(draft.key);
      if (known) update(known, draft);
      else if (!this.#isReportedElsewhere(draft)) own.set(draft.key, this.add(draft));
    }
  }

  /** Keeps the most severe findings of one answer, and notes what was cut. */
  withinLimit<T extends { severity: Severity }>(found: readonly T[]): T[] {
    const limit = LIMITS.findingsPerAnswer;
    const sorted = found.toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
    const cut = sorted.slice(limit);
    if (cut.length > 0) {
      const blocking = cut.filter(({ severity }) => isAtLeast(severity, this.#run.record.blockingSeverity)).length;
      this.stage.leftOut = (this.stage.leftOut ?? 0) + blocking;
      this.note(`${cut.length} findings over the limit of ${limit} were left out, ${blocking} of them blocking.`);
    }
    return sorted.slice(0, limit);
  }

  /** The agent that fixes a finding that names none. */
  defaultFixer(): string {
    const { fixAgent, kind, role } = this.#definition;
    const { doesTask, fixer } = factsOf(kind);
    const { backend, frontend } = this.#run.record.plan ?? {};
    const onlyBuilder = backend && !frontend ? "backend" : frontend && !backend ? "frontend" : undefined;
    return fixAgent ?? (doesTask ? role : fixer) ?? onlyBuilder ?? "fixer";
  }

  /** The draft of a finding that comes from a command. It is major unless the facts say otherwise. */
  commandFinding(
    facts: Pick<FindingDraft, "key" | "title" | "problem" | "evidence" | "fix"> & Partial<FindingDraft>,
  ): FindingDraft {
    return { source: "command", severity: "major", location: {}, fixAgent: this.defaultFixer(), ...facts };
  }

  /** Several stages run the same commands, and only the first to see a failure reports it. */
  #isReportedElsewhere({ key, status = "open" }: FindingDraft): boolean {
    const all = this.#run.record.stages.flatMap((stage) => stage.findings);
    return all.some((other) => other.key === key && other.status === status);
  }
}

function update(finding: Finding, draft: FindingDraft): void {
  // A waived command is opened again here. It is waived anew only if it still fails in the way that was waived.
  if (finding.status === "dismissed" || (finding.status === "waived" && finding.source !== "command")) return;
  // When a reviewer has ruled that the task is about an old fault, it stays open although the base has it too.
  const claimed = finding.source === "measurement" && finding.status === "open" && draft.status === "preexisting";
  if (!claimed) {
    finding.status = draft.status ?? "open";
    finding.resolution = draft.resolution;
  }
  if (finding.source === "measurement") Object.assign(finding, { severity: draft.severity, problem: draft.problem });
  finding.evidence = draft.evidence;
  finding.location = { ...finding.location, ...draft.location };
  finding.picture = draft.picture ?? finding.picture;
  finding.film = draft.film ?? finding.film;
  finding.pictureAfter = undefined;
}
