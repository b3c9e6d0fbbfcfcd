import { z } from "zod";
import type { BrowserStep } from "../../core/step.ts";
import { text } from "../parsing/fields.ts";

const fields = z.strictObject({
  open: text.optional().describe("Opens this path of the app."),
  type: z.string().optional().describe("Types this text into the field that `into` selects."),
  into: text.optional().describe("The field for `type`."),
  select: text.optional().describe("Picks this option in the list that `in` selects."),
  in: text.optional().describe("The list for `select`, or the field for `press`."),
  click: text.optional().describe("Clicks what this selects."),
  hover: text.optional().describe("Moves the pointer over what this selects."),
  press: text.optional().describe("Presses this key, such as Enter."),
  expect: text.optional().describe("Waits until what this selects is visible."),
  expect_url: text.optional().describe("Waits until the page is at this address."),
});
type Fields = z.infer<typeof fields>;

const ACTIONS = ["open", "type", "select", "click", "hover", "press", "expect", "expect_url"] as const;

/** The step, or what is wrong with it. */
function toStep(step: Fields): BrowserStep | string {
  const [action, second] = ACTIONS.filter((name) => step[name] !== undefined);
  if (!action) return `has a step that does nothing. Give it one of: ${ACTIONS.join(", ")}.`;
  if (second) return `has "${action}" and "${second}" in one step. Start each with its own "- ".`;
  const value = step[action] ?? "";
  const target = step.into ?? step.in;
  switch (action) {
    case "open":
      return { action, path: value };
    case "type":
      return target ? { action, target, text: value } : 'has a "type" step with no field. Add "into: <selector>".';
    case "select":
      return target ? { action, target, option: value } : 'has a "select" step with no list. Add "in: <selector>".';
    case "press":
      return { action, key: value, ...(target && { target }) };
    case "expect":
      return { action, that: "visible", target: value };
    case "expect_url":
      return { action: "expect", that: "url", value };
    default:
      return { action, target: value };
  }
}

/** One entry of `app.login`. */
export const loginStepSchema = fields.transform((step, context): BrowserStep => {
  const result = toStep(step);
  if (typeof result !== "string") return result;
  // A misspelt key has been reported already, and is the cause of this.
  if (context.issues.length === 0) context.addIssue({ code: "custom", message: result });
  return z.NEVER;
});
