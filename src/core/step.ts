import { z } from "zod";

/** A Playwright selector, such as `role=button[name="Save"]`, `text=Saved` or CSS. */
const target = z.string().min(1);

/** One thing done in the browser, in a form that can be replayed on a later commit. */
export const browserStepSchema = z.discriminatedUnion("action", [
  z.object({
    action: z.literal("open"),
    path: z.string(),
    /** Makes requests whose address contains `match` fail, hang or give `body`: the error, loading and empty states. */
    intercept: z
      .object({ match: z.string(), mode: z.enum(["fail", "hang", "respond"]), body: z.string().optional() })
      .optional(),
  }),
  z.object({ action: z.literal("click"), target }),
  z.object({ action: z.literal("type"), target, text: z.string() }),
  z.object({ action: z.literal("select"), target, option: z.string() }),
  z.object({ action: z.literal("press"), key: z.string(), target: target.optional() }),
  z.object({ action: z.literal("hover"), target }),
  z.object({ action: z.literal("resize"), width: z.number(), height: z.number() }),
  z.object({
    action: z.literal("expect"),
    that: z.enum([
      "visible",
      "hidden",
      "text",
      "value",
      "count",
      "checked",
      "unchecked",
      "enabled",
      "disabled",
      "url",
      "in-viewport",
    ]),
    target: target.optional(),
    value: z.string().optional(),
  }),
]);
export type BrowserStep = z.infer<typeof browserStepSchema>;

/** A state of the app: a route, and the steps that reach the state once the route is open. */
export const viewSchema = z.object({
  name: z.string().optional(),
  route: z.string(),
  steps: z.array(browserStepSchema),
});
export type View = z.infer<typeof viewSchema>;

/** An assertion about an API or a command line. */
const commandStepSchema = z.object({
  action: z.literal("command"),
  command: z.string(),
  exitCode: z.number(),
  outputIncludes: z.string(),
});
export type CommandStep = z.infer<typeof commandStepSchema>;

export const stepSchema = z.union([browserStepSchema, commandStepSchema]);
export type Step = z.infer<typeof stepSchema>;

/** A step in a few words. Typed text and a field's expected value are left out, since they may be a password. */
export function describeStep(step: Step): string {
  switch (step.action) {
    case "open":
      return `open ${step.path}${step.intercept ? `, intercepting ${step.intercept.match} (${step.intercept.mode})` : ""}`;
    case "type":
      return `type into ${step.target}`;
    case "select":
      return `select "${step.option}" in ${step.target}`;
    case "press":
      return `press ${step.key}`;
    case "resize":
      return `resize to ${step.width} by ${step.height} px`;
    case "command":
      return "run a command";
    case "expect": {
      const value = step.value === undefined || step.that === "value" ? "" : ` "${step.value}"`;
      return `expect ${step.target ?? "the page"}: ${step.that}${value}`;
    }
    default:
      return `${step.action} ${step.target}`;
  }
}

/** What a view with steps is called on its route. */
export function stateName({ name, steps }: View): string {
  return name ?? `after: ${steps.map(describeStep).join("; ")}`;
}

/** A view's full name, which identifies it within a stage. */
export function viewName(view: View): string {
  return view.steps.length > 0 ? `${view.route}, ${stateName(view)}` : view.route;
}
