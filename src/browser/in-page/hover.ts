import { type Box, collectBoxes, commonAncestor, showingPart, stepMemory } from "./dom/boxes.ts";
import { allRoots, describeElement, selectorOf, wordingOf } from "./dom/elements.ts";
import { hasVisibleEdge, isDecorative } from "./dom/intent.ts";
import { type Detection, inkProof, memory, type Suspect } from "./dom/memory.ts";
import { areaOf, enclose, excessOf, heightOf, intersect, type Rect, shift, thicknessOf, widthOf } from "./dom/rect.ts";
import { scrollToTarget } from "./dom/scrolling.ts";
import { layoutSuspects, recordSuspects } from "./measure.ts";
export type State = "hover" | "focus";

export interface StateTarget {
  selector: string;
  wording: string;
  state: State;
  changed: boolean;
  /** Whether a style rule changes the element's geometry in this state. */
  styled: boolean;
}

/** One of each kind of element that reacts to hover or focus, or is a changed control. The changed ones come first. */
export function stateTargets(reactive: Record<State, string[]>, changedText: string): StateTarget[] {
  const words = new Set(changedText.split(/[^\w-]+/));
  const isChanged = (element: Element): boolean =>
    [element.id, ...element.classList].some((name) => name && words.has(name)) ||
    (wordingOf(element).length >= 3 && changedText.includes(wordingOf(element).replace(/…$/, "")));
  // After steps, only what they brought up is new: the plain route covers the rest.
  const revealed = stepMemory().afterSteps?.revealed;
  const boxes = collectBoxes().filter(
    (box) => box.shown && thicknessOf(showingPart(box)) > 4 && (!revealed?.size || revealed.has(box.element)),
  );
  const roots = allRoots();
  const targets = new Map<string, StateTarget>();
  for (const state of ["hover", "focus"] as const) {
    const styled = new Set([...new Set(reactive[state])].flatMap((selector) => matchesOf(selector, roots)));
    for (const { element, kind } of boxes) {
      if (!styled.has(element) && !(changedText && kind === "control")) continue;
      if (state === "focus" && element.tabIndex < 0 && !element.querySelector("a[href], button, input")) continue;
      const changed = changedText !== "" && isChanged(element);
      const selector = selectorOf(element);
      const known = targets.get(`${selector}:${state}`);
      if ((changed || styled.has(element)) && (!known || (changed && !known.changed))) {
        const facts = { wording: wordingOf(element), changed, styled: styled.has(element) };
        targets.set(`${selector}:${state}`, { selector, state, ...facts });
      }
    }
  }
  return [...targets.values()].sort((a, b) => Number(b.changed) - Number(a.changed));
}

export function matchesOf(selector: string, roots: ParentNode[]): Element[] {
  try {
    return roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  } catch {
    return [];
  }
}

/** Records the layout at rest, in the document's coordinates. */
export function recordRestingLayout(): void {
  const boxes = collectBoxes();
  memory().resting = {
    rects: new Map(boxes.filter((box) => box.shown).map((box) => [box.element, shift(box.rect, scrollX, scrollY)])),
    keys: new Set(recordSuspects(layoutSuspects(boxes)).map(({ key }) => key)),
  };
}

export function focusTarget(): void {
  const { target } = memory();
  const focusable =
    target && target.tabIndex < 0 ? target.querySelector<HTMLElement>("a[href], button, input") : target;
  focusable?.focus({ preventScroll: true });
  if (target) scrollToTarget(target);
}

/** The faults that the hover or focus added, and whether any element appeared or changed its size. */
export function measureState(): { detections: Detection[]; reacts: boolean } {
  const { resting, target } = memory();
  if (!resting || !target) return { detections: [], reacts: false };
  const boxes = collectBoxes(resting.rects);
  const grown = findGrowth(boxes, target, resting.rects);
  // Ignore overlaps by what the hover revealed, such as a caption over a picture: they are intended.
  const others = layoutSuspects(boxes).filter(
    ({ rule, culprit, anchor }) =>
      rule !== "overlap" ||
      ([culprit, anchor].every(({ element }) => resting.rects.has(element)) && !target.contains(anchor.element)),
  );
  const reacts = boxes.some(({ element, rect, shown }) => {
    const was = resting.rects.get(element);
    return shown && (!was || Math.abs(widthOf(was) - widthOf(rect)) + Math.abs(heightOf(was) - heightOf(rect)) >= 1);
  });
  return { detections: recordSuspects([...grown, ...others]).filter(({ key }) => !resting.keys.has(key)), reacts };
}

/** Finds neighbours that the target, or a part of it, has grown or moved onto. */
export function findGrowth(boxes: Box[], target: Element, resting: Map<Element, Rect>): Suspect[] {
  const before = (box: Box): Rect | undefined => {
    const rect = resting.get(box.element);
    return rect && shift(rect, -scrollX, -scrollY);
  };
  const isSolid = (box: Box): boolean => box.shown && (box.kind === "media" || hasVisibleEdge(box));
  const grown = boxes.find((box) => {
    const was = target.contains(box.element) ? before(box) : undefined;
    return was && excessOf(intersect(box.rect, box.clip.visible), was).amount > 2 && isSolid(box);
  });
  const was = grown && before(grown);
  if (!grown || !was) return [];
  return boxes.flatMap((other) => {
    const shared = intersect(intersect(grown.rect, grown.clip.visible), intersect(other.rect, other.clip.visible));
    const otherWas = thicknessOf(shared) >= 3 && !target.contains(other.element) ? before(other) : undefined;
    if (!otherWas || other.layer !== grown.layer || thicknessOf(intersect(was, otherWas)) > 1) return [];
    if (commonAncestor(grown, other) === other || !isSolid(other) || isDecorative(other)) return [];
    const depth = Math.round(thicknessOf(shared));
    return {
      rule: "overlap",
      culprit: grown,
      anchor: other,
      amount: areaOf(shared),
      severity: depth >= 8 ? "major" : "minor",
      place: enclose([grown.rect, shared]),
      explain: () => ({
        message: `${describeElement(grown.element)} reaches ${depth} px over its neighbour ${describeElement(other.element)}.`,
        proof: inkProof(grown, shared),
      }),
    } satisfies Suspect;
  });
}
