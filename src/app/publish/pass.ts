import { hasEnded, type RunRecord } from "../../core/run-record.ts";
import type { GitHubRepository } from "../../github/repository.ts";
import type { RunView } from "../../report/view.ts";
import type { Extras, PublisherOptions } from "./options.ts";
import type { PublishState } from "./state.ts";

export interface Failure {
  /** Completes "Orchestrate could not". */
  what: string;
  error: unknown;
}

interface PassInput {
  record: RunRecord;
  repo: GitHubRepository;
  options: PublisherOptions;
  extras: Extras;
  state: PublishState;
  save(): Promise<void>;
  signal: AbortSignal;
}

/** One go at making GitHub match a record. A step that fails does not keep the others from running. */
export class Pass implements PassInput {
  readonly record: RunRecord;
  readonly repo: GitHubRepository;
  readonly options: PublisherOptions;
  readonly extras: Extras;
  readonly state: PublishState;
  readonly save: () => Promise<void>;
  readonly signal: AbortSignal;
  readonly failures: Failure[] = [];

  constructor(input: PassInput) {
    this.record = input.record;
    this.repo = input.repo;
    this.options = input.options;
    this.extras = input.extras;
    this.state = input.state;
    this.save = input.save;
    this.signal = input.signal;
    // A resumed run ends more than once.
    const { status, endedAt } = this.record;
    const key = `${status}:${endedAt}`;
    if (!hasEnded(status)) this.state.ending = undefined;
    else if (this.state.ending?.key !== key) this.state.ending = { key, done: [], reviewRequested: [], mentions: [] };
  }

  async attempt<T>(what: string, step: () => Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      this.signal.throwIfAborted();
      this.failures.push({ what, error });
      return undefined;
    }
  }

  /** A step that succeeds once for this ending. */
  async once(what: string, step: () => Promise<void>): Promise<void> {
    const done = this.state.ending?.done;
    if (!done || done.includes(what)) return;
    await this.attempt(what, async () => {
      await step();
      done.push(what);
    });
  }

  /** What the renderings need, for a text on that issue or pull request. */
  view(thread: number): RunView {
    const { state, options, extras } = this;
    const home = this.repo.webUrl;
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
        picture: (hash) => state.pictures[hash] && `${home}/blob/${state.pictures[hash]}/${hash}.png?raw=true`,
        runPage: extras.runPage,
        pullRequest: elsewhere ? state.pull?.url : undefined,
        uiReviewComment: state.comments.findLast(({ key }) => key === "ui-review")?.url,
        swarmComment: state.comments.findLast(({ key }) => key === "swarm")?.url,
      },
    };
  }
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
