import { basename, join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { openBlockingFindings, type RunRecord } from "../../core/run-record.ts";
import { count, present, usd } from "../../report/format.ts";
import { runJson } from "../../report/json.ts";
import { terminalSummary } from "../../report/terminal.ts";
import { problems } from "../../report/verdict.ts";
import type { RunView } from "../../report/view.ts";
import type { RunFolder } from "../../store/folder/runs.ts";
import type { Project } from "./project.ts";
import { writeReport } from "./report-file.ts";

export interface LocalOptions {
  budget?: number;
  json?: boolean;
}

const VIEW: RunView = { commands: "local", links: {} };

function printJson(document: object): void {
  process.stdout.write(`${JSON.stringify(document, null, 2)}\n`);
}

/** A run that failed before it had any stage, as on a wrong pipeline name, is a wrong use and needs no report. */
export function failureToStart(record: RunRecord): Fault | undefined {
  const [problem] = record.status === "failed" && record.stages.length === 0 ? problems(record, VIEW) : [];
  if (!problem) return undefined;
  const remedy = problem.remedy ?? "Put that right, then try again.";
  return new Fault(problem.code, problem.message, remedy, { log: problem.log });
}

/** Writes the report, prints the result and gives the exit status. */
export async function reportResult(
  record: RunRecord,
  project: Project,
  folder: RunFolder,
  options: LocalOptions,
): Promise<number> {
  const report = await writeReport(record, folder.blobs, join(folder.path, "report"), {
    ...VIEW,
    origin: { repository: basename(project.root) },
  });
  const branch = (await project.clone.tip(record.git.branch)) ? record.git.branch : null;
  if (options.json) printJson({ ...runJson(record), branch, report });
  else {
    const size = `${count(record.commits.length, "commit")}, ${count(record.files.length, "file")} changed`;
    const facts = present([
      record.mayCommit && branch && `Branch  ${branch} (${size})`,
      `Cost    ${usd(record.costUsd)}`,
      `Report  ${report}`,
    ]);
    process.stdout.write(`\n${terminalSummary(record, VIEW)}\n\n${facts.join("\n")}\n`);
  }
  if (record.status === "failed" || record.status === "cancelled") return 1;
  return record.status === "success" && openBlockingFindings(record).length === 0 ? 0 : 2;
}
