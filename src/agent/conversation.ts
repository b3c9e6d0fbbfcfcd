import { z } from "zod";
import type { Blobs } from "../core/blobs.ts";
import { Fault } from "../core/fault.ts";
import type { Context, Message, Reply, ToolDefinition, UserBlock } from "../model/request.ts";

/** A conversation is append-only, because a thinking block's signature covers everything before it. */
export interface Conversation extends Context {
  version: 1;
  model: string;
  /** The next user message, which no reply has answered yet. */
  pending: UserBlock[];
  sharedBlocks: number[];
  /** The text of the first prompt and, once resumed, of the latest. Compaction keeps them. */
  prompts: string[];
  /** The files of rules that the agent has been shown since it began. */
  folders: string[];
}

export function newConversation(model: string, system: string, tools: ToolDefinition[]): Conversation {
  return { version: 1, model, system, tools, messages: [], pending: [], sharedBlocks: [], prompts: [], folders: [] };
}

/** The history plus the pending message, which is what the next model call sends. */
export function nextContext(conversation: Conversation): Conversation {
  return { ...conversation, messages: [...conversation.messages, { role: "user", content: conversation.pending }] };
}

function isTextOrCall(block: { type: string }): boolean {
  return block.type === "text" || block.type === "tool_use";
}

/** A reply with nothing but thinking is dropped, since the API would not take it back. */
export function appendReply(conversation: Conversation, reply: Reply): void {
  if (!reply.content.some(isTextOrCall)) return;
  conversation.messages.push(
    { role: "user", content: conversation.pending },
    { role: "assistant", content: reply.content },
  );
  conversation.pending = [];
  conversation.counted = { messages: conversation.messages.length, tokens: reply.contextTokens };
}

const blocks = z.array(z.looseObject({ type: z.string() }));
const savedSchema = z.looseObject({
  version: z.literal(1),
  system: z.string(),
  messages: z.array(z.object({ role: z.enum(["user", "assistant"]), content: blocks })),
  pending: blocks,
});

function parseSaved(text: string): Conversation {
  try {
    const saved: unknown = JSON.parse(text);
    savedSchema.parse(saved);
    return saved as Conversation;
  } catch (cause) {
    const remedy = "Start the run again. It may have been saved by a newer version of Orchestrate.";
    throw new Fault("conversation-unreadable", "A saved conversation cannot be read.", remedy, {
      cause,
      reach: "agent",
    });
  }
}

function withoutThinking(message: Message): Message {
  return message.role === "user" ? message : { ...message, content: message.content.filter(isTextOrCall) };
}

/**
 * Loads a conversation with its saved system prompt and the current tools (an MCP server may be down by now). If the
 * tools or the model differ, the thinking blocks are dropped, since their signatures are no longer valid.
 */
export async function loadConversation(
  blobs: Blobs,
  hash: string,
  model: string,
  tools: ToolDefinition[],
): Promise<Conversation> {
  const saved = parseSaved((await blobs.get(hash)).toString());
  if (saved.model === model && JSON.stringify(saved.tools) === JSON.stringify(tools)) return saved;
  return { ...saved, model, tools, counted: undefined, messages: saved.messages.map(withoutThinking) };
}
