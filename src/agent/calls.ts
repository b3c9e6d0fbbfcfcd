import { Fault, messageOf, stopsRun } from "../core/fault.ts";
import { LIMITS } from "../core/limits.ts";
import type { CallBlock, ResultBlock } from "../model/request.ts";
import type { ToolResult } from "./agent.ts";
import { cutText, notice, type ToBlock, textBlock, toParts } from "./content.ts";
import type { Session } from "./session.ts";
import { SUBMIT } from "./tools/submit.ts";

function errorResult(content: string): ToolResult {
  return { content, isError: true };
}

/** Turns a tool's failure into an error result for the model, unless the failure stops the whole run. */
function failureResult(error: unknown): ToolResult {
  if (stopsRun(error)) throw error;
  if (!(error instanceof Fault)) return errorResult(messageOf(error));
  return errorResult([`${error.message} ${error.remedy}`, error.log].filter(Boolean).join("\n\n"));
}

async function runCall(session: Session, call: CallBlock, signal: AbortSignal): Promise<ToolResult> {
  const tool = session.tools.find(({ name }) => name === call.name);
  if (!tool) {
    return errorResult(
      notice("unknownTool", { name: call.name, names: session.tools.map(({ name }) => name).join(", ") }),
    );
  }
  // `submit` is not interrupted when time is nearly up, and an error from `verify` goes to the caller.
  if (tool.name === SUBMIT) return tool.run(call.input, session.deadline.signal);
  try {
    signal.throwIfAborted();
    return await tool.run(call.input, signal);
  } catch (error) {
    session.deadline.signal.throwIfAborted();
    return signal.aborted ? errorResult(notice("interrupted")) : failureResult(error);
  }
}

/** Groups neighbouring read-only calls to run in parallel. A call that changes something is a batch of its own. */
function inBatches(session: Session, calls: CallBlock[]): CallBlock[][] {
  const ordered = (call: CallBlock | undefined): boolean =>
    session.tools.some((tool) => tool.name === call?.name && tool.ordered);
  const batches: CallBlock[][] = [];
  for (const [index, call] of calls.entries()) {
    if (index === 0 || ordered(call) || ordered(calls[index - 1])) batches.push([]);
    batches.at(-1)?.push(call);
  }
  return batches;
}

async function resultBlock(
  session: Session,
  call: CallBlock,
  result: ToolResult,
  toBlock: ToBlock,
): Promise<ResultBlock> {
  const conventions = result.path === undefined ? [] : await session.rulesFor(result.path);
  const content: ResultBlock["content"] = [];
  let room: number = LIMITS.toolResultCharacters;
  for (const part of toParts(result.content)) {
    // The API takes only text in the result of a failed call.
    const block = result.isError && part.type === "image" ? textBlock(notice("imageInError")) : await toBlock(part);
    if (block.type === "image") content.push(block);
    else if (block.text.trim()) content.push(textBlock(cutText(block.text, Math.max(room, 100))));
    if (block.type === "text") room -= block.text.length;
  }
  if (content.length === 0) content.push(textBlock("(no output)"));
  for (const text of conventions) content.push(await toBlock({ type: "text", text }));
  return { type: "tool_result", tool_use_id: call.id, content, ...(result.isError && { is_error: true }) };
}

/** Runs the calls of one turn, and adds their results to the pending message. Returns the calls that succeeded. */
export async function answerCalls(session: Session, calls: CallBlock[], signal: AbortSignal): Promise<CallBlock[]> {
  const toBlock = session.blockConverter();
  const succeeded: CallBlock[] = [];
  let warned = false;
  let stepFailed = false;
  const run = async (call: CallBlock): Promise<ToolResult> => {
    if (succeeded.some(({ name }) => name === SUBMIT)) return errorResult(notice("afterAnswer"));
    if (warned && call.name === SUBMIT) return errorResult(notice("unseenWarning"));
    if (calls.indexOf(call) >= LIMITS.toolCallsPerTurn) {
      return errorResult(notice("tooManyCalls", { limit: LIMITS.toolCallsPerTurn }));
    }
    const tool = session.tools.find(({ name }) => name === call.name);
    if (tool?.skip && stepFailed) return tool.skip(call.input).then(() => errorResult(notice("afterFailedStep")));
    const result = await runCall(session, call, signal);
    if (tool?.skip || tool?.startsWalk) stepFailed = result.isError === true;
    return result;
  };
  for (const batch of inBatches(session, calls)) {
    const running = batch.map((call) => ({ call, result: run(call) }));
    // Nothing may still be running when a fault ends the conversation.
    await Promise.allSettled(running.map(({ result }) => result));
    for (const { call, result } of running) {
      const { changed } = await result;
      const block = await resultBlock(session, call, await result, toBlock);
      const warnings = (changed && (await session.afterChange?.(changed))) || [];
      for (const text of warnings) block.content.push(await toBlock({ type: "text", text }));
      warned ||= warnings.length > 0 || (block.is_error === true && ["write", "edit"].includes(call.name));
      if (!block.is_error) succeeded.push(call);
      session.conversation.pending.push(block);
      await session.transcript.tool(call, block);
    }
  }
  return succeeded;
}
