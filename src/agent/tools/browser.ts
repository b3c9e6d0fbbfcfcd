import { z } from "zod";
import type { Driver } from "../../browser/browser.ts";
import { describeRanges } from "../../browser/inspector/widths.ts";
import { type BrowserStep, browserStepSchema } from "../../core/step.ts";
import type { Part, Tool, ToolResult } from "../agent.ts";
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
const MAX_PICTURES = 4;

/** One small tool for each step that can be replayed, and four that only look. All share a page, so all are ordered. */
export function browserTools(driver: () => Promise<Driver>): Tool[] {
  let lastShown = "";
  let lastPage: Driver | undefined;

  async function perform(step: BrowserStep): Promise<ToolResult> {
    const page = await driver();
    lastPage = page;
    const { ok, message } = await page.perform(step);
    if (ok && step.action === "expect") return { content: message };
    const snapshot = await page.snapshot();
    const same = snapshot === lastShown && step.action !== "open";
    lastShown = snapshot;
    const shown = same ? "The page's snapshot is unchanged." : cutText(snapshot, LONGEST_UNASKED_SNAPSHOT);
    return { content: `${message}\n\n${shown}`, isError: !ok };
  }

  const steps = browserStepSchema.options.map(
    ({ shape: { action, ...fields } }): Tool => ({
      async skip(input) {
        const { data: step } = browserStepSchema.safeParse({ ...(input as object), action: action.value });
        if (step) lastPage?.skip?.(step);
      },
      ...defineTool({
        name: `browser_${action.value}`,
        description: DESCRIPTIONS[action.value],
        schema: z.object(fields),
        ordered: true,
        run: (input) => perform(browserStepSchema.parse({ ...input, action: action.value })),
      }),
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
    look("browser_inspect", "Measures the page's present state at all widths, as the UI review will.", inspectState),
  ];
}

async function inspectState(page: Driver): Promise<ToolResult | string> {
  const { measurements, notes } = await page.inspect();
  const faults = measurements.flatMap(({ severity, rule, selector, ranges, message, picture }, index): Part[] => [
    { type: "text", text: `${severity} ${rule} ${selector}, at ${describeRanges(ranges)}: ${message}` },
    ...(picture && severity !== "minor" && index < MAX_PICTURES ? [{ type: "image" as const, bytes: picture }] : []),
  ]);
  const summary = [`Findings: ${measurements.length}. Minor ones do not block.`, ...notes].join("\n");
  return { content: [{ type: "text", text: summary }, ...faults] };
}
