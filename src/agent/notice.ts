import { renderPrompt } from "../config/prompts.ts";

/** The sections of `agents/prompts/agent-notice.md`. */
type NoticeName =
  | "noAnswer"
  | "invalidAnswer"
  | "accepted"
  | "afterAnswer"
  | "tooManyCalls"
  | "unknownTool"
  | "interrupted"
  | "timeNearlyUp"
  | "turnsNearlyUp"
  | "cutOff"
  | "paused"
  | "resultDeferred"
  | "imageOverLimit"
  | "imageUnreadable";

/** Something that the loop itself says to a model. */
export function notice(name: NoticeName, values: object = {}): string {
  return renderPrompt("agent-notice", { [name]: values });
}
