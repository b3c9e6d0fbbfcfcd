import type { RunRecord } from "../../core/run-record.ts";
import { withoutMarker } from "../../github/marker.ts";
import type { PullRequest, PullRequestText } from "../../github/pulls.ts";
import { pullRequestBody, pullRequestTitle } from "../../report/markdown/pull-request.ts";
import type { Pass } from "./pass.ts";
import { digest } from "./state.ts";

/** Their success says nothing about whether the work itself is finished. */
const MAINTENANCE_PIPELINES = ["review", "update", "ci"];

export function needsPullRequest({ git, commits, status }: RunRecord): boolean {
  return git.pushed !== undefined && git.pushed !== git.base && commits.length > 0 && status !== "unchanged";
}

export async function ensurePullRequest(pass: Pass): Promise<PullRequest | undefined> {
  const { repo, record, state, options } = pass;
  const number = state.pull?.number ?? options.pullNumber;
  if (number === undefined && !needsPullRequest(record)) return undefined;
  const pull = number === undefined ? await findOrOpen(pass) : await repo.pulls.get(number);
  if (!pull) return undefined;
  const openedByRun = state.pull?.openedByRun || isDescribedBy(pull, record);
  state.pull = { number: pull.number, url: pull.url, openedByRun };
  return pull;
}

async function findOrOpen(pass: Pass): Promise<PullRequest> {
  const { repo, record } = pass;
  const { branch, baseBranch } = record.git;
  const earlier = await repo.pulls.forBranch(branch);
  // One that this run opened and a person closed is not opened again.
  const existing = earlier.find(({ state }) => state === "open") ?? earlier.find((pull) => isDescribedBy(pull, record));
  return existing ?? repo.pulls.openOnce(branch, baseBranch, description(pass));
}

/** Only the run that wrote a description updates it, and only while no person has edited it. */
export async function ensureDescription(pass: Pass, pull: PullRequest): Promise<void> {
  const untouched = pull.key === keyOf(pass.record, pull.body);
  const { key, body } = description(pass);
  if (untouched && pull.key !== key) await pass.repo.pulls.describe(pull.number, key, body);
}

export async function ensureReady({ repo, record, state, options }: Pass, pull: PullRequest): Promise<void> {
  if (record.status !== "success" || !record.mayCommit || !pull.own || !pull.draft) return;
  // A small follow-up skips the reviews, and leaves open whatever kept the pull request a draft.
  const smallFollowUp = record.plan?.size === "trivial" && options.thread === pull.number;
  const coversTheWork = !smallFollowUp && !MAINTENANCE_PIPELINES.includes(record.pipeline);
  if (state.pull?.openedByRun || coversTheWork) await repo.pulls.markReady(pull);
}

function description(pass: Pass): PullRequestText {
  const view = pass.view(pass.options.thread);
  const body = pullRequestBody(pass.record, { ...view, links: { ...view.links, pullRequest: undefined } });
  return { key: keyOf(pass.record, body), title: pullRequestTitle(pass.record), body };
}

/** The marker holds a digest of the text that it ends, which is how a person's edit shows. */
function keyOf(record: RunRecord, body: string): string {
  return `description:${record.id}:${digest(withoutMarker(body))}`;
}

function isDescribedBy(pull: PullRequest, record: RunRecord): boolean {
  return pull.key?.startsWith(`description:${record.id}:`) === true;
}
