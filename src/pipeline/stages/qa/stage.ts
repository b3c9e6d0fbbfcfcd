import type { Part } from "../../../agent/agent.ts";
import { DESKTOP } from "../../../browser/browser.ts";
import type { FindingDraft } from "../../../core/finding.ts";
import type { CriterionResult } from "../../../core/stage-record.ts";
import { type AppSession, isStartFault } from "../../../testbed/apps.ts";
import { ask, profileOf } from "../../agents/agents.ts";
import { type QaAnswer, qaAnswer } from "../../agents/answers.ts";
import { brief } from "../../agents/briefing.ts";
import { startForCheck } from "../../checks/running-app.ts";
import { announce, note, type StageRun, type StageWork } from "../../context.ts";
import { defaultFixer, keyOf, openFindings, reconcile } from "../../findings/report.ts";
import { advise, applyReview, reviewValues } from "../../findings/review.ts";
import { checkAndFix } from "../../findings/stage-loop.ts";
import { nothingToReview } from "../skip.ts";
import { routesOf, showsOnPages } from "../ui-review/routes.ts";
import { shownToModel } from "../ui-review/screenshots.ts";
import { reproduceByReplay } from "./bug-replay.ts";
import { Walk } from "./walk.ts";

const STATES = "The empty, error and loading states of what changed are handled.";

export const qaStage: StageWork = {
  skip: nothingToReview,

  async perform(at) {
    const { run, stage } = at;
    if (stage.criteria.length === 0) {
      const criteria = [...(run.record.plan?.criteria ?? [run.record.task.title]), STATES];
      stage.criteria = criteria.map((criterion) => ({ criterion, status: "not-checked", note: "", steps: [] }));
    }
    await checkAndFix(at, () => exercise(at, judge));
    await run.lock.read(() => reproduceByReplay(at));
  },

  // An app that only a later fix made start has not been used yet.
  measure: (at) => exercise(at, at.stage.kind === "qa" && !at.stage.judgedCommit ? judge : undefined),
};

const keyFor = ({ criterion }: CriterionResult): string => keyOf("criterion", criterion);

/** Code replays what was recorded. Then the agent has its turn, if it gets one. */
function exercise(at: StageRun, agentsTurn?: typeof judge): Promise<void> {
  const { run, stage } = at;
  return run.testbed.withSession(async (session) => {
    const app = await startIfAny(at, session);
    if (app === "broken") return;
    const walk = new Walk({ testbed: run.testbed, session, withApp: app === "running", blobs: run.host.blobs });
    for (const [index, criterion] of stage.criteria.entries()) {
      if (criterion.status === "not-checked") continue;
      announce(at, `replaying criterion ${index + 1}`);
      await walk.replay(criterion);
    }
    reportFailures(at);
    await agentsTurn?.(at, walk, app === "running" ? session : undefined);
  });
}

async function startIfAny(at: StageRun, session: AppSession): Promise<"running" | "broken" | "none"> {
  if (!(await at.run.testbed.hasApp())) return "none";
  try {
    return (await startForCheck(at, session)) ? "running" : "broken";
  } catch (error) {
    if (!isStartFault(error) || showsOnPages(at.run)) throw error;
    note(at.stage, `QA worked without the app. ${error.message}`);
    return "none";
  }
}

async function judge(at: StageRun, walk: Walk, session: AppSession | undefined): Promise<void> {
  const { run, stage, definition } = at;
  const profile = profileOf(run, definition.role ?? "qa");
  const pages = session && showsOnPages(run) ? session : undefined;
  const pictures = pages ? await freshScreenshots(at, pages) : [];
  announce(at, "using the app");
  const failedOnReplay = stage.criteria.filter(({ status }) => status === "failed");
  let warned = false;
  const answer = await ask(at, {
    // Its shell is `probe`, whose commands are recorded.
    profile: { ...profile, tools: profile.tools.filter((tool) => tool !== "shell" && (pages || tool !== "browser")) },
    prompt: await brief(at, "qa", {
      ...(await reviewValues(at, profile.name)),
      checklist: stage.criteria.map((criterion, index) => ({ ...criterion, number: index + 1 })),
      routes: pages && routesOf(at).join(", "),
      hasApp: session !== undefined,
    }),
    pictures,
    answer: qaAnswer,
    resumable: true,
    tools: walk.tools(stage.criteria, profile.tools.includes("shell") && !profile.shellPrefixes),
    driver: () => walk.driver(),
    // It is told once where its word and the assertions differ. After that the assertions simply stand.
    verify(claimed) {
      const difference = warned ? undefined : disagreement(stage.criteria, claimed);
      warned = true;
      return difference;
    },
  });
  await walk.end();
  for (const criterion of failedOnReplay) if (criterion.status === "passed") discloseNewSteps(at, criterion);
  applyAnswer(at, answer);
}

/** The steps that failed still fail. That others pass is the agent's judgement, and is not shown as a fix. */
function discloseNewSteps({ stage }: StageRun, criterion: CriterionResult): void {
  const resolution = "Its steps still failed. QA replaced them with others, which pass.";
  for (const finding of openFindings(stage.findings).filter(({ key }) => key === keyFor(criterion))) {
    Object.assign(finding, { status: "dismissed", resolution });
    note(stage, `${finding.id}: ${resolution}`);
    // The new steps may fail later, and that is a finding of its own.
    finding.key = keyOf("replaced", finding.id);
  }
}

async function freshScreenshots(at: StageRun, session: AppSession): Promise<Part[]> {
  const parts: Part[] = [];
  const viewports = [DESKTOP];
  for (const route of routesOf(at)) {
    const browser = await session.browser();
    const { screenshots } = await browser.capture(await session.address(route), { signal: at.run.signal, viewports });
    for (const { png } of screenshots) parts.push(...(await shownToModel(at, `${route}, now`, png)));
  }
  return parts;
}

function disagreement(criteria: readonly CriterionResult[], answer: QaAnswer): string | undefined {
  const lines = criteria.flatMap(({ status }, index) => {
    const claim = answer.criteria.find(({ number }) => number === index + 1);
    if (!claim) return status === "not-checked" ? [`Criterion ${index + 1} has no assertion and no report.`] : [];
    return claim.status === status
      ? []
      : [`You report criterion ${index + 1} as ${claim.status}, but by its assertions it is ${status}.`];
  });
  return lines.join("\n") || undefined;
}

function applyAnswer(at: StageRun, answer: QaAnswer): void {
  const { stage } = at;
  reportFailures(at);
  applyReview(at, answer);
  for (const claim of answer.criteria) {
    const criterion = stage.criteria[claim.number - 1];
    if (criterion?.status !== claim.status) continue;
    const finding = stage.findings.find(({ key, status }) => key === keyFor(criterion) && status === "open");
    if (finding) advise(Object.assign(finding, { problem: claim.note }), claim);
    criterion.note = claim.note;
  }
}

/** One finding for each failed criterion. It is fixed only by passing, not by going unchecked. */
function reportFailures(at: StageRun): void {
  const withStatus = (status: CriterionResult["status"]): CriterionResult[] =>
    at.stage.criteria.filter((criterion) => criterion.status === status);
  const drafts = withStatus("failed").map(
    (criterion): FindingDraft => ({
      key: keyFor(criterion),
      source: "measurement",
      severity: "major",
      title: `Not met: ${criterion.criterion}`,
      problem: criterion.note,
      evidence: `${criterion.note}\nSteps:\n${criterion.steps.map((step) => JSON.stringify(step)).join("\n")}`,
      fix: "Make the app meet the criterion. These steps are replayed after the fix.",
      location: {},
      fixAgent: defaultFixer(at),
      picture: criterion.picture,
    }),
  );
  const passed = new Map(withStatus("passed").map((criterion) => [keyFor(criterion), criterion]));
  reconcile(at, drafts, ({ key }) => passed.has(key));
  for (const finding of at.stage.findings) finding.pictureAfter ??= passed.get(finding.key)?.picture;
}
