import { isCarousel, isDisplaced, isNamed, isOrnament } from "./intent.ts";
import { type Proof, type Scene, type Suspect, textIn, without } from "./measure.ts";
import { mention } from "./naming.ts";
import { outermostPast } from "./overflow.ts";
import { type Excess, enclose, excessOf, heightOf, intersect, type Rect, shift, thicknessOf, widthOf } from "./rect.ts";
import { type Box, blockOf, type Frame, lineage } from "./survey.ts";

/** Content that hidden overflow cuts off: at the viewport's edge (`viewport-overflow`) or a box's (`clipped-text`). */
export function findCuts(boxes: Box[]): Suspect[] {
  return boxes.flatMap((box) => {
    const isObject = box.shown && box.lines.length === 0 && /^(img|input|select|textarea)$/.test(box.element.localName);
    const [parts, start] = isObject ? [[box.rect], box.frame] : [box.lines, box.inner];
    const cut = parts.filter((part) => excessOf(part, start.visible).amount >= 1);
    return cut.length === 0 || thicknessOf(start.visible) <= 2 ? [] : (cutSuspect(box, parts, cut, start) ?? []);
  });
}

export function cutSuspect(box: Box, parts: Rect[], cut: Rect[], start: Frame): Suspect | undefined {
  const reach = enclose(cut);
  let frame: Frame | undefined = start;
  while (frame && excessOf(reach, frame.own).amount < 1) frame = frame.outer;
  if (!frame) return undefined;
  const { clipper, own } = frame;
  const excess = excessOf(reach, own);
  const sideways = excess.side === "left" || excess.side === "right";
  const atViewport = !clipper || (sideways && widthOf(clipper.rect) >= innerWidth - 1 && clipper !== blockOf(box));
  const path = lineage(box, clipper);
  const partlySeen = parts.some((part) => thicknessOf(intersect(part, start.visible)) >= 1);
  if (box.lines.length === 0 && (!atViewport || isBleed(box, path))) return undefined;
  if (!partlySeen && !isPushedOut(path, frame)) return undefined;
  if (isOrnament(box) || isMeantCut(path, clipper, sideways)) return undefined;

  const past = (rect: Rect): number => Math.max(rect.right - own.right, own.left - rect.left);
  const culprit = clipper && !atViewport ? clipper : outermostPast(box, past);
  const amount = Math.round(excess.amount);
  const seen = intersect(atViewport ? enclose([culprit.rect, reach]) : culprit.rect, own);
  return {
    rule: atViewport ? "viewport-overflow" : "clipped-text",
    culprit,
    anchor: box,
    // Text that is cut through makes the clearest picture.
    amount: partlySeen ? amount : 1,
    severity: amount >= 3 ? "major" : "minor",
    place: heightOf(seen) > 400 && sideways ? { ...seen, top: reach.top, bottom: reach.bottom } : seen,
    explain: () => ({
      message: atViewport
        ? `${mention(box.element)} is cut off by ${amount} px at the ${excess.side} edge of the viewport, and cannot be scrolled to.`
        : `The text of ${mention(box.element)} is cut off by ${amount} px at the ${excess.side}, with no ellipsis and no way to scroll.`,
      proof: cutProof(box, excess, frame),
    }),
  };
}

/** A picture that is placed to run off the edge. */
export function isBleed(box: Box, path: Box[]): boolean {
  return box.kind === "media" && (box.element.getAttribute("alt") === "" || path.some(isDisplaced));
}

/** Text that is wholly out of sight is a fault only when it follows on from content that is in sight. */
export function isPushedOut(path: Box[], { own, clipper }: Frame): boolean {
  if (path.some((box) => isDisplaced(box) || Number.parseFloat(box.style.textIndent) < -99)) return false;
  if (clipper && (Number.parseFloat(clipper.style.textIndent) !== 0 || thicknessOf(clipper.rect) < 12)) return false;
  return path.some(
    (box) => box.depth > 2 && thicknessOf(intersect(box.rect, own)) > 2 && excessOf(box.rect, own).amount > 1,
  );
}

export function isMeantCut(path: Box[], clipper: Box | undefined, sideways: boolean): boolean {
  const around = clipper ? [...path, ...lineage(clipper).slice(0, 2)] : path;
  if (around.some(isCarousel)) return true;
  if (path.some(({ style }) => style.animationName !== "none" && style.animationIterationCount === "infinite"))
    return true;
  if (!clipper) return false;
  const { style, element } = clipper;
  if (style.maskImage !== "none" || element.scrollTop > 0 || element.scrollLeft > 0) return true;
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
export function cutProof(box: Box, { side, piece }: Excess, { own, clipper, visible }: Frame): Proof {
  const mover = box.lines.length > 0 ? blockOf(box) : box;
  const x = {
    right: own.right - Math.min(piece.right, piece.left + 200),
    left: own.left - piece.left,
    top: 0,
    bottom: 0,
  };
  const y = {
    bottom: own.bottom - Math.min(piece.bottom, piece.top + 40),
    top: own.top - piece.top,
    left: 0,
    right: 0,
  };
  const [dx, dy] = [Math.round(x[side]), Math.round(y[side])];
  const [width, height] = [`${widthOf(mover.rect)}px`, `${heightOf(mover.rect)}px`];
  const unclipped = {
    overflow: "visible",
    "box-sizing": "border-box",
    "min-width": "0",
    "min-height": "0",
    width,
    height,
  };
  const moved: Scene = [[mover.element, { translate: `${dx}px ${dy}px`, ...(mover === clipper && unclipped) }]];
  const scenes =
    box.lines.length > 0 ? [textIn(box, "#f0f"), textIn(box, "transparent")] : ([[], without(box)] satisfies Scene[]);
  return {
    kind: "ink",
    area: intersect(shift(piece, dx, dy), visible),
    scenes: scenes.map((scene) => [...moved, ...scene]),
  };
}
