import type { Suspect } from "./measure.ts";
import { mention } from "./naming.ts";
import { enclose, heightOf, plain, type Rect } from "./rect.ts";
import { allElements } from "./stillness.ts";
import { type Box, lineage } from "./survey.ts";

export function pastViewport(rect: Rect, rightToLeft: boolean): number {
  return rightToLeft ? -rect.left : rect.right - innerWidth;
}

/** What makes the page scroll sideways: the outermost elements that reach past the viewport. */
export function findSidewaysScroll(boxes: Box[]): Suspect[] {
  const [root] = boxes;
  const distance = (document.scrollingElement?.scrollWidth ?? 0) - innerWidth;
  if (!root?.frame.widensPage || distance < 1) return [];
  const rightToLeft = getComputedStyle(document.body ?? root.element).direction === "rtl";
  const past = (rect: Rect): number => pastViewport(rect, rightToLeft);
  const culprits = new Map<Box, { reach: Rect; content: number }>();
  for (const box of boxes) {
    const own = box.frame.widensPage && heightOf(box.rect) > 0 && past(box.rect) >= 0.5 ? [box.rect] : [];
    const lines = box.inner.widensPage ? box.lines.filter((line) => past(line) >= 0.5) : [];
    if (own.length + lines.length === 0) continue;
    const culprit = outermostPast(box, past);
    const known = culprits.get(culprit);
    const content = [...lines, ...(box.kind === "plain" || !box.shown ? [] : own)].map(past);
    culprits.set(culprit, {
      reach: enclose([...own, ...lines, ...(known ? [known.reach] : [])]),
      content: Math.max(known?.content ?? 0, ...content),
    });
  }
  if (culprits.size === 0) {
    // Something unseen does it: a transparent element, a margin or a pseudo-element.
    const unseen = allElements().find((element) => Math.abs(past(element.getBoundingClientRect()) - distance) < 1);
    const box = unseen
      ? { ...root, element: unseen as HTMLElement, rect: plain(unseen.getBoundingClientRect()) }
      : root;
    return [scrollSuspect(box, box.rect, distance, 0)];
  }
  return [...culprits].map(([box, { reach, content }]) =>
    scrollSuspect(box, reach, Math.min(distance, past(reach)), content),
  );
}

/** Items that are pushed out of a row one after another are one fault, the row's. */
export function outermostPast(box: Box, past: (rect: Rect) => number): Box {
  const outermost = lineage(box).findLast((other) => past(other.rect) >= 0.5) ?? box;
  const { parent, rect, position } = outermost;
  if (!parent || parent.depth <= 2 || position === "absolute" || past(rect) < 0.5) return outermost;
  const beside = (other: Box): boolean =>
    other !== outermost &&
    other.element.localName === outermost.element.localName &&
    other.rect.top < rect.bottom - 1 &&
    rect.top < other.rect.bottom - 1;
  return /flex|grid/.test(parent.display) || outermost.display.startsWith("inline")
    ? parent.children.some(beside)
      ? parent
      : outermost
    : outermost;
}

export function scrollSuspect(box: Box, reach: Rect, amount: number, content: number): Suspect {
  return {
    rule: "viewport-overflow",
    culprit: box,
    anchor: box,
    amount,
    // A few pixels of empty gutter make the page wobble, but hide nothing.
    severity: content >= 4 || amount > 16 ? "major" : "minor",
    place: reach,
    explain: () => ({
      message: `${mention(box.element)} reaches ${Math.round(amount)} px past the viewport, so the page scrolls sideways.`,
      proof: { kind: "scroll", area: reach, scenes: [] },
    }),
  };
}
