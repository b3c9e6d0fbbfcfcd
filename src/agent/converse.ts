import { Fault } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";
import type { Reply } from "../model/request.ts";
import type { AgentTask } from "./agent.ts";
import { answerCalls } from "./calls.ts";
import { compact, isNearlyFull } from "./compaction.ts";
import { notice } from "./content.ts";
import { appendReply } from "./conversation.ts";
import { agentFault } from "./endings.ts";
import type { Session } from "./session.ts";
import type { Submission } from "./tools/submit.ts";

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
}

/** The conversation loop: ask the model, run its calls, and repeat until it submits a valid answer. */
export async function converse<Answer>(
  session: Session,
  task: AgentTask<Answer>,
  submission: Submission<Answer>,
): Promise<Answer> {
  const maxTokens = FIRST_MAX_TOKENS[task.access];
  const progress: Progress = { maxTokens, cutOffs: 0, compactions: 0, overflowed: false, askedToFinish: false };
  for (let left: number = LIMITS.turns; left > 0; left--) {
    await compactIfNeeded(session, task, progress);
    if (left === LAST_TURNS) session.tell(notice("turnsNearlyUp", { left }));
    if (session.deadline.nearlyUp.aborted && !progress.askedToFinish) {
      session.tell(notice("timeNearlyUp"));
      progress.askedToFinish = true;
    }

    const reply = await nextReply(session, progress);
    if (!reply) continue;
    appendReply(session.conversation, reply);
    for (const block of reply.content) if (block.type === "text") session.transcript.text(block.text);

    const calls = reply.content.filter((block) => block.type === "tool_use");
    if (calls.length > 0) await answerCalls(session, calls, toolSignal(session, progress));
    else if (reply.stopReason === "pause_turn") session.tell(notice("paused"));
    else session.tell(submission.missing());
    if (submission.accepted) return submission.accepted.answer;
    if (submission.problems.length > LIMITS.answerRetries) {
      throw agentFault("agent-no-answer", session.name, submission.problems.at(-1) ?? "");
    }
  }
  throw agentFault("agent-turn-limit", session.name, `the limit is ${LIMITS.turns}`);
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
}

/** A slow call is stopped when time is nearly up, or the agent could never be asked for its answer. */
function toolSignal({ deadline }: Session, progress: Progress): AbortSignal {
  return progress.askedToFinish ? deadline.signal : AbortSignal.any([deadline.signal, deadline.nearlyUp]);
}
