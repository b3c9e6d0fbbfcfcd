import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { isTransient } from "../../github/fault.ts";
import type { PullRequest } from "../../github/pulls.ts";
import type { GitHubRepository } from "../../github/repository.ts";
import type { PublisherOptions } from "./attempt.ts";
import { type Failure, ONCE, PublishAttempt, type PublishState, parseState } from "./attempt.ts";
import { ensureCheckRun } from "./check-run.ts";
import {
  ensureEvidenceComments,
  ensurePictures,
  ensureReplies,
  ensureStatusComment,
  ensureStatusCopies,
} from "./comments.ts";
import { resolveFixedThreads } from "./finding-threads.ts";
import {
  ensureDescription,
  ensurePullRequest,
  ensureReady,
  ensureReviewers,
  needsPullRequest,
} from "./pull-request.ts";
import { ensureReview } from "./review.ts";

/** `milestone`: the run or a stage began or ended. `push`: the branch moved, and a stage's end will follow. */
export type Occasion = "milestone" | "push" | "progress";

/** Publishes one run's pull request, comments and check run, in the right order. */
export class Publication {
  readonly #options: PublisherOptions;
  readonly #signal: AbortSignal;
  readonly #repo: GitHubRepository;
  #state: PublishState | undefined;
  #saved = "";
  #reportedPull: number | undefined;

  constructor(options: PublisherOptions, signal: AbortSignal) {
    this.#options = options;
    this.#signal = signal;
    this.#repo = options.github.repository(options.repository, { signal, beforeWrite: options.guard });
    this.#reportedPull = options.pullNumber;
  }

  async publish(record: RunRecord, occasion: Occasion): Promise<void> {
    if (staysSilent(record)) return;
    const options = this.#options;
    const state = await this.#load();
    const save = (): Promise<void> => this.#save(state);
    const extras = (await options.extras?.()) ?? {};
    const attempt = new PublishAttempt({
      record,
      state,
      save,
      extras,
      options,
      repo: this.#repo,
      signal: this.#signal,
    });
    const hadPull = state.pull !== undefined;

    const pull = await attempt.step("open the pull request", () => ensurePullRequest(attempt));
    if (pull) await attempt.step("record the pull request", () => this.#report(pull.number));
    const showsProgress = occasion !== "push" || !hadPull;
    if (showsProgress) await publishEvidence(attempt, pull);
    if (hasEnded(record.status)) await publishEnding(attempt, pull);
    if (pull) await attempt.step("set the check run", () => ensureCheckRun(attempt, pull));
    // The status comment goes last, so that everything it links to already exists.
    if (occasion === "milestone" || (pull && !hadPull)) {
      await attempt.step("post the status on the pull request", () => ensureStatusCopies(attempt));
    }
    if (showsProgress) await attempt.step("post the status", () => ensureStatusComment(attempt));
    await save();
    throwFirst(attempt.failures);
  }

  async #load(): Promise<PublishState> {
    if (!this.#state) {
      this.#state = parseState(await this.#options.loadState());
      this.#saved = JSON.stringify(this.#state);
    }
    return this.#state;
  }

  async #save(state: PublishState): Promise<void> {
    const text = JSON.stringify(state);
    if (text === this.#saved) return;
    await this.#options.guard();
    await this.#options.saveState(JSON.parse(text));
    this.#saved = text;
  }

  async #report(number: number): Promise<void> {
    if (this.#reportedPull === number) return;
    await this.#options.onPullRequest(number);
    this.#reportedPull = number;
  }
}

/** A review comment may be mere discussion between people. Publish nothing until the planner finds a request in it. */
function staysSilent({ task, wasTalk, status, stages }: RunRecord): boolean {
  if (!task.mayBeTalk || wasTalk) return wasTalk === true;
  const isJudged = stages.length > 0 && stages.every((stage) => stage.kind !== "plan" || stage.status === "passed");
  // A merge often cancels the run of a last remark, so stay silent then. Show a failure, since a request may be lost.
  return !isJudged && (!hasEnded(status) || status === "cancelled");
}

async function publishEvidence(attempt: PublishAttempt, pull: PullRequest | undefined): Promise<void> {
  const { record, options } = attempt;
  await attempt.step("publish the pictures", () => ensurePictures(attempt));
  const staysWithoutPull = hasEnded(record.status) && !needsPullRequest(record) && options.pullNumber === undefined;
  const thread = pull?.number ?? (staysWithoutPull ? options.thread : undefined);
  if (thread !== undefined)
    await attempt.step("post the reviews' comments", () => ensureEvidenceComments(attempt, thread));
}

async function publishEnding(attempt: PublishAttempt, pull: PullRequest | undefined): Promise<void> {
  // Without the pull request that holds their threads, replies would land in the wrong place.
  if (pull || attempt.options.pullNumber === undefined)
    await attempt.stepOnce(ONCE.replies, () => ensureReplies(attempt, pull));
  if (pull?.state !== "open") return;
  await attempt.step("update the description", () => ensureDescription(attempt, pull));
  await attempt.stepOnce(ONCE.review, () => ensureReview(attempt, pull));
  await attempt.stepOnce(ONCE.resolveThreads, () => resolveFixedThreads(attempt, pull));
  await attempt.stepOnce(ONCE.markReady, () => ensureReady(attempt, pull));
  await attempt.stepOnce(ONCE.reviewers, () => ensureReviewers(attempt, pull));
}

/** Throws a transient error first, so that the caller retries. */
function throwFirst(failures: Failure[]): void {
  const failure = failures.find(({ error }) => isTransient(error)) ?? failures[0];
  if (failure) throw failure.error;
}
