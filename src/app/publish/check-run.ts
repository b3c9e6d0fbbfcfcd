import { canResume, hasEnded, type RunRecord } from "../../core/run-record.ts";
import type { CheckIdentity, CheckState } from "../../github/checks.ts";
import { hasStatus } from "../../github/fault.ts";
import type { PullRequest } from "../../github/pulls.ts";
import { checkRun } from "../../report/markdown/check-run.ts";
import type { Pass } from "./pass.ts";

const CHECK_NAME = "Orchestrate";
/** What a press sends as `requested_action.identifier`. The check run's `external_id` is the run's id. */
export const BUTTONS = { resume: "resume", rerun: "rerun" } as const;

const RESUME = { label: "Resume", description: "Go on from the first unfinished stage", identifier: BUTTONS.resume };
const RERUN = { label: "Re-run", description: "Start this run again", identifier: BUTTONS.rerun };

/** Written when a head appears and when it is done with. Progress is left to the status comment. */
export async function ensureCheckRun(pass: Pass, pull: PullRequest): Promise<void> {
  const { record, repo, state } = pass;
  const commit = commitToCheck(record) ?? (hasEnded(record.status) ? state.openCheck : undefined);
  if (commit === undefined) return;
  if (state.openCheck !== undefined && state.openCheck !== commit) await supersede(pass, state.openCheck, commit);
  const ended = hasEnded(record.status);
  if (!ended) {
    // Saved first, so that no crash leaves a check in progress that nobody knows of.
    state.openCheck = commit;
    await pass.save();
  }
  const detailsUrl = pass.extras.runPage ?? pull.url;
  await repo.checks.ensure(identity(record, commit), { ...(ended ? verdict(pass, pull) : underWay()), detailsUrl });
  if (ended) state.openCheck = undefined;
}

function commitToCheck({ status, stages, plan, commits, git, mayCommit }: RunRecord): string | undefined {
  // A run that turns out to answer a question must not replace the verdict that the head already has.
  const planning = plan === undefined && stages.some(({ kind }) => kind === "plan");
  if (status === "queued" || (commits.length === 0 && (stages.length === 0 || planning))) return undefined;
  return git.pushed ?? (mayCommit ? undefined : git.head);
}

function identity(record: RunRecord, commit: string): CheckIdentity {
  return { name: CHECK_NAME, commit, externalId: record.id };
}

function underWay(): CheckState {
  return { title: "Under way", summary: "The status comment on the pull request shows the progress.", actions: [] };
}

function verdict(pass: Pass, pull: PullRequest): CheckState {
  const { conclusion, title, summary } = checkRun(pass.record, pass.view(pull.number));
  return { conclusion, title, summary, actions: canResume(pass.record) ? [RESUME, RERUN] : [RERUN] };
}

async function supersede({ repo, record }: Pass, earlier: string, head: string): Promise<void> {
  const summary = `The run went on with ${head}, and gives no verdict on this commit.`;
  const superseded: CheckState = { conclusion: "neutral", title: "Superseded", summary, actions: [] };
  try {
    await repo.checks.ensure(identity(record, earlier), superseded);
  } catch (error) {
    // After a force-push, the commit may be gone.
    if (!hasStatus(error, 404, 422)) throw error;
  }
}
