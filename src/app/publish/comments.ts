import { Fault } from "../../core/fault.ts";
import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import { withoutMarker } from "../../github/marker.ts";
import { inline } from "../../report/markdown/escape.ts";
import { statusComment } from "../../report/markdown/status.ts";
import { swarmComment } from "../../report/markdown/swarm.ts";
import { uiReviewComment } from "../../report/markdown/ui-review.ts";
import type { Pass } from "./pass.ts";

/** GitHub's limit, less the room for a marker. */
export const BODY_CHARACTERS = 65_536 - 150;

interface WantedComment {
  thread: number;
  key: string;
  body: string;
}

export function ensureStatusComment(pass: Pass): Promise<void> {
  const { record, options } = pass;
  const body = statusText(pass, record, options.thread);
  return ensureComment(pass, { thread: options.thread, key: `status:${record.id}`, body });
}

/** The pull request shows the status too, and so does a thread where the run was asked for before a resume. */
export async function ensureStatusCopies(pass: Pass): Promise<void> {
  const { state, options } = pass;
  const key = `status:${pass.record.id}`;
  // A copy changes only between stages, so it leaves out what they are doing.
  const record = { ...pass.record, stages: pass.record.stages.map((stage) => ({ ...stage, activity: undefined })) };
  const earlier = state.comments.filter((comment) => comment.key === key).map((comment) => comment.thread);
  for (const thread of new Set([state.pull?.number, ...earlier])) {
    if (thread === undefined || thread === options.thread) continue;
    await ensureComment(pass, { thread, key, body: statusText(pass, record, thread) });
  }
}

/** A thread has one of each, whichever run last had something to show. */
export async function ensureEvidenceComments(pass: Pass, thread: number): Promise<void> {
  const renderings = { "ui-review": uiReviewComment, swarm: swarmComment };
  for (const [key, render] of Object.entries(renderings)) {
    const body = render(pass.record, pass.view(thread));
    if (body !== undefined) await ensureComment(pass, { thread, key, body });
  }
}

async function ensureComment({ repo, state }: Pass, { thread, key, body }: WantedComment): Promise<void> {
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
