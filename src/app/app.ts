import type { Probot } from "probot";
import { type EventContext, openContext } from "./events/context.ts";
import type { AppEvent } from "./events/event.ts";
import { onChecks, onStatus } from "./events/on-checks.ts";
import { onButton, onComment, onRerunAll } from "./events/on-command.ts";
import { onClosed, onLabeled, onReady, onRemoved, onUnlabeled } from "./events/on-issue.ts";
import { onPush } from "./events/on-push.ts";
import { onReview } from "./events/on-review.ts";
import type { EventServices } from "./services.ts";

type Handler = (context: { payload: object }) => Promise<void>;
type SubjectEvent = Extract<AppEvent, { subject: object }>;

/**
 * The Probot app. A delivery is read by `readEvent` and stored before GitHub gets its answer, and reaches these handlers
 * later, through `dispatch`. Every handler is safe to repeat, since an event is taken again if its process died.
 */
export function orchestrate(app: Probot, services: EventServices): void {
  const handle =
    <Event extends AppEvent>(handler: (services: EventServices, event: Event) => Promise<void>): Handler =>
    ({ payload }) =>
      handler(services, (payload as { event: Event }).event);
  const inContext = <Event extends SubjectEvent>(
    handler: (context: EventContext, event: Event) => Promise<void>,
  ): Handler => handle((_, event: Event) => handler(openContext(services, event, event.subject), event));

  app.on("issues.labeled", inContext(onLabeled));
  app.on("pull_request.labeled", inContext(onLabeled));
  app.on(["issues.unlabeled", "pull_request.unlabeled"], inContext(onUnlabeled));
  app.on("issue_comment.created", inContext(onComment));
  app.on(["pull_request_review.submitted", "pull_request_review_comment.created"], inContext(onReview));
  app.on(["pull_request.opened", "pull_request.ready_for_review"], inContext(onReady));
  app.on("pull_request.synchronize", inContext(onPush));
  app.on(["issues.closed", "issues.deleted", "issues.transferred", "pull_request.closed"], inContext(onClosed));
  app.on(["check_run.requested_action", "check_run.rerequested"], handle(onButton));
  app.on("check_suite.rerequested", handle(onRerunAll));
  app.on("check_run.completed", handle(onChecks));
  app.on("status", handle(onStatus));
  app.on(["installation.deleted", "installation.suspend", "installation_repositories.removed"], handle(onRemoved));
}

/** For events without a `webhook`: those that an earlier release stored, and those that the App raises itself. */
const DEFAULT_WEBHOOKS: Record<AppEvent["kind"], string> = {
  labeled: "issues.labeled",
  unlabeled: "issues.unlabeled",
  comment: "issue_comment.created",
  review: "pull_request_review.submitted",
  ready: "pull_request.ready_for_review",
  pushed: "pull_request.synchronize",
  closed: "issues.closed",
  button: "check_run.requested_action",
  rerun: "check_suite.rerequested",
  checks: "check_run.completed",
  status: "status",
  removed: "installation.deleted",
};

/** Hands a stored event to its handler, and rejects with that handler's own error. */
export async function dispatch(probot: Probot, event: AppEvent): Promise<void> {
  const [name, action] = (event.webhook ?? DEFAULT_WEBHOOKS[event.kind]).split(".");
  const installation = { id: event.kind === "removed" ? event.installationId : event.place.installationId };
  const delivery = { id: event.key, name, payload: { action, installation, event } };
  await probot.receive(delivery as unknown as Parameters<Probot["receive"]>[0]).catch((error: unknown) => {
    throw error instanceof AggregateError ? error.errors[0] : error;
  });
}
