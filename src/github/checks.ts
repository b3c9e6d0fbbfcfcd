import type { RestEndpointMethodTypes } from "@octokit/rest";
import { messageOf } from "../core/fault.ts";
import { withTimeout } from "../core/time.ts";
import { hasStatus } from "./fault.ts";
import { failingPart } from "./job-log.ts";
import { type AppIdentity, PAGE_SIZE, Resource, type Scope } from "./scope.ts";
import { createOnce } from "./transport.ts";

export type Conclusion = "success" | "failure" | "neutral" | "cancelled" | "skipped" | "timed_out" | "action_required";

/** A check run of another App, or a commit status: the repository's own CI. */
export interface CheckSummary {
  name: string;
  completed: boolean;
  failed: boolean;
}

export interface FailedCheck {
  name: string;
  /** Its summary, its annotations and the failing part of its log. */
  output: string;
}

export interface CheckState {
  /** Absent while the check is in progress. */
  conclusion?: Conclusion;
  title: string;
  summary: string;
  detailsUrl?: string;
  /** At most three buttons. */
  actions: { label: string; description: string; identifier: string }[];
}

export interface CheckIdentity {
  name: string;
  commit: string;
  externalId: string;
}

type RawCheck = RestEndpointMethodTypes["checks"]["get"]["response"]["data"];
type CheckFields = Pick<CheckState, "conclusion" | "actions"> & {
  status: "completed" | "in_progress";
  details_url?: string;
  output: { title: string; summary: string };
};

export const CHECK_NAME = "Orchestrate";
const SUMMARY_BYTES = 65_535;
const SUMMARY_SHOWN = 4000;
const ANNOTATIONS_SHOWN = 30;
const LOG_TIMEOUT_MS = 60_000;

export class Checks extends Resource {
  /**
   * The newest attempt of each check on a commit, without this App's own. Of the statuses only the failed ones count,
   * since many stay pending until a person approves something.
   */
  async list(commit: string): Promise<CheckSummary[]> {
    const runs = (await this.#others(commit)).map((run) => ({
      name: run.name,
      completed: run.status === "completed",
      failed: hasFailed(run),
    }));
    const statuses = await failedStatuses(this.scope, commit);
    return [...runs, ...statuses.map(({ name }) => ({ name, completed: true, failed: true }))];
  }

  async failures(commit: string): Promise<FailedCheck[]> {
    const failures: FailedCheck[] = [];
    for (const run of (await this.#others(commit)).filter(hasFailed)) {
      const summary = [run.output.title, run.output.summary, run.output.text].filter(Boolean).join("\n");
      const parts = [summary.slice(0, SUMMARY_SHOWN), await this.#annotations(run), await this.#log(run)];
      failures.push({ name: run.name, output: parts.filter(Boolean).join("\n\n") || "The check gave no details." });
    }
    return [...failures, ...(await failedStatuses(this.scope, commit))];
  }

  /** Makes this App's check run on a commit show that state. */
  async ensure(check: CheckIdentity, state: CheckState): Promise<void> {
    const fields = toFields(state);
    const app = await this.scope.identity();
    const filter = { ref: check.commit, check_name: check.name, app_id: app.appId };
    const find = async (): Promise<RawCheck | undefined> => {
      const { data } = await this.api.checks.listForRef({ ...this.listing, ...filter, filter: "all" });
      const [newest] = data.check_runs
        .filter((run) => run.app?.slug === app.slug)
        .sort((a, b) => Number(b.id) - Number(a.id));
      // A completed check run cannot be opened again, so a resumed run gets a new one.
      const usable = newest?.external_id === check.externalId && (newest.status !== "completed" || state.conclusion);
      return usable ? newest : undefined;
    };
    const create = async (): Promise<RawCheck> => {
      const named = { name: check.name, head_sha: check.commit, external_id: check.externalId };
      return (await this.api.checks.create({ ...this.repo, ...named, ...fields })).data;
    };
    const run = await createOnce({ find, create }, this.scope);
    const { title, summary } = fields.output;
    const shown = run.output.title === title && run.output.summary?.trim() === summary;
    if (shown && (run.conclusion ?? undefined) === state.conclusion) return;
    await this.api.checks.update({ ...this.repo, check_run_id: Number(run.id), ...fields });
  }

  /** The `externalId` of this App's newest check run on a commit, if it has one there. */
  async newestExternalId(commit: string): Promise<string | undefined> {
    const { appId } = await this.scope.identity();
    const { data } = await this.api.checks.listForRef({ ...this.repo, ref: commit, app_id: appId });
    return data.check_runs.sort((a, b) => Number(b.id) - Number(a.id))[0]?.external_id ?? undefined;
  }

  async #others(commit: string): Promise<RawCheck[]> {
    const app = await this.scope.identity();
    const all = await this.api.paginate(this.api.checks.listForRef, { ...this.listing, ref: commit });
    return all.filter((run) => !isOwn(run, app));
  }

  async #annotations(run: RawCheck): Promise<string> {
    if (run.output.annotations_count === 0) return "";
    const { data } = await this.api.checks.listAnnotations({ ...this.listing, check_run_id: Number(run.id) });
    const failures = data.filter((note) => note.annotation_level === "failure");
    const shown = [...failures, ...data.filter((note) => !failures.includes(note))].slice(0, ANNOTATIONS_SHOWN);
    const lines = shown.map((n) => `${n.path}:${n.start_line}: ${n.annotation_level}: ${n.message?.slice(0, 1000)}`);
    const more = run.output.annotations_count - shown.length;
    return ["Annotations:", ...lines, ...(more > 0 ? [`(${more} more left out)`] : [])].join("\n");
  }

  /** Only GitHub Actions keeps logs, and there a job has its check run's id. */
  async #log(run: RawCheck): Promise<string> {
    if (run.app?.slug !== "github-actions") return "";
    try {
      const job = { ...this.repo, job_id: Number(run.id), request: { redirect: "manual" as const } };
      const { headers } = await this.api.actions.downloadJobLogsForWorkflowRun(job);
      const download = async (deadline: AbortSignal): Promise<string> => {
        const response = await fetch(String(headers.location), { signal: deadline });
        if (!response.ok || !response.body) throw new Error(`its download answered ${response.status}`);
        return `Log:\n${await failingPart(response.body)}`;
      };
      return await withTimeout(download, { ms: LOG_TIMEOUT_MS, signal: this.scope.signal });
    } catch (error) {
      this.scope.signal?.throwIfAborted();
      return `The log could not be read: ${messageOf(error)}`;
    }
  }
}

function isOwn(run: RawCheck, { slug, isShared }: AppIdentity): boolean {
  return run.app?.slug === slug && (!isShared || run.name === CHECK_NAME);
}

function hasFailed(run: RawCheck): boolean {
  return run.conclusion === "failure" || run.conclusion === "timed_out";
}

function toFields(state: CheckState): CheckFields {
  return {
    status: state.conclusion ? "completed" : "in_progress",
    conclusion: state.conclusion,
    details_url: state.detailsUrl,
    actions: state.actions,
    output: { title: state.title, summary: fitBytes(state.summary.trim()) },
  };
}

function fitBytes(summary: string): string {
  if (Buffer.byteLength(summary) <= SUMMARY_BYTES) return summary;
  const notice = "\n\nThe rest was cut to fit.";
  const start = Buffer.from(summary).subarray(0, SUMMARY_BYTES - notice.length);
  return new TextDecoder().decode(start, { stream: true }) + notice;
}

/** The commit statuses whose newest report is a failure. Empty if the installation lacks the permission. */
async function failedStatuses({ octokit, repo }: Scope, ref: string): Promise<FailedCheck[]> {
  const failed: FailedCheck[] = [];
  try {
    for (let page = 1; ; page++) {
      const { data } = await octokit.repos.getCombinedStatusForRef({ ...repo, ref, per_page: PAGE_SIZE, page });
      for (const { state, context, description, target_url: url } of data.statuses) {
        if (state !== "failure" && state !== "error") continue;
        const log = url ? `Its log is at ${url}, which cannot be read from here.` : "It has no log.";
        failed.push({ name: context, output: [description, log].filter(Boolean).join("\n\n") });
      }
      if (data.statuses.length < PAGE_SIZE) return failed;
    }
  } catch (error) {
    if (hasStatus(error, 403) && error.code === "github-forbidden") return [];
    throw error;
  }
}
