import { sha256 } from "../../core/digest.ts";
import { type Finding, type FindingDraft, isAtLeast, SEVERITIES, type Severity } from "../../core/finding.ts";
import { LIMITS } from "../../core/limits.ts";
import type { RunRecord, Waiver } from "../../core/run-record.ts";
import { hasNewFailure } from "../../toolchain/runner-output.ts";
import { note, type StageRun } from "../context.ts";

/** A key from text that may differ in spacing and case. */
export function keyOf(kind: string, ...parts: (string | undefined)[]): string {
  const normal = parts.join("\n").toLowerCase().replace(/\s+/g, " ");
  return `${kind}:${sha256(normal, 16)}`;
}

export function addFinding({ run, stage }: StageRun, draft: FindingDraft): Finding {
  const id = `F${String(run.record.nextFinding++).padStart(3, "0")}`;
  const finding: Finding = { ...draft, id, status: draft.status ?? "open", attempts: [] };
  stage.findings.push(finding);
  return finding;
}

/**
 * Makes the stage's findings match what code has just measured. `covers` picks out the findings that the measurement
 * would have shown again, so that one missing from it is fixed.
 */
export function reconcile(at: StageRun, drafts: readonly FindingDraft[], covers: (finding: Finding) => boolean): void {
  const { run, stage } = at;
  const seen = new Set(drafts.map((draft) => draft.key));
  for (const finding of stage.findings.filter(covers)) {
    if (seen.has(finding.key) || (finding.status !== "open" && finding.status !== "preexisting")) continue;
    finding.status = "fixed";
    finding.resolution = "Checked again by code, and gone.";
  }
  const own = new Map(stage.findings.map((finding) => [finding.key, finding]));
  for (const draft of drafts) {
    const known = own.get(draft.key);
    if (known) update(known, draft);
    // Several stages run the same commands, and a failure is reported by one of them.
    else if (!reportedElsewhere(run.record, draft)) own.set(draft.key, addFinding(at, draft));
  }
}

function update(finding: Finding, draft: FindingDraft): void {
  // A waived command is opened again, and stays waived only if it still fails in the way that was waived.
  if (finding.status === "dismissed" || (finding.status === "waived" && finding.source !== "command")) return;
  // An old fault that a reviewer named as the task's own stays open, though the base has it too.
  const claimed = finding.source === "measurement" && finding.status === "open" && draft.status === "preexisting";
  if (!claimed) {
    finding.status = draft.status ?? "open";
    finding.resolution = draft.resolution;
  }
  if (finding.source === "measurement") Object.assign(finding, { severity: draft.severity, problem: draft.problem });
  finding.evidence = draft.evidence;
  finding.location = { ...finding.location, ...draft.location };
  finding.picture = draft.picture ?? finding.picture;
  finding.pictureAfter = undefined;
}

function reportedElsewhere(record: RunRecord, draft: FindingDraft): boolean {
  const status = draft.status ?? "open";
  return record.stages.some((stage) =>
    stage.findings.some((other) => other.key === draft.key && other.status === status),
  );
}

/** Keeps the most severe findings of one answer, and says what was cut. */
export function withinLimit<T extends { severity: Severity }>({ run, stage }: StageRun, found: readonly T[]): T[] {
  const sorted = found.toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  const cut = sorted.slice(LIMITS.findingsPerAnswer);
  if (cut.length > 0) {
    const blocking = cut.filter((finding) => isAtLeast(finding.severity, run.record.blockingSeverity)).length;
    stage.leftOut = (stage.leftOut ?? 0) + blocking;
    note(
      stage,
      `${cut.length} findings over the limit of ${LIMITS.findingsPerAnswer} were left out, ${blocking} of them blocking.`,
    );
  }
  return sorted.slice(0, LIMITS.findingsPerAnswer);
}

export function applyWaivers(record: RunRecord): void {
  const covers = ({ key, output }: Waiver, finding: Finding): boolean =>
    key === finding.key && (output === undefined || !hasNewFailure(finding.evidence, output));
  for (const finding of [...record.stages.flatMap((stage) => stage.findings), ...record.earlierFindings]) {
    const waiver = finding.status === "open" && record.waivers.find((candidate) => covers(candidate, finding));
    if (!waiver) continue;
    finding.status = "waived";
    finding.resolution = `Waived by ${waiver.by}${waiver.reason ? `: ${waiver.reason}` : "."}`;
  }
}

export function openFindings(findings: readonly Finding[]): Finding[] {
  return findings.filter((finding) => finding.status === "open");
}

/** The builder that fixes what nobody else was named for. */
export function defaultFixer({ run, definition }: StageRun): string {
  if (definition.fixAgent) return definition.fixAgent;
  if (definition.kind === "agent" && definition.role) return definition.role;
  if (definition.kind === "ui-review") return "frontend";
  if (definition.kind === "swarm" || !run.record.plan) return "fixer";
  const { backend, frontend } = run.record.plan;
  return backend && !frontend ? "backend" : frontend && !backend ? "frontend" : "fixer";
}
