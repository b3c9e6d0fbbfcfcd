import { ancestry, type Box, blockOf, type Clip, isNamed } from "../dom/boxes.ts";
import { allElements, describeElement } from "../dom/elements.ts";
import { groupOf, isCarousel, isDecorative, isDisplaced, widestItem } from "../dom/intent.ts";
import { inkProof, isIgnored, memory, type Proof, type Suspect } from "../dom/memory.ts";
import {
  copyRect,
  type Excess,
  enclose,
  excessOf,
  heightOf,
  intersect,
  isRightToLeft,
  type Rect,
  shift,
  thicknessOf,
  widthOf,
} from "../dom/rect.ts";

/** Content that hidden overflow cuts off: at the viewport's edge (`viewport-overflow`) or a box's (`clipped-text`). */
export function findCuts(boxes: Box[]): Suspect[] {
  return boxes.flatMap((box) => {
    const isObject = box.shown && box.lines.length === 0 && /^(img|input|select|textarea)$/.test(box.element.localName);
    const [parts, start] = isObject ? [[box.rect], box.clip] : [box.lines, box.inner];
    const cut = parts.filter((part) => excessOf(part, start.visible).amount >= 1);
    return cut.length === 0 || thicknessOf(start.visible) <= 2 ? [] : (cutSuspect(box, parts, cut, start) ?? []);
  });
}

export function cutSuspect(box: Box, parts: Rect[], cut: Rect[], start: Clip): Suspect | undefined {
  const reach = enclose(cut);
  let clip: Clip | undefined = start;
  while (clip && excessOf(reach, clip.own).amount < 1) clip = clip.outer;
  if (!clip) return undefined;
  const { clipper, own } = clip;
  const excess = excessOf(reach, own);
  const sideways = excess.side === "left" || excess.side === "right";
  const atViewport = !clipper || (sideways && widthOf(clipper.rect) >= innerWidth - 1 && clipper !== blockOf(box));
  const path = ancestry(box, clipper);
  const partlySeen = parts.some((part) => thicknessOf(intersect(part, start.visible)) >= 1);
  if (box.lines.length === 0 && (!atViewport || isBleed(box, path))) return undefined;
  if (!partlySeen && !isPushedOut(path, clip)) return undefined;
  if (isDecorative(box) || isIntendedCut(path, clipper, sideways)) return undefined;

  const past = (rect: Rect): number => Math.max(rect.right - own.right, own.left - rect.left);
  const culprit = clipper && !atViewport ? clipper : outermostPast(box, past);
  const amount = Math.round(excess.amount);
  const seen = intersect(atViewport ? enclose([culprit.rect, reach]) : culprit.rect, own);
  return {
    rule: atViewport ? "viewport-overflow" : "clipped-text",
    culprit,
    anchor: box,
    // Rank partly visible text highest, since it makes the clearest picture.
    amount: partlySeen ? amount : 1,
    severity: amount >= 3 ? "major" : "minor",
    place: heightOf(seen) > 400 && sideways ? { ...seen, top: reach.top, bottom: reach.bottom } : seen,
    explain: () => ({
      message: atViewport
        ? `${describeElement(box.element)} is cut off by ${amount} px at the ${excess.side} edge of the viewport, and cannot be scrolled to.`
        : `The text of ${describeElement(box.element)} is cut off by ${amount} px at the ${excess.side}, with no ellipsis and no way to scroll.`,
      proof: cutProof(box, excess, clip),
    }),
  };
}

/** Whether the box is a picture that was placed to run off the edge on purpose. */
export function isBleed(box: Box, path: Box[]): boolean {
  return box.kind === "media" && (box.element.getAttribute("alt") === "" || path.some(isDisplaced));
}

/** Text that is wholly out of sight is a fault only when it follows on from content that is in sight. */
export function isPushedOut(path: Box[], { own, clipper }: Clip): boolean {
  // A track of panels that is still at its start has a transform too.
  const isPlaced = (box: Box): boolean => isDisplaced(box) || box.style.transform !== "none";
  if (path.some((box) => isPlaced(box) || Number.parseFloat(box.style.textIndent) < -99)) return false;
  if (clipper && (Number.parseFloat(clipper.style.textIndent) !== 0 || thicknessOf(clipper.rect) < 12)) return false;
  return path.some(
    (box) => box.depth > 2 && thicknessOf(intersect(box.rect, own)) > 2 && excessOf(box.rect, own).amount > 1,
  );
}

export function isIntendedCut(path: Box[], clipper: Box | undefined, sideways: boolean): boolean {
  // A block that cuts off its own text holds no slides, even if it lies in one.
  const around = clipper ? [...path, ...ancestry(clipper).slice(0, path.length > 0 ? 2 : 1)] : path;
  if (around.some(isCarousel)) return true;
  if (path.some(({ style }) => style.animationName !== "none" && style.animationIterationCount === "infinite"))
    return true;
  if (!clipper) return false;
  const { style, element } = clipper;
  // A script that scrolls a box offers its own way to the rest. In a dialog, it is only the focus that has scrolled it.
  const isScrolled = (element.scrollTop > 0 || element.scrollLeft > 0) && clipper.popup !== clipper;
  if (style.maskImage !== "none" || isScrolled) return true;
  if (isNamed(clipper, /\bps\b|scrollbar|simplebar|scroll-?(area|er)|progress/i)) return true;
  // An ellipsis is drawn only for the lines of the clipping block itself.
  const ownLines = !/flex|grid/.test(clipper.display) && path.every(({ display }) => display.startsWith("inline"));
  if (sideways) return style.textOverflow !== "clip" && ownLines;
  if (style.webkitLineClamp !== "none") return true;
  const fades = ["::before", "::after"].some((part) =>
    getComputedStyle(element, part).backgroundImage.includes("gradient"),
  );
  const toggle = element.nextElementSibling;
  const unfolds = toggle?.matches("[aria-expanded=false], :has(> [aria-expanded=false])");
  return (
    fades || unfolds || /^\W*(read|show|see|view) (more|all)|^\W*(more|expand)\W*$/i.test(toggle?.textContent ?? "")
  );
}

/** Slides the hidden piece into view, to see whether anything is drawn in it. */
export function cutProof(box: Box, { side, piece }: Excess, { own, clipper, visible }: Clip): Proof {
  const mover = box.lines.length > 0 ? blockOf(box) : box;
  const back = {
    right: own.right - Math.min(piece.right, piece.left + 200),
    left: own.left - piece.left,
    bottom: own.bottom - Math.min(piece.bottom, piece.top + 40),
    top: own.top - piece.top,
  };
  const [dx, dy] = side === "left" || side === "right" ? [Math.round(back[side]), 0] : [0, Math.round(back[side])];
  const [width, height] = [`${widthOf(mover.rect)}px`, `${heightOf(mover.rect)}px`];
  const unclipped = {
    overflow: "visible",
    "box-sizing": "border-box",
    "min-width": "0",
    "min-height": "0",
    width,
    height,
  };
  const moved = { translate: `${dx}px ${dy}px`, ...(mover === clipper && unclipped) };
  const proof = inkProof(box, intersect(shift(piece, dx, dy), visible), box.lines.length > 0);
  return { ...proof, overrides: proof.overrides.map((override) => [[mover.element, moved], ...override]) };
}

export function pastViewport(rect: Rect, rightToLeft: boolean): number {
  return rightToLeft ? -rect.left : rect.right - innerWidth;
}

/** What makes the page scroll sideways: the outermost elements that reach past the viewport. */
export function findSidewaysScroll(boxes: Box[]): Suspect[] {
  const [root] = boxes;
  const distance = (document.scrollingElement?.scrollWidth ?? 0) - innerWidth;
  if (!root?.clip.widensPage || distance < 1) return [];
  const rightToLeft = isRightToLeft();
  const past = (rect: Rect): number => pastViewport(rect, rightToLeft);
  const culprits = new Map<Box, { reach: Rect; content: number }>();
  let excused = false;
  for (const box of boxes) {
    const own = box.clip.widensPage && heightOf(box.rect) > 0 && past(box.rect) >= 0.5 ? [box.rect] : [];
    const lines = box.inner.widensPage ? box.lines.filter((line) => past(line) >= 0.5) : [];
    if (own.length + lines.length === 0) continue;
    // Check the ignore settings here, since the culprit may be a row or grid outside the ignored element.
    if (isIgnored(memory().ignore, "viewport-overflow", "", box.element)) {
      excused = true;
      continue;
    }
    const culprit = outermostPast(box, past);
    const known = culprits.get(culprit);
    const content = [...lines, ...(box.kind === "plain" || !box.shown ? [] : own)].map(past);
    culprits.set(culprit, {
      reach: enclose([...own, ...lines, ...(known ? [known.reach] : [])]),
      content: Math.max(known?.content ?? 0, ...content),
    });
  }
  if (culprits.size === 0 && !excused) return [unseenCause(boxes, root, distance, rightToLeft)];
  return [...culprits].map(([box, { reach, content }]) =>
    scrollSuspect(box, reach, Math.min(distance, past(reach)), content),
  );
}

export function outermostPast(box: Box, past: (rect: Rect) => number): Box {
  const outermost = ancestry(box).findLast((other) => past(other.rect) >= 0.5);
  return outermost ? groupOf(outermost) : box;
}

/** Finds the cause when no rendered box is too wide: a pseudo-element, or a transparent one such as a closed menu. */
export function unseenCause(boxes: Box[], root: Box, distance: number, rightToLeft: boolean): Suspect {
  const reachesEnd = (element: Element): boolean => {
    const { left, right } = element.getBoundingClientRect();
    const reach = rightToLeft ? element.scrollWidth - right : left + element.scrollWidth - innerWidth;
    return Math.abs(reach - distance) <= 2;
  };
  const byElement = new Map<Element, Box>(boxes.map((box) => [box.element, box]));
  const holder = allElements().findLast(reachesEnd) ?? root.element;
  const transparent = [...holder.querySelectorAll("*")].find(
    (element) => !byElement.has(element) && pastViewport(element.getBoundingClientRect(), rightToLeft) >= 1,
  );
  const cause = (transparent ?? holder) as HTMLElement;
  const rendered = byElement.get(cause);
  const box = rendered ?? { ...root, element: cause, rect: copyRect(cause.getBoundingClientRect()) };
  const suspect = scrollSuspect(box, box.rect, distance, 0);
  if (rendered) return suspect;
  const { message, proof } = suspect.explain();
  return { ...suspect, severity: "minor", explain: () => ({ message: `Although invisible, ${message}`, proof }) };
}

export function scrollSuspect(box: Box, reach: Rect, amount: number, content: number): Suspect {
  const fits = box.rect.left > -0.5 && box.rect.right < innerWidth + 0.5;
  return {
    rule: "viewport-overflow",
    culprit: box,
    anchor: box,
    amount,
    // A few pixels of empty gutter, or something invisible, make the page wobble but hide nothing.
    severity: content >= 4 || (amount > 16 && box.shown) ? "major" : "minor",
    place: reach,
    explain: () => {
      const { text, place = reach } = (fits ? widestItem(box) : undefined) ?? {};
      const fault = `${describeElement(box.element)} reaches ${Math.round(amount)} px past the viewport, so the page scrolls sideways.`;
      return {
        message: text ? `${fault} ${text}` : fault,
        place,
        proof: { kind: "scroll", area: place, overrides: [] },
      };
    },
  };
}
