import type { Severity } from "../../../core/finding.ts";
import { allElements, parentOf, selectorOf, wordingOf } from "./elements.ts";
import { memory, type Proof } from "./memory.ts";
import { copyRect, heightOf, isRightToLeft, type Rect, shift, thicknessOf, viewportRect } from "./rect.ts";

/** A suspect that has been scrolled into view. */
export interface SuspectInView {
  message: string;
  severity: Severity;
  wording: string;
  url?: string;
  place: Rect;
  /** `overrides` holds, for each style override, how many elements it changes. */
  proof: { kind: Proof["kind"]; area: Rect; overrides: number[] };
}

/** Scrolls only what a user could scroll, until `part` of the element is in view. Returns how far it has moved. */
export function scrollPartIntoView(element: Element, measuredAt: Rect, part: Rect): { x: number; y: number } {
  const moved = (): { x: number; y: number } => {
    const now = element.getBoundingClientRect();
    return { x: now.left - measuredAt.left, y: now.top - measuredAt.top };
  };
  const centre = (scroller: Element | Window, view: Rect, sideways: boolean, down: boolean): void => {
    const { x, y } = moved();
    const at = shift(part, x, y);
    const margin = heightOf(view) / 5;
    const top = at.top - view.top - Math.max(margin, (heightOf(view) - heightOf(at)) / 2);
    scroller.scrollBy({
      left: sideways && (at.left < view.left || at.right > view.right) ? Math.round(at.left - view.left - 20) : 0,
      top: down && (at.top < view.top + margin || at.bottom > view.bottom - margin) ? Math.round(top) : 0,
      behavior: "instant",
    });
  };
  let isFixed = getComputedStyle(element).position === "fixed";
  for (
    let outer = parentOf(element);
    !isFixed && outer && outer !== document.documentElement;
    outer = parentOf(outer)
  ) {
    const { overflowX, overflowY, position } = getComputedStyle(outer);
    isFixed = position === "fixed";
    const [sideways, down] = [/auto|scroll/.test(overflowX), /auto|scroll/.test(overflowY)];
    if (sideways || down) centre(outer, outer.getBoundingClientRect(), sideways, down);
  }
  // Scrolling the page does not move a popup that is fixed, but may close it.
  if (!isFixed) centre(window, viewportRect(), false, true);
  return moved();
}

export function scrollToSuspect(key: string, index: number): SuspectInView | undefined {
  const suspect = memory().suspects.get(key)?.[index];
  if (!suspect?.anchor.element.isConnected) return undefined;
  const { message, proof, place = suspect.place } = suspect.explain();
  const { x, y } = scrollPartIntoView(suspect.anchor.element, suspect.anchor.rect, proof.area);
  memory().inView = { proof, undo: [] };
  return {
    severity: suspect.severity,
    wording: wordingOf(suspect.culprit.element),
    url: suspect.url,
    message,
    place: shift(place, x, y),
    proof: { kind: proof.kind, area: shift(proof.area, x, y), overrides: proof.overrides.map((scene) => scene.length) },
  };
}

/** Undoes the current style override, then applies the one at `index`, if there is one. */
export function applyOverride(index: number): void {
  const { inView } = memory();
  if (!inView) return;
  for (const undo of inView.undo.splice(0).reverse()) undo();
  for (const [element, styles] of inView.proof.overrides[index] ?? []) {
    const before = element.hasAttribute("style") ? element.style.cssText : undefined;
    inView.undo.push(() => {
      element.style.cssText = before ?? "";
      if (before === undefined && element.hasAttribute("style")) element.removeAttribute("style");
    });
    for (const [name, value] of Object.entries(styles)) element.style.setProperty(name, value, "important");
  }
}

export function scrollSideways(distance: number): void {
  scrollTo({ left: isRightToLeft() ? -distance : distance, behavior: "instant" });
}

/** Scrolls to the element that the selector names, and returns where it is. */
export function scrollToElement(selector: string, wording: string): Rect | undefined {
  let matches: Element[];
  try {
    matches = [...document.querySelectorAll(selector)];
  } catch {
    return undefined;
  }
  // Our selectors may cross into a shadow tree, which `querySelectorAll` does not enter.
  if (matches.length === 0) matches = allElements().filter((element) => selectorOf(element) === selector);
  const shown = matches.filter((element) => element.checkVisibility());
  const own = shown.filter((element) => selectorOf(element) === selector);
  const target = own.find((element) => wordingOf(element) === wording) ?? own[0] ?? shown[0];
  return target && scrollToTarget(target as HTMLElement);
}

export function scrollToTarget(target: HTMLElement): Rect {
  memory().target = target;
  const rect = copyRect(target.getBoundingClientRect());
  const { x, y } = scrollPartIntoView(target, rect, rect);
  return shift(rect, x, y);
}

/** `innerOverflow` is what an app hides when its main pane scrolls in place of the document. */
export function pageExtent(): { height: number; innerOverflow: number } {
  scrollTo({ left: 0, top: 0, behavior: "instant" });
  const height = Math.max(innerHeight, (document.scrollingElement ?? document.documentElement).scrollHeight);
  const pane = mainPane();
  return { height, innerOverflow: pane ? pane.scrollHeight - pane.clientHeight : 0 };
}

export function mainPane(): Element | undefined {
  if ((document.scrollingElement?.scrollHeight ?? 0) > innerHeight + 1) return undefined;
  return allElements().find(
    (element) =>
      element.clientHeight > innerHeight / 2 &&
      element.clientWidth > innerWidth / 2 &&
      element.scrollHeight > element.clientHeight &&
      /auto|scroll/.test(getComputedStyle(element).overflowY),
  );
}

/** A key for the scroll offsets around the target element: equal keys mean the same picture. */
export function scrollState(): string {
  const offsets: string[] = [];
  for (let outer: Element | null | undefined = memory().target; outer; outer = parentOf(outer)) {
    if (outer.scrollTop || outer.scrollLeft) offsets.push(`${outer.localName} ${outer.scrollLeft} ${outer.scrollTop}`);
  }
  return offsets.join();
}

export function saveScrollOffsets(): void {
  const scrollers = allElements().filter(
    (element) => element.scrollHeight > element.clientHeight || element.scrollWidth > element.clientWidth,
  );
  memory().scrollOffsets = scrollers.map((element) => [element, element.scrollLeft, element.scrollTop]);
}

export function restoreScrollOffsets(): void {
  for (const [element, left, top] of memory().scrollOffsets ?? []) element.scrollTo({ left, top, behavior: "instant" });
}

/** The visible frames whose documents this page may read, by selector, with their areas in the page's document. */
export function sameOriginFrames(): { selector: string; area: Rect }[] {
  return allElements().flatMap((frame) => {
    if (!(frame instanceof HTMLIFrameElement) || !frame.contentDocument?.body || !frame.checkVisibility()) return [];
    const { left, top } = frame.getBoundingClientRect();
    const own = { left: 0, top: 0, right: frame.clientWidth, bottom: frame.clientHeight };
    const area = shift(own, Math.round(left + frame.clientLeft + scrollX), Math.round(top + frame.clientTop + scrollY));
    return thicknessOf(own) >= 40 ? { selector: selectorOf(frame), area } : [];
  });
}

export function ownFrameSelector(): string | undefined {
  return frameElement ? selectorOf(frameElement) : undefined;
}
