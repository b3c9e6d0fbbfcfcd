import { throwFirstFailure } from "../../../core/fault.ts";
import type { StageRecord } from "../../../core/stage-record.ts";
import type { AppLease } from "../../../testbed/apps.ts";
import { reviewAnswer } from "../../agents/answers.ts";
import { describeFinding } from "../../agents/briefing.ts";
import type { StageContext, StageWork, Uses } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { applyReview } from "../../findings/review.ts";
import { nothingToReview } from "../../run/skip.ts";
import { gallery } from "./gallery.ts";
import { measureRoute, withBase } from "./measure.ts";
import { routesOf, showsOnPages } from "./routes.ts";
import { basePictures, photograph, pictureFindings, type RoutePictures, recordScreenshots } from "./screenshots.ts";

const TREE_CHARACTERS = 8000;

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
  perform: (context) => checkAndFix(context, () => measurePages(context, review)),
  measure: (context) => measurePages(context, reviewIfNew(context.report.stage)),
};

/** Asks the reviewer only if a page has not been reviewed yet, because it only answered after a later fix. */
function reviewIfNew({ judgedCommit, screenshots }: StageRecord): typeof review {
  const seen = judgedCommit ? screenshots.flatMap(({ shots }) => shots.map(({ route }) => route)) : [];
  return async (context, lease, routes) => {
    if (routes.some(({ route }) => !seen.includes(route))) await review(context, lease, routes);
  };
}

/** Code measures and photographs every route. Only then, and only with pictures, is anyone asked to judge. */
export function measurePages(context: StageContext, judge?: typeof review): Promise<void> {
  const { checks, testbeds } = context;
  // The base installs while the head's app starts.
  testbeds
    .base()
    .then((base) => base.installer.install())
    .catch(() => undefined);
  return testbeds.head.apps.lease(async (lease) => {
    if (!(await checks.startApp(lease))) return;
    const pictures = await measureAll(context, lease);
    // The changed areas are marked for people, which can be done while the reviewer thinks.
    const outcomes = await Promise.allSettled([
      pictures.length > 0 && judge?.(context, lease, pictures),
      recordScreenshots(context, pictures),
    ]);
    throwFirstFailure(outcomes);
    await pictureFindings(context, lease);
  });
}

function measureAll(
  context: Uses<"run" | "report" | "tree" | "testbeds" | "blobs">,
  lease: AppLease,
): Promise<RoutePictures[]> {
  return withBase(context, async (onBase) => {
    const pictures: RoutePictures[] = [];
    for (const route of routesOf(context)) {
      // The base starts and is photographed while the head is measured. An error is met again where the pictures are needed.
      const early = basePictures(context, onBase, route).catch(() => undefined);
      const hasPage = await measureRoute(context, lease, onBase, route).finally(() => early);
      if (hasPage) pictures.push(await photograph(context, lease, onBase, route));
    }
    return pictures;
  });
}

async function review(
  context: Uses<"definition" | "run" | "report" | "briefing" | "agents" | "tree">,
  lease: AppLease,
  routes: readonly RoutePictures[],
): Promise<void> {
  const { definition, run, report, briefing, agents } = context;
  const profile = run.profile(definition.role ?? "ui-review");
  const first = !report.stage.conversations[profile.name];
  const measured = report.openFindings().filter(({ source }) => source === "measurement");
  const old = first ? report.stage.findings.filter(({ status }) => status === "preexisting") : [];
  const [ofTask, ofFindings] = [first ? await briefing.taskPictures() : [], await briefing.findingPictures(measured)];
  const screenshots = await gallery(context, routes, { withBefore: first, others: [...ofTask, ...ofFindings] });
  report.activity("reviewing the screenshots");
  const answer = await agents.ask({
    profile,
    prompt: await briefing.prompt("ui-review", {
      ...(await briefing.reviewValues(report.stage, profile.name)),
      old: old.map(describeFinding),
      cured: report.stage.findings
        .filter(({ status, source }) => status === "fixed" && source !== "model")
        .map(({ id }) => id),
      pages: routes.map(({ route, accessibilityTree }) => ({
        route,
        tree: accessibilityTree.slice(0, TREE_CHARACTERS),
      })),
    }),
    pictures: [...ofTask, ...screenshots, ...ofFindings],
    answer: reviewAnswer,
    resumable: true,
    lease,
    driver: () => lease.driver(),
  });
  applyReview(context, answer);
}
