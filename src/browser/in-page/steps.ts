// What the steps of a view have done to the page.
import { ancestry, collectBoxes, showingPart, stepMemory } from "./dom/boxes.ts";
import { parentOf } from "./dom/elements.ts";
import { heightOf, thicknessOf, widthOf } from "./dom/rect.ts";

export function showingElements(): Set<Element> {
  const showing = collectBoxes().filter((box) => box.shown && thicknessOf(showingPart(box)) > 2);
  return new Set(showing.map(({ element }) => element));
}

/** Called after each step. What a new document shows at first is the baseline, as is everything when `isBaseline`. */
export function noteRevealed(isBaseline: boolean): void {
  const showing = showingElements();
  const before = stepMemory().afterSteps;
  const count = (before?.count ?? 0) + 1;
  const revealed = new Map([...(before?.revealed ?? [])].filter(([element]) => showing.has(element)));
  for (const element of showing)
    if (before && !isBaseline && !before.showing.has(element)) revealed.set(element, count);
  stepMemory().afterSteps = { count, showing, revealed };
}

/** Whether something that the steps brought up has been closed or removed since, as by a resize or a timer. */
export function isRevealedGone(): boolean {
  const revealed = stepMemory().afterSteps?.revealed;
  if (!revealed) return true;
  // The parts of a revealed element may come and go with the width. Only the outermost ones stand for the state.
  const outermost = [...revealed].filter(
    ([element, step]) => revealed.get(parentOf(element) ?? document.body) !== step,
  );
  if (outermost.length === 0) return false;
  const showing = showingElements();
  return outermost.some(([element]) => !showing.has(element));
}

/** `placedByScript` is true for a popup with coordinates in its style attribute, which a resize may leave stale. */
export function popupState(): { open: boolean; placedByScript: boolean } {
  const popups = collectBoxes().filter((box) => box.popup === box);
  const coordinates = /(^|[;\s])(top|left|right|bottom|inset|transform|translate):[^;]*[1-9][\d.]*px/;
  const placedByScript = popups.some((box) =>
    ancestry(box)
      .slice(0, 2)
      .some(({ element }) => coordinates.test(element.getAttribute("style") ?? "")),
  );
  return { open: popups.length > 0, placedByScript };
}

/** A text that is equal for two states exactly when they have the same address, elements, content, colours and places. */
export function describeState(): string {
  const parts = collectBoxes().map(({ element, style, rect, text, shown }) => {
    const { value, checked } = element as HTMLInputElement;
    const place = [rect.left, rect.top, widthOf(rect), heightOf(rect)].map(Math.round);
    const attributes = [...element.attributes].filter(({ name }) =>
      /^(class|src|alt|role|disabled|aria-.*)$/.test(name),
    );
    const framed = (element as HTMLIFrameElement).contentDocument?.body?.innerHTML;
    const content = [text, value, checked, framed, ...attributes.map(({ name, value }) => `${name}=${value}`)];
    return [element.localName, content, shown, style.color, style.backgroundColor, place].join();
  });
  return [location.pathname, ...parts].join("\n");
}
