import type Anthropic from "@anthropic-ai/sdk";
import type { Model } from "./catalog.ts";

export type TextBlock = Anthropic.TextBlockParam;
export type ImageBlock = Anthropic.ImageBlockParam & { source: Anthropic.Base64ImageSource };
export type ResultBlock = Omit<Anthropic.ToolResultBlockParam, "content"> & { content: (TextBlock | ImageBlock)[] };
export type CallBlock = Anthropic.ToolUseBlockParam;
export type UserBlock = TextBlock | ImageBlock | ResultBlock;
export type ReplyBlock = TextBlock | CallBlock | Anthropic.ThinkingBlockParam | Anthropic.RedactedThinkingBlockParam;
export type Message = { role: "user"; content: UserBlock[] } | { role: "assistant"; content: ReplyBlock[] };
export type ToolDefinition = Pick<Anthropic.Tool, "name" | "description" | "input_schema">;

/** All that a model is shown. */
export interface Context {
  system: string;
  tools: ToolDefinition[];
  messages: Message[];
  /** What the API counted for the system prompt, the tools and the first `messages` messages. */
  counted?: { messages: number; tokens: number };
}

export interface ModelRequest extends Context {
  model: string;
  effort: "low" | "medium" | "high";
  maxTokens: number;
  /** How many of the tools, at the end of the list, only this conversation has. */
  ownTools?: number;
  /** Blocks of the first message that end a prefix which other conversations share. */
  sharedBlocks: number[];
  /** Forbids tool calls. Changing this invalidates the cache of the messages. */
  textOnly?: boolean;
}

export interface Reply {
  content: ReplyBlock[];
  /** A string, because the API adds values. */
  stopReason: string;
  /** The category and the explanation of a refusal. */
  stopDetails: string;
  /** The tokens of the request and this reply together. */
  contextTokens: number;
}

const BREAKPOINTS = 4;
/**
 * Entries last five minutes from their last use. One that lasts an hour costs 60% more to write, which pays only if
 * most conversations are resumed after a longer pause, and most are never resumed.
 */
const CACHED = { cache_control: { type: "ephemeral" } } as const;

/**
 * Marks the cache's breakpoints on a copy. The user message before the last is marked again, because the cache looks
 * back only 20 blocks, and one turn of many calls is longer than that.
 */
function withBreakpoints(request: ModelRequest): Pick<Anthropic.MessageStreamParams, "tools" | "messages"> {
  const ends = request.messages.flatMap(({ role, content }, at) =>
    role === "user" ? [`${at}.${content.length - 1}`] : [],
  );
  const wanted = new Set([...request.sharedBlocks.map((block) => `0.${block}`), ...ends.slice(-2)]);
  const marked = [...wanted].slice(1 - BREAKPOINTS);
  const messages = request.messages.map(({ role, content }, at) => ({
    role,
    content: content.map((block, index) => (marked.includes(`${at}.${index}`) ? { ...block, ...CACHED } : block)),
  }));
  // Agents with the same tools share the start of their first request.
  const { tools, ownTools = tools.length } = request;
  const lastShared = ends.length === 1 && marked.length < BREAKPOINTS - 1 ? tools.at(-1 - ownTools) : undefined;
  return { tools: tools.map((tool) => (tool === lastShared ? { ...tool, ...CACHED } : tool)), messages };
}

/** Builds a request that old and new models accept: no sampling fields, no prefill, and never a forced tool. */
export function toParams(request: ModelRequest, model: Model, maxTokens: number): Anthropic.MessageStreamParams {
  return {
    model: model.id,
    max_tokens: maxTokens,
    system: [{ type: "text", text: request.system, ...CACHED }],
    ...withBreakpoints(request),
    ...(model.adaptive && { thinking: { type: "adaptive" }, output_config: { effort: request.effort } }),
    ...(request.textOnly && { tool_choice: { type: "none" } }),
  };
}

function keptBlocks(block: Anthropic.ContentBlock): ReplyBlock[] {
  switch (block.type) {
    case "text":
      // A model may write a blank text, which the API then refuses to take back.
      return block.text.trim() ? [{ type: "text", text: block.text }] : [];
    case "tool_use":
      return [{ type: "tool_use", id: block.id, name: block.name, input: block.input }];
    case "thinking":
    case "redacted_thinking":
      return [block];
    default:
      return [];
  }
}

export function toReply(message: Anthropic.Message, inputTokens: number): Reply {
  const details = message.stop_details;
  return {
    content: message.content.flatMap(keptBlocks),
    stopReason: message.stop_reason ?? "none",
    stopDetails: [details?.category, details?.explanation].filter(Boolean).join(": "),
    contextTokens: inputTokens + message.usage.output_tokens,
  };
}
