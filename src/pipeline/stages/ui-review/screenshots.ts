import type { Part } from "../../../agent/agent.ts";
import { type Capture, DESKTOP, extraViewports, type Screenshot, type Viewport } from "../../../browser/browser.ts";
import { differ, showChanges, tilesForModel } from "../../../browser/pictures.ts";
import type { Blobs } from "../../../core/blobs.ts";
import { throwFirstFailure } from "../../../core/fault.ts";
import type { Finding } from "../../../core/finding.ts";
import type { Shot } from "../../../core/stage-record.ts";
import { stateName, type View, viewName } from "../../../core/step.ts";
import { captioned } from "../../agents/briefing.ts";
import type { Uses } from "../../context.ts";
import type { OnBase } from "./measure.ts";
import type { OpenView, Viewer, ViewToOpen } from "./views.ts";

const FAULT_WIDTHS = 4;
const TILES_PER_SHOT = 6;
const DESKTOP_PX = DESKTOP.width;

export interface ViewPictures {
  view: ViewToOpen;
  accessibilityTree: string;
  pairs: { after: Screenshot; before: BasePicture | undefined }[];
}

interface BasePicture {
  png: Buffer;
  accessibilityTree: string;
}

/** The narrowest width of a fault, unless it is there on a desktop too. */
function widthOf({ location: { widths, ranges = widths && [widths] } }: Finding): number {
  return ranges?.some(([from, to]) => from <= DESKTOP_PX && DESKTOP_PX <= to)
    ? DESKTOP_PX
    : (widths?.[0] ?? DESKTOP_PX);
}

const viewOf = ({ location: { route = "", view } }: Finding): View => view ?? { route, steps: [] };

/**
 * The head and the base in one view: at the usual sizes, the size that its steps ask for, and the widths of its
 * faults.
 */
export async function photograph(
  context: Uses<"run" | "report">,
  onBase: OnBase,
  { view, browser, url, replay }: OpenView,
): Promise<ViewPictures> {
  const { report } = context;
  const name = viewName(view);
  report.activity(`taking screenshots of ${name}`);
  const faults = report.openFindings().filter((finding) => viewName(viewOf(finding)) === name);
  const widths = [...new Set(faults.map(widthOf))].filter((width) => width !== DESKTOP_PX);
  if (widths.length > FAULT_WIDTHS) {
    report.note(`${name} has faults at ${widths.length} widths, of which ${FAULT_WIDTHS} are shown whole.`);
  }
  const extraWidths = [...widths.slice(0, FAULT_WIDTHS), replay.size?.width ?? DESKTOP_PX];
  const capturing = browser.capture(url, { signal: context.run.signal, replay, extraWidths });
  throwFirstFailure(
    await Promise.allSettled([capturing, basePictures(context, onBase, view, extraViewports(extraWidths))]),
  );
  const head = await capturing;
  const before = await basePictures(context, onBase, view, head.screenshots);
  const pairs = head.screenshots.map((after, index) => ({ after, before: before[index] }));
  return { view, accessibilityTree: head.accessibilityTree, pairs };
}

/** Whether a view differs from the base, in a picture or for a screen reader. A page that the base lacks does. */
export async function showsChange({ pairs, accessibilityTree }: ViewPictures): Promise<boolean> {
  for (const { before, after } of pairs) {
    if (before?.accessibilityTree !== accessibilityTree || (await differ(before.png, after.png))) return true;
  }
  return false;
}

/** The base in one view, as far as its steps work there. */
export async function basePictures(
  { run }: Uses<"run">,
  onBase: OnBase,
  view: ViewToOpen,
  viewports: readonly Viewport[],
): Promise<(BasePicture | undefined)[]> {
  const pictures: (BasePicture | undefined)[] = [];
  let taken: Promise<Capture> | undefined;
  for (const [index, { label }] of viewports.entries()) {
    const picture = await onBase(`capture ${JSON.stringify(view)} ${label}`, async (base) => {
      // The first picture that is still missing brings the rest with it. Each change of colour scheme costs a reload.
      const rest = viewports.slice(index).toSorted((a, b) => Number(a.dark) - Number(b.dark));
      taken ??= base
        .open(view)
        .then(({ browser, url, replay }) => browser.capture(url, { signal: run.signal, replay, viewports: rest }));
      const { arrival, screenshots, accessibilityTree } = await taken;
      const png = screenshots.find((shot) => shot.label === label)?.png;
      return png && arrival.status < 400 ? { png, accessibilityTree } : undefined;
    });
    pictures.push(picture);
  }
  return pictures;
}

/** Puts one check's screenshots on the record. Pictures that show nothing new only move to the newer commit. */
export async function recordScreenshots(
  { run, report, tree, blobs }: Uses<"run" | "report" | "tree" | "blobs">,
  views: readonly ViewPictures[],
): Promise<void> {
  const put = async (png: Buffer | undefined): Promise<string | undefined> => png && blobs.put(png);
  const earlier = run.record.stages.flatMap(({ screenshots }) => screenshots).flatMap((check) => check.shots);
  const shotOf = async (view: View, { after, before: base }: ViewPictures["pairs"][number]): Promise<Shot> => {
    const before = base?.png;
    const pictures = { before: await put(before), after: await blobs.put(after.png) };
    const same = earlier.find((shot) => shot.before === pictures.before && shot.after === pictures.after);
    const { changed, crop } = same ?? (await storeChanges(blobs, before, after.png));
    const name = view.steps.length > 0 ? stateName(view) : undefined;
    return { route: view.route, view: name, label: after.label, width: after.width, ...pictures, changed, crop };
  };
  const shots: Shot[] = [];
  for (const { view, pairs } of views) shots.push(...(await Promise.all(pairs.map((pair) => shotOf(view, pair)))));
  if (shots.length === 0) return;
  const last = report.stage.screenshots.at(-1);
  const sameRound = last?.afterRound === report.stage.rounds.length;
  if (sameRound) report.stage.screenshots.pop();
  report.stage.screenshots.push({ afterRound: report.stage.rounds.length, commit: tree.head(), shots });
}

async function storeChanges(
  blobs: Blobs,
  before: Buffer | undefined,
  after: Buffer,
): Promise<Pick<Shot, "changed" | "crop">> {
  const shown = before && (await showChanges(before, after));
  if (!shown) return {};
  const crop = { ...shown.crop, before: await blobs.put(shown.crop.before), after: await blobs.put(shown.crop.after) };
  return { changed: await blobs.put(shown.marked), crop };
}

/** Gives each finding on a page its picture, and each fixed one the picture after the fix. */
export async function pictureFindings(
  { run, report, blobs }: Uses<"run" | "report" | "blobs">,
  viewer: Viewer,
  views: readonly ViewToOpen[],
  findings: readonly Finding[] = report.stage.findings,
): Promise<void> {
  for (const finding of findings) {
    const { route, selector } = finding.location;
    const wanted = finding.status === "fixed" ? "pictureAfter" : finding.status === "open" ? "picture" : undefined;
    if (!route || !selector || !wanted) continue;
    // A reviewer names only the route, so its element is looked for in each view of it.
    const own = views.find((view) => viewName(view) === viewName(viewOf(finding))) ?? viewOf(finding);
    const others = finding.source === "model" ? views.filter((view) => view.route === route && view !== own) : [];
    for (const view of [own, ...others]) {
      if (finding[wanted]) break;
      const { browser, url, replay } = await viewer.open(view);
      // A reviewer's selector may be nonsense, and a finding stands without its picture.
      const png = await browser
        .picture(url, selector, widthOf(finding), run.signal, replay)
        .catch(() => run.signal.throwIfAborted());
      if (png) finding[wanted] = await blobs.put(png);
    }
  }
}

export async function shownToModel({ report }: Uses<"report">, caption: string, png: Buffer): Promise<Part[]> {
  const { tiles, cutPx } = await tilesForModel(png, TILES_PER_SHOT);
  if (cutPx > 0) report.note("A page was too tall for the reviewer to be shown all of it.");
  const order = tiles.length > 1 ? `, in ${tiles.length} parts from the top` : "";
  return captioned(`${caption}${order}${cutPx > 0 ? `, without its last ${cutPx} px` : ""}:`, tiles);
}
