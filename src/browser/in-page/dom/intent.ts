// Heuristics that tell an intended design from a fault with the same geometry.
import { alphaOf, ancestry, type Box, isNamed } from "./boxes.ts";
import { describeElement } from "./elements.ts";
import { copyRect, enclose, heightOf, type Rect, widthOf } from "./rect.ts";

/** Whether the styles move the box from its place in the normal flow. */
export function isDisplaced(box: Box): boolean {
  return isMoved(box) || box.style.margin.includes("-");
}

/** Whether the box is positioned or transformed. `translateZ(0)`, or the end of an animation, moves nothing. */
export function isMoved({ position, style }: Box): boolean {
  if (position === "absolute" || position === "fixed") return true;
  if (position === "relative" && (Number.parseFloat(style.top) || Number.parseFloat(style.left))) return true;
  const transforms = [style.transform, style.translate, style.scale, style.rotate];
  return transforms.some((value) => value !== "none" && value !== "matrix(1, 0, 0, 1, 0, 0)");
}

export function isCarousel(box: Box): boolean {
  if (box.depth <= 2) return false;
  if (isNamed(box, /carousel|slider|slideshow|\bslides?\b|swiper|slick|splide|embla|glide|marquee|ticker/i))
    return true;
  if (box.style.scrollSnapType !== "none") return true;
  const [first, second] = box.children;
  if (!first || !second || first.element.localName !== second.element.localName) return false;
  if (second.rect.left < first.rect.right - 1 || Math.abs(widthOf(first.rect) - widthOf(second.rect)) > 1) return false;
  // A row of equal children is a carousel if it is moved, or shows one child at a time.
  const { transform, translate, animationName, transitionProperty, willChange } = box.style;
  if ([transform, translate, animationName].some((value) => value !== "none")) return true;
  if (/transform|translate|left/.test(`${transitionProperty} ${willChange}`)) return true;
  const { clipper } = box.inner;
  return clipper !== undefined && (Math.abs(widthOf(first.rect) - widthOf(clipper.rect)) <= 2 || hasPager(clipper));
}

export function hasPager(clipper: Box): boolean {
  const buttons = [...(clipper.element.parentElement?.querySelectorAll("button, [role=button]") ?? [])].slice(0, 40);
  const label = (button: Element): string => `${button.getAttribute("aria-label")} ${button.textContent}`;
  return clipper.depth > 2 && buttons.some((button) => /\b(next|prev(ious)?|slide)\b|[›»→❯]/i.test(label(button)));
}

/** A counter or a short tag that sits on the corner of something. */
export function isBadge(box: Box): boolean {
  const text = box.element.textContent?.trim() ?? "";
  if (heightOf(box.rect) > 40) return false;
  return (box.filled && text.length <= 4 && widthOf(box.rect) <= 48) || isNamed(box, /badge|ribbon|indicator/i);
}

/** Whether text is only decoration: very faint, or hidden from screen readers. */
export function isDecorative(box: Box): boolean {
  const opacity = ancestry(box).reduce((product, { style }) => product * Number(style.opacity), 1);
  const painted = box.style.backgroundClip === "text" ? 1 : alphaOf(box.style.color);
  return opacity * painted < 0.3 || box.element.closest("[aria-hidden=true], [inert]") !== null;
}

export function hasBorder({ style }: Box): boolean {
  const sides = [style.borderTopWidth, style.borderRightWidth, style.borderBottomWidth, style.borderLeftWidth];
  if (sides.filter((side) => side !== "0px").length >= 3 && alphaOf(style.borderTopColor) > 0) return true;
  // CSS frameworks leave transparent shadows on many elements, as slots to fill.
  return (style.boxShadow.match(/\w+\([^)]*\)/g) ?? []).some((colour) => alphaOf(colour) > 0);
}

/** Whether a person can see where the box ends. */
export function hasVisibleEdge(box: Box): boolean {
  if (!box.shown) return false;
  if (hasBorder(box) || box.style.backgroundImage !== "none") return true;
  if (!box.filled) return false;
  const behind = ancestry(box).find((other) => other !== box && other.filled);
  return box.style.backgroundColor !== (behind?.style.backgroundColor ?? "rgb(255, 255, 255)");
}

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

/** The item to look at first: the widest of a row, or the widest without which a grid shrinks. */
export function widestItem(group: Box): { text: string; place?: Rect } | undefined {
  const items = group.children.filter(isInFlow).slice(0, 30);
  const [first] = items;
  if (!first || groupOf(first) !== group) return undefined;
  const widths = (): number => widthOf(enclose(items.map(({ element }) => copyRect(element.getBoundingClientRect()))));
  const byWidth = items.toSorted((a, b) => widthOf(b.rect) - widthOf(a.rect));
  if (!hasWideTracks(group)) {
    const [widest = first, next] = byWidth;
    if (next && widthOf(widest.rect) - widthOf(next.rect) < 1) return undefined;
    return {
      text: `Its widest item is ${describeElement(widest.element)}, at ${Math.round(widthOf(widest.rect))} px.`,
    };
  }
  const whole = widths();
  const cause = byWidth.find(({ element }) => {
    // Squeeze the item with an animation, which leaves the DOM alone, so that the page's observers do not react.
    const squeeze = element.animate({ minWidth: ["0px", "0px"], maxWidth: ["0px", "0px"] }, { duration: 1000 });
    const shrinks = widths() < whole - 1;
    squeeze.cancel();
    return shrinks;
  });
  return cause && { text: `Its items are widened by ${describeElement(cause.element)}.`, place: cause.rect };
}
