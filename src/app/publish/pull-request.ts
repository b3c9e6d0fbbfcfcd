import { canResume, hasEnded, type RunRecord, wasReviewed } from "../../core/run-record.ts";
import { withoutMarker } from "../../github/marker.ts";
import type { PullRequest, PullRequestText } from "../../github/pulls.ts";
import { pullRequestBody, pullRequestTitle, withLaterVerdict } from "../../report/markdown/pull-request.ts";
import { digest, type PublishAttempt, viewOn } from "./attempt.ts";
import { reserveStatusComment } from "./comments.ts";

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

/** A description is only updated while no person has edited it, and a later run only adds its verdict on top. */
export async function ensureDescription(attempt: PublishAttempt, pull: PullRequest): Promise<void> {
  const { record, repo } = attempt;
  const [, author, written] = /^description:(.*):(\w+)$/.exec(pull.key ?? "") ?? [];
  const text = withoutMarker(pull.body);
  // Descriptions of the first release have ticks of their own.
  if (author === undefined || ![digest(unticked(text)), digest(text)].includes(written ?? "")) return;
  const isOwn = author === record.id;
  const outdatesIt = record.commits.length > 0 || wasReviewed(record) || record.status === "partial";
  if (!isOwn && !(hasEnded(record.status) && outdatesIt)) return;
  if (canResume(record) || !isOwn) await reserveStatusComment(attempt);
  const body = isOwn ? description(attempt).body : withLaterVerdict(text, record, viewOn(attempt, pull.number));
  const key = keyOf(author, body);
  if (pull.key !== key) await repo.pulls.describe(pull.number, key, withTicksOf(text, body));
  attempt.isDescribed = isOwn;
}

const TICK = /^(\s*- )\[[xX]\]/gm;

/** The template's boxes are for a person, so ticking one does not count as an edit. */
function unticked(body: string): string {
  return body.replaceAll(TICK, "$1[ ]");
}

function withTicksOf(current: string, body: string): string {
  const ticked = new Map(
    current.split("\n").flatMap((line) => (unticked(line) === line ? [] : [[unticked(line), line] as const])),
  );
  return body.replaceAll(/^.*$/gm, (line) => ticked.get(line) ?? line);
}

export async function ensureReady({ repo, record, state, options }: PublishAttempt, pull: PullRequest): Promise<void> {
  if (record.status !== "success" || !record.mayCommit || !pull.own || !pull.draft) return;
  // A small follow-up skips the reviews, and leaves open whatever kept the pull request a draft.
  const smallFollowUp = record.plan?.size === "trivial" && options.thread === pull.number;
  const coversTheWork = !smallFollowUp && !MAINTENANCE_PIPELINES.includes(record.pipeline);
  if (state.pull?.openedByRun || coversTheWork) await repo.pulls.markReady(pull);
}

function description(attempt: PublishAttempt): PullRequestText {
  const body = pullRequestBody(attempt.record, viewOn(attempt, attempt.options.thread));
  return { key: keyOf(attempt.record.id, body), title: pullRequestTitle(attempt.record), body };
}

/** The description's key holds a digest of its text, which reveals a person's edit. */
function keyOf(runId: string, body: string): string {
  return `description:${runId}:${digest(unticked(withoutMarker(body)))}`;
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
