import type { Services } from "../services.ts";
import type { AppEvent } from "./event.ts";
import { onButton } from "./on-button.ts";
import { onChecks, onStatus } from "./on-checks.ts";
import { onComment } from "./on-command.ts";
import { onClosed, onRemoved, onUnlabeled } from "./on-ending.ts";
import { onLabeled, onReady } from "./on-label.ts";
import { onReview } from "./on-review.ts";
import { openVisit } from "./visit.ts";

/** Every handler is safe to repeat, since an event is taken again when its process died over it. */
export function handleEvent(services: Services, event: AppEvent): Promise<void> {
  if (event.kind === "removed") return onRemoved(services, event);
  if (event.kind === "button") return onButton(services, event);
  if (event.kind === "checks") return onChecks(services, event);
  if (event.kind === "status") return onStatus(services, event);
  const visit = openVisit(services, event, event.subject);
  switch (event.kind) {
    case "labeled":
      return onLabeled(visit, event);
    case "unlabeled":
      return onUnlabeled(visit, event);
    case "comment":
      return onComment(visit, event);
    case "review":
      return onReview(visit, event);
    case "ready":
      return onReady(visit, event);
    case "closed":
      return onClosed(visit, event);
  }
}
