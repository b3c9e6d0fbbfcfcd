import type { Severity } from "../../core/finding.ts";
import type { InspectOptions } from "../browser.ts";
import { findBrokenImages, findPlaceholders } from "./content.ts";
import { findCuts } from "./cuts.ts";
import { selectorOf, wordingOf } from "./naming.ts";
import { findSidewaysScroll } from "./overflow.ts";
import { findOverlaps } from "./overlap.ts";
import { findProtrusions } from "./protrusion.ts";
import type { Rect } from "./rect.ts";
import { type Box, surveyPage } from "./survey.ts";
import { findWrapping } from "./wrapping.ts";

/** Styles to set for one picture. */
export type Scene = [HTMLElement, Record<string, string>][];

/**
 * How pictures of `area` can confirm a suspicion.
 * - `ink`: the two scenes, with and without the subject, differ.
 * - `collision`: what the two scenes each take away touches.
 * - `cover`: taking the victim away (first scene) changes far less than with the cover gone (second and third).
 * - `scroll`: the page moves when it is scrolled sideways.
 */
export interface Proof {
  kind: "ink" | "collision" | "cover" | "scroll" | "none";
  area: Rect;
  scenes: Scene[];
}

/** What the geometry suggests. Rectangles are in the viewport's coordinates, and move with `anchor`. */
export interface Suspect {
  rule: string;
  culprit: Box;
  anchor: Box;
  /** How bad it is. Of several with one rule and selector, the worst is shown. */
  amount: number;
  severity: Severity;
  place: Rect;
  /** Worked out only for the worst. It may narrow the place down. */
  explain(): { message: string; proof: Proof; place?: Rect };
  /** The address of a broken image. */
  url?: string;
  /** Added to the selector, for a fault that elements of one kind do not share. */
  qualifier?: string;
}

/** A suspect as it is told to the outside. */
export interface Sighting {
  key: string;
  rule: string;
  selector: string;
  amount: number;
  severity: Severity;
}

export interface Memory {
  ignore: NonNullable<InspectOptions["ignore"]>;
  suspects: Map<string, Suspect>;
  selectors: WeakMap<Element, string>;
  /** For a victim, which of the elements that it meets are painted above it. */
  above: WeakMap<Element, Map<Element, boolean>>;
  staged?: { proof: Proof; undo: (() => void)[] };
  /** The element that was last framed, and the layout before it was hovered or focused. */
  target?: HTMLElement;
  resting?: { rects: Map<Element, Rect>; keys: Set<string> };
  changes?: { count: number; asked: number; document: number };
  stillSheet?: CSSStyleSheet;
}

/** Lasts as long as the document. */
export function memory(): Memory {
  const world = globalThis as { remembered?: Memory };
  world.remembered ??= { ignore: [], suspects: new Map(), selectors: new WeakMap(), above: new WeakMap() };
  return world.remembered;
}

export function setIgnored(ignore: Memory["ignore"]): void {
  memory().ignore = ignore;
}

export function isIgnored(ignore: Memory["ignore"], rule: string, selector: string, element?: Element): boolean {
  const liesIn = (wanted: string): boolean => {
    try {
      return Boolean(element?.closest(wanted));
    } catch {
      return false;
    }
  };
  return ignore.some(
    (entry) =>
      (!entry.rule || entry.rule === rule || rule.startsWith(`${entry.rule.replace(/\/\*$/, "")}/`)) &&
      (!entry.selector || entry.selector === selector || liesIn(entry.selector)),
  );
}

export function measurePage(): Sighting[] {
  scrollTo({ left: 0, top: 0, behavior: "instant" });
  const boxes = surveyPage();
  return remember([...layoutSuspects(boxes), ...findBrokenImages(boxes), ...findPlaceholders(boxes)]);
}

export function layoutSuspects(boxes: Box[]): Suspect[] {
  return [findSidewaysScroll, findCuts, findProtrusions, findOverlaps, findWrapping].flatMap((find) => find(boxes));
}

export function remember(suspects: Suspect[]): Sighting[] {
  const { selectors, ignore } = memory();
  const worst = new Map<string, Suspect>();
  const sightings = new Map<string, Sighting>();
  for (const suspect of suspects) {
    const { rule, culprit, amount, severity } = suspect;
    if (!selectors.has(culprit.element)) selectors.set(culprit.element, selectorOf(culprit.element));
    const selector = `${selectors.get(culprit.element)}${suspect.qualifier ?? ""}`;
    const key = `${rule} ${selector}`;
    const known = sightings.get(key);
    if (known && (known.severity === severity ? known.amount >= amount : severity === "minor")) continue;
    if ([culprit, suspect.anchor].some(({ element }) => isIgnored(ignore, rule, selector, element))) continue;
    worst.set(key, suspect);
    sightings.set(key, { key, rule, selector, amount, severity });
  }
  memory().suspects = worst;
  return [...sightings.values()];
}

export function describeSuspect(suspect: Suspect): { severity: Severity; wording: string; url?: string } {
  return { severity: suspect.severity, wording: wordingOf(suspect.culprit.element), url: suspect.url };
}

/** Paints the element's own text in one colour, and leaves that of its children as it is. */
export function textIn(box: Box, colour: string): Scene {
  const pinned: Scene = box.children.map(({ element, style }) => [
    element,
    { "-webkit-text-fill-color": style.webkitTextFillColor },
  ]);
  const own = { "-webkit-text-fill-color": colour, "text-shadow": "none", "text-decoration-color": "transparent" };
  return [...pinned, [box.element, box.style.backgroundClip === "text" ? { ...own, background: "none" } : own]];
}

export function without(box: Box): Scene {
  return [[box.element, { opacity: "0" }]];
}
