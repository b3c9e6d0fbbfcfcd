import type { RunRecord } from "../../core/run-record.ts";
import type { PullRequest } from "../../github/pulls.ts";
import type { Pass } from "./pass.ts";

/** GitHub takes at most 15 reviewers on a pull request. */
const MOST_REVIEWERS = 15;

export async function ensureReviewers({ repo, record, state, options }: Pass, pull: PullRequest): Promise<void> {
  const names = unique(reviewersOf(record, pull, options.requester)).slice(0, MOST_REVIEWERS);
  const isAuthor = (name: string): boolean => name.toLowerCase() === pull.author?.login.toLowerCase();
  const possible = names.filter((name) => !isAuthor(name));
  const refused = await repo.pulls.requestReviewers(pull.number, possible);
  const reviewRequested = possible.filter((name) => !refused.includes(name));
  // The author already follows the pull request, and is called on only when nobody else is.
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
