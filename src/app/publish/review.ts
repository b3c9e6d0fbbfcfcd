import type { Finding } from "../../core/finding.ts";
import { allFindings, hasUnpushedWork } from "../../core/run-record.ts";
import { hasStatus } from "../../github/fault.ts";
import type { PullRequest } from "../../github/pulls.ts";
import type { GitHubRepository } from "../../github/repository.ts";
import type { InlineComment, ReviewThread } from "../../github/reviews.ts";
import { inlineComment, reviewBody } from "../../report/markdown/review.ts";
import { anchorOf } from "./anchors.ts";
import { digest, type PublishAttempt, viewOn } from "./attempt.ts";
import { BODY_CHARACTERS } from "./comments.ts";

const REVIEW_MARK = "review:";

/** One review with the swarm's open findings that no earlier review has raised. With none, there is no review. */
export async function ensureReview(attempt: PublishAttempt, pull: PullRequest): Promise<void> {
  const { record, repo } = attempt;
  if (record.mayCommit && record.pipeline !== "review") return;
  const open = record.stages.flatMap(({ swarm, findings }) =>
    swarm?.phase === "ruled"
      ? findings.filter(({ status }) => status === "open").map((finding) => ({ finding, scanned: swarm.commit }))
      : [],
  );
  if (open.length === 0) return;
  const raised = await raisedBefore(attempt, pull);
  const fresh = open.filter(({ finding }) => !raised.has(digest(finding.key)));
  if (fresh.length === 0) return;

  const patches = await repo.pulls.patches(pull.number);
  const comments = new Map<Finding, InlineComment>();
  for (const { finding, scanned } of fresh) {
    const anchor = anchorOf(finding, patches.get(finding.location.file ?? ""), scanned !== pull.head.sha);
    if (!anchor) continue;
    // Applying a suggestion from which a secret was blanked would commit the blank.
    const suggest = anchor.exact && !finding.after?.includes("[redacted]");
    const body = inlineComment(finding, viewOn(attempt, pull.number), { suggest });
    comments.set(finding, { ...anchor, key: FINDING_MARK + finding.key, body });
  }
  const findings = fresh.map(({ finding }) => finding);
  try {
    await submit(attempt, pull, findings, comments);
  } catch (error) {
    if (!hasStatus(error, 422) || comments.size === 0) throw error;
    await submit(attempt, pull, findings, new Map());
  }
}

/** The key digests of the findings that earlier reviews raised. A thread that the App resolved does not count. */
async function raisedBefore({ repo }: PublishAttempt, pull: PullRequest): Promise<Set<string>> {
  const threads = await findingThreads(repo, pull.number);
  const inline = threads.filter(({ thread }) => !thread.resolved || thread.resolvedBy !== undefined);
  const reviews = (await repo.reviews.list(pull.number)).filter(({ key }) => key?.startsWith(REVIEW_MARK));
  const inBodies = reviews.flatMap(({ key }) => key?.split(".").slice(1) ?? []);
  return new Set([...inline.map(({ key }) => digest(key)), ...inBodies]);
}

async function submit(
  attempt: PublishAttempt,
  pull: PullRequest,
  findings: Finding[],
  comments: Map<Finding, InlineComment>,
): Promise<void> {
  const unanchored = findings.filter((finding) => !comments.has(finding));
  const body = reviewBody(attempt.record, viewOn(attempt, pull.number), { inline: [...comments.keys()], unanchored });
  // Findings in the body have no thread, so the review's own marker lists them.
  const name = REVIEW_MARK + digest([attempt.record.id, ...findings.map(({ key }) => key)].join());
  const listed = unanchored.map(({ key }) => `.${digest(key)}`).join("");
  const key = name + listed.slice(0, Math.max(BODY_CHARACTERS - body.length, 0));
  await attempt.repo.reviews.submitOnce(pull.number, {
    key,
    commit: pull.head.sha,
    body,
    comments: [...comments.values()],
  });
}

/** An inline comment's marker is this, and then the finding's key. */
const FINDING_MARK = "finding:";

/** The threads that this App opened for findings. */
async function findingThreads(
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
