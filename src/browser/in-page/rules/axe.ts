import type Axe from "axe-core";
import { alphaOf, collectBoxes, stepMemory } from "../dom/boxes.ts";
import { selectorOf, wordingOf } from "../dom/elements.ts";
import { isIgnored, memory } from "../dom/memory.ts";
import { hasModal } from "./popups.ts";

export interface Violation {
  rule: string;
  impact: string;
  help: string;
  detail: string;
  selector: string;
  /** The element to picture, which for contrast may lie inside the one that is named. */
  example: string;
  wording: string;
  contrast?: number;
  /** The pointer rests on the element after a click, so these are its hover colours. */
  hovered: boolean;
}

/** Runs axe-core, which must be loaded in this world already. Without `only`, it runs the WCAG 2.1 A and AA rules. */
export async function runAxe(only: string[] | null): Promise<Violation[]> {
  const { axe } = globalThis as unknown as { axe: typeof Axe };
  const { violations } = await axe.run(
    { exclude: ["nextjs-portal"] },
    {
      runOnly: only
        ? { type: "rule", values: only }
        : { type: "tag", values: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"] },
      resultTypes: ["violations"],
      elementRef: true,
      selectors: false,
      iframes: false,
      preload: false,
    },
  );
  const boxes = stepMemory().afterSteps ? collectBoxes() : [];
  const inPopups = hasModal(boxes)
    ? new Set<Element>(boxes.flatMap((box) => (box.popup ? box.element : [])))
    : undefined;
  const found = new Map<string, Violation>();
  for (const { id, help, nodes } of violations) {
    for (const { element, impact, any, all, none } of nodes) {
      if (!element || inPopups?.has(element) === false) continue;
      const [rule, selector] = [`a11y/${id}`, selectorOf(id === "color-contrast" ? colourSource(element) : element)];
      const [check] = [...any, ...all, ...none];
      const contrast: number | undefined = check?.data?.contrastRatio;
      const known = found.get(`${rule} ${selector}`);
      if (known && (known.contrast ?? 0) <= (contrast ?? 0)) continue;
      if (isIgnored(memory().ignore, rule, selector, element)) continue;
      const hovered =
        stepMemory().afterSteps !== undefined &&
        element.closest("a, button, [role=button]")?.matches(":hover") === true;
      const detail = any.length > 1 ? "" : (check?.message ?? "").slice(0, 300);
      const shown = { selector, example: selectorOf(element), wording: wordingOf(element) };
      found.set(`${rule} ${selector}`, { rule, impact: impact ?? "minor", help, detail, contrast, hovered, ...shown });
    }
  }
  return [...found.values()];
}

/** The ancestor that sets the text's colours, so that all text which inherits them is one finding. */
export function colourSource(element: Element): Element {
  const { color, backgroundColor, opacity } = getComputedStyle(element);
  const parent = element.parentElement;
  if (!parent || element === document.body || alphaOf(backgroundColor) > 0 || opacity !== "1") return element;
  return getComputedStyle(parent).color === color ? colourSource(parent) : element;
}
