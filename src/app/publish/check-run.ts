import { canResume, hasEnded, type RunRecord } from "../../core/run-record.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import { CHECK_NAME, type CheckIdentity, type CheckState } from "../../github/checks.ts";
import { hasStatus } from "../../github/fault.ts";
import type { PullRequest } from "../../github/pulls.ts";
import { checkRun } from "../../report/markdown/check-run.ts";
import type { PublishAttempt } from "./attempt.ts";
import { viewOn } from "./attempt.ts";

/** The values that a button sends as `requested_action.identifier`. The check run's `external_id` is the run's id. */
export const BUTTONS = { resume: "resume", rerun: "rerun" } as const;

const RESUME = { label: "Resume", description: "Go on from the first unfinished stage", identifier: BUTTONS.resume };
const RERUN = { label: "Re-run", description: "Start this run again", identifier: BUTTONS.rerun };

/** Writes the check run when a new head appears and when the run ends. The status comment shows the progress. */
export async function ensureCheckRun(attempt: PublishAttempt, pull: PullRequest): Promise<void> {
  const { record, repo, state } = attempt;
  const commit = commitToCheck(record) ?? (hasEnded(record.status) ? state.openCheck : undefined);
  if (commit === undefined) return;
  if (state.openCheck !== undefined && state.openCheck !== commit) await supersede(attempt, state.openCheck, commit);
  const ended = hasEnded(record.status);
  if (!ended) {
    // Save the commit first, so that a crash cannot leave an unrecorded check in progress.
    state.openCheck = commit;
    await attempt.save();
  }
  const detailsUrl = attempt.extras.runPage ?? pull.url;
  await repo.checks.ensure(identity(record, commit), { ...(ended ? verdict(attempt, pull) : underWay()), detailsUrl });
  if (ended) state.openCheck = undefined;
}

function commitToCheck({ status, stages, plan, commits, git, mayCommit }: RunRecord): string | undefined {
  // A run that turns out to answer a question must not replace the verdict that the head already has.
  const planning = plan === undefined && stages.some(({ kind }) => factsOf(kind).plans);
  if (status === "queued" || (commits.length === 0 && (stages.length === 0 || planning))) return undefined;
  return git.pushed ?? (mayCommit ? undefined : git.head);
}

function identity(record: RunRecord, commit: string): CheckIdentity {
  return { name: CHECK_NAME, commit, externalId: record.id };
}

function underWay(): CheckState {
  return { title: "Under way", summary: "The status comment on the pull request shows the progress.", actions: [] };
}

function verdict(attempt: PublishAttempt, pull: PullRequest): CheckState {
  const shown = checkRun(attempt.record, viewOn(attempt, pull.number));
  const buttons = canResume(attempt.record) ? [RESUME, RERUN] : [RERUN];
  return { ...shown, actions: attempt.options.hasButtons === false ? [] : buttons };
}

async function supersede({ repo, record }: PublishAttempt, earlier: string, head: string): Promise<void> {
  const summary = `The run went on with ${head}, and gives no verdict on this commit.`;
  const superseded: CheckState = { conclusion: "neutral", title: "Superseded", summary, actions: [] };
  try {
    await repo.checks.ensure(identity(record, earlier), superseded);
  } catch (error) {
    // After a force-push, the commit may be gone.
    if (!hasStatus(error, 404, 422)) throw error;
  }
}
