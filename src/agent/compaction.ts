import { renderPrompt } from "../config/prompts.ts";
import { LIMITS } from "../core/limits.ts";
import type { UserBlock } from "../model/request.ts";
import { blocksOf, imagesIn, measureTokens } from "../model/size.ts";
import { notice, textBlock, textIn } from "./content.ts";
import { type Conversation, nextContext } from "./conversation.ts";
import { agentFault } from "./endings.ts";
import type { Session } from "./session.ts";

/** The share of the context window that history may fill. The rest is for a reply or a summary. */
const USABLE_SHARE = 0.7;
const SUMMARY_TOKENS = 16_000;

export async function isNearlyFull(conversation: Conversation, windowTokens: number): Promise<boolean> {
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
export async function compact(session: Session, changedFiles: string[]): Promise<void> {
  const old = session.conversation;
  const handOver = renderPrompt("agent-continue", { summary: await summarise(session), changedFiles });
  session.transcript.text(handOver);
  // An unanswered prompt is still in the pending message, so it must not be added twice.
  const prompts = session.promptIsPending() ? old.prompts.slice(0, -1) : old.prompts;
  const pending = [...[...prompts.filter(Boolean), handOver].map(textBlock), ...carriedOver(old)];
  Object.assign(old, { messages: [], pending, sharedBlocks: [], folders: [], counted: undefined });
}
