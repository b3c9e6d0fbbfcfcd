import { renderPrompt } from "../config/prompts.ts";
import { codeOf, messageOf } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";
import { onlyOnce } from "../core/only-once.ts";
import type { Model } from "../model/catalog.ts";
import type { CallBlock, ImageBlock, Reply, ResultBlock, TextBlock, ToolDefinition } from "../model/request.ts";
import { imagesIn } from "../model/size.ts";
import type { AgentRuntime, AgentTask, Part, Tool } from "./agent.ts";
import { createBlockConverter, type ToBlock, textBlock, textIn } from "./content.ts";
import { type Conversation, loadConversation, newConversation, nextContext } from "./conversation.ts";
import type { Deadline } from "./endings.ts";
import { toolLeftOut } from "./mcp/tools.ts";
import { describeRules, newRulesFor } from "./rules.ts";

/** A conversation in progress, with its model, its tools and its caller's callbacks. */
export interface Session {
  name: string;
  model: Model;
  conversation: Conversation;
  tools: Tool[];
  deadline: Deadline;
  transcript: Transcript;
  send(conversation: Conversation, options: { maxTokens: number; textOnly?: boolean }): Promise<Reply>;
  /** Adds a notice from the loop to the next user message. */
  tell(text: string): void;
  /** Makes a converter for the parts of one new message, which share its limits on images. */
  blockConverter(): ToBlock;
  rulesFor(path: string): Promise<string[]>;
  promptIsPending(): boolean;
  afterChange: AgentTask<unknown>["afterChange"];
}

type Task = AgentTask<unknown>;

async function openConversation(runtime: AgentRuntime, task: Task, model: Model, tools: Tool[]): Promise<Conversation> {
  const definitions = tools.map(({ name, description, inputSchema }): ToolDefinition => {
    return { name, description, input_schema: { ...inputSchema, type: "object" } };
  });
  if (task.resume) return loadConversation(runtime.blobs, task.resume, model.id, definitions);
  const system = renderPrompt("agent-system", {
    profile: task.profile.prompt,
    root: task.tree.root,
    writes: task.access === "write",
    callsPerTurn: LIMITS.toolCallsPerTurn,
    ...describeRules(task),
  });
  return newConversation(model.id, textBlock(runtime.redact(system)).text, definitions);
}

/**
 * Removes the MCP tool that the API's refusal names, and returns a warning. Any other error is thrown again, and so is
 * a refusal once there is history, since thinking blocks are signed together with the tools.
 */
function dropRefusedTool(conversation: Conversation, error: unknown): string {
  const isFirstRefusal = codeOf(error) === "model-request-refused" && conversation.messages.length === 0;
  const tool = conversation.tools[Number(/\btools\.(\d+)\b/.exec(messageOf(error))?.[1])];
  if (!isFirstRefusal || !tool?.name.startsWith("mcp__")) throw error;
  conversation.tools = conversation.tools.filter((other) => other !== tool);
  return toolLeftOut(tool.name, messageOf(error));
}

async function addPrompt(session: Session, prompt: Part[]): Promise<void> {
  const { conversation } = session;
  const parts = prompt.filter((part) => part.type === "image" || part.text.trim());
  const toBlock = session.blockConverter();
  const blocks = [];
  for (const part of parts) blocks.push(await toBlock(part));
  if (conversation.messages.length === 0) {
    conversation.sharedBlocks = parts.flatMap((part, index) => (part.type === "text" && part.shared ? [index] : []));
  }
  conversation.pending.push(...blocks);
  conversation.prompts = [...conversation.prompts.slice(0, 1), textIn(blocks)];
  await session.transcript.prompt(blocks);
}

export async function openSession(
  runtime: AgentRuntime,
  task: Task,
  tools: Tool[],
  deadline: Deadline,
): Promise<Session> {
  const { name, effort } = task.profile;
  const model = runtime.model.describe(task.profile.model);
  const conversation = await openConversation(runtime, task, model, tools);
  const promptMessage = conversation.pending;
  const request = { model: task.profile.model, effort, ownTools: 1 + (task.extraTools?.length ?? 0) };
  const call = {
    ledger: runtime.ledger,
    signal: deadline.signal,
    onUsage: task.onUsage.bind(task),
    onWaiting: task.onWaiting,
    onStreaming: onlyOnce(() => task.onStreaming?.()),
  };
  const warnOfPictures = onlyOnce(() =>
    runtime.warn(
      `The ${name} agent was not shown every picture: one message holds at most ${LIMITS.imagesPerMessage}, ` +
        `and ${LIMITS.imageBytesPerMessage / 1024 / 1024} MB.`,
    ),
  );
  const session: Session = {
    name,
    model,
    conversation,
    tools,
    deadline,
    transcript: createTranscript(runtime, task),
    async send(known, options) {
      for (;;) {
        try {
          return await runtime.model.send({ ...nextContext(known), ...request, ...options }, call);
        } catch (error) {
          runtime.warn(dropRefusedTool(known, error));
        }
      }
    },
    tell(text) {
      conversation.pending.push(textBlock(text));
      task.onTranscript({ type: "prompt", text, pictures: [] });
    },
    blockConverter: () => createBlockConverter(runtime.redact, warnOfPictures),
    rulesFor: (path) => newRulesFor(task, path, conversation.folders),
    afterChange: task.afterChange?.bind(task),
    promptIsPending: () => conversation.pending === promptMessage,
  };
  const rules: Part[] = [];
  for (const path of task.about ?? [])
    for (const text of await session.rulesFor(path)) rules.push({ type: "text", text });
  await addPrompt(session, [...task.prompt, ...rules]);
  return session;
}

/** The transcript records what the model was really shown, after truncation and scaling. */
interface Transcript {
  prompt(blocks: (TextBlock | ImageBlock)[]): Promise<void>;
  text(text: string): void;
  tool(call: CallBlock, result: ResultBlock): Promise<void>;
}

function createTranscript({ blobs, redact }: AgentRuntime, task: Task): Transcript {
  const store = (blocks: (TextBlock | ImageBlock)[]): Promise<string[]> =>
    Promise.all(imagesIn(blocks).map((image) => blobs.put(Buffer.from(image.source.data, "base64"))));
  return {
    prompt: async (blocks) =>
      task.onTranscript({ type: "prompt", text: textIn(blocks), pictures: await store(blocks) }),
    text: (text) => task.onTranscript({ type: "text", text: redact(text) }),
    async tool({ name, input }, { content, is_error: isError = false }) {
      const shown = { input: redact(JSON.stringify(input)), output: textIn(content), pictures: await store(content) };
      task.onTranscript({ type: "tool", name, isError, ...shown });
    },
  };
}
