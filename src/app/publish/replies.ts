import type { PullRequest } from "../../github/pulls.ts";
import { feedbackReply } from "../../report/markdown/review.ts";
import { BODY_CHARACTERS } from "./comments.ts";
import type { Pass } from "./pass.ts";
import { digest } from "./state.ts";

const SEPARATOR = "\n\n---\n\n";

/** Each reply goes in its thread. Those that have none, such as the answer to a review's text, share a comment. */
export async function ensureReplies(pass: Pass, pull: PullRequest | undefined): Promise<void> {
  const { record, repo, options } = pass;
  if (record.replies.length === 0) return;
  const number = pull?.number ?? options.thread;
  const inline = pull ? await repo.reviews.comments(number) : [];
  // A resumed run that has a new answer posts it, and one that has the same answer does not.
  const keyOf = (body: string): string => `reply:${record.id}:${digest(body)}`;
  const threadless: string[] = [];
  // A reply would claim a change that the branch lacks. It goes out when a resume has pushed its commit.
  const heldBack = record.git.rescue !== undefined && record.git.head !== record.git.pushed;
  for (const reply of record.replies.filter(({ commit }) => !(heldBack && commit))) {
    const body = feedbackReply(reply, pass.view(number));
    const target = inline.find(({ id }) => String(id) === reply.id);
    if (target) await repo.reviews.replyOnce(number, target.inReplyTo ?? target.id, keyOf(body), body);
    else if (reply.text !== record.answer) threadless.push(body);
  }
  const together = threadless.join(SEPARATOR);
  for (const body of together.length > BODY_CHARACTERS ? threadless : [together]) {
    if (body) await repo.issues.commentOnce(number, keyOf(body), body);
  }
}
