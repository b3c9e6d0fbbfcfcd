import { LIMITS } from "../../core/limits.ts";
import type { Feedback, Task } from "../../core/task.ts";
import type { Origin, StoredRun, Thread } from "../../store/thread-store.ts";
import type { EventContext } from "../events/context.ts";
import { visibleText, withoutInvisibles } from "../text/visible.ts";
import { addAttachments } from "./attachments.ts";

export interface RunRequest {
  pipeline: string;
  /** Who asked. A sender without an id is not credited as co-author. */
  sender: { login: string; id?: number };
  cause: Origin["cause"];
  label?: string;
  /** Findings are reported, and nothing is committed. */
  reportOnly?: boolean;
  text?: string;
  feedback?: Feedback[];
  mayBeTalk?: boolean;
  budgetUsd?: number;
  /** A ready-made task, used instead of the thread's text. */
  task?: Task;
  parent?: Pick<StoredRun, "lineage">;
}

type Brief = Pick<Task, "title" | "text" | "images" | "files">;

/** The task as people wrote it, and notes on what was left out. */
export async function composeTask(
  context: EventContext,
  thread: Thread,
  request: RunRequest,
): Promise<{ task: Task; notes: string[] }> {
  const { sender, text, feedback = [], mayBeTalk } = request;
  const { subject, services } = context;
  const issue = await issueAsApproved(context, thread);
  const brief: Brief = issue ?? {
    title: withoutInvisibles(subject.title).trim(),
    text: visibleText(subject.body),
    images: [],
  };
  const { comments, notes } = await writersComments(context);
  const instructions = text ? [text] : [];
  const said = feedback.flatMap((piece) => piece.messages.map((message) => message.text));
  const email =
    sender.id === undefined ? undefined : services.github.noReplyAddress({ id: sender.id, login: sender.login });
  const task = {
    title: brief.title,
    text: [brief.text, ...comments].filter(Boolean).join("\n\n---\n\n"),
    instructions,
    requester: { name: sender.login, email },
    ...(await addAttachments(context, thread.id, [...instructions, ...said, brief.text, ...comments], brief)),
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
async function issueAsApproved({ subject, services }: EventContext, thread: Thread): Promise<Brief | undefined> {
  if (subject.number === thread.number) return undefined;
  const runs = await services.threads.runs(thread.id);
  return runs.findLast((run) => run.origin.number === thread.number)?.record.task;
}

async function writersComments(context: EventContext): Promise<{ comments: string[]; notes: string[] }> {
  const comments: string[] = [];
  let room: number = LIMITS.taskCommentCharacters;
  let cut = 0;
  for (const { author, body } of (await context.repo.issues.comments(context.subject.number)).reverse()) {
    const text = visibleText(body);
    const isOnlyCommand = /^\s*\/orchestrate(?![\w-])/i.test(text);
    if (!text || isOnlyCommand || !author || author.isBot || !(await context.canWrite(author.login))) continue;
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
