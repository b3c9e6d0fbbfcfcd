import { DESKTOP_WIDTH, type Measurement, PHONE_WIDTH } from "../browser.ts";
import type { Rect } from "../in-page/dom/rect.ts";
import { scrollToElement } from "../in-page/dom/scrolling.ts";
import {
  focusTarget,
  measureState,
  recordRestingLayout,
  type State,
  type StateTarget,
  stateTargets,
} from "../in-page/hover.ts";
import { nextFrame } from "../in-page/idle.ts";
import type { Styles, Tab } from "../tab.ts";
import type { PageView } from "../view.ts";
import { confirm } from "./confirm.ts";
import { extent, rangesWhere } from "./widths.ts";

const MAX_TARGETS = 24;
const STATE_WIDTHS = [DESKTOP_WIDTH, 768, PHONE_WIDTH];

export function splitState(selector: string): { selector: string; state?: State } {
  const [, plain, state] = /^(.*):(hover|focus)$/s.exec(selector) ?? [];
  return plain ? { selector: plain, state: state as State } : { selector };
}

/** Hovers over, or focuses, the element that was last scrolled to, which is at `rect`. */
export async function enterState(tab: Tab, state: State, rect: Rect): Promise<void> {
  const middle = (from: number, to: number, limit: number): number => (Math.max(0, from) + Math.min(limit, to)) / 2;
  const [x, y] = [middle(rect.left, rect.right, tab.size.width), middle(rect.top, rect.bottom, tab.size.height)];
  await (state === "hover" ? tab.guard(tab.page.mouse.move(x, y)) : tab.call(focusTarget));
  await tab.call(nextFrame);
}

/** Faults that appear when an element is hovered or focused, in a desktop's, a tablet's and a phone's layout. */
export async function measureHoverAndFocus(
  view: PageView,
  styles: Styles,
  changedText: string,
  notes: string[],
): Promise<Measurement[]> {
  const { tab } = view;
  const found = new Map<string, Measurement>();
  const faultWidths = new Set<string>();
  // Targets that did not react at one width are skipped at the others.
  const inert = new Set<string>();
  let most = 0;
  for (const width of STATE_WIDTHS) {
    await view.resize(width);
    const all = await tab.call(stateTargets, styles.reactive, changedText.slice(0, 500_000));
    most = Math.max(most, all.length);
    const targets = all.slice(0, MAX_TARGETS).filter((target) => !inert.has(nameOf(target)));
    if (targets.length === 0) continue;
    const results = await view.once({ width, targets }, async () => {
      await tab.call(recordRestingLayout);
      const tried = [];
      for (const target of targets) tried.push({ target, ...(await tryState(tab, target)) });
      return tried;
    });
    for (const { target, fault, reacts } of results) {
      if (!fault && !reacts && !target.styled) inert.add(nameOf(target));
      if (!fault) continue;
      faultWidths.add(`${width} ${fault.selector}`);
      const known = found.get(fault.selector);
      if (!known || (known.severity === "minor" && fault.severity !== "minor")) found.set(fault.selector, fault);
    }
  }
  if (most > MAX_TARGETS) {
    notes.push(`Only ${MAX_TARGETS} of ${most} hover and focus states were measured, changed controls first.`);
  }
  return [...found.values()].map((fault) => ({
    ...fault,
    ...extent(rangesWhere(STATE_WIDTHS, (width) => faultWidths.has(`${width} ${fault.selector}`))),
  }));
}

function nameOf({ selector, state }: StateTarget): string {
  return `${selector}:${state}`;
}

async function tryState(tab: Tab, target: StateTarget): Promise<{ fault?: Measurement; reacts: boolean }> {
  const { wording, state } = target;
  const { width } = tab.size;
  const rect = await tab.call(scrollToElement, target.selector, wording);
  if (!rect) return { reacts: true };
  await enterState(tab, state, rect);
  const { detections, reacts } = await tab.call(measureState);
  let fault: Measurement | undefined;
  // Report at most one fault for each state.
  for (const { key, rule } of detections.sort((a, b) => a.severity.localeCompare(b.severity)).slice(0, 3)) {
    const facts = await confirm(tab, key);
    if (!facts) continue;
    const message = `On ${state} at ${width} px: ${facts.message}`;
    fault = { ...facts, rule, message, wording, selector: nameOf(target), ...extent([[width, width]]) };
    break;
  }
  await (state === "hover" ? tab.guard(tab.page.mouse.move(-1, -1)) : tab.evaluate("document.activeElement?.blur()"));
  return { fault, reacts };
}
