import {
  areaOf,
  copyRect,
  heightOf,
  intersect,
  isRightToLeft,
  type Rect,
  thicknessOf,
  unboundedRect,
  viewportRect,
  widthOf,
} from "./rect.ts";

/** What the clipping ancestors leave visible. A direction that the user can scroll in is unbounded. */
export interface Clip {
  visible: Rect;
  /** The bounds that this clipper alone sets. */
  own: Rect;
  /** The element that clips, or undefined for the viewport. */
  clipper?: Box;
  outer?: Clip;
  /** Whether content that is too wide for this clip makes the document scroll sideways. */
  widensPage: boolean;
  /** Whether the content stays in place when the document is scrolled. */
  fixed?: boolean;
}

/** One rendered element at the present width. */
export interface Box {
  element: HTMLElement;
  style: CSSStyleDeclaration;
  parent?: Box;
  children: Box[];
  depth: number;
  rect: Rect;
  display: string;
  position: string;
  shown: boolean;
  kind: "control" | "media" | "plain";
  /** Whether the element has a background of its own. */
  filled: boolean;
  clip: Clip;
  /** The clip that applies to the element's content, as `clip` does to the element itself. */
  inner: Clip;
  /** The nearest popup, fixed or sticky element, or scrolling container. Layers are meant to cover each other. */
  layer?: Box;
  /** The nearest open dialog, drawer, menu or popover. */
  popup?: Box;
  /** The lines of its own text, trimmed to about the height of the letters. */
  lines: Rect[];
  text: string;
}

/** The rendered elements in document order. With `known`, a positioned element that is not in it counts as a popup. */
export function collectBoxes(known?: Map<Element, Rect>): Box[] {
  const boxes: Box[] = [];
  const range = document.createRange();
  const walk = (element: HTMLElement, parent: Box | undefined): void => {
    const box = boxOf(element, parent);
    if (!box) return;
    if (known && box.position === "absolute" && !known.has(element)) box.layer = box;
    boxes.push(box);
    parent?.children.push(box);
    if (box.kind === "media" || /^(select|textarea)$/.test(element.localName)) return;
    const folded = element.localName === "details" && !element.hasAttribute("open");
    for (const node of renderedChildren(element)) {
      if (folded && node.nodeName !== "SUMMARY") continue;
      if (node.nodeType === Node.ELEMENT_NODE) walk(node as HTMLElement, box);
      else if (node.nodeType === Node.TEXT_NODE && box.shown) addText(box, node as Text, range);
    }
  };
  walk(document.documentElement, undefined);
  return boxes;
}

export function renderedChildren(element: Element): Node[] {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (assigned.length > 0) return assigned;
  const nodes: Node[] = [];
  for (let node = (element.shadowRoot ?? element).firstChild; node; node = node.nextSibling) nodes.push(node);
  return nodes;
}

export function addText(box: Box, node: Text, range: Range): void {
  if (!/\S/.test(node.data)) return;
  box.text += node.data;
  range.selectNodeContents(node);
  for (const { left, top, right, bottom, width, height } of range.getClientRects()) {
    if (width >= 1 && height >= 1)
      box.lines.push({ left, right, top: top + height * 0.2, bottom: bottom - height * 0.15 });
  }
}

export function boxOf(element: HTMLElement, parent: Box | undefined): Box | undefined {
  const style = getComputedStyle(element);
  const { display } = style;
  if (display === "none" || Number(style.opacity) < 0.1 || element.localName === "nextjs-portal") return undefined;
  if (display !== "contents" && !element.checkVisibility()) return undefined;
  const { position } = style;
  const rect = copyRect(element.getBoundingClientRect());
  // Skip text that is only for screen readers, which is usually hidden in one of these two ways.
  if (position === "absolute" && (style.clip !== "auto" || style.clipPath === "inset(50%)")) return undefined;
  // The top layer escapes the clipping and the transforms of its ancestors.
  const isOnTop = (position === "fixed" || position === "absolute") && element.matches(":modal, :popover-open");
  const clip = clipFor(position, isOnTop && parent ? ancestry(parent).at(-1) : parent);
  const box: Box = {
    element,
    style,
    parent,
    children: [],
    depth: (parent?.depth ?? 0) + 1,
    rect,
    display,
    position,
    shown: style.visibility === "visible",
    kind: kindOf(element),
    filled: alphaOf(style.backgroundColor) > 0 || style.backgroundImage !== "none",
    clip,
    inner: clip,
    layer: parent?.layer,
    popup: parent?.popup,
    lines: [],
    text: "",
  };
  if (position === "fixed" || position === "sticky" || (position === "absolute" && isPopup(box))) box.layer = box;
  if (isOpenPopup(box)) box.layer = box.popup = box;
  if (style.overflow !== "visible" && clipsItself(box)) clipContent(box);
  return box;
}

export function kindOf(element: Element): Box["kind"] {
  const name = element.localName;
  if (/^(img|svg|video|canvas|iframe|object|embed|math)$/.test(name)) return "media";
  if (/^(button|input|select|textarea|summary)$/.test(name) || (name === "a" && element.hasAttribute("href"))) {
    return "control";
  }
  return /^(button|link|tab|checkbox|switch)$/.test(element.getAttribute("role") ?? "") ? "control" : "plain";
}

export function alphaOf(colour: string): number {
  if (colour === "rgba(0, 0, 0, 0)") return 0;
  return Number(/(?:^rgba\(.*,|\/)\s*([\d.]+)\)$/.exec(colour)?.[1] ?? 1);
}

/** The root's overflow belongs to the viewport, and so does the body's when the root sets none. */
export function viewportOverflowSource(): Element {
  const root = document.documentElement;
  return getComputedStyle(root).overflow === "visible" ? (document.body ?? root) : root;
}

export function clipsItself(box: Box): boolean {
  if (!box.parent || /^(inline|contents|table-row.*)$/.test(box.display)) return false;
  return box.element !== document.body || viewportOverflowSource() !== document.body;
}

export function clipFor(position: string, parent: Box | undefined): Clip {
  if (!parent) return viewportClip(/hidden|clip/.test(getComputedStyle(viewportOverflowSource()).overflowX));
  if (position !== "absolute" && position !== "fixed") return parent.inner;
  let holder = parent;
  const holds = (box: Box): boolean =>
    (position === "absolute" && box.position !== "static") || box.style.transform !== "none";
  while (holder.parent && !holds(holder)) holder = holder.parent;
  return position === "fixed" && !holder.parent ? { ...viewportClip(true), fixed: true } : holder.inner;
}

/** Even a page that scrolls sideways cannot be scrolled past the edge where its lines start. */
export function viewportClip(clips: boolean): Clip {
  const rightToLeft = isRightToLeft();
  const own = unboundedRect();
  if (clips || !rightToLeft) own.left = -scrollX;
  if (clips || rightToLeft) own.right = innerWidth - scrollX;
  return { visible: own, own, widensPage: !clips };
}

export function clipContent(box: Box): void {
  const { element, style, rect, clip } = box;
  const [hidesX, hidesY] = [/hidden|clip/.test(style.overflowX), /hidden|clip/.test(style.overflowY)];
  const scrollsX = /auto|scroll/.test(style.overflowX) && element.scrollWidth > element.clientWidth;
  const scrollsY = /auto|scroll/.test(style.overflowY) && element.scrollHeight > element.clientHeight;
  const own = unboundedRect();
  if (hidesX) Object.assign(own, { left: rect.left + element.clientLeft, right: rect.right });
  if (hidesY) Object.assign(own, { top: rect.top + element.clientTop, bottom: rect.bottom });
  const visible = intersect(clip.visible, own);
  if (scrollsX) Object.assign(visible, { left: own.left, right: own.right });
  if (scrollsY) Object.assign(visible, { top: own.top, bottom: own.bottom });
  const closed = (scrollsX || scrollsY) && thicknessOf(intersect(rect, clip.visible)) <= 1;
  const tiny = widthOf(rect) <= 1 && heightOf(rect) <= 1;
  if (closed || tiny) Object.assign(visible, { left: 0, right: 0 });
  if (scrollsX || scrollsY) box.layer = box;
  const widensPage = clip.widensPage && style.overflowX === "visible";
  box.inner = {
    visible,
    own,
    clipper: box,
    outer: scrollsX || scrollsY ? undefined : clip,
    widensPage,
    fixed: clip.fixed,
  };
}

/** The box and its ancestors, up to but without `limit`. */
export function ancestry(box: Box, limit?: Box): Box[] {
  const line: Box[] = [];
  for (let next: Box | undefined = box; next && next !== limit; next = next.parent) line.push(next);
  return line;
}

export function commonAncestor(a: Box, b: Box): Box {
  let [deeper, other] = [a, b];
  while (deeper !== other) {
    if (deeper.depth < other.depth) [deeper, other] = [other, deeper];
    if (!deeper.parent) break;
    deeper = deeper.parent;
  }
  return deeper;
}

export function blockOf(box: Box): Box {
  return ancestry(box).find(({ display }) => display !== "inline" && display !== "contents") ?? box;
}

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

/** The elements that showed after the last step, and for those that steps brought up, the number of the step. */
export function stepMemory(): {
  afterSteps?: { count: number; showing: Set<Element>; revealed: Map<Element, number> };
} {
  return globalThis as ReturnType<typeof stepMemory>;
}

/** The part of a box that can be seen, or scrolled to. */
export function showingPart({ rect, clip }: Box): Rect {
  const part = intersect(rect, clip.visible);
  // Only a fixed element's own place is held against the viewport: its content may lie in a scrolling container.
  return clip.fixed && !clip.clipper ? intersect(part, viewportRect()) : part;
}

/**
 * Whether the box is a dialog, drawer, menu or popover: by its markup, or because a step brought it up over the page.
 */
export function isOpenPopup(box: Box): boolean {
  const { element, position } = box;
  const floats = position === "fixed" || position === "absolute";
  if (!floats && !(box.clip.fixed && !box.popup)) return false;
  const declared = ":modal, :popover-open, [aria-modal=true], [role=dialog], [role=alertdialog]";
  if (element.matches(declared)) return box.shown && thicknessOf(showingPart(box)) > 8;
  const revealed = stepMemory().afterSteps?.revealed;
  const step = floats ? revealed?.get(element) : undefined;
  if (step === undefined || !box.shown || thicknessOf(showingPart(box)) <= 8) return false;
  if (position === "fixed" || isPopup(box) || element.querySelector(":scope > :is([role=menu], [role=listbox])"))
    return true;
  // A label or button that arrives with a new row is part of that row. A panel of controls that arrives alone is not.
  const holder = ancestry(box).find((other) => other !== box && areaOf(other.rect) > 0);
  const isPanel = box.filled && box.kind === "plain" && element.querySelector("a[href], button, input, select, li");
  return Boolean(isPanel) && (!holder || revealed?.get(holder.element) !== step);
}
