import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { packageVersion } from "../../config/package-root.ts";
import { Fault } from "../../core/fault.ts";
import { cancelRun, describeRun, startRunOverMcp } from "../runs/outside.ts";
import type { Services } from "../services.ts";

const runId = z
  .string()
  .regex(/^[\w-]{1,64}$/)
  .describe("The `id` that implement_ticket gave");

const IMPLEMENT_TICKET = {
  description:
    "Builds an open GitHub issue on a new branch, checks the work and opens a pull request. This spends money. " +
    "It returns at once with the run's id, and a run takes minutes or more: follow it with get_run.",
  inputSchema: z.strictObject({
    repository: z
      .string()
      .regex(/^[\w-]+\/(?!\.+$)[\w.-]+$/, "Give it as owner/name")
      .describe("As owner/name. The Orchestrate App must be installed on it"),
    issue: z.number().int().min(1).max(2_147_483_647).describe("The issue's number"),
    instructions: z.string().max(60_000).optional().describe("Guidance beyond the issue's own text"),
    budget_usd: z.number().positive().optional().describe("The most to spend, in place of the repository's setting"),
  }),
};

const GET_RUN = {
  description:
    "Gives a run's status, stages, findings, cost and pull request. It has ended unless its status is queued or " +
    "running. The status waiting means that a person must answer on GitHub.",
  inputSchema: z.strictObject({ id: runId }),
  annotations: { readOnlyHint: true },
};

const CANCEL_RUN = {
  description: "Stops a run and the runs that it started, within a few seconds. What they have pushed stays.",
  inputSchema: z.strictObject({ id: runId }),
  annotations: { idempotentHint: true },
};

export function createMcpServer(services: Services): McpServer {
  const server = new McpServer({ name: "orchestrate", version: packageVersion() });
  const reply = (work: Promise<object>): Promise<CallToolResult> => resultOf(services, work);
  server.registerTool("implement_ticket", IMPLEMENT_TICKET, ({ budget_usd: budgetUsd, ...ticket }) =>
    reply(startRunOverMcp(services, { ...ticket, budgetUsd })),
  );
  server.registerTool("get_run", GET_RUN, ({ id }) => reply(describeRun(services, id)));
  server.registerTool("cancel_run", CANCEL_RUN, ({ id }) => reply(cancelRun(services, id)));
  return server;
}

async function resultOf({ log, redact }: Services, work: Promise<object>): Promise<CallToolResult> {
  try {
    const result = await work;
    return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: { ...result } };
  } catch (err) {
    if (!(err instanceof Fault)) log.error({ err }, "An MCP call failed");
    const text = err instanceof Fault ? `${err.message} ${err.remedy}` : "The call failed. The server's log says why.";
    return { content: [{ type: "text", text: redact(text) }], isError: true };
  }
}
