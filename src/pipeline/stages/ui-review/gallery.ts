import type { Part } from "../../../agent/agent.ts";
import { withoutMargins } from "../../../browser/pictures.ts";
import { LIMITS } from "../../../core/limits.ts";
import { viewName } from "../../../core/step.ts";
import type { Uses } from "../../context.ts";
import { shownToModel, type ViewPictures } from "./screenshots.ts";

export interface Exhibit {
  name: string;
  parts: Part[];
  /** What the route looks like now on a phone or a desktop. */
  essential: boolean;
}

const imagesIn = (parts: readonly Part[]): number => parts.filter(({ type }) => type === "image").length;

/** The views that fit, in their order. The first route's extras must not crowd out the last route altogether. */
export function viewsThatFit(views: readonly Exhibit[], room: number): Exhibit[] {
  const kept = new Set<Exhibit>();
  let left = room;
  for (const view of views.toSorted((a, b) => Number(b.essential) - Number(a.essential))) {
    if (imagesIn(view.parts) > left) continue;
    left -= imagesIn(view.parts);
    kept.add(view);
  }
  return views.filter((view) => kept.has(view));
}

/** The screenshots for one message to the reviewer, which also has to hold `others`. */
export async function gallery(
  context: Uses<"report">,
  routes: readonly ViewPictures[],
  { withBefore, others }: { withBefore: boolean; others: readonly Part[] },
): Promise<Part[]> {
  const { report } = context;
  const views: Exhibit[] = [];
  const add = async (name: string, png: Buffer, essential: boolean): Promise<void> => {
    views.push({ name, essential, parts: await shownToModel(context, name, png) });
  };
  const befores: Buffer[] = [];
  for (const { view, pairs } of routes) {
    for (const { after, before } of pairs) {
      const name = `Route ${viewName(view)} at ${after.width} px${after.dark ? " in dark mode" : ""}`;
      // Where the base lacks what a view's steps use, it shows the plain route again.
      if (withBefore && before && after.label === "desktop" && !befores.some((png) => png.equals(before.png))) {
        befores.push(before.png);
        await add(`${name}, before the change`, before.png, false);
      }
      // A dark picture is there for its colours. The light one shows where things are.
      if (after.dark) await add(`${name}, now, without its empty margins`, await withoutMargins(after.png), false);
      else await add(`${name}, now`, after.png, after.label === "phone" || after.label === "desktop");
    }
  }
  const shown = viewsThatFit(views, LIMITS.imagesPerMessage - imagesIn(others));
  const missing = views.filter((view) => !shown.includes(view)).map(({ name }) => name);
  if (missing.length > 0) report.note(`There was no room to show the reviewer: ${missing.join("; ")}.`);
  return shown.flatMap(({ parts }) => parts);
}
