import { join } from "node:path";
import { Fault } from "../../core/fault.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { RunHost } from "../../pipeline/host.ts";
import { createProgress, type Progress } from "../../report/progress.ts";
import { removeFolder } from "../../sandbox/programs.ts";
import type { RunFolder } from "../../store/folder/runs.ts";
import { NAMELESS_AUTHOR } from "../../workspace/local.ts";
import { addMergedChecks } from "./memory.ts";
import { failureToStart, type LocalOptions, reportResult } from "./outcome.ts";
import { localName, type Project, unseenWork } from "./project.ts";
import { watchForStop } from "./stop-signal.ts";

/** Executes a new run and gives the exit status. With `branchFrom`, its branch starts at that commit. */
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
    return await reportResult(ended, project, folder, options);
  } finally {
    await folder.release();
    // Remove a run that never started, or it would hide the run before it from `resume`.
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
  await addMergedChecks(project).catch((error: unknown) => {
    if (!(error instanceof Fault)) throw error;
    process.stderr.write(`The standing checks were not updated. ${error.message}\n`);
  });
  if (branchFrom && !(await clone.tip(branch))) await clone.createBranch(branch, branchFrom);
  const ended = await execute(record, project, folder);
  // A branch that got no commit is clutter, unless a resumed run will need it as its starting point.
  const isOver = ended.status === "success" || ended.status === "unchanged" || failureToStart(ended);
  if (branchFrom && isOver) await clone.removeBranchAt(branch, branchFrom);
  return ended;
}

/** Runs the record to its end, with progress on standard error. */
async function execute(record: RunRecord, project: Project, folder: RunFolder): Promise<RunRecord> {
  const { operator, root } = project;
  const runDir = join(folder.path, "work");
  // An attempt that was killed has left its checkout behind.
  await removeFolder(runDir);
  const progress = showProgress(operator.hostEnv);
  const stop = watchForStop(operator.runTimeLimitMs, () =>
    progress.say("Stopping and saving the run. Press Ctrl-C again to quit at once."),
  );
  let live = record;
  const host: RunHost = {
    operator,
    repositoryName: localName(root),
    trusted: true,
    remote: { url: root },
    author: project.identity ?? NAMELESS_AUTHOR,
    cacheDir: project.runs.cacheDir,
    runDir,
    blobs: folder.blobs,
    ledger: folder.ledger,
    async save(saved: RunRecord): Promise<void> {
      await folder.save(saved);
      // What is saved can be an older copy, which would make the display step back.
      progress.update(live);
    },
    progress(current: RunRecord): void {
      live = current;
      progress.update(live);
    },
    signal: stop.signal,
  };
  try {
    await folder.save(record);
    // The pipeline takes a while to load, which a wrong use should not wait for.
    const { executeRun } = await import("../../pipeline/execute.ts");
    return await executeRun(record, host);
  } finally {
    stop.close();
    progress.stop();
  }
}

function showProgress(env: Project["operator"]["hostEnv"]): Progress {
  const stream = process.stderr;
  // A terminal that has been closed must not keep the run from being saved.
  stream.on("error", () => {});
  const live = Boolean(stream.isTTY) && env.TERM !== "dumb";
  return createProgress({ stream, live, colour: live && !env.NO_COLOR });
}
