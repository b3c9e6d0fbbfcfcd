import { Fault } from "../../core/fault.ts";
import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { withoutMarker } from "../../github/marker.ts";
import type { PullRequest } from "../../github/pulls.ts";
import { statusComment } from "../../report/markdown/status.ts";
import { swarmComment } from "../../report/markdown/swarm.ts";
import { inline } from "../../report/markdown/text.ts";
import { uiReviewComment } from "../../report/markdown/ui-review.ts";
import type { Pass } from "./pass.ts";

/** GitHub's limit, less the room for a marker. */
export const BODY_CHARACTERS = 65_536 - 150;

interface WantedComment {
  /** Its name in the publisher's state. */
  slot: string;
  thread: number;
  key: string;
  body: string;
}

export function ensureStatusComment(pass: Pass): Promise<void> {
  const { record, options } = pass;
  const body = statusText(pass, record, options.thread);
  return ensureComment(pass, { slot: "status", thread: options.thread, key: `status:${record.id}`, body });
}

/** For a run that was asked for on an issue. The copy changes only between stages, so it leaves out their activity. */
export function ensureStatusCopy(pass: Pass, pull: PullRequest): Promise<void> {
  const record = { ...pass.record, stages: pass.record.stages.map((stage) => ({ ...stage, activity: undefined })) };
  const body = statusText(pass, record, pull.number);
  return ensureComment(pass, { slot: "status-copy", thread: pull.number, key: `status:${record.id}`, body });
}

/** A thread has one of each, whichever run last had something to show. */
export async function ensureEvidenceComments(pass: Pass, thread: number): Promise<void> {
  const renderings = { "ui-review": uiReviewComment, swarm: swarmComment };
  for (const [key, render] of Object.entries(renderings)) {
    const body = render(pass.record, pass.view(thread));
    if (body !== undefined) await ensureComment(pass, { slot: key, thread, key, body });
  }
}

async function ensureComment({ repo, state }: Pass, { slot, thread, key, body }: WantedComment): Promise<void> {
  const known = state.comments[slot];
  const onThread = known !== undefined && known.url.includes(`/${thread}#`);
  const existing = onThread ? await repo.issues.getComment(known.id) : undefined;
  let comment = existing?.own ? existing : await repo.issues.commentOnce(thread, key, body);
  if (comment.key !== key || withoutMarker(comment.body) !== withoutMarker(body)) {
    comment =
      (await repo.issues.editComment(comment.id, key, body)) ?? (await repo.issues.commentOnce(thread, key, body));
  }
  state.comments[slot] = { id: comment.id, url: comment.url };
}

/** The verdict must not hide that part of the result never reached GitHub. */
function statusText(pass: Pass, record: RunRecord, thread: number): string {
  const status = statusComment(record, pass.view(thread));
  if (!hasEnded(record.status) || pass.failures.length === 0) return status;
  const lines = pass.failures.map(({ what, error }) => {
    const cause = error instanceof Fault ? pass.options.redact(`${error.message} ${error.remedy}`) : "";
    return `> Orchestrate could not ${what}. ${inline(cause.slice(0, 600)) || "The server's log has the cause."}`;
  });
  const detailed = `> [!WARNING]\n${lines.join("\n>\n")}`;
  const fits = status.length + detailed.length + 2 <= BODY_CHARACTERS;
  const warning = fits ? detailed : "> [!WARNING]\n> Part of the result could not be published. See the server's log.";
  return status.replace(/\n\n|$/, (gap) => `\n\n${warning}${gap}`);
}
