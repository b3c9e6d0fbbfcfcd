import { Fault } from "../../core/fault.ts";
import { pictureType } from "../../core/picture-type.ts";
import { hasEnded } from "../../core/run-record.ts";
import { html } from "../../report/html/markup.ts";
import { CONTENT_SECURITY_POLICY, page } from "../../report/html/page.ts";
import { runListPage } from "../../report/html/run-list.ts";
import { runPage } from "../../report/html/run-page.ts";
import { loadTranscripts } from "../../report/html/transcripts.ts";
import type { RunView } from "../../report/view.ts";
import { threadBlobs } from "../../store/sql/blobs.ts";
import { runCostUsd } from "../../store/sql/ledger.ts";
import { findRun, readableRuns, type StoredRun } from "../../store/sql/runs.ts";
import { otherRunsCostUsd } from "../../store/sql/threads.ts";
import { repositoryLinks } from "../publish/attempt.ts";
import { redacted } from "../publish/publisher.ts";
import { parentLink, runAddresses } from "../runs/addresses.ts";
import type { Services } from "../services.ts";
import { behindToken, runPagePath, runSignature, sameSecret } from "./access.ts";
import { type Exchange, type Route, sendPage, sendText } from "./server.ts";

const LISTED_RUNS = 100;

export function runPageRoutes(services: Services): Route[] {
  const signed =
    (show: (services: Services, run: StoredRun, exchange: Exchange) => Promise<void>): Route["handle"] =>
    async (exchange) => {
      const id = exchange.params.id ?? "";
      const allowed = sameSecret(exchange.url.searchParams.get("sig"), runSignature(services.settings, id));
      const run = allowed ? await findRun(services.database, id) : undefined;
      return run ? show(services, run, exchange) : showMissing(exchange);
    };
  return [
    { method: "GET", path: /^\/runs\/(?<id>[\w-]+)$/, handle: signed(showRun) },
    { method: "GET", path: /^\/runs\/(?<id>[\w-]+)\/pictures\/(?<hash>[\da-f]{64})$/, handle: signed(showPicture) },
    ...behindToken([services.settings.adminToken], "Basic", {
      method: "GET",
      path: "/runs",
      handle: (exchange) => showList(services, exchange),
    }),
  ];
}

/** A wrong signature and a wrong id get the same page, which therefore reveals nothing about which runs exist. */
function showMissing({ response }: Exchange): void {
  const body = html`<main><h1>There is no run at this address</h1>
<p>Follow the whole link in the run's status comment. If you did, the run has been deleted for its age, or the operator has withdrawn the links.</p></main>`;
  sendPage(response, 404, page("No such run · Orchestrate", body), CONTENT_SECURITY_POLICY);
}

async function showRun(services: Services, run: StoredRun, { response }: Exchange): Promise<void> {
  const { database, redact } = services;
  const record = redacted(run.record, redact);
  // The ledger is ahead of the last checkpoint.
  if (!hasEnded(record.status)) record.costUsd = await runCostUsd(database, run.id);
  const transcripts = await loadTranscripts(record, threadBlobs(database, run.threadId));
  const view = await viewOf(services, { ...run, record });
  sendPage(response, 200, runPage(record, view, { transcripts, now: new Date(), live: true }), CONTENT_SECURITY_POLICY);
}

async function viewOf(services: Services, run: StoredRun): Promise<RunView> {
  const { database, settings } = services;
  const { repository, pullRequest } = await runAddresses(services, run);
  const signature = runSignature(settings, run.id);
  return {
    commands: "github",
    requester: run.origin.requester,
    totalCostUsd: run.record.costUsd + (await otherRunsCostUsd(database, run.threadId, run.id)),
    parent: await parentLink(services, run),
    links: {
      ...repositoryLinks(repository),
      pullRequest,
      picture: (hash) => `${run.id}/pictures/${hash}?sig=${signature}`,
    },
  };
}

async function showPicture({ database }: Services, run: StoredRun, { params, response }: Exchange): Promise<void> {
  const bytes = await threadBlobs(database, run.threadId)
    .get(params.hash ?? "")
    .catch((error: unknown) => {
      if (!(error instanceof Fault && error.code === "blob-missing")) throw error;
    });
  // Blobs also hold conversations and settings, which are never served.
  const type = bytes && pictureType(bytes);
  if (!type) return sendText(response, 404, "This run has no such picture.");
  response.writeHead(200, {
    "content-type": type,
    "cache-control": "private, max-age=86400, immutable",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
  });
  response.end(bytes);
}

async function showList({ database, settings, redact }: Services, { response }: Exchange): Promise<void> {
  const runs = (await readableRuns(database, LISTED_RUNS)).map(({ id, record, origin: { place, number } }) => ({
    record: redacted(record, redact),
    url: runPagePath(settings, id),
    repository: `${place.owner}/${place.repo}`,
    number,
  }));
  sendPage(response, 200, runListPage(runs, new Date()), CONTENT_SECURITY_POLICY);
}
