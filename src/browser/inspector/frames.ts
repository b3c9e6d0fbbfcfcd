import { Fault, messageOf } from "../../core/fault.ts";
import { isFrameIgnored, type Memory, setIgnored } from "../in-page/dom/memory.ts";
import { sameOriginFrames } from "../in-page/dom/scrolling.ts";
import { readSheets } from "../in-page/sheets.ts";
import type { Styles, Surface, Tab } from "../tab.ts";
import type { PageView } from "../view.ts";
import { measureAccessibility } from "./accessibility.ts";
import { type Measured, Sweep } from "./sweep.ts";
import { breakpointSides } from "./widths.ts";

const MAX_FRAMES = 3;
/** Joins the selector of a frame to that of an element in it. */
export const IN_FRAME = " >>> ";

/** Measures the documents of same-origin frames, at the sizes that the page gives them. */
export async function measureFrames(
  view: PageView,
  styles: Styles,
  ignore: Memory["ignore"],
  notes: string[],
): Promise<Measured[]> {
  await view.resize(view.homeWidth);
  const frames = [...new Set((await view.tab.call(sameOriginFrames)).map(({ selector }) => selector))];
  if (frames.length > MAX_FRAMES) notes.push(`Only ${MAX_FRAMES} of ${frames.length} frames were measured inside.`);
  const found: Measured[] = [];
  for (const frame of frames.slice(0, MAX_FRAMES)) {
    if (await view.tab.call(isFrameIgnored, frame)) continue;
    try {
      const surface = frameSurface(view.tab, frame, ignore);
      const { queries, containerQueries } = await surface.call(readSheets);
      const thresholds = { container: breakpointSides(containerQueries, 0), frame: breakpointSides(queries, 0) };
      // A frame's document is a part of a page, so it needs no title or language of its own.
      const accessibility = (await measureAccessibility(view, surface, false, notes)).filter(
        ({ selector }) => selector !== "html",
      );
      const layout = await new Sweep(view, surface, thresholds, notes).run(styles.queries);
      for (const fault of [...layout, ...accessibility]) {
        found.push({
          ...fault,
          selector: `${frame}${IN_FRAME}${fault.selector}`,
          message: `In the frame ${frame}. ${fault.message}`,
        });
      }
    } catch (error) {
      view.tab.options.signal.throwIfAborted();
      if (error instanceof Fault) throw error;
      notes.push(`The frame ${frame} was not measured: ${messageOf(error).split("\n")[0]}`);
    }
  }
  return found;
}

function frameSurface(tab: Tab, frame: string, ignore: Memory["ignore"]): Surface {
  const evaluate: Surface["evaluate"] = (expression, timeoutMs) => tab.evaluate(expression, timeoutMs, frame);
  // The frame's document is replaced whenever the page is reloaded, so each call brings the ignore settings along.
  const prelude = `${setIgnored.name}(${JSON.stringify(ignore)});`;
  return {
    evaluate: (expression, timeoutMs) => evaluate(`${prelude}${expression}`, timeoutMs),
    call: (inPage, ...args) => evaluate(`${prelude}${inPage.name}(...${JSON.stringify(args)})`),
    async screenshot() {
      const area = (await tab.call(sameOriginFrames)).find(({ selector }) => selector === frame)?.area;
      return tab.screenshot(area);
    },
  };
}
