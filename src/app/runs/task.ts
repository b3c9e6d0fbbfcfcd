import { LIMITS } from "../../core/limits.ts";
import type { Task } from "../../core/task.ts";
import { threadRuns } from "../../store/sql/runs.ts";
import type { Thread } from "../../store/sql/threads.ts";
import type { Visit } from "../events/visit.ts";
import { visibleText, withoutInvisibles } from "../text/visible.ts";
import { fetchImages } from "./images.ts";
import type { RunRequest } from "./start.ts";

type Brief = Pick<Task, "title" | "text" | "images">;

/** The task as people wrote it, and notes on what was left out. */
export async function composeTask(
  visit: Visit,
  thread: Thread,
  request: RunRequest,
): Promise<{ task: Task; notes: string[] }> {
  const { sender, text, feedback = [], mayBeTalk } = request;
  const { subject, services } = visit;
  const issue = await issueAsApproved(visit, thread);
  const brief = issue ?? {
    title: withoutInvisibles(subject.title).trim(),
    text: visibleText(subject.body),
    images: [],
  };
  const { comments, notes } = await writersComments(visit);
  const instructions = text ? [text] : [];
  const said = feedback.flatMap((piece) => piece.messages.map((message) => message.text));
  const email =
    sender.id === undefined ? undefined : services.github.noReplyAddress({ id: sender.id, login: sender.login });
  const task = {
    title: brief.title,
    text: [brief.text, ...comments].filter(Boolean).join("\n\n---\n\n"),
    instructions,
    requester: { name: sender.login, email },
    images: await fetchImages(visit, thread.id, [...instructions, ...said, brief.text, ...comments], brief.images),
    feedback,
    mayBeTalk,
    failedChecks: [],
  };
  return { task, notes };
}

/**
 * On the App's pull request, the task is the issue as it read when a writer last started a run there. Its author, who
 * may be anyone, can have edited it since.
 */
async function issueAsApproved({ subject, services }: Visit, thread: Thread): Promise<Brief | undefined> {
  if (subject.number === thread.number) return undefined;
  const runs = await threadRuns(services.database, thread.id);
  return runs.findLast((run) => run.origin.number === thread.number)?.record.task;
}

async function writersComments(visit: Visit): Promise<{ comments: string[]; notes: string[] }> {
  const comments: string[] = [];
  let room: number = LIMITS.taskCommentCharacters;
  let cut = 0;
  for (const { author, body } of (await visit.repo.issues.comments(visit.subject.number)).reverse()) {
    const text = visibleText(body);
    const isOnlyCommand = /^\s*\/orchestrate(?![\w-])/i.test(text);
    if (!text || isOnlyCommand || !author || author.isBot || !(await visit.canWrite(author.login))) continue;
    if (text.length > room) cut++;
    else {
      room -= text.length;
      comments.unshift(`Comment by ${author.login}:\n\n${text}`);
    }
  }
  const limit = LIMITS.taskCommentCharacters.toLocaleString("en");
  return {
    comments,
    notes: cut > 0 ? [`The task leaves out ${cut} of the comments: it holds ${limit} characters of them.`] : [],
  };
}
