import { allFindings, type RunRecord } from "../../core/run-record.ts";
import { severityAmounts } from "../finding-facts.ts";
import { count, present, tally } from "../format.ts";
import { latestCommands } from "../stage-facts.ts";
import { type CriterionRow, criteriaToTry, criterionRows, rowTally } from "./criteria.ts";
import { gaps } from "./gaps.ts";
import { type Line, line, strong } from "./line.ts";
import { lookHereFirst } from "./look-first.ts";
import { countedTests, opinions, resultsOfCode } from "./results.ts";

/** What a reviewer needs in order to decide. The pull request, the run page and the terminal all open with it. */
export interface Summary {
  /** The counts, such as "3 criteria proved · 12 tests passed · 2 major faults found and fixed". */
  headline: string;
  /** The unproved criteria that a person has to try. */
  toTry: Line[];
  rows: CriterionRow[];
  /** Only those that have a line. */
  sections: { title: string; lines: Line[] }[];
}

export function summaryOf(record: RunRecord): Summary {
  // A run that changed nothing has only its answer to give.
  const isUnchanged = record.status === "unchanged";
  const rows = isUnchanged ? [] : criterionRows(record);
  const notChecked = gaps(record);
  const { passed, failed } = countedTests(record);
  const waived = allFindings(record).filter(({ status }) => status === "waived").length;
  const headline = present([
    rowTally(rows),
    tally({ passed, failed }, "test"),
    fixedFaults(record),
    waived && `${count(waived, "finding")} waived`,
    notChecked.length && `${count(notChecked.length, "gap")} in the checks`,
  ]).join(" · ");
  const toTry = criteriaToTry(record).map(
    ({ id, text, reason }) =>
      line`${strong(id)} is built; a person has to check this: “${text.replace(/\.$/, "")}”. ${reason}`,
  );
  const sections = [
    { title: "Not checked", lines: notChecked },
    { title: `Checked by code${isAllOnHead(record) ? ", on the last commit" : ""}`, lines: resultsOfCode(record) },
    { title: "A model's opinion", lines: opinions(record) },
    { title: "Look here first", lines: lookHereFirst(record) },
  ];
  return {
    headline: isUnchanged ? "" : headline,
    toTry,
    rows,
    sections: sections.filter(({ lines }) => lines.length > 0),
  };
}

function isAllOnHead(record: RunRecord): boolean {
  const pictured = record.stages.findLast(({ screenshots }) => screenshots.length > 0)?.screenshots.slice(-1) ?? [];
  const checks = [...latestCommands(record), ...pictured];
  return checks.length > 0 && checks.every(({ commit }) => commit === record.git.head);
}

function fixedFaults(record: RunRecord): string {
  const fixed = allFindings(record).filter(({ status }) => status === "fixed");
  const noun = fixed.length === 1 ? "fault" : "faults";
  return fixed.length > 0
    ? `${new Intl.ListFormat("en-GB").format(severityAmounts(fixed))} ${noun} found and fixed`
    : "";
}
