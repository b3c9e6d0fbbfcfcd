import { z } from "zod";
import { Fault } from "../../core/fault.ts";
import type { BrowserStep } from "../../core/step.ts";
import type { Problem } from "../config.ts";
import { isProblem, parseFile } from "../parsing/document.ts";
import { list, text, validate } from "../parsing/fields.ts";
import { formatProblem } from "../parsing/problem.ts";
import type { TextFile } from "../parsing/text-file.ts";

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
  resize: text.optional().describe("Sets the window's size in pixels: a width, or width and height, as in 375x667."),
});
type Fields = z.infer<typeof fields>;

const ACTIONS = ["open", "type", "select", "click", "hover", "press", "expect", "expect_url", "resize"] as const;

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
    case "resize": {
      const [, width, height = 800] = /^(\d+)(?: ?[x×] ?(\d+))?(?: ?px)?$/i.exec(value) ?? [];
      return width
        ? { action, width: Number(width), height: Number(height) }
        : 'has a "resize" step with no size. Write one such as 375x667.';
    }
    default:
      return { action, target: value };
  }
}

/** A step as people write it: in `app.login`, in a view of `app.routes`, or in a file of steps. */
export const writtenStepSchema = fields.transform((step, context): BrowserStep => {
  const result = toStep(step);
  if (typeof result !== "string") return result;
  // If a misspelt key was already reported, it is the cause, and a second error would only confuse.
  if (context.issues.length === 0) context.addIssue({ code: "custom", message: result });
  return z.NEVER;
});

/** The steps of a YAML file that holds a list of them. */
export function parseSteps(file: TextFile): BrowserStep[] {
  const fail = (problem: Problem): Fault =>
    new Fault("steps-invalid", formatProblem(problem), 'The file is a list of steps, such as "- click: text=Add".');
  const parsed = parseFile(file);
  if (isProblem(parsed)) throw fail(parsed);
  const { value, invalid } = validate(list(writtenStepSchema), { ...parsed, value: parsed.value ?? [] });
  if (invalid?.[0]) throw fail(invalid[0]);
  if (!value?.length) throw fail({ file: file.path, message: "The file has no steps." });
  return value;
}
