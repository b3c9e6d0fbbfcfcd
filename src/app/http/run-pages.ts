import { LRUCache } from "lru-cache";
import { Fault } from "../../core/fault.ts";
import { pictureType } from "../../core/picture-type.ts";
import { hasEnded } from "../../core/run-record.ts";
import { loadPatches } from "../../report/html/diff.ts";
import { html } from "../../report/html/markup.ts";
import { CONTENT_SECURITY_POLICY, page } from "../../report/html/page.ts";
import { runListPage } from "../../report/html/run-list.ts";
import { runPage } from "../../report/html/run-page.ts";
import { loadTranscripts } from "../../report/html/transcripts.ts";
import { recordBlobs } from "../../report/pictures.ts";
import type { RunView } from "../../report/view.ts";
import { runCostUsd } from "../../store/sql/ledger.ts";
import { readableRuns } from "../../store/sql/runs.ts";
import type { Place, StoredRun } from "../../store/thread-store.ts";
import { repositoryLinks } from "../publish/attempt.ts";
import { redacted } from "../publish/publisher.ts";
import { parentLink, runAddresses } from "../runs/addresses.ts";
import type { Services } from "../services.ts";
import { behindToken, hasToken, runPagePath, runSignature, sameSecret } from "./access.ts";
import { type Exchange, type Route, sendPage, sendText } from "./server.ts";

const LISTED_RUNS = 100;
const VISIBILITY_KEPT_MS = 60_000;
const VISIBILITY_WAIT_MS = 3000;

/** A request with a valid signature. `seesTranscripts` is asked only when it matters, since it may ask GitHub. */
interface RunRequest extends Exchange {
  run: StoredRun;
  seesTranscripts(): Promise<boolean>;
}

export function runPageRoutes(services: Services): Route[] {
  const { adminToken, publicTranscripts } = services.settings;
  const isPrivate = privacyLookup(services);
  const signed =
    (show: (services: Services, request: RunRequest) => Promise<void>): Route["handle"] =>
    async (exchange) => {
      const id = exchange.params.id ?? "";
      const allowed = sameSecret(exchange.url.searchParams.get("sig"), runSignature(services.settings, id));
      const run = allowed ? await services.threads.findRun(id) : undefined;
      if (!run) return showMissing(exchange);
      const seesTranscripts = async (): Promise<boolean> =>
        publicTranscripts || hasToken(exchange.request, adminToken) || isPrivate(run.origin.place);
      return show(services, { ...exchange, run, seesTranscripts });
    };
  const runRoute: Route = { method: "GET", path: /^\/runs\/(?<id>[\w-]+)$/, handle: signed(showRun) };
  // `&transcripts` makes a browser ask for the token.
  const [signIn = runRoute] = behindToken([adminToken], "Basic", runRoute);
  const listRoute: Route = { method: "GET", path: "/runs", handle: (exchange) => showList(services, exchange) };
  const [list = { ...listRoute, handle: showNoList }] = behindToken([adminToken], "Basic", listRoute);
  return [
    { ...runRoute, handle: (it) => (it.url.searchParams.has("transcripts") ? signIn : runRoute).handle(it) },
    { method: "GET", path: /^\/runs\/(?<id>[\w-]+)\/pictures\/(?<hash>[\da-f]{64})$/, handle: signed(showPicture) },
    list,
    {
      method: "GET",
      path: "/runs/",
      handle: ({ response }) => void response.writeHead(308, { location: "../runs" }).end(),
    },
    { method: "GET", path: "/", handle: (exchange) => showHome(exchange, adminToken !== undefined) },
  ];
}

/** A repository can be made public after its runs, so GitHub is asked. When it does not answer, the repository counts as public. */
function privacyLookup({ github }: Services): (place: Place) => Promise<boolean> {
  const known = new LRUCache<number, boolean, Place>({
    max: 1000,
    ttl: VISIBILITY_KEPT_MS,
    async fetchMethod(_id, _stale, { context: place }) {
      const repository = github.repository(place, { signal: AbortSignal.timeout(VISIBILITY_WAIT_MS) });
      const details = await repository.get().catch(() => undefined);
      return details?.private === true && details.id === place.repositoryId;
    },
  });
  return async (place) => (await known.fetch(place.repositoryId, { context: place })) === true;
}

const HOW_TO_LIST = html`<p>The list of runs is off. An operator turns it on with <code>ORCHESTRATE_ADMIN_TOKEN</code>.</p>`;

function showHome({ response }: Exchange, hasList: boolean): void {
  const body = html`<main><h1>Orchestrate is running</h1>
<p>To start a run, add the label <code>orchestrate</code> to an issue, or comment <code>/orchestrate</code> on it. Its status comment follows it from there.</p>
${hasList ? html`<p>The <a href="runs">list of runs</a> asks for the admin token as its password.</p>` : HOW_TO_LIST}</main>`;
  sendPage(response, 200, page("Orchestrate", body), CONTENT_SECURITY_POLICY);
}

function showNoList({ response }: Exchange): void {
  const body = html`<main><h1>Runs</h1>${HOW_TO_LIST}</main>`;
  sendPage(response, 404, page("Runs · Orchestrate", body), CONTENT_SECURITY_POLICY);
}

/** A wrong signature and a wrong id get the same page, which therefore reveals nothing about which runs exist. */
function showMissing({ response }: Exchange): void {
  const body = html`<main><h1>There is no run at this address</h1>
<p>Follow the whole link in the run's status comment. If you did, the run has been deleted for its age, or the operator has withdrawn the links.</p></main>`;
  sendPage(response, 404, page("No such run · Orchestrate", body), CONTENT_SECURITY_POLICY);
}

async function showRun(services: Services, { run, response, seesTranscripts }: RunRequest): Promise<void> {
  const { database, threads, redact } = services;
  const record = redacted(run.record, redact);
  // The ledger is ahead of the last checkpoint.
  if (!hasEnded(record.status)) record.costUsd = await runCostUsd(database, run.id);
  const blobs = threads.blobs(run.threadId);
  const transcripts = (await seesTranscripts()) ? await loadTranscripts(record, blobs) : undefined;
  const options = { transcripts, patches: await loadPatches(record, blobs), now: new Date(), live: true };
  const view = await viewOf(services, { ...run, record });
  sendPage(response, 200, runPage(record, view, options), CONTENT_SECURITY_POLICY);
}

async function viewOf(services: Services, run: StoredRun): Promise<RunView> {
  const { threads, settings } = services;
  const { repository, thread, pullRequest } = await runAddresses(services, run);
  const { place, number } = run.origin;
  const signature = runSignature(settings, run.id);
  return {
    commands: "github",
    origin: { repository: `${place.owner}/${place.repo}`, url: repository, number, numberUrl: thread },
    requester: run.origin.requester,
    totalCostUsd: run.record.costUsd + (await threads.costUsd(run.threadId, run.id)),
    parent: await parentLink(services, run),
    links: {
      ...repositoryLinks(repository),
      pullRequest,
      transcripts: settings.adminToken && `?sig=${signature}&transcripts`,
      picture: (hash) => `${run.id}/pictures/${hash}?sig=${signature}`,
    },
  };
}

async function showPicture(
  { threads }: Services,
  { run, params, response, seesTranscripts }: RunRequest,
): Promise<void> {
  const { hash = "" } = params;
  const allowed = recordBlobs(run.record).pictures.includes(hash) || (await seesTranscripts());
  const bytes = await threads
    .blobs(run.threadId)
    .get(hash)
    .catch((error: unknown) => {
      if (!(error instanceof Fault && error.code === "blob-missing")) throw error;
    });
  // Blobs also hold conversations and settings, which are never served.
  const type = allowed && bytes && pictureType(bytes);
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
