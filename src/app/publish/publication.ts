import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { factsOf } from "../../core/stage-kinds.ts";
import { isTransient } from "../../github/fault.ts";
import type { PullRequest } from "../../github/pulls.ts";
import { type PublishAttempt, type PublisherOptions, type PublishState, parseState } from "./attempt.ts";
import { ensureCheckRun } from "./check-run.ts";
import {
  ensureEvidenceComments,
  ensurePictures,
  ensureReplies,
  ensureStatusComment,
  ensureStatusPointers,
  reserveStatusComment,
} from "./comments.ts";
import {
  ensureDescription,
  ensurePullRequest,
  ensureReady,
  ensureReviewers,
  needsPullRequest,
} from "./pull-request.ts";
import { ensureReview, resolveFixedThreads } from "./review.ts";

/** `milestone`: the run or a stage began or ended. `push`: the branch moved, and a stage's end will follow. */
export type Occasion = "milestone" | "push" | "progress";

/** The steps that run once for an ending. These strings are stored in `ending.done`, so they must never change. */
const ONCE = {
  replies: "answer the feedback",
  review: "post the review",
  resolveThreads: "resolve the fixed threads",
  markReady: "mark the pull request ready",
  reviewers: "request a review",
} as const;

const DESCRIBE = "update the description";
const POST_STATUS = "post the status";

/** Gives the function that publishes one run's pull request, comments and check run, in the right order. */
export function createPublication(
  options: PublisherOptions,
  signal: AbortSignal,
): (record: RunRecord, occasion: Occasion) => Promise<void> {
  const repo = options.github.repository(options.repository, { signal, beforeWrite: options.guard });
  let state: PublishState | undefined;
  let saved: string | undefined;
  let reportedPull = options.pullNumber;

  async function save(): Promise<void> {
    const text = JSON.stringify(state);
    if (text === saved) return;
    await options.guard();
    await options.saveState(JSON.parse(text));
    saved = text;
  }

  async function report(number: number): Promise<void> {
    if (reportedPull !== number) await options.onPullRequest(number);
    reportedPull = number;
  }

  return async (record, occasion) => {
    if (staysSilent(record)) return;
    state ??= parseState(await options.loadState());
    saved ??= JSON.stringify(state);
    const extras = (await options.extras?.()) ?? {};
    const attempt: PublishAttempt = { record, state, save, extras, options, repo, signal, failures: [] };
    const hadPull = state.pull !== undefined;
    // A resumed run ends more than once, so each ending has a key of its own.
    const key = `${record.status}:${record.endedAt}`;
    if (!hasEnded(record.status)) state.ending = undefined;
    else if (state.ending?.key !== key) state.ending = { key, done: [], reviewRequested: [], mentions: [] };

    const pull = await step(attempt, "open the pull request", ensurePullRequest);
    if (pull) await step(attempt, "record the pull request", () => report(pull.number));
    const showsProgress = occasion !== "push" || !hadPull;
    if (showsProgress) await publishEvidence(attempt, pull);
    if (hasEnded(record.status)) await publishEnding(attempt, pull);
    else if (pull?.state === "open") await step(attempt, DESCRIBE, () => ensureDescription(attempt, pull));
    // A run that begins and ends between two attempts has no status comment yet for its check to link to.
    if (pull && hasEnded(record.status) && !attempt.isDescribed) await step(attempt, POST_STATUS, reserveStatusComment);
    if (pull) await step(attempt, "set the check run", () => ensureCheckRun(attempt, pull));
    // The status comment goes last, so that everything it links to already exists.
    if (showsProgress) await step(attempt, POST_STATUS, ensureStatusComment);
    if (occasion === "milestone" || (pull && !hadPull)) await step(attempt, "link to the status", ensureStatusPointers);
    await save();
    // Throw a transient error first, so that the caller retries.
    const failure = attempt.failures.find(({ error }) => isTransient(error)) ?? attempt.failures[0];
    if (failure) throw failure.error;
  };
}

type Step<T> = (attempt: PublishAttempt) => Promise<T>;

/** Runs one step. If it fails, the failure is noted and the result is undefined. */
function step<T>(attempt: PublishAttempt, what: string, work: Step<T>): Promise<T | undefined> {
  return work(attempt).catch((error: unknown) => {
    attempt.signal.throwIfAborted();
    attempt.failures.push({ what, error });
    return undefined;
  });
}

/** Runs a step unless it has already succeeded for this ending. */
async function stepOnce(attempt: PublishAttempt, what: string, work: Step<void>): Promise<void> {
  const done = attempt.state.ending?.done;
  if (done && !done.includes(what)) await step(attempt, what, () => work(attempt).then(() => done.push(what)));
}

/** A review comment may be mere discussion between people. Publish nothing until the planner finds a request in it. */
function staysSilent({ task, wasTalk, status, stages }: RunRecord): boolean {
  if (!task.mayBeTalk || wasTalk) return wasTalk === true;
  const isJudged =
    stages.length > 0 && stages.every((stage) => !factsOf(stage.kind).plans || stage.status === "passed");
  // A merge often cancels the run of a last remark, so stay silent then. Show a failure, since a request may be lost.
  return !isJudged && (!hasEnded(status) || status === "cancelled");
}

async function publishEvidence(attempt: PublishAttempt, pull: PullRequest | undefined): Promise<void> {
  const { record, options } = attempt;
  await step(attempt, "publish the pictures", () => ensurePictures(attempt));
  const staysWithoutPull = hasEnded(record.status) && !needsPullRequest(record) && options.pullNumber === undefined;
  const thread = pull?.number ?? (staysWithoutPull ? options.thread : undefined);
  if (thread !== undefined)
    await step(attempt, "post the reviews' comments", () => ensureEvidenceComments(attempt, thread));
}

async function publishEnding(attempt: PublishAttempt, pull: PullRequest | undefined): Promise<void> {
  // Without the pull request that holds their threads, replies would land in the wrong place.
  if (pull || attempt.options.pullNumber === undefined)
    await stepOnce(attempt, ONCE.replies, () => ensureReplies(attempt, pull));
  if (pull?.state !== "open") return;
  await step(attempt, DESCRIBE, () => ensureDescription(attempt, pull));
  await stepOnce(attempt, ONCE.review, () => ensureReview(attempt, pull));
  await stepOnce(attempt, ONCE.resolveThreads, () => resolveFixedThreads(attempt, pull));
  await stepOnce(attempt, ONCE.markReady, () => ensureReady(attempt, pull));
  await stepOnce(attempt, ONCE.reviewers, () => ensureReviewers(attempt, pull));
}
