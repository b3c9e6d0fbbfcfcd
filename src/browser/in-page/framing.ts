import type { Severity } from "../../core/finding.ts";
import { describeSuspect, memory, type Proof } from "./measure.ts";
import { parentOf, selectorOf, wordingOf } from "./naming.ts";
import { heightOf, isRightToLeft, plain, type Rect, shift, viewportRect } from "./rect.ts";
import { allElements } from "./stillness.ts";

/** A suspect that has been scrolled into view. */
export interface Staged {
  message: string;
  severity: Severity;
  wording: string;
  url?: string;
  place: Rect;
  /** For each scene, how many elements it changes. */
  proof: { kind: Proof["kind"]; area: Rect; scenes: number[] };
}

/** Scrolls only what a user could scroll, until `part` of the element is in view. Returns how far it has moved. */
export function reveal(element: Element, measuredAt: Rect, part: Rect): { x: number; y: number } {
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
  for (let outer = parentOf(element); outer && outer !== document.documentElement; outer = parentOf(outer)) {
    const { overflowX, overflowY } = getComputedStyle(outer);
    const [sideways, down] = [/auto|scroll/.test(overflowX), /auto|scroll/.test(overflowY)];
    if (sideways || down) centre(outer, outer.getBoundingClientRect(), sideways, down);
  }
  centre(window, viewportRect(), false, true);
  return moved();
}

export function stageSuspect(key: string): Staged | undefined {
  const suspect = memory().suspects.get(key);
  if (!suspect?.anchor.element.isConnected) return undefined;
  const { message, proof, place = suspect.place } = suspect.explain();
  const { x, y } = reveal(suspect.anchor.element, suspect.anchor.rect, proof.area);
  memory().staged = { proof, undo: [] };
  return {
    ...describeSuspect(suspect),
    message,
    place: shift(place, x, y),
    proof: { kind: proof.kind, area: shift(proof.area, x, y), scenes: proof.scenes.map((scene) => scene.length) },
  };
}

/** Undoes the last scene, and sets the one with this number if there is one. */
export function showScene(index: number): void {
  const { staged } = memory();
  if (!staged) return;
  for (const undo of staged.undo.splice(0).reverse()) undo();
  for (const [element, styles] of staged.proof.scenes[index] ?? []) {
    const before = element.hasAttribute("style") ? element.style.cssText : undefined;
    staged.undo.push(() => {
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
export function frameElement(selector: string, wording: string): Rect | undefined {
  let matches: Element[];
  try {
    matches = [...document.querySelectorAll(selector)];
  } catch {
    return undefined;
  }
  // A selector of ours may lead into a shadow tree, where the browser does not follow it.
  if (matches.length === 0) matches = allElements().filter((element) => selectorOf(element) === selector);
  const shown = matches.filter((element) => element.checkVisibility());
  const own = shown.filter((element) => selectorOf(element) === selector);
  const target = own.find((element) => wordingOf(element) === wording) ?? own[0] ?? shown[0];
  return target && frameTarget(target as HTMLElement);
}

export function frameTarget(target: HTMLElement): Rect {
  memory().target = target;
  const rect = plain(target.getBoundingClientRect());
  const { x, y } = reveal(target, rect, rect);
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

/** Differs whenever the last framed element has been scrolled to differently. */
export function scrollState(): string {
  const offsets: string[] = [];
  for (let outer: Element | null | undefined = memory().target; outer; outer = parentOf(outer)) {
    if (outer.scrollTop || outer.scrollLeft) offsets.push(`${outer.localName} ${outer.scrollLeft} ${outer.scrollTop}`);
  }
  return offsets.join();
}
