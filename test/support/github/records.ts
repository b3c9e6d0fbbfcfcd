// What the stand-in stores, and what tests read. People are named by login; a deleted account is null.

export type Role = "admin" | "maintain" | "write" | "triage" | "read";

export interface Issue {
  id: number;
  number: number;
  title: string;
  body: string | null;
  author: string | null;
  state: "open" | "closed";
  labels: string[];
  createdAt: string;
  updatedAt: string;
  /** The number of the issue that it is a sub-issue of. */
  parent?: number;
}

export interface Pull extends Issue {
  branch: string;
  base: string;
  headSha: string;
  baseSha: string;
  draft: boolean;
  merged: boolean;
  fork?: { owner: string; deleted: boolean };
  requestedReviewers: string[];
  requestedTeams: string[];
}

export interface Comment {
  id: number;
  /** Of its issue or pull request. */
  number: number;
  author: string | null;
  body: string;
  edits: number;
  createdAt: string;
  updatedAt: string;
}

export interface Review {
  id: number;
  number: number;
  author: string;
  body: string;
  state: "commented" | "changes_requested" | "approved" | "pending";
  commit: string;
  createdAt: string;
}

export interface ReviewComment extends Comment {
  reviewId: number;
  path: string;
  line: number;
  startLine?: number;
  commit: string;
  diffHunk: string;
  inReplyTo?: number;
  /** On the first comment of a resolved thread. */
  resolvedBy?: string;
}

export interface Annotation {
  path: string;
  line: number;
  message: string;
  level?: "notice" | "warning" | "failure";
}

export interface CheckRun {
  id: number;
  /** The slug of the App that owns it. */
  app: string;
  name: string;
  headSha: string;
  status: string;
  conclusion: string | null;
  externalId: string;
  detailsUrl?: string;
  title: string | null;
  summary: string | null;
  actions: { label: string; description: string; identifier: string }[];
  annotations: Annotation[];
}

export interface CommitStatus {
  id: number;
  sha: string;
  state: "pending" | "success" | "failure" | "error";
  context: string;
  description: string | null;
  target_url: string | null;
}

export interface Reaction {
  id: number;
  /** An issue's number, or a comment's id. */
  on: number;
  content: string;
}

export const isPull = (issue: Issue): issue is Pull => "branch" in issue;

/** GitHub's times have no milliseconds. */
export const now = () => new Date().toISOString().replace(/\.\d+Z$/, "Z");
