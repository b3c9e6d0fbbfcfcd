import type { Finding } from "../../src/core/finding.ts";
import type { RunRecord } from "../../src/core/run-record.ts";
import type { Site } from "./change.ts";

/** A finding this many lines from the bug still points at it. */
const SLACK = 1;

/** Three stops of one review. The two debates start from the same scan. */
export interface Trial {
  /** None for a clean change. */
  sites: Site[];
  scanned: RunRecord;
  debated: RunRecord;
  reproduced: RunRecord;
}

export interface Score {
  setup: string;
  reported: number;
  right: number;
  bugs: number;
  found: number;
  /** Clean changes on which something was reported. */
  falseAlarms: number;
  clean: number;
  costUsd: number;
}

const kept = (finding: Finding): boolean => finding.status === "open";

const SETUPS: [name: string, stop: Exclude<keyof Trial, "sites">, reports: (finding: Finding) => boolean][] = [
  ["scanners alone", "scanned", kept],
  ["with debate", "debated", kept],
  ["with reproductions", "reproduced", kept],
  ["  proved only", "reproduced", (finding) => finding.debate?.label === "proved"],
];

export function pointsAt({ location }: Finding, sites: readonly Site[]): boolean {
  const { file, line = 0, endLine = line } = location;
  return sites.some((site) => site.file === file && line <= site.endLine + SLACK && endLine >= site.line - SLACK);
}

export function score(trials: readonly Trial[]): Score[] {
  return SETUPS.map(([setup, stop, reports]) => {
    const total: Score = { setup, reported: 0, right: 0, bugs: 0, found: 0, falseAlarms: 0, clean: 0, costUsd: 0 };
    for (const { sites, [stop]: record } of trials) {
      const findings = record.stages.flatMap((stage) => stage.findings).filter(reports);
      const right = findings.filter((finding) => pointsAt(finding, sites)).length;
      total.reported += findings.length;
      total.right += right;
      total[sites.length > 0 ? "bugs" : "clean"] += 1;
      total.found += Number(right > 0);
      total.falseAlarms += Number(sites.length === 0 && findings.length > 0);
      total.costUsd += record.costUsd;
    }
    return total;
  });
}

function share(part: number, whole: number): string {
  return whole === 0 ? "n/a" : `${Math.round((100 * part) / whole)}% (${part}/${whole})`;
}

export function scoreTable(scores: readonly Score[]): string {
  const rows = scores.map((row) => [
    row.setup,
    share(row.right, row.reported),
    share(row.found, row.bugs),
    share(row.falseAlarms, row.clean),
    `$${row.costUsd.toFixed(2)}`,
  ]);
  return [["", "precision", "recall", "false alarms", "cost"], ...rows]
    .map((cells) =>
      cells
        .map((cell, column) => cell.padEnd(column === 0 ? 21 : 15))
        .join("")
        .trimEnd(),
    )
    .join("\n");
}
