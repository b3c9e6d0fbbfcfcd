import type { Blobs } from "../../core/blobs.ts";
import type { Environment } from "../../core/environment.ts";
import type { Redact } from "../../core/redact.ts";
import type { GitHubApp } from "../../github/app.ts";
import type { RepositoryAddress } from "../../github/repository.ts";
import type { RunView } from "../../report/view.ts";
import type { PublishState } from "./state.ts";

export type Extras = Pick<RunView, "totalCostUsd" | "parent"> & { runPage?: string };

export interface PublisherOptions {
  github: GitHubApp;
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
  /** After a crash it may be called again. */
  onPullRequest(number: number): Promise<void>;
  /** Publishing failed in the background, and will be tried again. */
  onError(error: unknown): void;
  /** Closes the publisher, so that a shutdown does not wait for a rate limit to pass. */
  signal?: AbortSignal;
  /** The least time between two reports of progress within a stage. */
  intervalMs?: number;
}
