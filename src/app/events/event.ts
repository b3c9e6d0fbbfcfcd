import { z } from "zod";
import type { Place } from "../../store/thread-store.ts";
import { findCommandLine } from "../text/command-line.ts";

export interface Person {
  login: string;
  id: number;
}

/** An issue or pull request as it read when the event happened, which is the text that the sender approved. */
export interface Subject {
  number: number;
  isPull: boolean;
  title: string;
  body: string;
}

export interface EventSource {
  /** Identifies the event. A repeated delivery has the same key. */
  key: string;
  receivedAt: string;
  place: Place;
}

type EventDetails =
  | { kind: "labeled"; sender: Person; subject: Subject; label: string }
  | { kind: "unlabeled"; sender: Person; subject: Subject; label: string }
  | { kind: "comment"; sender: Person; subject: Subject; commentId: number; body: string }
  | { kind: "review"; sender: Person; subject: Subject; reviewId: number }
  | { kind: "ready"; sender: Person; subject: Subject }
  | { kind: "pushed"; sender: Person; subject: Subject }
  | { kind: "closed"; subject: Subject; how: "closed" | "merged" | "deleted" | "transferred" }
  | { kind: "button"; sender: Person; runId: string; button: string }
  /** "Re-run all checks", which names a commit and no run. */
  | { kind: "rerun"; sender: Person; commit: string }
  | { kind: "checks"; commit: string; branch?: string; pullNumbers: number[] }
  /** A commit status has failed. `branches` are those that end at its commit. */
  | { kind: "status"; commit: string; branches: string[] };

/** Every event that the App acts on. Events wait in the queue across an upgrade, so fields may only be added. */
export type AppEvent = {
  /** The delivery's name and action, such as `issues.labeled`. */
  webhook?: string;
} & (
  | (EventSource & EventDetails)
  /** Without `repositoryIds`, the whole installation is gone. */
  | { kind: "removed"; key: string; installationId: number; repositoryIds?: number[] }
);

export type EventOf<Kind extends AppEvent["kind"]> = Extract<AppEvent, { kind: Kind }>;

export interface Delivery {
  name: string;
  delivery: string;
  payload: unknown;
  /** Tells the App's own checks from those of others. A workflow gets no event for its own. */
  appId?: number;
}

const withId = z.object({ id: z.number() });
const subjectSchema = z.object({
  number: z.number(),
  title: z.string(),
  body: z.string().nullish(),
  pull_request: z.unknown().optional(),
  draft: z.boolean().nullish(),
  merged: z.boolean().nullish(),
});
const checkSchema = z.object({
  app: z.object({ id: z.number().nullish() }).nullish(),
  external_id: z.string().nullish(),
  head_sha: z.string(),
  check_suite: z.object({ head_branch: z.string().nullish() }).nullish(),
  pull_requests: z.array(z.object({ number: z.number() })).default([]),
});
const payloadSchema = z.object({
  action: z.string().optional(),
  installation: withId.nullish(),
  repository: withId
    .extend({ name: z.string(), owner: z.object({ login: z.string() }), archived: z.boolean().optional() })
    .nullish(),
  repositories_removed: z.array(withId).optional(),
  sender: withId.extend({ login: z.string(), type: z.string().optional() }).nullish(),
  issue: subjectSchema.optional(),
  pull_request: subjectSchema.optional(),
  label: z.object({ name: z.string() }).nullish(),
  comment: withId.extend({ body: z.string().nullish(), pull_request_review_id: z.number().nullish() }).optional(),
  review: withId.optional(),
  check_run: checkSchema.optional(),
  check_suite: checkSchema.pick({ app: true, head_sha: true }).optional(),
  requested_action: z.object({ identifier: z.string() }).optional(),
});
const statusSchema = z.object({
  sha: z.string(),
  state: z.string(),
  branches: z.array(z.object({ name: z.string(), commit: z.object({ sha: z.string().nullish() }) })),
});
type Payload = z.infer<typeof payloadSchema>;

const NAMES = [
  "issues",
  "issue_comment",
  "pull_request",
  "pull_request_review",
  "pull_request_review_comment",
  "check_run",
  "check_suite",
  "status",
  "installation",
  "installation_repositories",
];

/** Gives undefined for a delivery that asks nothing of the App, and throws when the payload has the wrong shape. */
export function readEvent({ name, delivery, payload: raw, appId }: Delivery): AppEvent | undefined {
  if (!NAMES.includes(name)) return undefined;
  const payload = payloadSchema.parse(raw);
  const { installation, repository } = payload;
  const webhook = [name, payload.action].filter(Boolean).join(".");
  if (!installation) return undefined;
  if (["installation.deleted", "installation.suspend", "installation_repositories.removed"].includes(webhook)) {
    const repositoryIds = payload.repositories_removed?.map(({ id }) => id);
    return { kind: "removed", webhook, key: delivery, installationId: installation.id, repositoryIds };
  }
  const details =
    name === "status"
      ? readStatus(raw)
      : name.startsWith("check_")
        ? readCheck(payload, appId)
        : readConversation(webhook, payload);
  if (!details || !repository) return undefined;
  const place = {
    installationId: installation.id,
    repositoryId: repository.id,
    owner: repository.owner.login,
    repo: repository.name,
  };
  // A review arrives once for itself and once for each of its comments.
  const key = details.kind === "review" ? `review:${repository.id}:${details.reviewId}` : delivery;
  return { ...details, webhook, key, place, receivedAt: new Date().toISOString() };
}

/** Bots may not give commands. That includes this App, whose own comments name commands and come back as deliveries. */
function personOf({ sender }: Payload): Person | undefined {
  return sender && sender.type !== "Bot" ? { login: sender.login, id: sender.id } : undefined;
}

function readConversation(type: string, payload: Payload): EventDetails | undefined {
  const { action, label, comment } = payload;
  const raw = payload.pull_request ?? payload.issue;
  if (!raw) return undefined;
  const isPull = Boolean(payload.pull_request ?? raw.pull_request);
  const subject = { number: raw.number, isPull, title: raw.title, body: raw.body ?? "" };
  if (
    /^(issues|pull_request)\./.test(type) &&
    (action === "closed" || action === "deleted" || action === "transferred")
  ) {
    return { kind: "closed", subject, how: raw.merged ? "merged" : action };
  }
  const sender = personOf(payload);
  if (!sender) return undefined;
  // An issue that is opened with a label sends `labeled` too, so `opened` is not needed.
  if ((action === "labeled" || action === "unlabeled") && label)
    return { kind: action, sender, subject, label: label.name };
  if (type === "issue_comment.created" && comment?.body && findCommandLine(comment.body)) {
    return { kind: "comment", sender, subject, commentId: comment.id, body: comment.body };
  }
  if (type === "pull_request_review.submitted" || type === "pull_request_review_comment.created") {
    const reviewId = payload.review?.id ?? comment?.pull_request_review_id;
    return reviewId ? { kind: "review", sender, subject, reviewId } : undefined;
  }
  if (type === "pull_request.synchronize") return { kind: "pushed", sender, subject };
  const isReady = type === "pull_request.ready_for_review" || (type === "pull_request.opened" && !raw.draft);
  return isReady ? { kind: "ready", sender, subject } : undefined;
}

function readCheck(payload: Payload, appId: number | undefined): EventDetails | undefined {
  const { action, check_run: check, check_suite: suite } = payload;
  const sender = personOf(payload);
  if (suite && suite.app?.id === appId && action === "rerequested") {
    return sender && { kind: "rerun", sender, commit: suite.head_sha };
  }
  if (!check) return undefined;
  if (check.app?.id !== appId) {
    const pullNumbers = check.pull_requests.map((pull) => pull.number);
    const branch = check.check_suite?.head_branch ?? undefined;
    return action === "completed" ? { kind: "checks", commit: check.head_sha, branch, pullNumbers } : undefined;
  }
  const button = action === "rerequested" ? "rerun" : payload.requested_action?.identifier;
  return sender && button && check.external_id
    ? { kind: "button", sender, runId: check.external_id, button }
    : undefined;
}

function readStatus(raw: unknown): EventDetails | undefined {
  const { sha, state, branches: containing } = statusSchema.parse(raw);
  const branches = containing.filter(({ commit }) => commit.sha === sha).map(({ name }) => name);
  const hasFailed = state === "failure" || state === "error";
  return hasFailed && branches.length > 0 ? { kind: "status", commit: sha, branches } : undefined;
}
