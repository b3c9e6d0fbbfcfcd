import type { BrowserStep } from "../../core/step.ts";
import type { InspectOptions, Measurement } from "../browser.ts";
import type { Replay } from "../replay.ts";
import type { Tab } from "../tab.ts";
import { PageView } from "../view.ts";
import { measureLayout } from "./inspect.ts";

/** Long words test wrapping, and the unbroken one stands for a pasted address or file name. */
const FILLER = " and a considerably longer continuation quarterly_budget_reconciliation_final_version";

/** The steps with long text in each field that takes free text. Undefined if they type no such text. */
export function withLongValues({ steps, freeText }: Replay): BrowserStep[] | undefined {
  const typed: string[] = [];
  const lengthened = steps.flatMap((step, index): BrowserStep[] => {
    // Assertions are about the original values.
    if (step.action === "expect") return [];
    // A later target may name what was typed, as in role=button[name="Edit Milk"].
    const rename = (quoted: string): string =>
      typed.reduce((rest, text) => rest.replaceAll(text, () => text + FILLER), quoted);
    const renamed =
      "target" in step && step.target ? { ...step, target: step.target.replace(/"[^"]*"/g, rename) } : step;
    if (
      renamed.action !== "type" ||
      !freeText.has(index) ||
      !/\p{L}{2}/u.test(renamed.text) ||
      /@|:\/\//.test(renamed.text)
    )
      return [renamed];
    if (!typed.includes(renamed.text)) typed.push(renamed.text);
    return [{ ...renamed, text: renamed.text + FILLER }];
  });
  return typed.length > 0 ? lengthened : undefined;
}

/** The layout faults that only long values cause. They are minor, since nobody may ever type that much. */
export async function measureLongValues(
  tab: Tab,
  url: string,
  options: InspectOptions,
  known: Measurement[],
): Promise<Measurement[]> {
  const view = new PageView(tab, url, options);
  await view.load();
  // The app may well refuse such values, and then the state is another one.
  if (options.replay?.stopped) return [];
  const found = await view.once("layout", async () => measureLayout(view, await tab.styles(), []));
  return found
    .filter(({ rule }) => !/broken-image|placeholder-text/.test(rule))
    .filter(({ rule, selector }) => !known.some((other) => other.rule === rule && other.selector === selector))
    .map((fault) => ({ ...fault, severity: "minor", message: `With long values typed in. ${fault.message}` }));
}
