import { alphaOf, ancestry, type Box } from "../dom/boxes.ts";
import { describeElement, stepOf } from "../dom/elements.ts";
import { groupOf, hasVisibleEdge, isCarousel, isDecorative, isMoved } from "../dom/intent.ts";
import { inkProof, type Suspect } from "../dom/memory.ts";
import { enclose, excessOf, intersect, type Rect, thicknessOf, unboundedRect } from "../dom/rect.ts";

/** Content in the normal flow that sticks out of the nearest box whose edge can be seen. */
export function findProtrusions(boxes: Box[]): Suspect[] {
  const edged = new Map<Box, boolean>();
  const isEdged = (box: Box): boolean => {
    if (!edged.has(box)) edged.set(box, hasVisibleEdge(box));
    return edged.get(box) === true;
  };
  const suspects: Suspect[] = [];
  const room = roomInAncestors(boxes);
  const check = (box: Box, rect: Rect, isText: boolean): void => {
    for (let outer = isText ? box : box.parent; outer && outer.depth > 2; outer = outer.parent) {
      if (outer.layer === outer && outer.inner.clipper === outer) return;
      if (/^(inline|contents|table-row.*)$/.test(outer.display)) continue;
      if (!isEdged(outer) && !(isText && crossesBorder(rect, outer))) continue;
      if (excessOf(rect, outer.rect).amount < 1 || (!isText && box.kind === "plain" && !isEdged(box))) return;
      const suspect = protrusionSuspect(box, rect, outer, isText);
      if (suspect) suspects.push(suspect);
      return;
    }
  };
  for (const box of boxes) {
    const lines = box.lines.map((line) => intersect(line, box.inner.visible)).filter((line) => thicknessOf(line) > 0);
    const fits = (part: Rect): boolean => excessOf(part, room.get(box) ?? part).amount < 1;
    if (!lines.every(fits)) check(box, enclose(lines), true);
    const rect = intersect(box.rect, box.clip.visible);
    if (fits(rect)) continue;
    const isObject = box.kind === "media" || (box.display !== "inline" && (box.filled || isEdged(box)));
    if (box.shown && isObject && thicknessOf(rect) > 2) check(box, rect, false);
  }
  return suspects;
}

/** Whether content runs over a side that has a border, in a box with too few borders to count as edged all round. */
export function crossesBorder(rect: Rect, { rect: bounds, style, shown }: Box): boolean {
  const { side, amount } = excessOf(rect, bounds);
  if (!shown || amount < 1 || style.getPropertyValue(`border-${side}-width`) === "0px") return false;
  return alphaOf(style.getPropertyValue(`border-${side}-color`)) > 0;
}

/** The area that each box shares with all its ancestors. Content inside it needs no slow reading of styles. */
export function roomInAncestors(boxes: Box[]): Map<Box | undefined, Rect> {
  const room = new Map<Box | undefined, Rect>();
  for (const box of boxes) {
    const outer = room.get(box.parent) ?? unboundedRect();
    room.set(box, box.depth <= 2 || /^(inline|contents)$/.test(box.display) ? outer : intersect(outer, box.rect));
  }
  return room;
}

export function protrusionSuspect(box: Box, rect: Rect, container: Box, isText: boolean): Suspect | undefined {
  const path = ancestry(box, container);
  const { side, amount, piece } = excessOf(rect, container.rect);
  if (thicknessOf(container.rect) < 8 || isDecorative(box)) return undefined;
  const sideways = side === "left" || side === "right";
  if (path.some((step) => isPlacedOut(step, side, amount) || (sideways && isCarousel(step)))) return undefined;
  const outermost = path.findLast((step) => excessOf(step.rect, container.rect).amount >= 1);
  const culprit = outermost && sideways ? groupOf(outermost) : (outermost ?? box);
  return {
    rule: "protrusion",
    culprit,
    anchor: box,
    amount,
    severity: amount >= 5 ? "major" : "minor",
    place: rect,
    explain: () => ({
      message: `${describeElement(box.element)} sticks out of ${box === container ? "its own box" : stepOf(container.element, true)} by ${Math.round(amount)} px at the ${side}.`,
      proof: inkProof(box, piece, isText),
    }),
  };
}

/** Whether the box sticks out on purpose. A negative margin excuses only its own size: grids use small ones. */
export function isPlacedOut(box: Box, side: keyof Rect, amount: number): boolean {
  if (isMoved(box)) return true;
  const margin = Number.parseFloat(box.style.getPropertyValue(`margin-${side}`));
  return margin < 0 && -margin >= amount - 1;
}
