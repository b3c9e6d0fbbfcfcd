import { allFindings, hasUnpushedWork } from "../../core/run-record.ts";
import type { PullRequest } from "../../github/pulls.ts";
import type { GitHubRepository } from "../../github/repository.ts";
import type { ReviewThread } from "../../github/reviews.ts";
import type { PublishAttempt } from "./attempt.ts";

/** An inline comment's marker is this, and then the finding's key. */
export const FINDING_MARK = "finding:";

/** The threads that this App opened for findings. */
export async function findingThreads(
  repo: GitHubRepository,
  pullNumber: number,
): Promise<{ key: string; thread: ReviewThread }[]> {
  return (await repo.reviews.threads(pullNumber)).flatMap((thread) => {
    const marker = thread.comments[0]?.key;
    return marker?.startsWith(FINDING_MARK) ? [{ key: marker.slice(FINDING_MARK.length), thread }] : [];
  });
}

/** Findings whose thread a writer resolved. An outside author can resolve threads too, but that waives nothing. */
export async function resolvedByPeople(
  repo: GitHubRepository,
  pullNumber: number,
): Promise<{ key: string; by: string }[]> {
  const threads = await findingThreads(repo, pullNumber);
  const resolved = threads.flatMap(({ key, thread }) => (thread.resolvedBy ? [{ key, by: thread.resolvedBy }] : []));
  const writers = new Set<string>();
  for (const login of new Set(resolved.map(({ by }) => by))) {
    if (await repo.canWrite(login)) writers.add(login);
  }
  return resolved.filter(({ by }) => writers.has(by));
}

export async function resolveFixedThreads({ repo, record }: PublishAttempt, pull: PullRequest): Promise<void> {
  const findings = [...record.earlierFindings, ...allFindings(record)];
  // For a finding that is in both lists, this run's status counts.
  const statuses = new Map(findings.map(({ key, status }) => [key, status]));
  if (hasUnpushedWork(record) || ![...statuses.values()].includes("fixed")) return;
  for (const { key, thread } of await findingThreads(repo, pull.number)) {
    if (!thread.resolved && statuses.get(key) === "fixed") await repo.reviews.resolve(thread);
  }
}
