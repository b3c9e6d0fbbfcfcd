import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { Fault, messageOf } from "../../core/fault.ts";
import type { Severity } from "../../core/finding.ts";
import { type Measurement, PHONE_WIDTH } from "../browser.ts";
import { scrollState, scrollToElement } from "../in-page/dom/scrolling.ts";
import { runAxe, type Violation } from "../in-page/rules/axe.ts";
import { cropAround } from "../pictures.ts";
import type { Surface, TabOptions } from "../tab.ts";
import type { PageView } from "../view.ts";
import { extent } from "./widths.ts";

/** A phone layout often has controls of its own, such as the button of a folded menu. */
const PHONE_RULES = ["button-name", "link-name", "label", "select-name", "image-alt"];
const MAX_PER_RULE = 10;
const MAX_PICTURES = 30;

/**
 * Runs axe-core on the layout in which the state was reached, the naming rules on the phone layout, and contrast in
 * dark mode.
 */
export async function measureAccessibility(
  view: PageView,
  surface: Surface,
  hasDark: boolean,
  notes: string[],
): Promise<Measurement[]> {
  const { tab, homeWidth } = view;
  const found = new Map<string, Measurement>();
  const pass = async (width: number, only: string[] | null, prefix: string): Promise<void> => {
    await view.resize(width);
    const violations = await violationsOf(surface, tab.options, only, notes);
    const taken = new Map<string, Buffer>();
    for (const violation of worstOfEachRule(violations, only ? [] : notes)) {
      const { rule, selector, wording, help, detail } = violation;
      const known = found.get(`${rule} ${selector}`);
      const severity = severityOf(violation);
      if (known) Object.assign(known, extent([[Math.min(known.widths[0], width), known.widths[1]]]));
      if (known && (known.severity !== "minor" || severity === "minor")) continue;
      const isPictured = found.size < MAX_PICTURES || severity !== "minor";
      const picture = isPictured ? await violationPicture(surface, violation, taken) : undefined;
      const message = `${prefix}${help}${wording ? ` ("${wording}")` : ""}.${detail ? ` ${detail}` : ""}`;
      found.set(`${rule} ${selector}`, {
        rule,
        severity,
        message,
        selector,
        wording,
        ...extent([[width, width]]),
        picture,
      });
    }
  };
  await pass(homeWidth, null, "");
  if (hasDark) {
    await tab.guard(tab.page.emulateMedia({ colorScheme: "dark" }));
    await pass(homeWidth, ["color-contrast"], "In dark mode: ");
    await tab.guard(tab.page.emulateMedia({ colorScheme: "light" }));
  }
  if (homeWidth > PHONE_WIDTH) await pass(PHONE_WIDTH, PHONE_RULES, "");
  return [...found.values()];
}

async function violationsOf(
  tab: Surface,
  options: TabOptions,
  only: string[] | null,
  notes: string[],
): Promise<Violation[]> {
  try {
    if (await tab.evaluate<boolean>('typeof globalThis.axe?.run !== "function"')) {
      const source = await readFile(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
      await tab.evaluate(`${source};undefined`);
    }
    return await tab.evaluate(`${runAxe.name}(${JSON.stringify(only)})`, options.timeoutMs * 6);
  } catch (error) {
    options.signal.throwIfAborted();
    if (error instanceof Fault) throw error;
    notes.push(`Accessibility was not measured: ${messageOf(error).split("\n")[0]}`);
    return [];
  }
}

/** Only faults that exclude someone block, such as a control with no name, or text too faint at any size. */
function severityOf({ rule, impact, contrast, hovered }: Violation): Severity {
  if (contrast !== undefined) return contrast < 3 && !hovered ? "major" : "minor";
  return impact === "critical" || rule === "a11y/link-name" ? "major" : "minor";
}

/** Minor findings are capped. Blocking ones are not, or a cap could pass one off as fixed. */
function worstOfEachRule(violations: Violation[], notes: string[]): Violation[] {
  const counts = new Map<string, number>();
  const kept = violations.filter((violation) => {
    if (severityOf(violation) !== "minor") return true;
    counts.set(violation.rule, (counts.get(violation.rule) ?? 0) + 1);
    return (counts.get(violation.rule) ?? 0) <= MAX_PER_RULE;
  });
  for (const [rule, count] of counts) {
    if (count > MAX_PER_RULE) notes.push(`${count - MAX_PER_RULE} more minor findings of ${rule} are not listed.`);
  }
  return kept;
}

/** Elements that are in view together are cropped from one screenshot, which `taken` keeps by scroll position. */
async function violationPicture(
  tab: Surface,
  found: Violation,
  taken: Map<string, Buffer>,
): Promise<Buffer | undefined> {
  const rect = found.example !== "html" && (await tab.call(scrollToElement, found.example, found.wording));
  if (!rect) return undefined;
  const scroll = await tab.call(scrollState);
  const png = taken.get(scroll) ?? (await tab.screenshot());
  taken.set(scroll, png);
  return cropAround(png, rect, true);
}
