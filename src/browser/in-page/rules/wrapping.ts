import type { Box } from "../dom/boxes.ts";
import { describeElement } from "../dom/elements.ts";
import { isInFlow } from "../dom/intent.ts";
import { inkProof, type Suspect } from "../dom/memory.ts";
import { enclose, heightOf, thicknessOf, widthOf } from "../dom/rect.ts";

/** A row of like items from which the last alone has dropped to a second line. */
export function findWrapping(boxes: Box[]): Suspect[] {
  return boxes.flatMap((row) => {
    if (row.children.length < 3 || row.children.length > 40 || /grid|table/.test(row.display)) return [];
    // A row may have a short label, such as "Follow us:". With more words it is a sentence with links in it.
    const isLabelled = /^[^:]{1,24}:\W*$/.test(row.text.trim());
    if (/\p{L}/u.test(row.text) && !isLabelled) return [];
    const items = row.children.filter(
      (item) => item.shown && thicknessOf(item.rect) > 2 && isInFlow(item) && !isSeparator(item),
    );
    const last = items.pop();
    const [first] = items;
    if (!first || !last || items.length < 2 || !hasDropped(row, items, first, last)) return [];
    // A list of tags or a gallery is expected to wrap. A menu bar is not, unless its author said so.
    const isBar = row.element.closest("nav, [role=navigation], [role=tablist], [role=menubar], [role=toolbar]");
    const isAside = row.element.closest("footer, aside, [class*=pagination], [class*=breadcrumb]");
    return {
      rule: "wrapping",
      culprit: row,
      anchor: last,
      amount: items.length,
      severity: isBar && !isAside && row.style.flexWrap === "nowrap" ? "major" : "minor",
      place: enclose([...items, last].map((item) => item.rect)),
      explain: () => ({
        message: `${describeElement(last.element)} drops to a line of its own, below the other ${items.length} items of its row.`,
        proof: inkProof(last, last.rect),
      }),
    } satisfies Suspect;
  });
}

export function isSeparator({ kind, children, text }: Box): boolean {
  return kind === "plain" && children.length === 0 && /^\s*[|·•/›»–—-]\s*$/.test(text);
}

export function hasDropped(row: Box, items: Box[], first: Box, last: Box): boolean {
  const middle = (first.rect.top + first.rect.bottom) / 2;
  const inRow = items.every(({ rect }) => rect.top < middle && middle < rect.bottom);
  if (!inRow || last.rect.top < Math.min(...items.map(({ rect }) => rect.bottom)) - 2) return false;
  const isPeer = (item: Box): boolean =>
    (item.element.localName === last.element.localName || (item.kind !== "plain" && last.kind !== "plain")) &&
    heightOf(item.rect) < 2 * heightOf(last.rect);
  // The first item of a longer row may be its heading or logo.
  if (!items.slice(items.length > 2 ? 1 : 0).every(isPeer) || widthOf(last.rect) > 0.9 * widthOf(row.rect))
    return false;
  // Equal columns that share the whole row between them are a grid, whose last row may well be short.
  const sizes = ["width", "max-width", "flex-basis"].map((name) => last.element.computedStyleMap().get(name));
  const equal =
    sizes.join().includes("%") && items.every(({ rect }) => Math.abs(widthOf(rect) - widthOf(last.rect)) < 1);
  const filled = Math.abs(widthOf(enclose(items.map(({ rect }) => rect))) - widthOf(row.rect)) < 1;
  return !(equal && filled) && last.element.previousElementSibling?.localName !== "br";
}
