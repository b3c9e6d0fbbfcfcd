import type { Part } from "../../../agent/agent.ts";
import { DESKTOP } from "../../../browser/browser.ts";
import { withoutMargins } from "../../../browser/pictures.ts";
import { blockingFindings } from "../../../core/finding.ts";
import type { CriterionResult, StageRecord } from "../../../core/stage-record.ts";
import { whyUnproved } from "../../../core/verdict.ts";
import { type AppLease, isStartFault } from "../../../testbed/apps.ts";
import { qaAnswer } from "../../agents/answers.ts";
import { describeUnproved } from "../../agents/briefing.ts";
import { isAgentFault } from "../../agents/question.ts";
import { replayStandingChecks } from "../../checks/standing.ts";
import type { StageContext, StageWork, Uses } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { nothingToReview } from "../../run/skip.ts";
import { routesOf, showsOnPages } from "../ui-review/routes.ts";
import { shownToModel } from "../ui-review/screenshots.ts";
import { compareWithBase, EarlyReplays } from "./compare.ts";
import { replayAhead, takeEarlyWalk } from "./replay-ahead.ts";
import { applyAnswer, disagreement, discloseNewSteps, reportFailures } from "./results.ts";
import { EarlyStates, measureStates } from "./states.ts";
import { Walk } from "./walk.ts";

const STATES = "The empty, error and loading states of what changed are handled.";
const NOTHING_CHECKED = "QA could not exercise any of the criteria.";

const checkedNothing = ({ criteria }: StageRecord): boolean => criteria.every(({ status }) => status === "not-checked");

/** What the agent uses the app through. */
interface Session {
  walk: Walk;
  lease: AppLease;
  hasApp: boolean;
  replays: EarlyReplays;
  /** Has the states that are recorded so far measured beside the agent. */
  measureEarly(): void;
}

export const work: StageWork = {
  skip: nothingToReview,

  async prepare({ run, testbeds }) {
    if (showsOnPages(run) && (await testbeds.head.installer.hasApp()))
      testbeds.spare.start(({ testbed }) => testbed.apps.browser());
  },

  async perform(context) {
    const { run, report } = context;
    const { stage } = report;
    stage.criteria = [...(run.record.plan?.criteria ?? [run.record.task.title]), STATES].map(
      (criterion) =>
        stage.criteria.find((known) => known.criterion === criterion) ?? {
          criterion,
          status: "not-checked",
          note: "",
          steps: [],
        },
    );
    await checkAndFix(context, () => check(context, judge));
    noteReproduction(context);
    if (run.record.plan && checkedNothing(stage)) report.note(NOTHING_CHECKED);
  },

  // If the app only started after a later fix, the agent has not had its turn yet, and gets it now.
  measure: (context) => check(context, context.report.stage.judgedCommit ? undefined : judge),
  measureAhead(context) {
    new EarlyStates(context).update().end();
    replayAhead(context);
  },

  whyPartial(stage, record) {
    if (record.plan) return whyUnproved(record);
    if (!checkedNothing(stage)) return undefined;
    const remedy = "Check the criteria yourself, or give the app what it needs in .github/orchestrate.yml.";
    return { code: "nothing-checked", message: NOTHING_CHECKED, remedy };
  },
};

async function check(context: StageContext, agentsTurn?: typeof judge): Promise<void> {
  await replayCriteria(context, agentsTurn);
  await replayStandingChecks(context);
}

/** Code replays what was recorded. Then the agent has its turn, if it gets one. */
export function replayCriteria(context: StageContext, agentsTurn?: typeof judge): Promise<void> {
  const { run, report, testbeds, blobs } = context;
  const states = new EarlyStates(context);
  let session: Session | undefined;
  const checking = testbeds.compare(async (lease) => {
    const app = await startIfAny(context, lease);
    if (app === "broken") return;
    const withApp = app === "running";
    const replays = new EarlyReplays(context, withApp);
    const measureEarly = (): void => void (withApp && states.update());
    const onPassed = (criterion: CriterionResult): void => {
      replays.add(criterion);
      measureEarly();
    };
    const filming = { redact: run.redact, films: testbeds.films };
    const walk = new Walk({ testbed: testbeds.head, lease, withApp, blobs, filming, onPassed });
    session = { walk, lease, hasApp: withApp, replays, measureEarly };
    const failedAssertions = new Map<CriterionResult, string>();
    for (const [index, criterion] of report.stage.criteria.entries()) {
      if (criterion.status === "not-checked") continue;
      report.activity(`replaying criterion ${index + 1}`);
      const early = await takeEarlyWalk(context, criterion);
      if (early) Object.assign(criterion, early.criterion);
      if (early?.criterion.status === "passed") onPassed(criterion);
      const { stoppedAt } = early ?? (await walk.replay(criterion));
      if (stoppedAt?.action === "expect" || stoppedAt?.action === "command")
        failedAssertions.set(criterion, criterion.note);
    }
    reportFailures(context);
    await agentsTurn?.(context, session);
    for (const [criterion, failure] of failedAssertions) {
      if (criterion.status === "passed") criterion.replacedFailure = failure.slice(0, 600);
    }
    await compare(context, session);
    if (agentsTurn) await askForBetterChecks(context, session);
    await walk.reset();
    if (session.hasApp) await measureStates(context, lease);
  });
  return checking.finally(() => Promise.all([states.end(), session?.replays.end(), session?.walk.filmsStored()]));
}

/** Gives the agent its one chance at the criteria that its steps do not prove. That costs no fix round. */
async function askForBetterChecks(context: StageContext, session: Session): Promise<void> {
  const { run, report, briefing } = context;
  const unproved = describeUnproved(run.record);
  // A fix comes first, and the agent is asked again after it in any case.
  const awaitsFix = blockingFindings(report.stage.findings, run.record.blockingSeverity).length > 0;
  if (unproved.length === 0 || awaitsFix || report.stage.hadSecondChance) return;
  report.stage.hadSecondChance = true;
  try {
    await judge(context, session, await briefing.prompt("qa-unproved", { unproved }));
  } catch (error) {
    if (!isAgentFault(error)) throw error;
    await session.walk.end();
    reportFailures(context);
    report.note(`QA gave no better checks: ${error.message}`);
  }
  await compare(context, session);
}

async function compare(context: StageContext, { lease, hasApp, replays }: Session): Promise<void> {
  await replays.end();
  await compareWithBase(context, lease, hasApp);
}

async function startIfAny(
  { run, report, checks, testbeds }: Uses<"run" | "report" | "checks" | "testbeds">,
  lease: AppLease,
): Promise<"running" | "broken" | "none"> {
  if (!(await testbeds.head.installer.hasApp())) return "none";
  try {
    return (await checks.startApp(lease)) ? "running" : "broken";
  } catch (error) {
    if (!isStartFault(error) || showsOnPages(run)) throw error;
    report.note(`QA worked without the app. ${error.message}`);
    return "none";
  }
}

async function judge(
  context: Uses<"definition" | "run" | "report" | "briefing" | "agents" | "tree">,
  { walk, lease, hasApp, measureEarly }: Session,
  followUp?: string,
): Promise<void> {
  const { definition, run, report, briefing, agents } = context;
  const profile = run.profile(definition.role ?? "qa");
  const pages = hasApp && showsOnPages(run) ? lease : undefined;
  const pictures = pages && !followUp ? await freshScreenshots(context, pages) : [];
  report.activity("using the app");
  const failedOnReplay = report.stage.criteria.filter(({ status }) => status === "failed");
  let warned = false;
  const answer = await agents.ask({
    // QA's shell is the `probe` tool, whose commands are recorded.
    profile: { ...profile, tools: profile.tools.filter((tool) => tool !== "shell" && (pages || tool !== "browser")) },
    prompt:
      followUp ??
      (await briefing.prompt("qa", {
        ...(await briefing.reviewValues(report.stage, profile.name)),
        checklist: report.stage.criteria.map((criterion, index) => ({
          ...criterion,
          number: index + 1,
          stays: run.record.plan?.stays?.includes(criterion.criterion),
        })),
        routes: pages && routesOf(context).join(", "),
        hasApp,
      })),
    pictures,
    answer: qaAnswer,
    resumable: true,
    tools: walk.tools(report.stage.criteria, profile.tools.includes("shell") && !profile.shellPrefixes),
    lease,
    driver: () => walk.driver(),
    onWaiting: measureEarly,
    // The agent is told once where its report and the assertions differ. After that the assertions stand.
    verify(claimed) {
      const difference = warned ? undefined : disagreement(report.stage.criteria, claimed);
      warned = true;
      return difference;
    },
  });
  await walk.end();
  for (const criterion of failedOnReplay) if (criterion.status === "passed") discloseNewSteps(context, criterion);
  applyAnswer(context, answer);
}

async function freshScreenshots(context: Uses<"run" | "report">, lease: AppLease): Promise<Part[]> {
  const { run } = context;
  const parts: Part[] = [];
  const viewports = [DESKTOP];
  for (const route of routesOf(context)) {
    const browser = await lease.browser();
    const { screenshots } = await browser.capture(await lease.address(route), { signal: run.signal, viewports });
    for (const { png } of screenshots)
      parts.push(
        ...(await shownToModel(context, `${route}, now, without its empty margins`, await withoutMargins(png))),
      );
  }
  return parts;
}

/** For a bug that no test reproduced, an assertion that fails on the base and passes now is evidence of the same kind. */
function noteReproduction({ run, report }: Uses<"run" | "report">): void {
  const reproduce = run.record.stages.find(({ kind, status }) => kind === "reproduce" && status === "passed");
  // A click on something that only the fix added says nothing about the bug.
  const shown = report.stage.criteria.find(({ status, steps, onBase }) => {
    const action = status === "passed" && onBase?.step ? steps[onBase.step - 1]?.action : undefined;
    return action === "expect" || action === "command";
  });
  if (!reproduce || reproduce.reproduction || !shown) return;
  const summary = `Reproduced by replay: the steps for "${shown.criterion}" fail on the base and pass now. ${shown.onBase?.note}`;
  run.reviseSummary(reproduce.name, summary);
}
