import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { isTransient } from "../../github/fault.ts";
import type { PullRequest } from "../../github/pulls.ts";
import type { GitHubRepository } from "../../github/repository.ts";
import { ensureCheckRun } from "./check-run.ts";
import { ensureEvidenceComments, ensureStatusComment, ensureStatusCopies } from "./comments.ts";
import { resolveFixedThreads } from "./finding-threads.ts";
import type { PublisherOptions } from "./options.ts";
import { type Failure, Pass } from "./pass.ts";
import { ensurePictures } from "./pictures.ts";
import { ensureDescription, ensurePullRequest, ensureReady, needsPullRequest } from "./pull-request.ts";
import { ensureReplies } from "./replies.ts";
import { ensureReview } from "./review.ts";
import { ensureReviewers } from "./reviewers.ts";
import { type PublishState, parseState } from "./state.ts";

/** `milestone`: the run or a stage began or ended. `push`: the branch moved, and a stage's end will follow. */
export type Occasion = "milestone" | "push" | "progress";

/** What is published for one run, and in which order. */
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
    const pass = new Pass({ record, state, save, extras, options, repo: this.#repo, signal: this.#signal });
    const hadPull = state.pull !== undefined;

    const pull = await pass.attempt("open the pull request", () => ensurePullRequest(pass));
    if (pull) await pass.attempt("record the pull request", () => this.#report(pull.number));
    const showsProgress = occasion !== "push" || !hadPull;
    if (showsProgress) await publishEvidence(pass, pull);
    if (hasEnded(record.status)) await publishEnding(pass, pull);
    if (pull) await pass.attempt("set the check run", () => ensureCheckRun(pass, pull));
    // The verdict goes last, so that whoever reads it finds everything that it speaks of.
    if (occasion === "milestone" || (pull && !hadPull)) {
      await pass.attempt("post the status on the pull request", () => ensureStatusCopies(pass));
    }
    if (showsProgress) await pass.attempt("post the status", () => ensureStatusComment(pass));
    await save();
    throwFirst(pass.failures);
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

/** What may be talk between people gets nothing until the planner has found a request in it. */
function staysSilent({ task, wasTalk, status, stages }: RunRecord): boolean {
  if (!task.mayBeTalk || wasTalk) return wasTalk === true;
  const isJudged = stages.length > 0 && stages.every((stage) => stage.kind !== "plan" || stage.status === "passed");
  // A last word before merging is common, and the merge cancels its run. A failure is shown, since a request may be lost.
  return !isJudged && (!hasEnded(status) || status === "cancelled");
}

async function publishEvidence(pass: Pass, pull: PullRequest | undefined): Promise<void> {
  const { record, options } = pass;
  await pass.attempt("publish the pictures", () => ensurePictures(pass));
  const staysWithoutPull = hasEnded(record.status) && !needsPullRequest(record) && options.pullNumber === undefined;
  const thread = pull?.number ?? (staysWithoutPull ? options.thread : undefined);
  if (thread !== undefined)
    await pass.attempt("post the reviews' comments", () => ensureEvidenceComments(pass, thread));
}

async function publishEnding(pass: Pass, pull: PullRequest | undefined): Promise<void> {
  // Without the pull request that holds their threads, replies would land in the wrong place.
  if (pull || pass.options.pullNumber === undefined)
    await pass.once("answer the feedback", () => ensureReplies(pass, pull));
  if (pull?.state !== "open") return;
  await pass.attempt("update the description", () => ensureDescription(pass, pull));
  await pass.once("post the review", () => ensureReview(pass, pull));
  await pass.once("resolve the fixed threads", () => resolveFixedThreads(pass, pull));
  await pass.once("mark the pull request ready", () => ensureReady(pass, pull));
  await pass.once("request a review", () => ensureReviewers(pass, pull));
}

/** One that may pass comes first, since it tells the caller that another try is worth it. */
function throwFirst(failures: Failure[]): void {
  const failure = failures.find(({ error }) => isTransient(error)) ?? failures[0];
  if (failure) throw failure.error;
}
