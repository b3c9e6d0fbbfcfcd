import { Fault } from "../../core/fault.ts";
import type { RunRecord } from "../../core/run-record.ts";
import type { CriterionResult } from "../../core/stage-record.ts";
import type { Plan } from "../../core/task.ts";
import { ask, profileOf } from "../agents/agents.ts";
import { type PlanAnswer, planAnswer } from "../agents/answers.ts";
import { brief, describeDiff, listOf, taskPictures } from "../agents/briefing.ts";
import { tryApp } from "../checks/running-app.ts";
import { announce, changeOf, type Run, type StageRun, type StageWork } from "../context.ts";
import { awaitsPerson } from "../run/outcome.ts";
import { showsOnPages } from "./ui-review/routes.ts";

const STEPS_CHARACTERS = 1500;
const TALK = "People were talking among themselves, and asked for nothing.";

export const planStage: StageWork = {
  perform: (at) =>
    at.run.lock.read(async () => {
      const { run, stage } = at;
      // The app is tried while the planner reads, and given up on if the plan turns out not to need it.
      const unneeded = new AbortController();
      const appTrial = tryOutApp(run, AbortSignal.any([run.signal, unneeded.signal]));
      appTrial.catch(() => undefined);
      try {
        announce(at, "reading the code");
        adopt(run.record, await askPlanner(at));
        stage.summary = run.record.answer ?? run.record.plan?.summary;
        stage.commit = run.workspace.head();
        announce(at, "installing and starting the app");
        await requireWorkingSetup(run, appTrial);
        await prepareForPages(run);
      } finally {
        unneeded.abort();
      }
    }),
};

async function tryOutApp(run: Run, signal: AbortSignal): Promise<Fault | undefined> {
  const broken = await run.testbed.install();
  return broken ?? (!signal.aborted && (await run.testbed.hasApp()) ? tryApp(run.testbed, signal) : undefined);
}

/** The UI review will need the browser and the base's packages, and the machine is idle while the builders think. */
async function prepareForPages(run: Run): Promise<void> {
  const { record, testbed } = run;
  const reviewed = record.plan?.size === "normal" && record.stages.some(({ kind }) => kind === "ui-review");
  if (!reviewed || awaitsPerson(record, run.config.settings.approvePlan)) return;
  if (!showsOnPages(run) || !(await testbed.hasApp())) return;
  // Whoever needs them gets their errors.
  void Promise.allSettled([testbed.browser(), run.baseTestbed().then((base) => base.install())]);
}

async function askPlanner(at: StageRun): Promise<PlanAnswer> {
  const { run, definition } = at;
  const builds = run.config.pipelines.get(run.record.pipeline)?.stages.some((stage) => stage.when) ?? false;
  const values = {
    files: listOf(await run.repository.listFiles(run.workspace.head()), "\n"),
    diff: describeDiff(await changeOf(run)),
    hasApp: await run.testbed.hasApp(),
    asked: run.record.questions,
    earlierCriteria: earlierCriteria(run.record).map(({ criterion, steps }, index) => {
      return { number: index + 1, criterion, steps: JSON.stringify(steps).slice(0, STEPS_CHARACTERS) };
    }),
  };
  return ask(at, {
    profile: profileOf(run, definition.role ?? "planner"),
    prompt: await brief(at, "plan", values),
    pictures: await taskPictures(run),
    answer: planAnswer,
    verify: (answer) => gapIn(answer, run.record, builds),
  });
}

function earlierCriteria({ earlierChecks }: RunRecord): CriterionResult[] {
  return earlierChecks?.criteria ?? [];
}

function gapIn(answer: PlanAnswer, record: RunRecord, builds: boolean): string | undefined {
  if (answer.outcome === "talk")
    return record.task.mayBeTalk ? undefined : "This was asked of you, so it is not `talk`.";
  if (answer.outcome === "questions") return answer.questions.length > 0 ? undefined : "`questions` is empty.";
  if (answer.outcome === "answer") return answer.answer.trim() ? undefined : "`answer` is empty.";
  if (!answer.title.trim() || !answer.summary.trim()) return "A plan needs a `title` and a `summary`.";
  if (answer.criteria.length === 0) return "A plan needs at least one criterion.";
  const hasWork = [answer.backend, answer.frontend, answer.other].some((work) => work?.trim());
  if (builds && !hasWork) return "A plan needs work in `backend`, `frontend` or `other`.";
  const unknown = answer.outdated_criteria.find((number) => !earlierCriteria(record)[number - 1]);
  if (unknown !== undefined) return `There is no earlier criterion ${unknown}.`;
  const stray = answer.routes.find((route) => !route.startsWith("/"));
  return stray && `A route is a path that starts with a slash, which "${stray}" is not.`;
}

function adopt(record: RunRecord, answer: PlanAnswer): void {
  const { outcome, title, summary, kind, size, criteria, routes } = answer;
  const work = (text: string | null | undefined): string | undefined => text?.trim() || undefined;
  const plan: Plan = {
    ...{ title, summary, kind, size, criteria, routes },
    ...{ backend: work(answer.backend), frontend: work(answer.frontend), other: work(answer.other) },
    mendsSetup: answer.mends_setup,
    testChanges: answer.test_changes,
    outdatedCriteria: answer.outdated_criteria.flatMap(
      (number) => earlierCriteria(record)[number - 1]?.criterion ?? [],
    ),
  };
  record.plan = outcome === "plan" ? plan : undefined;
  record.questions = outcome === "questions" ? answer.questions : [];
  record.answer = outcome === "answer" ? answer.answer : undefined;
  if (outcome === "talk") Object.assign(record, { wasTalk: true, answer: TALK });
  record.replies = answer.replies
    .filter(({ id }) => record.task.feedback.some((thread) => thread.id === id))
    .map(({ id, text }) => ({ id, text }));
}

/** Stops the run before any coding when the task needs an install or an app that is already broken. */
async function requireWorkingSetup(run: Run, appTrial: Promise<Fault | undefined>): Promise<void> {
  const { plan } = run.record;
  if (!plan || plan.mendsSetup || plan.size === "trivial") return;
  const needsApp = plan.frontend !== undefined || plan.routes.length > 0;
  const fault = await (needsApp ? appTrial : run.testbed.install());
  if (!fault) return;
  const message = `Nothing was built, because the repository does not work as it is. ${fault.message}`;
  throw new Fault(fault.code, message, fault.remedy, { log: fault.log, cause: fault });
}
