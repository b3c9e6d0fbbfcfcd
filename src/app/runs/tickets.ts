import { randomUUID } from "node:crypto";
import { sha256 } from "../../core/digest.ts";
import { Fault } from "../../core/fault.ts";
import { LIMITS } from "../../core/limits.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { Issue } from "../../github/issues.ts";
import type { GitHubRepository } from "../../github/repository.ts";
import type { Ticket } from "../../pipeline/host.ts";
import { inline } from "../../report/markdown/escape.ts";
import { prose } from "../../report/markdown/prose.ts";
import { assertLease } from "../../store/sql/leases.ts";
import { assertRoomForTicket } from "../../store/sql/runs.ts";
import type { Place, StoredRun } from "../../store/thread-store.ts";
import { openContext } from "../events/context.ts";
import { REPLIES } from "../events/replies.ts";
import type { Services } from "../services.ts";
import { startRun } from "./start.ts";
import type { RunRequest } from "./task.ts";

export type StartedTicket = RunRecord["children"][number];

function refusal(message: string, remedy = "Do the work in this run, or leave it to a person."): Fault {
  return new Fault("ticket-refused", message, remedy, { reach: "agent" });
}

/** Starts a child of a run that is under way, and returns at once. Asking again for the same ticket gives the same run. */
export async function implementTicket(services: Services, parent: StoredRun, ticket: Ticket): Promise<StartedTicket> {
  const { database, threads, github } = services;
  const { place, requester } = parent.origin;
  if (!parent.origin.trusted || !parent.record.mayCommit)
    throw refusal("A run that may not commit cannot start others.");
  if (parent.lineage.length > LIMITS.ticketDepth)
    throw refusal(`Runs may delegate only ${LIMITS.ticketDepth} levels deep.`);
  // Storing the run checks the limit again. Checking now avoids opening a sub-issue that no run would build.
  await assertRoomForTicket(database, parent.lineage);
  const repo = github.repository(place, { beforeWrite: () => assertLease(database, parent) });
  const { number } = await threads.get(parent.threadId);
  const issue =
    "issue" in ticket
      ? await repo.issues.get(ticket.issue)
      : await openSubIssue(services, repo, parent.id, number, ticket);
  if (issue?.number === number) throw refusal("That is the issue that this run is working on.");
  await assertLease(database, parent);
  const request = { sender: { login: requester }, parent, text: "issue" in ticket ? ticket.instructions : undefined };
  const child = await startTicket(services, place, issue, request, `ticket:${parent.id}`);
  // The parent can have been cancelled just before the child existed.
  const reason = (await threads.findRun(parent.id))?.cancelReason;
  if (reason) await threads.cancel({ scope: "run", id: child.id, reason });
  return child;
}

/** Starts the `feature` pipeline on an issue, for a caller that is already authorised. */
export async function startTicket(
  services: Services,
  place: Place,
  issue: Issue | undefined,
  request: Pick<RunRequest, "sender" | "parent" | "text" | "budgetUsd">,
  key = `ticket:${randomUUID()}`,
): Promise<StartedTicket> {
  if (!issue || issue.isPullRequest)
    throw refusal("This repository has no issue with that number.", "Give an open issue's number.");
  const { number, title, body, url } = issue;
  const context = openContext(
    services,
    { key, place, receivedAt: new Date().toISOString() },
    { number, title, body, isPull: false },
  );
  const outcome = await startRun(context, { ...request, pipeline: "feature", cause: "ticket" });
  if (outcome.kind !== "refused") return { id: outcome.runId, title, url };
  const why = outcome.reason === "archived" ? "The repository is archived." : REPLIES[outcome.reason];
  throw refusal(`No run was started for issue ${number}. ${why}`);
}

function openSubIssue(
  { redact }: Services,
  repo: GitHubRepository,
  runId: string,
  parent: number,
  ticket: { title: string; body: string },
): Promise<Issue> {
  const key = `ticket:${runId}:${sha256(ticket.title, 12)}`;
  const body = `${prose(redact(ticket.body.slice(0, 30_000)))}\n\nSplit off from #${parent} by run ${inline(runId)}.`;
  return repo.issues.createSubIssue(parent, { key, title: redact(ticket.title), body });
}
