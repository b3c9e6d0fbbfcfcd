import { type Box, collectBoxes } from "./dom/boxes.ts";
import { selectorOf } from "./dom/elements.ts";
import { isInFlow } from "./dom/intent.ts";
import { type Detection, isIgnored, memory, type Suspect } from "./dom/memory.ts";
import { findBrokenImages, findPlaceholders } from "./rules/content.ts";
import { findCuts, findSidewaysScroll } from "./rules/overflow.ts";
import { findOverlaps } from "./rules/overlap.ts";
import { withPopups } from "./rules/popups.ts";
import { findProtrusions } from "./rules/protrusion.ts";
import { findWrapping } from "./rules/wrapping.ts";

/** The suspects at the present width, the layout's modes there, and whether a suspect depends on a popup's place. */
export function measurePage(thresholds: Thresholds): { detections: Detection[]; modes: LayoutModes; inPopup: boolean } {
  let boxes = collectBoxes();
  // Scrolling would close a menu, or take it off screen with its button.
  if ((scrollX !== 0 || scrollY !== 0) && !boxes.some((box) => box.popup)) {
    scrollTo({ left: 0, top: 0, behavior: "instant" });
    boxes = collectBoxes();
  }
  const suspects = withPopups(boxes, [
    ...layoutSuspects(boxes),
    ...findBrokenImages(boxes),
    ...findPlaceholders(boxes),
  ]);
  const inPopup = suspects.some(({ rule, anchor }) => anchor.popup && /viewport-overflow|overlap/.test(rule));
  return { detections: recordSuspects(suspects), modes: layoutModes(boxes, thresholds), inPopup };
}

/** The widths on both sides of the page's container queries, and for a frame, of its media queries. */
export interface Thresholds {
  container: number[];
  frame: number[];
}

/**
 * Numbers that change where the layout jumps although no media query of the page does: a container query applies, a
 * script adds elements, a row wraps, or a grid gains a column. Faults that last only a few pixels sit at such jumps.
 * The groups are in order of importance.
 */
export type LayoutModes = Record<string, number>[];

export function layoutModes(boxes: Box[], thresholds: Thresholds): LayoutModes {
  const passed = (widths: number[], width: number): number => widths.filter((side) => side <= width).length;
  const queries: Record<string, number> = { frame: passed(thresholds.frame, innerWidth) };
  const [wraps, columns]: [Record<string, number>, Record<string, number>] = [{ elements: boxes.length }, {}];
  for (const { element, style, children, text, depth } of boxes) {
    if (thresholds.container.length > 0 && style.containerType.includes("size")) {
      const width = element.clientWidth - Number.parseFloat(style.paddingLeft) - Number.parseFloat(style.paddingRight);
      const key = cachedSelector(element);
      queries[key] = (queries[key] ?? 0) + passed(thresholds.container, width);
    }
    if (children.length < 2 || depth <= 2 || text.length > 60) continue;
    const items = children.slice(0, 30).filter(isInFlow);
    const firstLineEnd = (items[0]?.rect.bottom ?? 0) - 2;
    const inFirstLine = items.filter(({ rect }) => rect.top < firstLineEnd).length;
    const key = cachedSelector(element);
    (items.length > 2 ? wraps : columns)[key] ??= Number(inFirstLine < items.length);
    columns[key] ??= inFirstLine;
  }
  return [queries, wraps, columns];
}

export function cachedSelector(element: Element): string {
  const { selectors } = memory();
  const selector = selectors.get(element) ?? selectorOf(element);
  selectors.set(element, selector);
  return selector;
}

export function layoutSuspects(boxes: Box[]): Suspect[] {
  return [findSidewaysScroll, findCuts, findProtrusions, findOverlaps, findWrapping].flatMap((find) => find(boxes));
}

export function recordSuspects(suspects: Suspect[]): Detection[] {
  const { ignore } = memory();
  const byKey = new Map<string, Suspect[]>();
  const detections: Detection[] = [];
  const isMinor = ({ severity }: Suspect): number => Number(severity === "minor");
  for (const suspect of suspects.toSorted((a, b) => isMinor(a) - isMinor(b) || b.amount - a.amount)) {
    const { rule, culprit, anchor, amount, severity } = suspect;
    const selector = `${cachedSelector(culprit.element)}${suspect.qualifier ?? ""}`;
    const key = `${rule} ${selector}`;
    const known = byKey.get(key) ?? [];
    const isAlike = (other: Suspect): boolean =>
      cachedSelector(other.anchor.element) === cachedSelector(anchor.element);
    if (known.length === 3 || known.some(isAlike)) continue;
    if ([culprit, anchor].some(({ element }) => isIgnored(ignore, rule, selector, element))) continue;
    if (known.length === 0) detections.push({ key, rule, selector, amount, severity });
    byKey.set(key, [...known, suspect]);
  }
  memory().suspects = byKey;
  return detections;
}
