import { Fault } from "../../core/fault.ts";
import { hasEnded } from "../../core/run-record.ts";
import { withoutMarker } from "../../github/marker.ts";
import type { PullRequest } from "../../github/pulls.ts";
import { inline } from "../../report/markdown/escape.ts";
import { feedbackReply } from "../../report/markdown/review.ts";
import { statusComment, statusPointer } from "../../report/markdown/status.ts";
import { verdictHeading } from "../../report/markdown/summary.ts";
import { swarmComment } from "../../report/markdown/swarm.ts";
import { uiReviewComment } from "../../report/markdown/ui-review.ts";
import { commentPictures, pictureFileName } from "../../report/pictures.ts";
import { pushFiles } from "../../workspace/side-ref.ts";
import { digest, type PublishAttempt, statusCommentUrl, statusKey, statusThread, viewOn } from "./attempt.ts";

/** GitHub's limit, less the room for a marker. */
export const BODY_CHARACTERS = 65_536 - 150;

interface WantedComment {
  thread: number;
  key: string;
  body: string;
}

export async function ensureStatusComment(attempt: PublishAttempt): Promise<void> {
  const thread = statusThread(attempt);
  const body = withFailures(attempt, statusComment(attempt.record, viewOn(attempt, thread)));
  return ensureComment(attempt, { thread, key: statusKey(attempt.record), body });
}

/** Makes sure that the status comment exists, so that a text that is written before it can link to it. */
export async function reserveStatusComment(attempt: PublishAttempt): Promise<void> {
  if (statusCommentUrl(attempt)) return;
  const [thread, key] = [statusThread(attempt), statusKey(attempt.record)];
  const { id, url } = await attempt.repo.issues.commentOnce(thread, key, verdictHeading(attempt.record));
  attempt.state.comments.push({ thread, key, id, url });
}

/** The run's other threads point to the status comment. If that could not be posted, they show the status themselves. */
export async function ensureStatusPointers(attempt: PublishAttempt): Promise<void> {
  const { record, state, options } = attempt;
  const key = statusKey(record);
  const render = statusCommentUrl(attempt) ? statusPointer : statusComment;
  const earlier = state.comments.filter((comment) => comment.key === key).map((comment) => comment.thread);
  for (const thread of new Set([options.thread, ...earlier])) {
    if (thread === statusThread(attempt)) continue;
    await ensureComment(attempt, { thread, key, body: withFailures(attempt, render(record, viewOn(attempt, thread))) });
  }
}

/** Keeps one UI review comment and one swarm comment on a thread. The last run with something to show writes them. */
export async function ensureEvidenceComments(attempt: PublishAttempt, thread: number): Promise<void> {
  const renderings = { "ui-review": uiReviewComment, swarm: swarmComment };
  for (const [key, render] of Object.entries(renderings)) {
    const body = render(attempt.record, viewOn(attempt, thread));
    if (body !== undefined) await ensureComment(attempt, { thread, key, body });
  }
}

async function ensureComment({ repo, state }: PublishAttempt, { thread, key, body }: WantedComment): Promise<void> {
  const known = state.comments.find((comment) => comment.thread === thread && comment.key === key);
  const existing = known && (await repo.issues.getComment(known.id));
  let comment = existing?.own ? existing : await repo.issues.commentOnce(thread, key, body);
  if (comment.key !== key || withoutMarker(comment.body) !== withoutMarker(body)) {
    comment =
      (await repo.issues.editComment(comment.id, key, body)) ?? (await repo.issues.commentOnce(thread, key, body));
  }
  const found = { thread, key, id: comment.id, url: comment.url };
  if (known) Object.assign(known, found);
  else state.comments.push(found);
}

/** The verdict must not hide that part of the result never reached GitHub. */
function withFailures(attempt: PublishAttempt, status: string): string {
  if (!hasEnded(attempt.record.status) || attempt.failures.length === 0) return status;
  const lines = attempt.failures.map(({ what, error }) => {
    const cause = error instanceof Fault ? attempt.options.redact(`${error.message} ${error.remedy}`) : "";
    return `> Orchestrate could not ${what}. ${inline(cause.slice(0, 600)) || "The server's log has the cause."}`;
  });
  const detailed = `> [!WARNING]\n${lines.join("\n>\n")}`;
  const fits = status.length + detailed.length + 2 <= BODY_CHARACTERS;
  const warning = fits ? detailed : "> [!WARNING]\n> Part of the result could not be published. See the server's log.";
  return status.replace(/\n\n|$/, (gap) => `\n\n${warning}${gap}`);
}

/** An App cannot attach files to a comment. A ref outside refs/heads starts no CI and is not cloned. */
export async function ensurePictures({ record, repo, state, options, signal }: PublishAttempt): Promise<void> {
  const { github, repository, blobs, workDir, hostEnv } = options;
  const hashes = commentPictures(record).filter((hash) => state.pictures[hash] === undefined);
  if (hashes.length === 0) return;
  const files: Record<string, Buffer> = {};
  for (const hash of hashes) files[pictureFileName(record, hash)] = await blobs.get(hash);
  const { login, email } = await github.identity(repository.installationId);
  const ref = `refs/orchestrate/pictures/${options.issueNumber ?? options.thread}`;
  const { remote } = repo;
  const commit = await pushFiles({ remote, ref, files, workDir, author: { name: login, email }, hostEnv, signal });
  for (const hash of hashes) state.pictures[hash] = commit;
}

const SEPARATOR = "\n\n---\n\n";

/** Each reply goes in its thread. Those that have none, such as the answer to a review's text, share a comment. */
export async function ensureReplies(attempt: PublishAttempt, pull: PullRequest | undefined): Promise<void> {
  const { record, repo, options } = attempt;
  if (record.replies.length === 0) return;
  const number = pull?.number ?? options.thread;
  const inline = pull ? await repo.reviews.comments(number) : [];
  // A resumed run that has a new answer posts it, and one that has the same answer does not.
  const keyOf = (body: string): string => `reply:${record.id}:${digest(body)}`;
  const threadless: string[] = [];
  // A reply would claim a change that the branch lacks. It goes out when a resume has pushed its commit.
  const heldBack = record.git.rescue !== undefined && record.git.head !== record.git.pushed;
  for (const reply of record.replies.filter(({ commit }) => !(heldBack && commit))) {
    const body = feedbackReply(reply, viewOn(attempt, number), record.learned);
    const target = inline.find(({ id }) => String(id) === reply.id);
    if (target) await repo.reviews.replyOnce(number, target.inReplyTo ?? target.id, keyOf(body), body);
    else if (reply.text !== record.answer) threadless.push(body);
  }
  const together = threadless.join(SEPARATOR);
  for (const body of together.length > BODY_CHARACTERS ? threadless : [together]) {
    if (body) await repo.issues.commentOnce(number, keyOf(body), body);
  }
}
