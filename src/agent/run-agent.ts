import type { AgentResult, AgentRuntime, AgentTask } from "./agent.ts";
import { converse } from "./converse.ts";
import { startDeadline } from "./deadline.ts";
import { type McpTools, openMcpTools } from "./mcp/tools.ts";
import { openSession } from "./session.ts";
import { grantedTools } from "./tools/granted.ts";
import { createSubmission } from "./tools/submit.ts";

/** Runs one agent until it submits a valid answer. Rejects with a `Fault`, or with the reason of the task's signal. */
export async function runAgent<Answer>(runtime: AgentRuntime, task: AgentTask<Answer>): Promise<AgentResult<Answer>> {
  task.signal.throwIfAborted();
  const deadline = startDeadline(task.profile.name, task.timeLimitMs, task.signal);
  let mcp: McpTools | undefined;
  try {
    mcp = await openMcpTools(runtime, task.profile, task.tree, deadline.signal);
    const submission = createSubmission(task);
    const tools = [...grantedTools(task, runtime.redact), ...mcp.tools, submission.tool];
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
