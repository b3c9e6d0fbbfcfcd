import { ancestry, type Box, commonAncestor, isNamed, isPopup } from "../dom/boxes.ts";
import { describeElement } from "../dom/elements.ts";
import { isBadge, isCarousel, isDecorative, isDisplaced } from "../dom/intent.ts";
import { madeInvisible, memory, type Suspect, textColoured } from "../dom/memory.ts";
import {
  areaOf,
  enclose,
  excessOf,
  forEachIntersection,
  heightOf,
  intersect,
  type Rect,
  shift,
  thicknessOf,
  viewportRect,
  widthOf,
} from "../dom/rect.ts";
import { scrollPartIntoView } from "../dom/scrolling.ts";

/** A line of text, or a box that is a control or can hide what is under it. */
export interface PaintedArea {
  box: Box;
  rect: Rect;
  isText: boolean;
}

export function paintedAreas(boxes: Box[]): PaintedArea[] {
  const patches: PaintedArea[] = [];
  for (const box of boxes) {
    for (const line of box.lines) patches.push({ box, rect: intersect(line, box.inner.visible), isText: true });
    const solid = box.kind === "media" || (box.display !== "inline" && (box.filled || box.kind === "control"));
    if (box.shown && box.depth > 2 && solid) {
      patches.push({ box, rect: intersect(box.rect, box.clip.visible), isText: false });
    }
  }
  return patches.filter(({ rect }) => thicknessOf(rect) >= 2);
}

export function findOverlaps(boxes: Box[]): Suspect[] {
  const patches = paintedAreas(boxes);
  const suspects: (Suspect | undefined)[] = [];
  forEachIntersection(patches, (a, b, shared) => {
    if (thicknessOf(shared) < 2 || suspects.length > 2000) return;
    if (a.box.layer !== b.box.layer) suspects.push(buriedSuspect(a, b, shared), buriedSuspect(b, a, shared));
    else if (a.isText && b.isText) suspects.push(collisionSuspect(a, b, shared));
    else {
      const ancestor = commonAncestor(a.box, b.box);
      if (ancestor === a.box || ancestor === b.box) return;
      suspects.push(coverSuspect(a, b, shared), coverSuspect(b, a, shared));
    }
  });
  return [...suspects.filter((suspect) => suspect !== undefined), ...findUnderBars(boxes, patches)];
}

/** A popup may cover the page, but a part of the page that is painted over the popup's content is a fault. */
export function buriedSuspect(victim: PaintedArea, cover: PaintedArea, shared: Rect): Suspect | undefined {
  const { popup } = victim.box;
  if (!popup || cover.box.popup || commonAncestor(popup, cover.box) === cover.box) return undefined;
  // A popup that scrolls with the page can be scrolled out from under a fixed bar.
  if (cover.box.clip.fixed && !popup.clip.fixed) return undefined;
  const suspect = coverSuspect(victim, cover, shared);
  return suspect && { ...suspect, culprit: popup };
}

export function isIntendedOverlap(a: Box, b: Box): boolean {
  const ancestor = commonAncestor(a, b);
  const branches = [...ancestry(a, ancestor), ...ancestry(b, ancestor)];
  if (branches.some((box) => isBadge(box) && isDisplaced(box))) return true;
  // Slides that fade into each other share one place, and so do the two faces of a card.
  if (branches.some((box) => box.style.backfaceVisibility === "hidden")) return true;
  return (
    [ancestor, ...(ancestor.parent ? [ancestor.parent] : [])].some(isCarousel) && !isNamed(ancestor, /item|slide\b/)
  );
}

/** The element at fault for an overlap: one that was moved, else one whose content spills out, else the later one. */
export function blame(a: PaintedArea, b: PaintedArea): Box {
  const ancestor = commonAncestor(a.box, b.box);
  const [first, second] = [ancestry(a.box, ancestor), ancestry(b.box, ancestor)];
  const spills = (path: Box[], rect: Rect): Box | undefined =>
    path.findLast((box) => !/^(inline|contents)$/.test(box.display) && excessOf(rect, box.rect).amount > 2);
  return (
    second.findLast(isDisplaced) ??
    first.findLast(isDisplaced) ??
    spills(first, a.rect) ??
    spills(second, b.rect) ??
    b.box
  );
}

export function collisionSuspect(a: PaintedArea, b: PaintedArea, shared: Rect): Suspect | undefined {
  if (a.box === b.box) return crampedSuspect(a, b, shared);
  if (isDecorative(a.box) || isDecorative(b.box) || isIntendedOverlap(a.box, b.box)) return undefined;
  // The same words twice in one place are a shadow or an outline.
  if (a.box.text === b.box.text && areaOf(shared) > 0.6 * areaOf(a.rect)) return undefined;
  return {
    rule: "overlap",
    culprit: blame(a, b),
    anchor: a.box,
    amount: areaOf(shared),
    severity: thicknessOf(shared) >= 4 ? "major" : "minor",
    place: enclose([a.rect, b.rect]),
    explain: () => ({
      message: `The text of ${describeElement(b.box.element)} and the text of ${describeElement(a.box.element)} are drawn over each other.`,
      proof: {
        kind: "collision",
        area: shared,
        overrides: [textColoured(a.box, "transparent"), textColoured(b.box, "transparent")],
      },
    }),
  };
}

/** Lines of one text that run into each other, as when a heading wraps with a line height meant for small print. */
export function crampedSuspect(a: PaintedArea, b: PaintedArea, shared: Rect): Suspect | undefined {
  const { box } = a;
  const depth = heightOf(shared) / heightOf(a.rect);
  if (
    depth < 0.2 ||
    depth > 0.95 ||
    isDecorative(box) ||
    ancestry(box).some(({ style }) => style.transform !== "none")
  ) {
    return undefined;
  }
  return {
    rule: "overlap",
    culprit: box,
    anchor: box,
    amount: areaOf(shared),
    severity: "major",
    place: enclose([a.rect, b.rect]),
    explain: () => ({
      message: `The lines of ${describeElement(box.element)} run into each other, because its line height is too small.`,
      proof: { kind: "ink", area: shared, overrides: [[], textColoured(box, "transparent")] },
    }),
  };
}

export function coverSuspect(victim: PaintedArea, cover: PaintedArea, shared: Rect): Suspect | undefined {
  if (cover.isText || !(cover.box.filled || cover.box.kind === "media")) return undefined;
  if (victim.isText ? heightOf(shared) < 0.3 * heightOf(victim.rect) : !hidesControl(victim, cover, shared))
    return undefined;
  if (!isAbove(cover.box, victim.box, shared)) return undefined;
  if (isDecorative(victim.box) || isIntendedOverlap(victim.box, cover.box)) return undefined;
  // Text that is wholly under a panel of the same size belongs to an inactive state, such as another tab.
  const branch = ancestry(victim.box, commonAncestor(victim.box, cover.box)).at(-1) ?? victim.box;
  if (victim.isText && areaOf(intersect(branch.rect, cover.rect)) > 0.9 * areaOf(enclose([branch.rect, cover.rect]))) {
    return undefined;
  }
  return hiddenSuspect(victim, cover.box, blame(victim, cover), shared);
}

export function hidesControl(victim: PaintedArea, cover: PaintedArea, shared: Rect): boolean {
  const control = victim.box.element as HTMLInputElement;
  if (victim.box.kind !== "control" || areaOf(shared) < 0.3 * areaOf(victim.rect)) return false;
  // A styled label stands in for its input, and avatars in a stack each cover part of the next.
  if ([...(control.labels ?? [])].some((label) => label.contains(cover.box.element))) return false;
  const alike = Math.abs(widthOf(victim.rect) - widthOf(cover.rect)) < 6 && widthOf(victim.rect) <= 64;
  return !control.disabled && !(alike && areaOf(shared) < 0.6 * areaOf(victim.rect));
}

export function hiddenSuspect(victim: PaintedArea, cover: Box, culprit: Box, shared: Rect): Suspect {
  return {
    rule: "overlap",
    culprit,
    anchor: victim.box,
    amount: areaOf(shared),
    severity: thicknessOf(shared) >= 4 ? "major" : "minor",
    place: victim.rect,
    explain: () => {
      const gone = victim.isText ? textColoured(victim.box, "transparent") : madeInvisible(victim.box);
      const isContent = cover.kind === "media" && cover.element.getAttribute("alt") && !isDecorative(cover);
      return {
        message: `${describeElement(cover.element)} covers ${victim.isText ? "the text of" : "the control"} ${describeElement(victim.box.element)}.`,
        proof: {
          kind: victim.isText && isContent ? "picture" : "cover",
          area: shared,
          overrides: [gone, madeInvisible(cover), [...madeInvisible(cover), ...gone]],
        },
      };
    },
  };
}

/** Whether `cover` is painted above `victim`. Hit testing works only in the viewport, so this scrolls there first. */
export function isAbove(cover: Box, victim: Box, shared: Rect): boolean {
  const answers = memory().above.get(victim.element) ?? new Map<Element, boolean>();
  memory().above.set(victim.element, answers);
  const known = answers.get(cover.element);
  if (known !== undefined) return known;
  const [left, top] = [scrollX, scrollY];
  const { x, y } = scrollPartIntoView(victim.element, victim.rect, shared);
  const at = intersect(shift(shared, x, y), viewportRect());
  const root = victim.element.getRootNode() as Document | ShadowRoot;
  const stack = root.elementsFromPoint((at.left + at.right) / 2, (at.top + at.bottom) / 2);
  scrollTo({ left, top, behavior: "instant" });
  const [upper, lower] = [stack.indexOf(cover.element), stack.indexOf(victim.element)];
  const above = upper >= 0 && upper < lower;
  if (lower >= 0) answers.set(cover.element, above);
  return above;
}

/** Finds content that stays under a fixed top or bottom bar however far the page is scrolled. */
export function findUnderBars(boxes: Box[], patches: PaintedArea[]): Suspect[] {
  const isBar = ({ position, rect, filled, shown }: Box): boolean =>
    position === "fixed" && filled && shown && widthOf(rect) > 0.8 * innerWidth && heightOf(rect) < 0.4 * innerHeight;
  const toEnd = (document.scrollingElement?.scrollHeight ?? innerHeight) - innerHeight - scrollY;
  return boxes.filter(isBar).flatMap((bar) => {
    if (bar.popup || isPopup(bar) || /cookie|consent/i.test(`${bar.element.className} ${bar.element.textContent}`))
      return [];
    const atTop = bar.rect.top <= 1;
    if (!atTop && bar.rect.bottom < innerHeight - 1) return [];
    const shadow = shift(bar.rect, 0, atTop ? -scrollY : toEnd);
    return patches.flatMap((patch) => {
      const shared = intersect(patch.rect, shadow);
      if (patch.box.layer || areaOf(shared) < 0.5 * areaOf(patch.rect)) return [];
      const matters = patch.isText || patch.box.kind === "control";
      if (!matters || isDecorative(patch.box) || /^skip /i.test(patch.box.element.textContent?.trim() ?? "")) return [];
      return hiddenSuspect(patch, bar, bar, shared);
    });
  });
}
