import { renderPrompt } from "../config/prompts.ts";
import { sha256 } from "../core/digest.ts";
import { Fault } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";
import type { CallBlock, Reply, UserBlock } from "../model/request.ts";
import { blocksOf, imagesIn, measureTokens } from "../model/size.ts";
import type { AgentTask } from "./agent.ts";
import { answerCalls } from "./calls.ts";
import { notice, textBlock, textIn } from "./content.ts";
import { appendReply, type Conversation, nextContext } from "./conversation.ts";
import { agentFault } from "./endings.ts";
import type { Session } from "./session.ts";
import { SUBMIT, type Submission } from "./tools/submit.ts";

/** Each call reserves budget for its `max_tokens`, so the value starts low and doubles when a reply is cut off. */
const FIRST_MAX_TOKENS = { read: 16_000, write: 32_000 };
const CUT_OFFS = 3;
const LAST_TURNS = 3;

interface Progress {
  maxTokens: number;
  cutOffs: number;
  compactions: number;
  /** The API said that the context is full, whatever we measured. */
  overflowed: boolean;
  askedToFinish: boolean;
  /** Turns in a row that ended in prose. */
  proseTurns: number;
  /** Turns in a row in which no new call succeeded. */
  idleTurns: number;
  /** Digests of the calls that have succeeded. */
  calls: Set<string>;
}

/** The conversation loop: ask the model, run its calls, and repeat until it submits a valid answer. */
export async function converse<Answer>(
  session: Session,
  task: AgentTask<Answer>,
  submission: Submission<Answer>,
): Promise<Answer> {
  const progress: Progress = {
    maxTokens: FIRST_MAX_TOKENS[task.access],
    ...{ cutOffs: 0, compactions: 0, proseTurns: 0, idleTurns: 0, calls: new Set() },
    ...{ overflowed: false, askedToFinish: false },
  };
  for (let left: number = task.access === "write" ? Infinity : LIMITS.turns; left > 0; left--) {
    await compactIfNeeded(session, task, progress);
    checkLimits(session, progress, left);
    for (const text of (await task.news?.()) ?? []) session.tell(notice("steered", { text }));
    progress.idleTurns += 1;

    const reply = await session.deadline.timeReply(() => nextReply(session, progress));
    if (!reply) continue;
    appendReply(session.conversation, reply);
    for (const block of reply.content) if (block.type === "text") session.transcript.text(block.text);

    const calls = reply.content.filter((block) => block.type === "tool_use");
    const refusedBefore = submission.problems.length;
    if (calls.length > 0) recordProgress(progress, await answerCalls(session, calls, toolSignal(session, progress)));
    else if (reply.stopReason === "pause_turn") session.tell(notice("paused"));
    else {
      progress.proseTurns += 1;
      session.tell(notice("noAnswer"));
    }
    // Refused answers add up only while the agent does nothing new between them.
    if (progress.idleTurns === 0) submission.problems.splice(0, refusedBefore);
    if (submission.accepted) return submission.accepted.answer;
    if (Math.max(submission.problems.length, progress.proseTurns) > LIMITS.answerRetries) {
      const problem = calls.some(({ name }) => name === SUBMIT) ? submission.problems.at(-1) : undefined;
      throw agentFault("agent-no-answer", session.name, problem ?? "it ended its turn without calling submit");
    }
  }
  throw agentFault("agent-turn-limit", session.name, `the limit is ${LIMITS.turns}`);
}

/** Warns the agent when a limit is near, and stops one that makes no progress. */
function checkLimits(session: Session, progress: Progress, turnsLeft: number): void {
  const idle = progress.idleTurns;
  if (idle === LIMITS.idleTurns) {
    throw agentFault("agent-turn-limit", session.name, `it made no progress in ${idle} turns in a row`);
  }
  if (idle === LIMITS.idleTurns - LAST_TURNS) session.tell(notice("noProgress", { idle, left: LAST_TURNS }));
  if (turnsLeft === LAST_TURNS) session.tell(notice("turnsNearlyUp", { left: turnsLeft }));
  if (session.deadline.nearlyUp.aborted && !progress.askedToFinish) {
    session.tell(notice("timeNearlyUp"));
    progress.askedToFinish = true;
  }
}

/** A call that succeeds for the first time is progress. A new edit also earns the agent its summaries back. */
function recordProgress(progress: Progress, succeeded: readonly CallBlock[]): void {
  progress.proseTurns = 0;
  for (const { name, input } of succeeded) {
    const digest = sha256(JSON.stringify([name, input]));
    if (progress.calls.has(digest)) continue;
    progress.calls.add(digest);
    progress.idleTurns = 0;
    if (name === "write" || name === "edit") progress.compactions = 0;
  }
}

/** Asks the model for its next reply. Returns undefined when the reply is unusable and the turn must be repeated. */
async function nextReply(session: Session, progress: Progress): Promise<Reply | undefined> {
  const reply = await session.send(session.conversation, { maxTokens: progress.maxTokens }).catch((error: unknown) => {
    if (error instanceof Fault && error.code === "context-full") return undefined;
    throw error;
  });
  if (!reply || reply.stopReason === "model_context_window_exceeded") {
    progress.overflowed = true;
    return undefined;
  }
  switch (reply.stopReason) {
    case "tool_use":
    case "end_turn":
    case "stop_sequence":
    case "pause_turn":
      progress.cutOffs = 0;
      return reply;
    case "schema_enforcement_failed":
      return { ...reply, content: [] };
    case "max_tokens":
      // A call that was cut off looks whole, minus a field, so none of this reply may run.
      progress.cutOffs += 1;
      if (progress.cutOffs > CUT_OFFS) throw agentFault("agent-cut-off", session.name, `${progress.cutOffs} in a row`);
      if (progress.cutOffs === 2) session.tell(notice("cutOff"));
      progress.maxTokens = Math.min(progress.maxTokens * 2, session.model.maxOutputTokens);
      return undefined;
    case "refusal":
      throw agentFault("agent-refused", session.name, reply.stopDetails);
    default:
      throw agentFault("agent-stopped", session.name, reply.stopReason);
  }
}

async function compactIfNeeded(session: Session, task: AgentTask<unknown>, progress: Progress): Promise<void> {
  if (!progress.overflowed && !(await isNearlyFull(session.conversation, session.model.windowTokens))) return;
  if (session.conversation.messages.length === 0) {
    throw agentFault("context-full", session.name, `its prompt alone is too long for ${session.model.id}`);
  }
  if (progress.compactions === LIMITS.compactions) {
    throw agentFault("context-full", session.name, `after ${LIMITS.compactions} summaries`);
  }
  await compact(session, (await task.changedFiles?.()) ?? []);
  progress.compactions += 1;
  progress.overflowed = false;
  // The agent has to read again what the summary left out.
  progress.calls.clear();
}

/** A slow call is stopped when time is nearly up, or the agent could never be asked for its answer. */
function toolSignal({ deadline }: Session, progress: Progress): AbortSignal {
  return progress.askedToFinish ? deadline.signal : AbortSignal.any([deadline.signal, deadline.nearlyUp]);
}

/** The share of the context window that history may fill. The rest is for a reply or a summary. */
const USABLE_SHARE = 0.7;
const SUMMARY_TOKENS = 16_000;

async function isNearlyFull(conversation: Conversation, windowTokens: number): Promise<boolean> {
  if (conversation.messages.length === 0) return false;
  const context = nextContext(conversation);
  const images = imagesIn(blocksOf(context.messages));
  const imageBytes = images.reduce((sum, image) => sum + image.source.data.length, 0);
  const { likely } = await measureTokens(context);
  return (
    images.length > LIMITS.contextImages ||
    // Text adds a megabyte or two at most, which the limit leaves room for.
    imageBytes > LIMITS.contextBytes - 2 * 1024 * 1024 ||
    likely > Math.min(LIMITS.contextTokens, windowTokens * USABLE_SHARE)
  );
}

/** The pending message is what no longer fits, so the summary is written without it. */
async function summarise(session: Session): Promise<string> {
  const deferred = session.conversation.pending
    .filter((block) => block.type === "tool_result")
    .map((result) => ({ ...result, content: [textBlock(notice("resultDeferred"))] }));
  const asking = { ...session.conversation, pending: [...deferred, textBlock(renderPrompt("agent-summarise"))] };
  for (const textOnly of [false, true]) {
    const reply = await session.send(asking, { maxTokens: SUMMARY_TOKENS, textOnly });
    if (reply.stopReason === "refusal") throw agentFault("agent-refused", session.name, reply.stopDetails);
    if (reply.stopReason !== "tool_use" && textIn(reply.content)) return textIn(reply.content);
  }
  throw agentFault("context-full", session.name, "it wrote no summary to go on from");
}

/** Turns the pending tool results into plain text, since the new conversation lacks the calls that they answer. */
function carriedOver(conversation: Conversation): UserBlock[] {
  const calls = blocksOf(conversation.messages.slice(-1)).filter((block) => block.type === "tool_use");
  return conversation.pending.flatMap((block) => {
    if (block.type !== "tool_result") return [block];
    const call = calls.find(({ id }) => id === block.tool_use_id);
    return [textBlock(`${call?.name} ${JSON.stringify(call?.input).slice(0, 200)}:`), ...block.content];
  });
}

/** Replaces the history with the prompts, the model's summary and the list of changed files. */
async function compact(session: Session, changedFiles: string[]): Promise<void> {
  const old = session.conversation;
  const handOver = renderPrompt("agent-continue", { summary: await summarise(session), changedFiles });
  session.transcript.text(handOver);
  // An unanswered prompt is still in the pending message, so it must not be added twice.
  const prompts = session.promptIsPending() ? old.prompts.slice(0, -1) : old.prompts;
  const pending = [...[...prompts.filter(Boolean), handOver].map(textBlock), ...carriedOver(old)];
  Object.assign(old, { messages: [], pending, sharedBlocks: [], folders: [], counted: undefined });
}
