import { type Driver, withPerform } from "../../../browser/browser.ts";
import { type BrowserStep, type View, viewName } from "../../../core/step.ts";
import { uiReviewAnswer } from "../../agents/answers.ts";
import { describeFinding } from "../../agents/briefing.ts";
import type { StageContext } from "../../context.ts";
import { applyReview } from "../../findings/review.ts";
import { gallery } from "./gallery.ts";
import type { MeasuredView } from "./measure.ts";
import type { ViewPictures } from "./screenshots.ts";
import type { Viewer } from "./views.ts";

const TREE_CHARACTERS = 8000;

/** What one check has measured and photographed so far, by the name of the view. */
export interface Look {
  viewer: Viewer;
  results: Map<string, MeasuredView>;
  pictures: Map<string, ViewPictures>;
  /** The base did not start or answer, so a missing picture of it does not mean that the page is new. */
  baseFailed?: boolean;
}

/**
 * Has the reviewer judge the pictures, and returns the views that it adds. `picture` makes, once, the pictures that only
 * people need. It works while the reviewer thinks, and has to end before anything else uses the app.
 */
export async function review(
  context: StageContext,
  { viewer, results, pictures }: Look,
  picture: () => Promise<void>,
): Promise<View[]> {
  const { definition, run, report, briefing, agents, tree } = context;
  const { stage } = report;
  const profile = run.profile(definition.role ?? "ui-review");
  const first = !stage.conversations[profile.name];
  const views = [...pictures.values()];
  const hasAddedViews = !first && stage.judgedCommit === tree.head() && stage.views !== undefined;
  const isUnseen = stage.onScreen === "never";
  const measured = report.openFindings().filter(({ source }) => source === "measurement");
  const old = first ? stage.findings.filter(({ status }) => status === "preexisting") : [];
  const [ofTask, ofFindings] = [first ? await briefing.taskPictures() : [], await briefing.findingPictures(measured)];
  const others = [...ofTask, ...ofFindings];
  const screenshots = await gallery(context, views, { withBefore: first || hasAddedViews, others });
  const walked: BrowserStep[] = [];
  report.activity("reviewing the screenshots");
  const answer = await agents.ask({
    profile,
    prompt: await briefing.prompt("ui-review", {
      ...(await briefing.reviewValues(stage, profile.name)),
      hasAddedViews,
      askForSteps: isUnseen && first,
      failedViews: [...results].flatMap(([name, { failure }]) => (failure ? `${name}: ${failure}` : [])),
      old: old.map(describeFinding),
      cured: stage.findings
        .filter(({ status, source }) => status === "fixed" && source !== "model")
        .map(({ id }) => id),
      pages: views.map(({ view, accessibilityTree }) => ({
        route: viewName(view),
        tree: accessibilityTree.slice(0, TREE_CHARACTERS),
      })),
    }),
    pictures: [...ofTask, ...screenshots, ...ofFindings],
    answer: uiReviewAnswer,
    resumable: true,
    onWaiting: () => void picture().catch(() => undefined),
    lease: { ...viewer.lease, release: () => picture().finally(viewer.lease.release) },
    driver: () => picture().then(async () => recording(await viewer.driver(), walked)),
  });
  await picture();
  await viewer.endAgentsTurn();
  applyReview(context, answer);
  // A reviewer that found its way to the change in the browser has given the steps, even if its answer leaves them out.
  const [start, ...steps] = walked;
  const ownWalk = isUnseen && start?.action === "open" && steps.length > 0;
  if (answer.views.length > 0 || !ownWalk) return answer.views;
  return [{ name: "as the reviewer reached it", route: start.path, steps: start.intercept ? walked : steps }];
}

/** The page, with the steps that succeed on it added to `walked`. */
function recording(page: Driver, walked: BrowserStep[]): Driver {
  return withPerform(page, async (step) => {
    const result = await page.perform(step);
    if (result.ok) walked.push(step);
    return result;
  });
}
