import type { RunRecord } from "../../core/run-record.ts";
import { removeFolder } from "../../sandbox/programs.ts";
import type { RunFolder } from "../../store/folder/runs.ts";
import { carryOut } from "./carry-out.ts";
import { conclude, failureToStart, type LocalOptions } from "./outcome.ts";
import { type Project, unseenWork } from "./project.ts";

/** Carries out a new run and gives the exit status. With `branchFrom`, its branch starts at that commit. */
export async function startRun(
  record: RunRecord,
  project: Project,
  options: LocalOptions & { branchFrom?: string },
): Promise<number> {
  const folder = await project.runs.take(record.id);
  let neverStarted = false;
  try {
    const ended = await attempt(record, project, folder, options.branchFrom);
    const failure = failureToStart(ended);
    neverStarted = failure !== undefined;
    if (failure) throw failure;
    return await conclude(ended, project, folder, options);
  } finally {
    await folder.release();
    // It would otherwise be the last run, and hide the one before it from `resume`.
    if (neverStarted) await removeFolder(folder.path);
  }
}

export async function attempt(
  record: RunRecord,
  project: Project,
  folder: RunFolder,
  branchFrom: string | undefined,
): Promise<RunRecord> {
  const { clone } = project;
  const { branch } = record.git;
  for (const note of await unseenWork(project)) process.stderr.write(`${note}\n`);
  if (branchFrom && !(await clone.tip(branch))) await clone.createBranch(branch, branchFrom);
  const ended = await carryOut(record, project, folder);
  // A branch that got no commit is clutter, unless a resumed run will need it as its starting point.
  const isOver = ended.status === "success" || ended.status === "unchanged" || failureToStart(ended);
  if (branchFrom && isOver) await clone.removeBranchAt(branch, branchFrom);
  return ended;
}
