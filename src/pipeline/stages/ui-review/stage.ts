import { throwFirstFailure } from "../../../core/fault.ts";
import type { StageRecord } from "../../../core/stage-record.ts";
import type { AppSession } from "../../../testbed/apps.ts";
import { ask, profileOf } from "../../agents/agents.ts";
import { reviewAnswer } from "../../agents/answers.ts";
import { brief, describeFinding, findingPictures, taskPictures } from "../../agents/briefing.ts";
import { startForCheck } from "../../checks/running-app.ts";
import { announce, type StageRun, type StageWork } from "../../context.ts";
import { openFindings } from "../../findings/report.ts";
import { applyReview, reviewValues } from "../../findings/review.ts";
import { checkAndFix } from "../../findings/stage-loop.ts";
import { nothingToReview } from "../skip.ts";
import { gallery } from "./gallery.ts";
import { measureRoute, withBase } from "./measure.ts";
import { routesOf, showsOnPages } from "./routes.ts";
import { basePictures, photograph, pictureFindings, type RoutePictures, recordScreenshots } from "./screenshots.ts";

const TREE_CHARACTERS = 8000;

export const uiReviewStage: StageWork = {
  async skip(at) {
    const nothing = nothingToReview(at);
    if (nothing) return nothing;
    if (await at.run.testbed.hasApp()) return showsOnPages(at.run) ? undefined : "The change has nothing to see.";
    return showsOnPages(at.run)
      ? "No command that starts an app was found, so no page was looked at. Set `commands.dev` in .github/orchestrate.yml."
      : "The repository has no UI.";
  },
  perform: (at) => checkAndFix(at, () => look(at, review)),
  measure: (at) => look(at, at.stage.kind === "ui-review" ? reviewIfNew(at.stage) : undefined),
};

/** A page that only a later fix made answer has not been reviewed yet. */
function reviewIfNew({ judgedCommit, screenshots }: StageRecord): typeof review {
  const seen = judgedCommit ? screenshots.flatMap(({ shots }) => shots.map(({ route }) => route)) : [];
  return async (at, session, routes) => {
    if (routes.some(({ route }) => !seen.includes(route))) await review(at, session, routes);
  };
}

/** Code measures and photographs every route. Only then, and only with pictures, is anyone asked to judge. */
function look(at: StageRun, judge?: typeof review): Promise<void> {
  // The base installs while the head's app starts.
  at.run
    .baseTestbed()
    .then((base) => base.install())
    .catch(() => undefined);
  return at.run.testbed.withSession(async (session) => {
    if (!(await startForCheck(at, session))) return;
    const pictures = await measureAll(at, session);
    // The changed areas are marked for people, which can be done while the reviewer thinks.
    const outcomes = await Promise.allSettled([
      pictures.length > 0 && judge?.(at, session, pictures),
      recordScreenshots(at, pictures),
    ]);
    throwFirstFailure(outcomes);
    await pictureFindings(at, session);
  });
}

function measureAll(at: StageRun, session: AppSession): Promise<RoutePictures[]> {
  return withBase(at, async (onBase) => {
    const pictures: RoutePictures[] = [];
    for (const route of routesOf(at)) {
      // The base starts and is photographed while the head is measured. Whoever needs the pictures gets the error.
      const early = basePictures(at, onBase, route).catch(() => undefined);
      const hasPage = await measureRoute(at, session, onBase, route).finally(() => early);
      if (hasPage) pictures.push(await photograph(at, session, onBase, route));
    }
    return pictures;
  });
}

async function review(at: StageRun, session: AppSession, routes: readonly RoutePictures[]): Promise<void> {
  const { run, stage, definition } = at;
  const profile = profileOf(run, definition.role ?? "ui-review");
  const first = !stage.conversations[profile.name];
  const measured = openFindings(stage.findings).filter(({ source }) => source === "measurement");
  const old = first ? stage.findings.filter(({ status }) => status === "preexisting") : [];
  const [ofTask, ofFindings] = [first ? await taskPictures(run) : [], await findingPictures(run, measured)];
  const screenshots = await gallery(at, routes, { withBefore: first, others: [...ofTask, ...ofFindings] });
  announce(at, "reviewing the screenshots");
  const answer = await ask(at, {
    profile,
    prompt: await brief(at, "ui-review", {
      ...(await reviewValues(at, profile.name)),
      old: old.map(describeFinding),
      cured: stage.findings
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
    driver: () => session.driver(),
  });
  applyReview(at, answer);
}
