import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { packageVersion } from "../../config/package-root.ts";
import { Fault } from "../../core/fault.ts";
import { type RunJson, runJson } from "../../report/json.ts";
import { redacted } from "../publish/publisher.ts";
import { runAddresses } from "../runs/addresses.ts";
import { startTicket } from "../runs/tickets.ts";
import { servesOwner } from "../server-settings.ts";
import type { Services } from "../services.ts";
import { runPageUrl } from "./access.ts";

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
type McpTicket = z.infer<typeof IMPLEMENT_TICKET.inputSchema>;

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
  server.registerTool("implement_ticket", IMPLEMENT_TICKET, (ticket) => reply(startRunOverMcp(services, ticket)));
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

/** A public format: fields may be added, and none may change. */
interface RunSummary extends RunJson {
  title: string;
  issueUrl: string;
  pullRequestUrl: string | null;
  runPageUrl: string | null;
}

/** Starts a run for a caller that holds the operator's token, and so needs no permission on GitHub. */
async function startRunOverMcp(services: Services, ticket: McpTicket): Promise<RunSummary> {
  const { github, settings } = services;
  const [asked = "", name = ""] = ticket.repository.split("/");
  const installationId = await github.installationOn(asked, name);
  if (installationId === undefined) {
    const remedy = "Check the name, or have its owner install the App there.";
    throw new Fault("not-installed", `The App is not installed on ${ticket.repository}.`, remedy);
  }
  const repo = github.repository({ installationId, owner: asked, repo: name });
  const details = await repo.get();
  // GitHub follows a rename or a transfer, so only its own spelling says whose repository this is.
  const [owner = "", repoName = ""] = details.fullName.split("/");
  if (!servesOwner(settings, owner)) {
    const remedy = "Ask the operator to add it to ORCHESTRATE_OWNERS.";
    throw new Fault("owner-not-served", `This server does not serve ${owner}.`, remedy);
  }
  const place = { installationId, repositoryId: details.id, owner, repo: repoName };
  // The App is named as the requester. Any other name could be a stranger's login, who would be asked for a review.
  const sender = { login: (await github.identity(installationId)).login };
  const request = { sender, text: ticket.instructions?.trim(), budgetUsd: ticket.budget_usd };
  const { id } = await startTicket(services, place, await repo.issues.get(ticket.issue), request);
  return describeRun(services, id);
}

async function describeRun(services: Services, id: string): Promise<RunSummary> {
  const run = await services.threads.findRun(id);
  if (!run) throw new Fault("no-such-run", `There is no run ${id}.`, "Give the id that implement_ticket returned.");
  const record = redacted(run.record, services.redact);
  const { thread, pullRequest } = await runAddresses(services, run);
  return {
    ...runJson(record),
    title: record.task.title,
    issueUrl: thread,
    pullRequestUrl: pullRequest ?? null,
    runPageUrl: runPageUrl(services.settings, id) ?? null,
  };
}

/** `cancelled` names the runs that were still under way. */
async function cancelRun(services: Services, id: string): Promise<RunSummary & { cancelled: string[] }> {
  const reason = "Cancelled by an agent, over MCP.";
  const cancelled = await services.threads.cancel({ scope: "run", id, reason });
  return { ...(await describeRun(services, id)), cancelled };
}
