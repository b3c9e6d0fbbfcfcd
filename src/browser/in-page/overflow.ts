import { groupOf, widestItem } from "./groups.ts";
import { isIgnored, memory, type Suspect } from "./measure.ts";
import { mention } from "./naming.ts";
import { enclose, heightOf, isRightToLeft, plain, type Rect } from "./rect.ts";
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
  const rightToLeft = isRightToLeft();
  const past = (rect: Rect): number => pastViewport(rect, rightToLeft);
  const culprits = new Map<Box, { reach: Rect; content: number }>();
  let excused = false;
  for (const box of boxes) {
    const own = box.frame.widensPage && heightOf(box.rect) > 0 && past(box.rect) >= 0.5 ? [box.rect] : [];
    const lines = box.inner.widensPage ? box.lines.filter((line) => past(line) >= 0.5) : [];
    if (own.length + lines.length === 0) continue;
    // The blame may go to a row or a grid, which lies outside what the settings ignore.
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
  const outermost = lineage(box).findLast((other) => past(other.rect) >= 0.5);
  return outermost ? groupOf(outermost) : box;
}

/** No rendered box reaches that far, so a pseudo-element does, or something transparent such as a closed menu. */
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
  const box = rendered ?? { ...root, element: cause, rect: plain(cause.getBoundingClientRect()) };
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
      const fault = `${mention(box.element)} reaches ${Math.round(amount)} px past the viewport, so the page scrolls sideways.`;
      return { message: text ? `${fault} ${text}` : fault, place, proof: { kind: "scroll", area: place, scenes: [] } };
    },
  };
}
