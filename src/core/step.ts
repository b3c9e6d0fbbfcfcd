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
    that: z.enum(["visible", "hidden", "text", "value", "count", "checked", "unchecked", "enabled", "disabled", "url"]),
    target: target.optional(),
    value: z.string().optional(),
  }),
]);
export type BrowserStep = z.infer<typeof browserStepSchema>;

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
