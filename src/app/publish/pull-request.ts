import type { RunRecord } from "../../core/run-record.ts";
import { withoutMarker } from "../../github/marker.ts";
import type { PullRequest, PullRequestText } from "../../github/pulls.ts";
import { pullRequestBody, pullRequestTitle } from "../../report/markdown/pull-request.ts";
import { digest, type PublishAttempt, viewOn } from "./attempt.ts";

/** The success of these pipelines says nothing about whether the work itself is finished. */
const MAINTENANCE_PIPELINES = ["review", "update", "ci"];

export function needsPullRequest({ git, commits, status }: RunRecord): boolean {
  return git.pushed !== undefined && git.pushed !== git.base && commits.length > 0 && status !== "unchanged";
}

export async function ensurePullRequest(attempt: PublishAttempt): Promise<PullRequest | undefined> {
  const { repo, record, state, options } = attempt;
  const number = state.pull?.number ?? options.pullNumber;
  if (number === undefined && !needsPullRequest(record)) return undefined;
  const pull = number === undefined ? await findOrOpen(attempt) : await repo.pulls.get(number);
  if (!pull) return undefined;
  const openedByRun = state.pull?.openedByRun || isDescribedBy(pull, record);
  state.pull = { number: pull.number, url: pull.url, openedByRun };
  return pull;
}

async function findOrOpen(attempt: PublishAttempt): Promise<PullRequest> {
  const { repo, record } = attempt;
  const { branch, baseBranch } = record.git;
  const earlier = await repo.pulls.forBranch(branch);
  // A pull request that this run opened and a person closed is not opened again.
  const existing = earlier.find(({ state }) => state === "open") ?? earlier.find((pull) => isDescribedBy(pull, record));
  return existing ?? repo.pulls.openOnce(branch, baseBranch, description(attempt));
}

/** Only the run that wrote a description updates it, and only while no person has edited it. */
export async function ensureDescription(attempt: PublishAttempt, pull: PullRequest): Promise<void> {
  const untouched = pull.key === keyOf(attempt.record, pull.body);
  const { key, body } = description(attempt);
  if (untouched && pull.key !== key) await attempt.repo.pulls.describe(pull.number, key, body);
}

export async function ensureReady({ repo, record, state, options }: PublishAttempt, pull: PullRequest): Promise<void> {
  if (record.status !== "success" || !record.mayCommit || !pull.own || !pull.draft) return;
  // A small follow-up skips the reviews, and leaves open whatever kept the pull request a draft.
  const smallFollowUp = record.plan?.size === "trivial" && options.thread === pull.number;
  const coversTheWork = !smallFollowUp && !MAINTENANCE_PIPELINES.includes(record.pipeline);
  if (state.pull?.openedByRun || coversTheWork) await repo.pulls.markReady(pull);
}

function description(attempt: PublishAttempt): PullRequestText {
  const view = viewOn(attempt, attempt.options.thread);
  const body = pullRequestBody(attempt.record, { ...view, links: { ...view.links, pullRequest: undefined } });
  return { key: keyOf(attempt.record, body), title: pullRequestTitle(attempt.record), body };
}

/** The description's key holds a digest of its text, which reveals a person's edit. */
function keyOf(record: RunRecord, body: string): string {
  return `description:${record.id}:${digest(withoutMarker(body))}`;
}

function isDescribedBy(pull: PullRequest, record: RunRecord): boolean {
  return pull.key?.startsWith(`description:${record.id}:`) === true;
}

/** GitHub takes at most 15 reviewers on a pull request. */
const MOST_REVIEWERS = 15;

export async function ensureReviewers(
  { repo, record, state, options }: PublishAttempt,
  pull: PullRequest,
): Promise<void> {
  const names = unique(reviewersOf(record, pull, options.requester)).slice(0, MOST_REVIEWERS);
  const isAuthor = (name: string): boolean => name.toLowerCase() === pull.author?.login.toLowerCase();
  const possible = names.filter((name) => !isAuthor(name));
  const refused = await repo.pulls.requestReviewers(pull.number, possible);
  const reviewRequested = possible.filter((name) => !refused.includes(name));
  // The author already follows the pull request, and is mentioned only when nobody else is asked.
  const mentions = reviewRequested.length > 0 ? refused : names;
  if (state.ending) Object.assign(state.ending, { reviewRequested, mentions });
}

function reviewersOf(record: RunRecord, pull: PullRequest, requester: string | undefined): string[] {
  const { configured, owners } = record.reviewers;
  if (!record.mayCommit) return [];
  if (record.status === "success") return pull.own || record.commits.length > 0 ? configured : [];
  if (record.status !== "partial") return [];
  const person = requester === undefined || requester.endsWith("[bot]") ? [] : [requester];
  return [configured, owners].find((names) => names.length > 0) ?? person;
}

function unique(names: string[]): string[] {
  return [...new Map(names.map((name) => [name.toLowerCase(), name])).values()];
}
