import { z } from "zod";
import type { Blobs } from "../../core/blobs.ts";
import { sha256 } from "../../core/digest.ts";
import type { Environment } from "../../core/environment.ts";
import type { Redact } from "../../core/redact.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { GitHubClient } from "../../github/client.ts";
import type { GitHubRepository, RepositoryAddress } from "../../github/repository.ts";
import { pictureFileName } from "../../report/pictures.ts";
import type { RunView } from "../../report/view.ts";

const stateSchema = z.object({
  pull: z.object({ number: z.number(), url: z.string(), openedByRun: z.boolean() }).optional(),
  comments: z.array(z.object({ thread: z.number(), key: z.string(), id: z.number(), url: z.string() })).default([]),
  /** For each picture's blob, the commit on the side ref that holds it. */
  pictures: z.record(z.string(), z.string()).default({}),
  /** The commit on which the run's check is still in progress. */
  openCheck: z.string().optional(),
  /** The steps that have run for the current ending. They are not repeated, even if a person has undone them. */
  ending: z
    .object({
      key: z.string(),
      done: z.array(z.string()),
      reviewRequested: z.array(z.string()),
      mentions: z.array(z.string()),
    })
    .optional(),
});

/** What a publisher remembers. Markers on GitHub prevent duplicates, so losing this costs only requests. */
export type PublishState = z.infer<typeof stateSchema>;

export function parseState(stored: unknown): PublishState {
  return stateSchema.safeParse(stored).data ?? stateSchema.parse({});
}

export function digest(text: string): string {
  return sha256(text, 10);
}

export type Extras = Pick<RunView, "totalCostUsd" | "parent"> & { runPage?: string };

export interface PublisherOptions {
  github: GitHubClient;
  repository: RepositoryAddress;
  /** The issue or pull request where the run was asked for. */
  thread: number;
  /** The issue that a new pull request closes. */
  issueNumber?: number;
  /** The pull request, when there is one already. */
  pullNumber?: number;
  /** The login of whoever asked. */
  requester?: string;
  extras?(): Promise<Extras> | Extras;
  blobs: Blobs;
  redact: Redact;
  hostEnv: Environment;
  /** Pictures are pushed from a temporary folder in here. */
  workDir: string;
  /** Called before each write. A `Stop` ends the publisher, and any other error holds that write back. */
  guard(): Promise<void>;
  loadState(): Promise<unknown>;
  saveState(state: PublishState): Promise<void>;
  /** Reports the run's pull request. After a crash it may be called again. */
  onPullRequest(number: number): Promise<void>;
  /** Publishing failed in the background, and will be tried again. */
  onError(error: unknown): void;
  /** Closes the publisher, so that a shutdown does not wait for a rate limit to pass. */
  signal?: AbortSignal;
  /** False where a press on a button of the check run would reach nobody. */
  hasButtons?: boolean;
  /** The least time between two reports of progress within a stage. */
  intervalMs?: number;
}

export interface Failure {
  /** The step's name, which completes the sentence "Orchestrate could not …". */
  what: string;
  error: unknown;
}

/** One attempt at making GitHub match a record. A step that fails does not keep the others from running. */
export interface PublishAttempt {
  record: RunRecord;
  repo: GitHubRepository;
  options: PublisherOptions;
  extras: Extras;
  state: PublishState;
  save(): Promise<void>;
  signal: AbortSignal;
  failures: Failure[];
  /** The pull request's description is this run's, and says what this record does. */
  isDescribed?: boolean;
}

/** Where the status is shown in full: on the pull request, except that questions and answers stay where the run was asked for. */
export function statusThread({ record, state, options }: PublishAttempt): number {
  const isConversation = record.status === "waiting" || (record.answer !== undefined && record.commits.length === 0);
  return isConversation ? options.thread : (state.pull?.number ?? options.thread);
}

export function statusKey({ id }: RunRecord): string {
  return `status:${id}`;
}

export function statusCommentUrl(attempt: PublishAttempt): string | undefined {
  const isStatus = (key: string): boolean => key === statusKey(attempt.record);
  return attempt.state.comments.find(({ thread, key }) => thread === statusThread(attempt) && isStatus(key))?.url;
}

/** The view for rendering a text on that issue or pull request. */
export function viewOn(attempt: PublishAttempt, thread: number): RunView {
  const { record, state, options, extras, repo } = attempt;
  const home = repo.webUrl;
  const elsewhere = state.pull !== undefined && state.pull.number !== thread;
  return {
    commands: "github",
    issueNumber: options.issueNumber,
    requester: options.requester,
    totalCostUsd: extras.totalCostUsd,
    parent: extras.parent,
    reviewRequested: state.ending?.reviewRequested,
    mentions: elsewhere ? [] : state.ending?.mentions,
    links: {
      ...repositoryLinks(home),
      picture: (hash) =>
        state.pictures[hash] && `${home}/blob/${state.pictures[hash]}/${pictureFileName(record, hash)}?raw=true`,
      runPage: extras.runPage,
      pullRequest: elsewhere ? state.pull?.url : undefined,
      description: attempt.isDescribed ? state.pull?.url : undefined,
      statusComment: statusCommentUrl(attempt),
      uiReviewComment: state.comments.findLast(({ key }) => key === "ui-review")?.url,
      swarmComment: state.comments.findLast(({ key }) => key === "swarm")?.url,
    },
  };
}

export function repositoryLinks(home: string): Pick<RunView["links"], "commit" | "file"> {
  return {
    commit: (sha) => `${home}/commit/${sha}`,
    file: (sha, path, line, endLine) => `${home}/blob/${sha}/${encodePath(path)}${lineAnchor(line, endLine)}`,
  };
}

function encodePath(path: string): string {
  const encoded = Buffer.from(path).toString().split("/").map(encodeURIComponent).join("/");
  return encoded.replaceAll("(", "%28").replaceAll(")", "%29");
}

function lineAnchor(line: number | undefined, endLine: number | undefined): string {
  if (line === undefined) return "";
  return endLine !== undefined && endLine > line ? `#L${line}-L${endLine}` : `#L${line}`;
}
