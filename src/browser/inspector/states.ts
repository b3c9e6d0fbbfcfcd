import type { Measurement } from "../browser.ts";
import { frameElement } from "../in-page/framing.ts";
import type { Rect } from "../in-page/rect.ts";
import { blurTarget, focusTarget, measureState, noteResting, type State, stateTargets } from "../in-page/states.ts";
import { nextFrame } from "../in-page/stillness.ts";
import type { Tab } from "../tab.ts";
import { confirm } from "./confirm.ts";
import type { Styles } from "./styles.ts";

const MAX_TARGETS = 24;

export function splitState(selector: string): { selector: string; state?: State } {
  const [, plain, state] = /^(.*):(hover|focus)$/s.exec(selector) ?? [];
  return plain ? { selector: plain, state: state as State } : { selector };
}

/** Hovers over, or focuses, the element that was last framed at `rect`. */
export async function enterState(tab: Tab, state: State, rect: Rect): Promise<void> {
  const middle = (from: number, to: number, limit: number): number => (Math.max(0, from) + Math.min(limit, to)) / 2;
  const [x, y] = [middle(rect.left, rect.right, tab.size.width), middle(rect.top, rect.bottom, tab.size.height)];
  await (state === "hover" ? tab.guard(tab.page.mouse.move(x, y)) : tab.call(focusTarget));
  await tab.call(nextFrame);
}

/** Faults that appear when an element is hovered or focused, at the present width. */
export async function measureStates(
  tab: Tab,
  styles: Styles,
  changedText: string,
  notes: string[],
): Promise<Measurement[]> {
  const targets = await tab.call(stateTargets, styles.reactive, changedText.slice(0, 500_000));
  if (targets.length > MAX_TARGETS) {
    notes.push(
      `Only ${MAX_TARGETS} of ${targets.length} hover and focus states were measured, changed controls first.`,
    );
  }
  if (targets.length > 0) await tab.call(noteResting);
  const measurements: Measurement[] = [];
  const { width } = tab.size;
  for (const { selector, wording, state } of targets.slice(0, MAX_TARGETS)) {
    const rect = await tab.call(frameElement, selector, wording);
    if (!rect) continue;
    await enterState(tab, state, rect);
    const sightings = await tab.call(measureState);
    // One state is one fault, however much it disturbs.
    for (const { key, rule } of sightings.sort((a, b) => a.severity.localeCompare(b.severity)).slice(0, 3)) {
      const facts = await confirm(tab, key);
      if (!facts) continue;
      const message = `On ${state} at ${width} px: ${facts.message}`;
      measurements.push({ ...facts, rule, message, wording, selector: `${selector}:${state}`, widths: [width, width] });
      break;
    }
    await (state === "hover" ? tab.guard(tab.page.mouse.move(-1, -1)) : tab.call(blurTarget));
  }
  return measurements;
}
