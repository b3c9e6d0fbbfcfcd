import { z } from "zod";
import type { Driver } from "../../browser/browser.ts";
import { type BrowserStep, browserStepSchema } from "../../core/step.ts";
import type { Tool, ToolResult } from "../agent.ts";
import { cutText } from "../content.ts";
import { defineTool } from "./define.ts";

const DESCRIPTIONS: Readonly<Record<BrowserStep["action"], string>> = {
  open:
    "Opens a path of the running app, and shows the page. With intercept, requests whose address contains match " +
    "fail, hang or get body, which shows the error, loading and empty states.",
  click: 'Clicks target, a Playwright selector such as role=button[name="Save"], text=Saved or CSS.',
  type: "Replaces the text of a field.",
  select: "Chooses an option of a select.",
  press: "Presses a key, such as Enter, Tab or Escape.",
  hover: "Moves the pointer over an element.",
  resize: "Sets the window's size in pixels.",
  expect: "Asserts something about the page, waiting briefly for it. text, value, count and url need value.",
};

/** A snapshot that was not asked for is a convenience, and is kept short. */
const LONGEST_UNASKED_SNAPSHOT = 8000;

/** One small tool for each step that can be replayed, and three that only look. All share a page, so all are ordered. */
export function browserTools(driver: () => Promise<Driver>): Tool[] {
  let lastShown = "";

  async function perform(step: BrowserStep): Promise<ToolResult> {
    const page = await driver();
    const { ok, message } = await page.perform(step);
    if (ok && step.action === "expect") return { content: message };
    const snapshot = await page.snapshot();
    const same = snapshot === lastShown && step.action !== "open";
    lastShown = snapshot;
    const shown = same ? "The page's snapshot is unchanged." : cutText(snapshot, LONGEST_UNASKED_SNAPSHOT);
    return { content: `${message}\n\n${shown}`, isError: !ok };
  }

  const steps = browserStepSchema.options.map(({ shape: { action, ...fields } }) =>
    defineTool({
      name: `browser_${action.value}`,
      description: DESCRIPTIONS[action.value],
      schema: z.object(fields),
      ordered: true,
      run: (input) => perform(browserStepSchema.parse({ ...input, action: action.value })),
    }),
  );

  const look = (name: string, description: string, run: (page: Driver) => Promise<ToolResult | string>): Tool =>
    defineTool({ name, description, schema: z.object({}), ordered: true, run: async () => run(await driver()) });

  return [
    ...steps,
    look("browser_snapshot", "Shows the address and the whole accessibility tree.", async (page) => {
      lastShown = await page.snapshot();
      return lastShown;
    }),
    look("browser_screenshot", "Shows a picture of the window.", async (page) => ({
      content: [{ type: "image", bytes: await page.screenshot() }],
    })),
    look("browser_console", "Lists console messages and failed requests since the last call.", async (page) => {
      return page.console().join("\n") || "Nothing new.";
    }),
  ];
}
