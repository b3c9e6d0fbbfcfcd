import { Readable } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import { DESKTOP, extraViewports, IN_DARK, PHONE } from "../../../browser/browser.ts";
import { NARROWEST } from "../../../browser/inspector/widths.ts";
import { throwFirstFailure } from "../../../core/fault.ts";
import { onlyOnce } from "../../../core/only-once.ts";
import type { StageRecord } from "../../../core/stage-record.ts";
import { type View, viewName } from "../../../core/step.ts";
import type { StageContext, StageWork, Uses } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { nothingToReview } from "../../run/skip.ts";
import {
  inspectAhead,
  inspectBaseEarly,
  measureViews,
  meetSpare,
  type OnBase,
  reportMeasured,
  withBase,
} from "./measure.ts";
import { type Look, review } from "./review.ts";
import { changesFrontend, showsOnPages } from "./routes.ts";
import {
  basePictures,
  photograph,
  pictureFindings,
  recordScreenshots,
  showsChange,
  type ViewPictures,
} from "./screenshots.ts";
import { Viewer, type ViewToOpen, viewsOf } from "./views.ts";

/** Most layout faults are pictured at the narrowest width. */
const LIKELY_VIEWPORTS = [PHONE, DESKTOP, ...IN_DARK, ...extraViewports([NARROWEST])];

export const work: StageWork = {
  async skip(context) {
    const { run, testbeds } = context;
    const nothing = nothingToReview(context);
    if (nothing) return nothing;
    if (await testbeds.head.installer.hasApp()) return showsOnPages(run) ? undefined : "The change has nothing to see.";
    return showsOnPages(run)
      ? "No command that starts an app was found, so no page was looked at. Set `commands.dev` in .github/orchestrate.yml."
      : "The repository has no UI.";
  },
  async prepare(context) {
    const { run, report, testbeds } = context;
    if (!showsOnPages(run) || !(await testbeds.head.installer.hasApp())) return;
    await testbeds.head.apps.browser();
    await (await testbeds.base()).installer.install();
    const lookAtBase = async (onBase: OnBase): Promise<void> => {
      const work = [
        ...viewsOf(context).map((view) => () => photographBase(context, onBase, [view], LIKELY_VIEWPORTS)),
        ...viewsOf(context).map((view) => () => inspectBaseEarly(context, onBase, view)),
      ];
      // Once the stage has begun, it waits for this.
      for (const next of work) if (report.stage.status === "pending") await next();
    };
    // The stage asks the base for the same results, and each would wait for one that the other cannot begin.
    await testbeds.compare(() => withBase({ testbeds }, lookAtBase));
  },
  perform: (context) => checkAndFix(context, () => measurePages(context, review)),
  measure: (context) => measurePages(context, reviewIfNew(context.report.stage)),

  whyPartial({ onScreen }) {
    if (onScreen === "not-compared") {
      const message = "The base could not be shown, so code cannot tell whether the change was on screen.";
      return {
        code: "not-compared",
        message,
        remedy: "Look at the pictures yourself, or resume to try the base again.",
      };
    }
    if (onScreen !== "never") return undefined;
    const message = "Every view looks as it does on the base, so the change was never on screen.";
    const remedy = "Look at it yourself, or add the steps that reach it to `app.routes` in .github/orchestrate.yml.";
    return { code: "never-on-screen", message, remedy };
  },
};

type Judge = typeof review;

/** Asks the reviewer only if a page has not been reviewed yet, because it only answered after a later fix. */
function reviewIfNew({ judgedCommit, screenshots }: StageRecord): Judge {
  const seen = judgedCommit ? screenshots.flatMap(({ shots }) => shots.map(({ route }) => route)) : [];
  return async (context, look, picture) =>
    [...look.pictures.values()].some(({ view }) => !seen.includes(view.route)) ? review(context, look, picture) : [];
}

/** Code measures and photographs every view. Only then, and only with pictures, is anyone asked to judge. */
export function measurePages(context: StageContext, judge?: Judge): Promise<void> {
  const { checks, report, testbeds } = context;
  return testbeds.compare(async (lease) => {
    // The head begins with the last view.
    const views = viewsOf(context).slice(0, -1);
    if (views.length > 0) inspectAhead(context, Readable.from(views).iterator());
    if (!(await checks.startApp(lease))) return;
    const look: Look = { viewer: new Viewer(testbeds.head, lease), results: new Map(), pictures: new Map() };
    // The reviewer is shown the views that it adds. Any that it adds then are only measured.
    for (let turn = 1; ; turn++) {
      await measureNewViews(context, look);
      const pictures = [...look.pictures.values()];
      if (judge && pictures.length > 0) report.stage.onScreen = await wasOnScreen(context, look);
      const cured = report.stage.findings.filter(({ status }) => status === "fixed");
      const picture = onlyOnce(async () => {
        const work = [
          recordScreenshots(context, pictures),
          pictureFindings(context, look.viewer, viewsOf(context), cured),
        ];
        throwFirstFailure(await Promise.allSettled(work));
      });
      const added = await (judge && pictures.length > 0 && turn <= 2
        ? judge(context, look, picture)
        : Promise.resolve([])
      ).finally(picture);
      if (!addViews(context, added)) break;
    }
    await pictureFindings(context, look.viewer, viewsOf(context));
  });
}

/** The base remembers its pictures. An error is met again where they are needed. */
async function photographBase(
  context: Uses<"run">,
  onBase: OnBase,
  views: readonly ViewToOpen[],
  viewports = [PHONE, DESKTOP],
): Promise<void> {
  for (const view of views) await basePictures(context, onBase, view, viewports).catch(() => undefined);
}

function measureNewViews(context: StageContext, look: Look): Promise<void> {
  const { viewer, results, pictures } = look;
  const measure = async (onBase: OnBase): Promise<void> => {
    const views = viewsOf(context).filter((view) => !isDeepStrictEqual(results.get(viewName(view))?.view, view));
    const early = photographBase(context, onBase, views);
    const met = meetSpare(context, viewer, views.length > 1 ? views : []);
    const measuring = met.then(() => measureViews(context, viewer, onBase, views));
    for (const result of await measuring.finally(() => early)) {
      results.set(viewName(result.view), result);
      pictures.delete(viewName(result.view));
    }
    reportMeasured(context, [...results.values()]);
    const wanted = [...results].flatMap(([name, { view, hasPage, failure, stepsDone }]) => {
      const showsOnlyTheRoute = failure !== undefined && stepsDone === 0 && results.has(view.route);
      return hasPage && !showsOnlyTheRoute && !pictures.has(name) ? view : [];
    });
    for (const taken of await viewer.each(wanted, (opened) => photograph(context, onBase, opened)))
      pictures.set(viewName(taken.view), taken);
  };
  return withBase(context, measure, () => {
    look.baseFailed = true;
  });
}

/**
 * Code's verdict on whether a frontend change showed. Undefined for a change that only reaches the pages through their
 * data.
 */
async function wasOnScreen(
  { run, report }: Uses<"run" | "report">,
  { pictures, baseFailed }: Look,
): Promise<StageRecord["onScreen"]> {
  const { plan } = run.record;
  const looksTheSame = plan?.looksTheSame ?? plan?.kind === "chore";
  // Where the task may be to make the app or a page answer, any page is the change.
  const isUnexpected = baseFailed === true && !plan?.mendsSetup && plan?.kind !== "bug";
  const isUnknown = ({ pairs }: ViewPictures): boolean => isUnexpected && pairs.some(({ before }) => !before);
  const views = [...pictures.values()];
  for (const view of views) {
    if (isUnknown(view) || !(await showsChange(view))) continue;
    if (plan?.looksTheSame)
      report.note(`The plan intends no visible change, but ${viewName(view.view)} differs from the base.`);
    return "seen";
  }
  if (!changesFrontend(run)) return undefined;
  if (views.some(isUnknown)) return "not-compared";
  return looksTheSame ? "same-as-intended" : "never";
}

/** Returns whether any of the views is new. */
function addViews(context: Uses<"run" | "report">, offered: readonly View[]): boolean {
  const { stage } = context.report;
  const known = viewsOf(context);
  const isKnown = (view: View): boolean =>
    known.some(({ route, steps }) => route === view.route && isDeepStrictEqual(steps, view.steps));
  const added = offered.filter((view) => !isKnown(view));
  const kept = (stage.views ?? []).filter((old) => !added.some((view) => viewName(view) === viewName(old)));
  if (added.length > 0) stage.views = [...kept, ...added];
  return added.length > 0;
}
