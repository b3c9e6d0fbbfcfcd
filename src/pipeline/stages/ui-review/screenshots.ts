import type { Part } from "../../../agent/agent.ts";
import type { Screenshot, Viewport } from "../../../browser/browser.ts";
import { DESKTOP, PHONE } from "../../../browser/browser.ts";
import { markChanges, tilesForModel } from "../../../browser/pictures.ts";
import type { Finding } from "../../../core/finding.ts";
import type { Shot } from "../../../core/stage-record.ts";
import type { AppLease } from "../../../testbed/apps.ts";
import { captioned } from "../../agents/briefing.ts";
import type { Uses } from "../../context.ts";
import type { OnBase } from "./measure.ts";

const FAULT_WIDTHS = 4;
const TILES_PER_SHOT = 6;
const DESKTOP_PX = DESKTOP.width;

export interface RoutePictures {
  route: string;
  accessibilityTree: string;
  pairs: { after: Screenshot; before: Buffer | undefined }[];
}

/** The narrowest width of a fault, unless it is there on a desktop too. */
function widthOf({ location: { widths } }: Finding): number {
  return !widths || (widths[0] <= DESKTOP_PX && DESKTOP_PX <= widths[1]) ? DESKTOP_PX : widths[0];
}

/** The head and the base on one route, at the usual sizes and at the widths of its open faults. */
export async function photograph(
  context: Uses<"run" | "report">,
  lease: AppLease,
  onBase: OnBase,
  route: string,
): Promise<RoutePictures> {
  const { report } = context;
  const { signal } = context.run;
  report.activity(`taking screenshots of ${route}`);
  const faults = report.openFindings().filter(({ location }) => location.route === route);
  const widths = [...new Set(faults.map(widthOf))].filter((width) => width !== DESKTOP_PX);
  const extraWidths = widths.slice(0, FAULT_WIDTHS);
  if (widths.length > FAULT_WIDTHS)
    report.note(`${route} has faults at ${widths.length} widths, of which ${FAULT_WIDTHS} are shown whole.`);
  const head = await (await lease.browser()).capture(await lease.address(route), { signal, extraWidths });

  const before = await basePictures(context, onBase, route, head.screenshots);
  const pairs = head.screenshots.map((after, index) => ({ after, before: before[index] }));
  return { route, accessibilityTree: head.accessibilityTree, pairs };
}

/** The base on one route, at the sizes that every review shows unless others are given. */
export async function basePictures(
  { run }: Uses<"run">,
  onBase: OnBase,
  route: string,
  viewports: readonly Viewport[] = [PHONE, DESKTOP],
): Promise<(Buffer | undefined)[]> {
  const pictures: (Buffer | undefined)[] = [];
  let taken: Promise<Screenshot[]> | undefined;
  for (const [index, { label }] of viewports.entries()) {
    const picture = await onBase(`capture ${route} ${label}`, async (base) => {
      // The first picture that is still missing brings the rest with it, in one visit.
      taken ??= captureBase(base, route, viewports.slice(index), run.signal);
      return (await taken).find((shot) => shot.label === label)?.png;
    });
    pictures.push(picture);
  }
  return pictures;
}

async function captureBase(
  base: AppLease,
  route: string,
  wanted: readonly Viewport[],
  signal: AbortSignal,
): Promise<Screenshot[]> {
  // Each change of the colour scheme loads the page again.
  const viewports = wanted.toSorted((a, b) => Number(a.dark) - Number(b.dark));
  const { arrival, screenshots } = await (await base.browser()).capture(await base.address(route), {
    signal,
    viewports,
  });
  return arrival.status < 400 ? screenshots : [];
}

/** Puts one check's screenshots on the record. Pictures that show nothing new only move to the newer commit. */
export async function recordScreenshots(
  { run, report, tree, blobs }: Uses<"run" | "report" | "tree" | "blobs">,
  routes: readonly RoutePictures[],
): Promise<void> {
  const put = async (png: Buffer | undefined): Promise<string | undefined> => png && blobs.put(png);
  const earlier = run.record.stages.flatMap(({ screenshots }) => screenshots).flatMap((check) => check.shots);
  const shotOf = async (route: string, { after, before }: RoutePictures["pairs"][number]): Promise<Shot> => {
    const pictures = { before: await put(before), after: await blobs.put(after.png) };
    const same = earlier.find((shot) => shot.before === pictures.before && shot.after === pictures.after);
    const changed = same ? same.changed : await put(before && (await markChanges(before, after.png)));
    return { route, label: after.label, width: after.width, ...pictures, changed };
  };
  const shots: Shot[] = [];
  for (const { route, pairs } of routes) shots.push(...(await Promise.all(pairs.map((pair) => shotOf(route, pair)))));
  if (shots.length === 0) return;
  const last = report.stage.screenshots.at(-1);
  const sameRound = last?.afterRound === report.stage.rounds.length;
  if (sameRound) report.stage.screenshots.pop();
  report.stage.screenshots.push({ afterRound: report.stage.rounds.length, commit: tree.head(), shots });
}

/** Gives each finding on a page its picture, and each fixed one the picture after the fix. */
export async function pictureFindings(
  { run, report, blobs }: Uses<"run" | "report" | "blobs">,
  lease: AppLease,
): Promise<void> {
  for (const finding of report.stage.findings) {
    const { route, selector } = finding.location;
    const wanted = finding.status === "fixed" ? "pictureAfter" : finding.status === "open" ? "picture" : undefined;
    if (!route || !selector || !wanted || finding[wanted]) continue;
    // A reviewer's selector may be nonsense, and a finding stands without its picture.
    const png = await (await lease.browser())
      .picture(await lease.address(route), selector, widthOf(finding), run.signal)
      .catch(() => run.signal.throwIfAborted());
    if (png) finding[wanted] = await blobs.put(png);
  }
}

export async function shownToModel({ report }: Uses<"report">, caption: string, png: Buffer): Promise<Part[]> {
  const { tiles, cutPx } = await tilesForModel(png, TILES_PER_SHOT);
  if (cutPx > 0) report.note("A page was too tall for the reviewer to be shown all of it.");
  const order = tiles.length > 1 ? `, in ${tiles.length} parts from the top` : "";
  return captioned(`${caption}${order}${cutPx > 0 ? `, without its last ${cutPx} px` : ""}:`, tiles);
}
