import type { Severity } from "../../../core/finding.ts";
import type { InspectOptions } from "../../browser.ts";
import type { Box } from "./boxes.ts";
import type { Rect } from "./rect.ts";

/** Inline styles that are set for one screenshot, and then undone. */
export type StyleOverride = [HTMLElement, Record<string, string>][];

/**
 * How screenshots of `area` can confirm a suspected fault.
 * - `ink`: the screenshots with and without the subject differ.
 * - `collision`: the pixels that the two overrides each remove touch each other.
 * - `cover`: hiding the covered element (override 1) changes far less than it does with the cover gone (2 and 3).
 * - `picture`: as `cover`, or the picture's ink touches the text's, as where a logo with no background lies over it.
 * - `scroll`: the page moves when it is scrolled sideways.
 */
export interface Proof {
  kind: "ink" | "collision" | "cover" | "picture" | "scroll" | "none";
  area: Rect;
  overrides: StyleOverride[];
}

/** A fault that the geometry suggests. Rectangles are in the viewport's coordinates, and move with `anchor`. */
export interface Suspect {
  rule: string;
  culprit: Box;
  anchor: Box;
  /** The size of the fault. Of several suspects with one rule and selector, the largest is reported. */
  amount: number;
  severity: Severity;
  place: Rect;
  /** Builds the message and the proof, and may narrow the place down. Called only for suspects that are reported. */
  explain(): { message: string; proof: Proof; place?: Rect };
  /** The address of a broken image. */
  url?: string;
  /** Added to the selector, for a fault that elements of one kind do not share. */
  qualifier?: string;
}

/** The serialisable part of a suspect, which is returned from the page. */
export interface Detection {
  key: string;
  rule: string;
  selector: string;
  amount: number;
  severity: Severity;
}

export interface Memory {
  ignore: NonNullable<InspectOptions["ignore"]>;
  /** By key, worst first. The worst may draw nothing where the next does, so each is photographed in turn. */
  suspects: Map<string, Suspect[]>;
  selectors: WeakMap<Element, string>;
  /** A cache: for each covered element, which of the elements that it intersects are painted above it. */
  above: WeakMap<Element, Map<Element, boolean>>;
  inView?: { proof: Proof; undo: (() => void)[] };
  /** The element that was last scrolled to, and the layout before it was hovered or focused. */
  target?: HTMLElement;
  resting?: { rects: Map<Element, Rect>; keys: Set<string> };
  changes?: { count: number; asked: number; document: number };
  frozenSheet?: CSSStyleSheet;
  scrollOffsets?: [Element, number, number][];
}

/** The state that in-page functions share between calls. It lasts as long as the document. */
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

/** Paints the element's own text in one colour, and leaves that of its children as it is. */
export function textColoured(box: Box, colour: string): StyleOverride {
  const pinned: StyleOverride = box.children.map(({ element, style }) => [
    element,
    { "-webkit-text-fill-color": style.webkitTextFillColor },
  ]);
  const own = { "-webkit-text-fill-color": colour, "text-shadow": "none", "text-decoration-color": "transparent" };
  return [...pinned, [box.element, box.style.backgroundClip === "text" ? { ...own, background: "none" } : own]];
}

export function madeInvisible(box: Box): StyleOverride {
  return [[box.element, { opacity: "0" }]];
}

/** The proof that a box, or its own text, draws something in `area`. */
export function inkProof(box: Box, area: Rect, isText = false): Proof {
  const text = (): StyleOverride[] => [textColoured(box, "#f0f"), textColoured(box, "transparent")];
  return { kind: "ink", area, overrides: isText ? text() : [[], madeInvisible(box)] };
}

/** Whether a setting without a rule ignores the frame, or something that it lies in. */
export function isFrameIgnored(selector: string): boolean {
  return isIgnored(memory().ignore, "", selector, document.querySelector(selector) ?? undefined);
}
