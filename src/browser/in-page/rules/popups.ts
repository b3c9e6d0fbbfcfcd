import { ancestry, type Box, type Clip, stepMemory, viewportOverflowSource } from "../dom/boxes.ts";
import { describeElement, stepOf } from "../dom/elements.ts";
import { hasVisibleEdge, isCarousel, isDecorative, isDisplaced } from "../dom/intent.ts";
import type { Suspect } from "../dom/memory.ts";
import { enclose, heightOf, intersect, type Rect, thicknessOf, viewportRect, widthOf } from "../dom/rect.ts";
/** Content of an open dialog, drawer, menu or popover that no scrolling brings onto the screen. */
export function findUnreachable(boxes: Box[]): Suspect[] {
  return boxes.flatMap((box) => {
    const { popup } = box;
    if (!popup || !box.shown) return [];
    const parts = box.kind === "control" && thicknessOf(box.rect) > 4 ? [box.rect] : box.lines;
    if (parts.length === 0) return [];
    const part = enclose(parts);
    const sides = (["bottom", "top", "right", "left"] as const).map((side) => ({
      side,
      amount: lostAt(box, popup, part, side),
    }));
    const worst = sides.reduce((a, b) => (b.amount > a.amount ? b : a));
    if (worst.amount < 3 || isDecorative(box) || isParked(box, popup)) return [];
    return unreachableSuspect(box, popup, worst.side, Math.round(worst.amount));
  });
}

/** The area that a popup can use: the viewport or the document, less what an ancestor with hidden overflow cuts off. */
export function roomFor({ clip }: Box): Rect {
  const page = document.scrollingElement ?? document.documentElement;
  const scrolls = !clip.fixed && !/hidden|clip/.test(getComputedStyle(viewportOverflowSource()).overflowY);
  const screen = scrolls ? { ...viewportRect(), top: -scrollY, bottom: page.scrollHeight - scrollY } : viewportRect();
  // Inside a scrolling container, the container's own scrolling reaches the popup.
  for (let outer: Clip | undefined = clip; outer?.clipper; outer = outer.outer) if (!outer.outer) return clip.visible;
  return intersect(screen, clip.visible);
}

/** How far `part` of a box stays beyond one side of the room, with each container scrolled as far as it goes. */
export function lostAt(box: Box, popup: Box, part: Rect, side: keyof Rect): number {
  const vertical = side === "top" || side === "bottom";
  const sign = side === "bottom" || side === "right" ? 1 : -1;
  let edge = sign * part[side];
  for (
    let clip: Clip = box.kind === "control" ? box.clip : box.inner;
    clip.clipper?.popup && clip.clipper.depth >= popup.depth;
    clip = clip.clipper.clip
  ) {
    const { element, style, rect } = clip.clipper;
    const overflow = vertical ? style.overflowY : style.overflowX;
    if (overflow === "visible") continue;
    const [offset, range] = vertical
      ? [element.scrollTop, element.scrollHeight - element.clientHeight]
      : [element.scrollLeft, element.scrollWidth - element.clientWidth];
    // A right-to-left container counts its offset down from 0.
    const done = !vertical && style.direction === "rtl" ? range + offset : offset;
    if (/auto|scroll/.test(overflow)) edge -= sign > 0 ? range - done : done;
    // What the popup itself hides is for the rule on clipped text.
    else if (thicknessOf(intersect(part, rect)) < 1 && range > 0) return 0;
    else edge = Math.min(edge, sign * rect[side]);
  }
  return edge - sign * roomFor(popup)[side];
}

/** Whether the box is in a part that waits off screen on purpose, such as the next panel of a sliding menu. */
export function isParked(box: Box, popup: Box): boolean {
  const isBeside = ({ rect }: Box): boolean => rect.right <= 0 || rect.left >= innerWidth;
  const isFarAway = ({ rect }: Box): boolean => Math.abs(rect.top) > 5000;
  return ancestry(box, popup).some(
    (part) => isCarousel(part) || (isDisplaced(part) && (isBeside(part) || isFarAway(part))),
  );
}

export function fillsViewport({ rect }: Box): boolean {
  return [rect.left, rect.top, rect.right - innerWidth, rect.bottom - innerHeight].every((gap) => Math.abs(gap) <= 2);
}

export function unreachableSuspect(box: Box, popup: Box, side: keyof Rect, amount: number): Suspect {
  // The popup may be a backdrop or a wrapper. The fault belongs to the panel that a person sees.
  const panel =
    ancestry(box, popup.parent).findLast((part) => part !== box && hasVisibleEdge(part) && !fillsViewport(part)) ??
    popup;
  const place = intersect(panel.rect, roomFor(popup));
  const { clipper } = popup.clip;
  const isClipped =
    clipper && Math.abs(clipper.rect[side] - roomFor(popup)[side]) < 4 && widthOf(clipper.rect) < innerWidth - 1;
  const height = side === "top" || side === "bottom" ? `, which is ${innerHeight} px high` : "";
  const room = isClipped ? `${stepOf(clipper.element, true)}, which hides its overflow` : `the screen${height}`;
  return {
    rule: "viewport-overflow",
    culprit: panel,
    anchor: panel,
    amount,
    severity: amount >= 6 ? "major" : "minor",
    place,
    explain: () => ({
      message: `${stepOf(panel.element, true)} does not fit ${room}: ${describeElement(box.element)} ends ${amount} px past the ${side} edge.`,
      proof: { kind: "none", area: place, overrides: [] },
    }),
  };
}

/** Whether a step has opened something that takes the page behind it out of use. */
export function hasModal(boxes: Box[]): boolean {
  const revealed = stepMemory().afterSteps?.revealed;
  return boxes.some((box) => {
    if (box.popup !== box || !revealed?.has(box.element)) return false;
    return box.element.matches(":modal, [aria-modal=true]") || (box.filled && fillsViewport(box));
  });
}

/** Drops what lies behind a modal, and what the general rules say about a popup that is already known not to fit. */
export function withPopups(boxes: Box[], general: Suspect[]): Suspect[] {
  if (!boxes.some((box) => box.popup)) return general;
  const unreachable = findUnreachable(boxes);
  const reported = new Set(unreachable.map(({ anchor }) => anchor.popup));
  const isModal = hasModal(boxes);
  // A drawer may push the page aside, and so partly off the screen.
  const revealed = stepMemory().afterSteps?.revealed;
  const hasDrawer = boxes.some(
    (box) => box.popup === box && revealed?.has(box.element) && box.clip.fixed && heightOf(box.rect) >= innerHeight - 2,
  );
  const kept = general.filter(({ rule, anchor, culprit }) => {
    if (!anchor.popup) return !isModal && !(hasDrawer && rule === "viewport-overflow");
    return !reported.has(anchor.popup) || (rule !== "viewport-overflow" && culprit.popup !== undefined);
  });
  return [...unreachable, ...kept];
}
