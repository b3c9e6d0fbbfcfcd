import type { ToolName } from "../config/config.ts";
import type { Redact } from "../core/redact.ts";
import type { AgentResult, AgentRuntime, AgentTask, Tool } from "./agent.ts";
import { converse } from "./converse.ts";
import { startDeadline } from "./endings.ts";
import { type McpTools, openMcpTools } from "./mcp/tools.ts";
import { skillTools } from "./rules.ts";
import { openSession } from "./session.ts";
import { browserTools } from "./tools/browser.ts";
import { readTool } from "./tools/read.ts";
import { globTool, searchTool } from "./tools/search.ts";
import { shellTool } from "./tools/shell.ts";
import { createSubmission } from "./tools/submit.ts";
import { editTool, writeTool } from "./tools/write.ts";

/** Runs one agent until it submits a valid answer. Rejects with a `Fault`, or with the reason of the task's signal. */
export async function runAgent<Answer>(runtime: AgentRuntime, task: AgentTask<Answer>): Promise<AgentResult<Answer>> {
  task.signal.throwIfAborted();
  const deadline = startDeadline(task.profile.name, task.timeLimitMs, task.signal);
  let mcp: McpTools | undefined;
  try {
    mcp = await openMcpTools(runtime, task.profile, task.tree, deadline.signal);
    const submission = createSubmission(task);
    // From the most common to the most particular, since the cache matches the start of a request.
    const tools = [...grantedTools(task, runtime.redact), ...mcp.tools, ...(task.extraTools ?? []), submission.tool];
    const session = await openSession(runtime, task, tools, deadline);
    const answer = await converse(session, task, submission);
    deadline.clear();
    if (!task.resumable) return { answer };
    return { answer, conversation: await runtime.blobs.put(JSON.stringify(session.conversation)) };
  } catch (error) {
    throw deadline.signal.aborted ? deadline.signal.reason : error;
  } finally {
    deadline.clear();
    await mcp?.close();
  }
}

/** The built-in tools that the profile grants. */
export function grantedTools(task: AgentTask<unknown>, redact: Redact): Tool[] {
  const { tree, access, profile } = task;
  const all: [ToolName, Tool[]][] = [
    ["read", [readTool(tree, redact)]],
    ["search", [searchTool(tree)]],
    ["glob", [globTool(tree)]],
    ["write", [writeTool(tree, access, redact)]],
    ["edit", [editTool(tree, access)]],
    ["shell", [shellTool(tree, profile.shellPrefixes)]],
    ["browser", task.driver ? browserTools(task.driver.bind(task)) : []],
  ];
  return [...all.flatMap(([name, tools]) => (profile.tools.includes(name) ? tools : [])), ...skillTools(task)];
}
