import { Fault } from "../../core/fault.ts";
import { type Resumption, resumeRun } from "../../core/resume.ts";
import { canResume, hasEnded, type RunRecord } from "../../core/run-record.ts";
import { attempt } from "../local/attempt.ts";
import { failureToStart, type LocalOptions, reportResult } from "../local/outcome.ts";
import { openProject, type Project } from "../local/project.ts";

const START_ONE = 'Start one with `orchestrate run "<task>"` or `orchestrate review`.';

export async function run(words: string[], options: LocalOptions, env: NodeJS.ProcessEnv): Promise<number> {
  const project = await openProject(process.cwd(), env);
  const last = await project.runs.latest();
  if (!last) throw new Fault("nothing-to-resume", "This repository has no run to resume.", START_ONE);
  const folder = await project.runs.take(last.id);
  try {
    // The run's earlier process may have saved once more before it released the folder.
    const saved = (await project.runs.load(last.id)) ?? last;
    const record = continued(saved, { text: words.join(" ").trim() || undefined, budgetUsd: options.budget });
    await refuseCheckedOutBranch(record, project);
    const ended = await attempt(record, project, folder, undefined);
    const failure = failureToStart(ended);
    if (failure) throw failure;
    return await reportResult(ended, project, folder, options);
  } finally {
    await folder.release();
  }
}

function continued(saved: RunRecord, { text, budgetUsd }: Resumption): RunRecord {
  if (!hasEnded(saved.status)) {
    // The run's process was killed. The pipeline recovers such a record as it is.
    const instructions = text ? [...saved.task.instructions, text] : saved.task.instructions;
    return { ...saved, budgetUsd: budgetUsd ?? saved.budgetUsd, task: { ...saved.task, instructions } };
  }
  if (!canResume(saved)) {
    throw new Fault("nothing-to-resume", `The last run is finished (${saved.status}).`, START_ONE);
  }
  const waiting = saved.status === "waiting";
  if (waiting && saved.questions.length > 0 && !text) {
    const message = `The planner is waiting for answers: ${saved.questions.join(" ")}`;
    throw new Fault("answers-needed", message, 'Give them with `orchestrate resume "<your answers>"`.');
  }
  return resumeRun(saved, { text, budgetUsd, approve: waiting && !text });
}

/** Moving a branch under its working tree would show there as changes that nobody made. */
async function refuseCheckedOutBranch({ mayCommit, git }: RunRecord, { clone }: Project): Promise<void> {
  const tree = mayCommit && (await clone.checkedOutIn(git.branch));
  if (!tree) return;
  const message = `The run's branch ${git.branch} is checked out in ${tree}, and a run never changes a working tree.`;
  throw new Fault("branch-checked-out", message, "Commit there, leave it with `git switch --detach`, then resume.");
}
