import type { Feedback } from "../../core/task.ts";
import type { Review, ReviewComment } from "../../github/reviews.ts";
import type { Written } from "../../github/scope.ts";
import { answerOutcome } from "../runs/admit.ts";
import { lastRun, resumeLast } from "../runs/resume.ts";
import { startRun } from "../runs/start.ts";
import type { Command } from "../text/command.ts";
import { findCommandLine, isCourtesy } from "../text/command-line.ts";
import { visibleText } from "../text/visible.ts";
import type { EventContext } from "./context.ts";
import { acknowledge, authorise } from "./context.ts";
import type { EventOf, Person } from "./event.ts";
import { executeCommand, readCommand } from "./on-command.ts";

/** A review's body or one of its inline comments. */
interface Remark {
  written: Review | ReviewComment;
  /** The remark's inline thread, up to and including the remark. */
  thread: ReviewComment[];
  /** True if the remark is meant for the App even without a command. */
  addressed: boolean;
  /** True if the remark's review requests changes. */
  requestsChanges: boolean;
  command?: Command;
}

/** Starts one follow-up run for a whole review. GitHub also wraps a single reply in a review. */
export async function onReview(context: EventContext, { sender, subject, reviewId }: EventOf<"review">): Promise<void> {
  const remarks = await readRemarks(context, reviewId);
  const hasCommand = remarks.some(({ written }) => findCommandLine(written.body));
  if (!hasCommand && !remarks.some((remark) => remark.addressed)) return;
  if (!(hasCommand ? await authorise(context, sender) : await context.canWrite(sender.login))) return;
  for (const remark of remarks) {
    const line = findCommandLine(remark.written.body);
    remark.command = line && (await readCommand(context, line));
  }
  const first = remarks.find((remark) => remark.thread.length > 0 && (remark.addressed || remark.command));
  const mayBeTalk = !hasCommand && !remarks.some((remark) => remark.requestsChanges);
  const isLikelyTalk = mayBeTalk && first !== undefined && followsAnotherPerson(first);
  if (!isLikelyTalk)
    await acknowledge(context, first ? { reviewComment: first.written.id } : { issue: subject.number });

  const wanted = remarks.filter(({ command, addressed }) => (command ? command.kind === "task" : addressed));
  for (const { command, written } of remarks) {
    if (command && command.kind !== "task")
      await executeCommand({ ...context, key: `${context.key}:${written.id}` }, sender, command);
  }
  if (wanted.length > 0) await followUp(context, sender, wanted, { mayBeTalk, isLikelyTalk });
}

async function followUp(
  context: EventContext,
  sender: Person,
  wanted: readonly Remark[],
  { mayBeTalk, isLikelyTalk }: { mayBeTalk: boolean; isLikelyTalk: boolean },
): Promise<void> {
  const tasks = wanted.flatMap(({ command }) => (command?.kind === "task" ? [command] : []));
  const isBare = ({ command, thread }: Remark): boolean =>
    command?.kind === "task" && !command.text && thread.length === 0;
  const feedback = await feedbackOf(
    context,
    wanted.filter((remark) => !isBare(remark)),
  );
  const budgetUsd = tasks.find((task) => task.budgetUsd !== undefined)?.budgetUsd;
  const last = lastRun(await context.services.threads.runs((await context.thread()).id));
  if (last?.record.status === "waiting" && feedback.length > 0 && !isLikelyTalk) {
    // The waiting run needs exactly this answer, and a second run would leave it waiting for ever.
    return answerOutcome(
      context,
      await resumeLast(context, { budgetUsd, text: feedback.map(asInstruction).join("\n\n") }),
    );
  }
  const pipeline = feedback.length > 0 ? "feature" : "polish";
  const outcome = await startRun(context, { pipeline, sender, cause: "review", feedback, mayBeTalk, budgetUsd });
  if (!(mayBeTalk && outcome.kind === "queued")) await answerOutcome(context, outcome);
}

function followsAnotherPerson({ written, thread }: Remark): boolean {
  const previous = thread.at(-2);
  return previous !== undefined && !previous.own && previous.author?.login !== written.author?.login;
}

function asInstruction({ file, line, messages }: Feedback): string {
  const place = file ? `On ${file}${line ? `:${line}` : ""}: ` : "";
  return `${place}${messages.at(-1)?.text ?? ""}`;
}

async function readRemarks(context: EventContext, reviewId: number): Promise<Remark[]> {
  const { repo, subject } = context;
  const review = (await repo.reviews.list(subject.number)).find(({ id }) => id === reviewId);
  if (!review) return [];
  if (review.state === "PENDING") throw new Error("GitHub does not show the review as submitted yet.");
  const all = await repo.reviews.comments(subject.number);
  const pull = await context.pull();
  // The App cannot push to a fork, so comments on a fork's pull request are meant for its author.
  const listens =
    pull?.state === "open" && !pull.fromFork && (review.state === "COMMENTED" || review.state === "CHANGES_REQUESTED");
  const own = listens && pull.own;
  const requestsChanges = review.state === "CHANGES_REQUESTED";
  const inline: Remark[] = [];
  for (const written of all.filter((comment) => comment.reviewId === reviewId)) {
    const root = written.inReplyTo ?? written.id;
    const thread = all.filter(({ id, inReplyTo }) => (inReplyTo ?? id) === root && id <= written.id);
    const isOurs = written.inReplyTo === undefined ? own : listens && thread.some((comment) => comment.own);
    const addressed =
      isOurs && !isCourtesy(visibleText(written.body)) && !(await addressesSomeoneElse(context, written, thread));
    inline.push({ written, thread, requestsChanges, addressed });
  }
  const hasNewThreads = inline.some(({ thread, addressed }) => addressed && thread.length === 1);
  const addressed = own && (requestsChanges || hasNewThreads);
  return visibleText(review.body) ? [{ written: review, thread: [], requestsChanges, addressed }, ...inline] : inline;
}

/** Code begins with `@` too, as in `@ts-ignore`, so the name has to be that of a person in the thread or of a writer. */
async function addressesSomeoneElse(
  context: EventContext,
  { body }: Written,
  thread: readonly ReviewComment[],
): Promise<boolean> {
  const name = /^\s*@([\w-]+)(?![\w/-])/.exec(body)?.[1]?.toLowerCase();
  if (name === undefined || name === "orchestrate") return false;
  return thread.some(({ author }) => author?.login.toLowerCase() === name) || context.canWrite(name);
}

async function feedbackOf(context: EventContext, remarks: readonly Remark[]): Promise<Feedback[]> {
  const byId = new Map<string, Feedback>();
  for (const { written, thread } of remarks) {
    const [root] = thread;
    const messages: Feedback["messages"] = [];
    for (const { author, own, body } of root ? thread : [written]) {
      const counts = own || (author && !author.isBot && (await context.canWrite(author.login)));
      const text = counts ? visibleText(body) : "(Left out: its author has no write access.)";
      messages.push({ author: author?.login ?? "ghost", text });
    }
    const id = root ? String(root.id) : `review-${written.id}`;
    byId.set(id, { id, file: root?.path, line: root?.line, diffHunk: root?.diffHunk, messages });
  }
  return [...byId.values()];
}
