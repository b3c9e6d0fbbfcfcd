import { mention } from "./naming.ts";
import { enclose, heightOf, plain, type Rect, widthOf } from "./rect.ts";
import type { Box } from "./survey.ts";

export function isInFlow({ position, rect }: Box): boolean {
  return position !== "absolute" && position !== "fixed" && widthOf(rect) > 0 && heightOf(rect) > 0;
}

/**
 * The items of a row push each other out, and those of a grid are stretched together. Which of them stick out changes
 * with the width, so the fault belongs to the row or the grid.
 */
export function groupOf(item: Box): Box {
  let { parent } = item;
  while (parent?.display === "contents") parent = parent.parent;
  if (!parent?.parent || !isInFlow(item)) return item;
  const isLaidOut = /flex|grid/.test(parent.display);
  if (!isLaidOut && (parent.depth <= 2 || !item.display.startsWith("inline"))) return item;
  // Words that wrap push nothing out, unless they are a series such as the links of a menu.
  const pushes = (other: Box): boolean =>
    isLaidOut || other.element.localName === item.element.localName || item.style.whiteSpace === "nowrap";
  const isPeer = (other: Box): boolean => other !== item && pushes(other);
  const isBeside = ({ rect }: Box): boolean => rect.top < item.rect.bottom - 1 && item.rect.top < rect.bottom - 1;
  const stretched = hasWideTracks(parent);
  return someItem(parent, (other) => isPeer(other) && (stretched || isBeside(other))) ? parent : item;
}

export function someItem(group: Box, test: (item: Box) => boolean): boolean {
  return group.children.some((child) =>
    child.display === "contents" ? someItem(child, test) : isInFlow(child) && test(child),
  );
}

export function hasWideTracks({ display, style, element }: Box): boolean {
  if (!display.includes("grid")) return false;
  const tracks = (style.gridTemplateColumns.match(/[\d.]+(?=px)/g) ?? []).reduce((sum, px) => sum + Number(px), 0);
  return (
    tracks > element.clientWidth - Number.parseFloat(style.paddingLeft) - Number.parseFloat(style.paddingRight) + 1
  );
}

/** The item to look at first: the widest of a row, or the one without which a grid's other items shrink most. */
export function widestItem(group: Box): { text: string; place?: Rect } | undefined {
  const items = group.children.filter(isInFlow).slice(0, 30);
  const [first] = items;
  if (!first || groupOf(first) !== group) return undefined;
  const widths = (): number => widthOf(enclose(items.map(({ element }) => plain(element.getBoundingClientRect()))));
  if (!hasWideTracks(group)) {
    const [widest = first, next] = items.toSorted((a, b) => widthOf(b.rect) - widthOf(a.rect));
    if (next && widthOf(widest.rect) - widthOf(next.rect) < 1) return undefined;
    return { text: `Its widest item is ${mention(widest.element)}, at ${Math.round(widthOf(widest.rect))} px.` };
  }
  const whole = widths();
  const cause = items.find(({ element }) => {
    // An animation changes the style and leaves the document alone, so the page's own observers do not react.
    const squeeze = element.animate({ minWidth: ["0px", "0px"], maxWidth: ["0px", "0px"] }, { duration: 1000 });
    const shrinks = widths() < whole - 1;
    squeeze.cancel();
    return shrinks;
  });
  return cause && { text: `Its items are widened by ${mention(cause.element)}.`, place: cause.rect };
}
