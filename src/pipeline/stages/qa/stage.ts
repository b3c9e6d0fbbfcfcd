import type { Part } from "../../../agent/agent.ts";
import { DESKTOP } from "../../../browser/browser.ts";
import { type FindingDraft, keyOf } from "../../../core/finding.ts";
import type { CriterionResult } from "../../../core/stage-record.ts";
import { type AppLease, isStartFault } from "../../../testbed/apps.ts";
import { type QaAnswer, qaAnswer } from "../../agents/answers.ts";
import type { StageContext, StageWork, Uses } from "../../context.ts";
import { checkAndFix } from "../../findings/fix-round.ts";
import { advise, applyReview } from "../../findings/review.ts";
import { nothingToReview } from "../../run/skip.ts";
import { routesOf, showsOnPages } from "../ui-review/routes.ts";
import { shownToModel } from "../ui-review/screenshots.ts";
import { tryReplays, Walk } from "./walk.ts";

const STATES = "The empty, error and loading states of what changed are handled.";

export const work: StageWork = {
  skip: nothingToReview,

  async perform(context) {
    const { run, report, tree } = context;
    if (report.stage.criteria.length === 0) {
      const criteria = [...(run.record.plan?.criteria ?? [run.record.task.title]), STATES];
      report.stage.criteria = criteria.map((criterion) => ({ criterion, status: "not-checked", note: "", steps: [] }));
    }
    await checkAndFix(context, () => replayCriteria(context, judge));
    await tree.read(() => reproduceByReplay(context));
  },

  // If the app only started after a later fix, the agent has not had its turn yet, and gets it now.
  measure: (context) => replayCriteria(context, context.report.stage.judgedCommit ? undefined : judge),

  whyPartial({ criteria }) {
    if (criteria.some(({ status }) => status !== "not-checked")) return undefined;
    const remedy = "Check the criteria yourself, or give the app what it needs in .github/orchestrate.yml.";
    return { code: "nothing-checked", message: "QA could not exercise any of the criteria.", remedy };
  },
};

const keyFor = ({ criterion }: CriterionResult): string => keyOf("criterion", criterion);

/** Code replays what was recorded. Then the agent has its turn, if it gets one. */
export function replayCriteria(context: StageContext, agentsTurn?: typeof judge): Promise<void> {
  const { report, testbeds, blobs } = context;
  return testbeds.head.apps.lease(async (lease) => {
    const app = await startIfAny(context, lease);
    if (app === "broken") return;
    const walk = new Walk({ testbed: testbeds.head, lease, withApp: app === "running", blobs });
    for (const [index, criterion] of report.stage.criteria.entries()) {
      if (criterion.status === "not-checked") continue;
      report.activity(`replaying criterion ${index + 1}`);
      await walk.replay(criterion);
    }
    reportFailures(context);
    await agentsTurn?.(context, walk, lease, app === "running");
  });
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
  walk: Walk,
  lease: AppLease,
  hasApp: boolean,
): Promise<void> {
  const { definition, run, report, briefing, agents } = context;
  const profile = run.profile(definition.role ?? "qa");
  const pages = hasApp && showsOnPages(run) ? lease : undefined;
  const pictures = pages ? await freshScreenshots(context, pages) : [];
  report.activity("using the app");
  const failedOnReplay = report.stage.criteria.filter(({ status }) => status === "failed");
  let warned = false;
  const answer = await agents.ask({
    // QA's shell is the `probe` tool, whose commands are recorded.
    profile: { ...profile, tools: profile.tools.filter((tool) => tool !== "shell" && (pages || tool !== "browser")) },
    prompt: await briefing.prompt("qa", {
      ...(await briefing.reviewValues(report.stage, profile.name)),
      checklist: report.stage.criteria.map((criterion, index) => ({ ...criterion, number: index + 1 })),
      routes: pages && routesOf(context).join(", "),
      hasApp,
    }),
    pictures,
    answer: qaAnswer,
    resumable: true,
    tools: walk.tools(report.stage.criteria, profile.tools.includes("shell") && !profile.shellPrefixes),
    lease,
    driver: () => walk.driver(),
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

/** When QA replaces failing steps with others that pass, that is the agent's judgement, and is not shown as a fix. */
function discloseNewSteps({ report }: Uses<"report">, criterion: CriterionResult): void {
  const resolution = "Its steps still failed. QA replaced them with others, which pass.";
  for (const finding of report.openFindings().filter(({ key }) => key === keyFor(criterion))) {
    Object.assign(finding, { status: "dismissed", resolution });
    report.note(`${finding.id}: ${resolution}`);
    // The new steps may fail later, and that is a finding of its own.
    finding.key = keyOf("replaced", finding.id);
  }
}

async function freshScreenshots(context: Uses<"run" | "report">, lease: AppLease): Promise<Part[]> {
  const { run } = context;
  const parts: Part[] = [];
  const viewports = [DESKTOP];
  for (const route of routesOf(context)) {
    const browser = await lease.browser();
    const { screenshots } = await browser.capture(await lease.address(route), { signal: run.signal, viewports });
    for (const { png } of screenshots) parts.push(...(await shownToModel(context, `${route}, now`, png)));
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

function applyAnswer(context: Uses<"report" | "tree">, answer: QaAnswer): void {
  const { report } = context;
  reportFailures(context);
  applyReview(context, answer);
  for (const claim of answer.criteria) {
    const criterion = report.stage.criteria[claim.number - 1];
    if (criterion?.status !== claim.status) continue;
    const finding = report.stage.findings.find(({ key, status }) => key === keyFor(criterion) && status === "open");
    if (finding) advise(Object.assign(finding, { problem: claim.note }), claim);
    criterion.note = claim.note;
  }
}

/** One finding for each failed criterion. It is fixed only by passing, not by going unchecked. */
function reportFailures({ report }: Uses<"report">): void {
  const withStatus = (status: CriterionResult["status"]): CriterionResult[] =>
    report.stage.criteria.filter((criterion) => criterion.status === status);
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
      fixAgent: report.defaultFixer(),
      picture: criterion.picture,
    }),
  );
  const passed = new Map(withStatus("passed").map((criterion) => [keyFor(criterion), criterion]));
  report.reconcile(drafts, ({ key }) => passed.has(key));
  for (const finding of report.stage.findings) finding.pictureAfter ??= passed.get(finding.key)?.picture;
}

/** For a bug that no test reproduced: steps that pass on the head and fail on the base are evidence of the same kind. */
async function reproduceByReplay({
  run,
  report,
  testbeds,
  blobs,
}: Uses<"run" | "report" | "testbeds" | "blobs">): Promise<void> {
  const reproduce = run.record.stages.find(({ kind, status }) => kind === "reproduce" && status === "passed");
  // In a follow-up, the base is older than the bug.
  if (!reproduce || reproduce.reproduction || run.record.git.base !== reproduce.commit) return;
  report.activity("replaying the steps on the base");
  // If the base does not run, the bug stays "not reproduced".
  await tryReplays(await testbeds.base(), blobs, async (walk) => {
    for (const passed of report.stage.criteria.filter(({ status }) => status === "passed")) {
      const onBase = structuredClone(passed);
      const { stoppedAt } = await walk.replay(onBase);
      // A click on something that only the fix added says nothing about the bug.
      if (stoppedAt?.action !== "expect" && stoppedAt?.action !== "command") continue;
      const summary = `Reproduced by replay: the steps for "${passed.criterion}" fail on the base and pass now. ${onBase.note}`;
      run.reviseSummary(reproduce.name, summary);
      return;
    }
  });
}
