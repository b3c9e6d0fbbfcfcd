/** Addresses that the host builds. They are trusted. An item without an address is shown without a link. */
export interface Links {
  commit?(sha: string): string;
  /** The path is given as it is in the repository, not yet encoded. */
  file?(sha: string, path: string, line?: number, endLine?: number): string;
  /** Undefined when the picture with that blob hash could not be published. */
  picture?(hash: string): string | undefined;
  runPage?: string;
  /** The run page with its transcripts, for a reader who has the admin token. */
  transcripts?: string;
  pullRequest?: string;
  /** The run's status comment. */
  statusComment?: string;
  /** The pull request's description, when it holds this run's summary. */
  description?: string;
  uiReviewComment?: string;
  swarmComment?: string;
}

/** What a rendering needs to know that the run record does not. */
export interface RunView {
  /** Whether a person's next step is a `/orchestrate` comment or a command in a terminal. */
  commands: "github" | "local";
  links: Links;
  /** The repository as `owner/name`, or a local folder's name, and the issue or pull request that asked for the run. */
  origin?: { repository: string; url?: string; number?: number; numberUrl?: string };
  /** The issue that the pull request closes. */
  issueNumber?: number;
  /** The login of whoever asked for the run. */
  requester?: string;
  /** The cost of all runs for this issue and its pull request, this one included. */
  totalCostUsd?: number;
  /** The run that delegated this one. */
  parent?: { title: string; url: string };
  /** Logins and `org/team` names that were asked for a review. They are named without a notification. */
  reviewRequested?: string[];
  /** Reviewers whom GitHub refused to request. They are the only people that a rendering @-mentions. */
  mentions?: string[];
}
