// What tells a design from a fault where the geometry is the same.
import { heightOf, widthOf } from "./rect.ts";
import { alphaOf, type Box, lineage } from "./survey.ts";

export function isNamed({ element }: Box, pattern: RegExp): boolean {
  const marks = ["class", "id", "role", "aria-roledescription"].map((name) => element.getAttribute(name) ?? "");
  return pattern.test(`${element.localName} ${marks.join(" ")}`);
}

export function isPopup(box: Box): boolean {
  const names =
    /dialog|modal|backdrop|menu|listbox|tooltip|popover|popup|dropdown|drawer|toast|loading|loader|spinner/i;
  const opener = box.element.previousElementSibling;
  return (
    isNamed(box, names) ||
    opener?.getAttribute("aria-expanded") === "true" ||
    box.element.matches("[popover], details[open] > *, [aria-busy=true] > *")
  );
}

/** Taken out of its place in the flow by its author. */
export function isDisplaced(box: Box): boolean {
  const { position, style } = box;
  if (position === "absolute" || position === "fixed") return true;
  if (style.transform !== "none" || style.translate !== "none" || style.scale !== "none") return true;
  if (position === "relative" && (Number.parseFloat(style.top) || Number.parseFloat(style.left))) return true;
  return style.rotate !== "none" || style.margin.includes("-");
}

export function isCarousel(box: Box): boolean {
  if (box.depth <= 2) return false;
  if (isNamed(box, /carousel|slider|slideshow|\bslides?\b|swiper|slick|splide|embla|glide|marquee|ticker/i))
    return true;
  if (box.style.scrollSnapType !== "none") return true;
  const [first, second] = box.children;
  if (!first || !second || first.element.localName !== second.element.localName) return false;
  if (second.rect.left < first.rect.right - 1 || Math.abs(widthOf(first.rect) - widthOf(second.rect)) > 1) return false;
  // A row of equal slides, which is either moved or shows one at a time.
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

/** Text that is there for its looks: faint, or withheld from screen readers. */
export function isOrnament(box: Box): boolean {
  const opacity = lineage(box).reduce((product, { style }) => product * Number(style.opacity), 1);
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
  const behind = lineage(box).find((other) => other !== box && other.filled);
  return box.style.backgroundColor !== (behind?.style.backgroundColor ?? "rgb(255, 255, 255)");
}
