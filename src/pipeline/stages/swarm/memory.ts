import type { Finding } from "../../../core/finding.ts";
import type { StageRecord, Swarm } from "../../../core/stage-record.ts";
import { type Debated, debated } from "./debate.ts";

const json = (value: unknown): string => `${JSON.stringify(value, undefined, 2)}\n`;

function charge({ id, severity, title, problem, evidence, fix, location }: Finding): object {
  return { id, severity, title, file: location.file, line: location.line, problem, quote: evidence, fix };
}

function fixOf({ id, status, attempts }: Finding): object {
  const last = attempts.at(-1);
  return { id, fix_status: last?.outcome, cause: last?.outcome === "fixed" ? undefined : last?.note, status, attempts };
}

function transcript(findings: readonly Debated[]): string {
  const sections = findings.map(({ id, title, problem, debate }) =>
    [
      `## ${id}: ${title} (${debate.label})`,
      problem,
      ...debate.arguments.map(
        ({ round, side, position, argument }) => `**Round ${round}, ${side}, ${position}:** ${argument}`,
      ),
      ...(debate.reproduction
        ? [`**Reproduction, ${debate.reproduction.status}:** ${debate.reproduction.reason}`]
        : []),
      ...(debate.ruling ? [`**Ruling:** ${debate.ruling}`] : []),
    ].join("\n\n"),
  );
  return `${["# The debate", ...(sections.length > 0 ? sections : ["There were no findings."])].join("\n\n")}\n`;
}

/** The swarm's part of the record, as the files that agents can read under `.agent-memory/`. */
export function memoryFiles(stage: StageRecord, swarm: Swarm | undefined): Record<string, string> {
  const findings = debated(stage.findings);
  const files: Record<string, string> = {
    "scratch/scan-assignments.json": json({
      scopes: swarm?.scopes ?? [],
      generated_files: swarm?.generatedFiles ?? [],
    }),
    [`debates/${stage.name}.md`]: transcript(findings),
    "consensus/result.json": json({
      complete: swarm?.phase === "ruled",
      consensus_method: swarm?.consensusMethod,
      debate_rounds: swarm?.debateRounds,
      unread_files: swarm?.unreadFiles,
      findings: findings.map((one) => ({
        ...charge(one),
        label: one.debate.label,
        ruling: one.debate.ruling,
        status: one.status,
      })),
      failed_fixes: findings.filter(({ attempts }) => attempts.at(-1)?.outcome === "failed").map(fixOf),
    }),
  };
  for (const { scanner, status, reason } of swarm?.scopes ?? []) {
    const own = findings.filter(({ debate }) => debate.scanners.includes(scanner));
    files[`scratch/${scanner}.json`] = json({ scanner, status, reason, findings: own.map(charge) });
  }
  const turns = new Map<string, object[]>();
  for (const finding of findings) {
    for (const { round, side, ...said } of finding.debate.arguments) {
      const name = `scratch/debate-round-${round}-${side}.json`;
      turns.set(name, [...(turns.get(name) ?? []), { id: finding.id, ...said }]);
    }
    if (finding.attempts.length > 0) files[`consensus/fix-${finding.id}.json`] = json(fixOf(finding));
  }
  for (const [name, positions] of turns) files[name] = json({ positions });
  return files;
}
