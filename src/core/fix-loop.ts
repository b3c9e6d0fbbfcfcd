import { blockingFindings, type Finding, type Severity } from "./finding.ts";
import type { Round, StageRecord } from "./stage-record.ts";

export interface FixLoop {
  blockingSeverity: Severity;
  /** Brings the stage's findings up to date with the head. */
  check(): Promise<void>;
  /** Records an attempt on each finding, and sets `round.commit` if anything changed. */
  fix(findings: Finding[], round: Round): Promise<void>;
  checkpoint(): Promise<void>;
}

/** Check, fix, check again, while the stage has rounds. Whatever is open afterwards was open at the last check. */
export async function fixLoop(stage: StageRecord, loop: FixLoop): Promise<void> {
  await loop.check();
  while (stage.roundsUsed < stage.maxRounds) {
    const findings = blockingFindings(stage.findings, loop.blockingSeverity).filter(
      (finding) => !wasDeclined(finding, stage),
    );
    if (findings.length === 0) return;

    // Counted and saved before it starts, so that a crash cannot buy a further round.
    const round: Round = { number: stage.rounds.length + 1, findings: findings.map((finding) => finding.id) };
    stage.rounds.push(round);
    stage.roundsUsed += 1;
    await loop.checkpoint();

    await loop.fix(findings, round);
    await loop.checkpoint();
    // Without a commit, the last check still describes the head.
    if (round.commit) await loop.check();
  }
}

/** True if the fixer has declined the finding since a person last acted, which resets the count of rounds. */
export function wasDeclined(finding: Finding, stage: StageRecord): boolean {
  const last = finding.attempts.at(-1);
  return last?.outcome === "declined" && last.round > stage.rounds.length - stage.roundsUsed;
}
