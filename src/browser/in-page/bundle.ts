import * as boxes from "./dom/boxes.ts";
import * as elements from "./dom/elements.ts";
import * as intent from "./dom/intent.ts";
import * as memory from "./dom/memory.ts";
import * as rect from "./dom/rect.ts";
import * as scrolling from "./dom/scrolling.ts";
import * as hover from "./hover.ts";
import * as idle from "./idle.ts";
import * as measure from "./measure.ts";
import * as axe from "./rules/axe.ts";
import * as content from "./rules/content.ts";
import * as overflow from "./rules/overflow.ts";
import * as overlap from "./rules/overlap.ts";
import * as popups from "./rules/popups.ts";
import * as protrusion from "./rules/protrusion.ts";
import * as wrapping from "./rules/wrapping.ts";
import * as sheets from "./sheets.ts";
import * as steps from "./steps.ts";

/**
 * The files of this folder run in the page, as the source text of their functions. So everything at their top level is
 * an exported function, no two share a name, and they import nothing but each other and types.
 */
export function pageScript(): string {
  const dom = [boxes, elements, intent, memory, rect, scrolling];
  const rules = [axe, content, overflow, overlap, popups, protrusion, wrapping];
  return [...dom, ...rules, hover, idle, measure, sheets, steps]
    .flatMap((file) => Object.values(file).map(String))
    .join("\n");
}
