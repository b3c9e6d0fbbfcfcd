import { Fault } from "../../core/fault.ts";
import { type RunJson, runJson } from "../../report/json.ts";
import { cancelRuns } from "../../store/sql/cancel.ts";
import { findRun } from "../../store/sql/runs.ts";
import { runPageUrl } from "../http/access.ts";
import { redacted } from "../publish/publisher.ts";
import { servesOwner } from "../server-settings.ts";
import type { Services } from "../services.ts";
import { runAddresses } from "./addresses.ts";
import { startTicket } from "./tickets.ts";

export interface McpTicket {
  /** `owner/name`. */
  repository: string;
  issue: number;
  instructions?: string;
  budgetUsd?: number;
}

/** A public format: fields may be added, and none may change. */
export interface RunSummary extends RunJson {
  title: string;
  issueUrl: string;
  pullRequestUrl: string | null;
  runPageUrl: string | null;
}

/** Starts a run for a caller that holds the operator's token, and so needs no permission on GitHub. */
export async function startRunOverMcp(services: Services, ticket: McpTicket): Promise<RunSummary> {
  const { github, settings } = services;
  const [asked = "", name = ""] = ticket.repository.split("/");
  const installationId = await github.installationOn(asked, name);
  if (installationId === undefined) {
    const remedy = "Check the name, or have its owner install the App there.";
    throw new Fault("not-installed", `The App is not installed on ${ticket.repository}.`, remedy);
  }
  const repo = github.repository({ installationId, owner: asked, name });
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
  const request = { sender, text: ticket.instructions?.trim(), budgetUsd: ticket.budgetUsd };
  const { id } = await startTicket(services, place, await repo.issues.get(ticket.issue), request);
  return describeRun(services, id);
}

export async function describeRun(services: Services, id: string): Promise<RunSummary> {
  const run = await findRun(services.database, id);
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
export async function cancelRun(services: Services, id: string): Promise<RunSummary & { cancelled: string[] }> {
  const reason = "Cancelled by an agent, over MCP.";
  const cancelled = await cancelRuns(services.database, { scope: "run", id, reason });
  return { ...(await describeRun(services, id)), cancelled };
}
