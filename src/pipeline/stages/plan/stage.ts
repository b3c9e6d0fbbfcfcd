import { Fault } from "../../../core/fault.ts";
import type { ReadonlyDeep, ReadonlyRun } from "../../../core/run-record.ts";
import { factsOf } from "../../../core/stage-kinds.ts";
import type { CriterionResult } from "../../../core/stage-record.ts";
import type { Plan } from "../../../core/task.ts";
import type { Testbed } from "../../../testbed/testbed.ts";
import { type PlanAnswer, planAnswer } from "../../agents/answers.ts";
import { listOf } from "../../agents/briefing.ts";
import { isAgentFault } from "../../agents/question.ts";
import type { StageContext, StageWork, Uses } from "../../context.ts";
import type { RunState } from "../../run/state.ts";
import { exemptionsIn, withSharedExemptions } from "./exemptions.ts";

const STEPS_CHARACTERS = 1500;
const STANDING_STEPS_CHARACTERS = 300;
const RETIRES = "The plan retires the standing check";
const REFUSED = "Left out of the plan, since a planner that had not read the lessons did not ask for it";
const TALK = "People were talking among themselves, and asked for nothing.";

export const work: StageWork = {
  perform: (context) =>
    context.tree.read(async () => {
      const { run, report, tree, testbeds } = context;
      // The app is tried while the planner reads, and given up on if the plan turns out not to need it.
      const unneeded = new AbortController();
      const appTrial = tryOutApp(testbeds.head, AbortSignal.any([run.signal, unneeded.signal]));
      void Promise.allSettled([appTrial, testbeds.working.installer.install()]);
      try {
        report.activity("reading the code");
        await planWithSteering(context);
        report.stage.summary = run.record.answer ?? run.record.plan?.summary;
        report.stage.commit = tree.head();
        report.activity("installing and starting the app");
        await requireWorkingSetup(context, appTrial);
      } finally {
        unneeded.abort();
      }
    }),
};

async function tryOutApp({ installer, apps }: Testbed, signal: AbortSignal): Promise<Fault | undefined> {
  const broken = await installer.install();
  return broken ?? (!signal.aborted && (await installer.hasApp()) ? apps.tryStart(signal) : undefined);
}

/** Plans again for as long as writers add to the task, since the plan has to cover their words. */
async function planWithSteering(context: StageContext): Promise<void> {
  const { run, team } = context;
  await team.listen(!run.record.task.mayBeTalk && run.hasBuilderLeft());
  const goesOn = (): boolean => run.record.plan !== undefined && !run.awaitsPerson() && run.hasBuilderLeft();
  do {
    await team.plan(async () => {
      adopt(run, await makePlan(context, "first"));
    });
  } while ((await team.listen(goesOn())).length > 0);
  noteRetired(context);
}

/** Has the plan follow what writers told a builder. If the planner fails at that, their words become the criteria. */
export async function revisePlan(context: StageContext): Promise<void> {
  const { run, report, team } = context;
  const before = run.record.plan;
  const said = team.unplannedMessages();
  await team.plan(async () => {
    if (!before) return;
    report.activity("revising the plan");
    const answer = await makePlan(context, "revision").catch(ignoreAgentFault);
    if (answer?.outcome !== "plan") return run.revisePlan({ criteria: [...new Set([...before.criteria, ...said])] });
    // A change that was not trivial does not become so, since that would spare the builders' work its reviews.
    run.revisePlan({ ...planOf(run.record, answer), ...(before.size === "normal" && { size: "normal" }) });
  });
  noteRetired(context);
  await run.checkpoint();
}

function noteRetired({ run, report, team }: Uses<"run" | "report" | "team">): void {
  report.stage.notes = report.stage.notes.filter((note) => !note.startsWith(RETIRES));
  const elsewhere = run.record.stages.flatMap(({ notes }) => notes);
  for (const { id, reason } of run.record.plan?.retiredChecks ?? []) {
    const check = team.standingChecks().find((one) => one.id === id);
    const note = `${RETIRES} ${id}, "${check?.criterion}", from ${check?.source}: ${reason}`;
    if (!elsewhere.includes(note)) report.note(note);
  }
}

function ignoreAgentFault(error: unknown): undefined {
  if (!isAgentFault(error)) throw error;
}

/** A lesson must not switch a check off, so an exemption stands only if a planner without the lessons grants it too. */
async function makePlan(context: StageContext, purpose: "first" | "revision"): Promise<PlanAnswer> {
  const { report, team } = context;
  const answer = await askPlanner(context, purpose);
  await team.learn(answer.lessons);
  const wanted = exemptionsIn(answer);
  if (answer.outcome !== "plan" || wanted.length === 0 || team.lessons().length === 0) return answer;
  const second = await askPlanner(context, "without lessons").catch(ignoreAgentFault);
  const plan = withSharedExemptions(answer, second?.outcome === "plan" ? second : undefined);
  const refused = wanted.filter((name) => !exemptionsIn(plan).includes(name));
  if (refused.length > 0) report.note(`${REFUSED}: ${refused.join("; ")}.`);
  return plan;
}

async function askPlanner(
  context: StageContext,
  purpose: "first" | "revision" | "without lessons",
): Promise<PlanAnswer> {
  const { run, definition, briefing, agents, tree, testbeds, team } = context;
  const { task } = run.record;
  const planning = [definition, ...run.definitions()].find(({ kind }) => factsOf(kind).plans);
  const profile = run.profile(planning?.role ?? "planner");
  const takesLessons = purpose !== "without lessons";
  const standing = team.standingChecks();
  const builds = run.definitions().some(({ when }) => when);
  const values = {
    files: listOf(await tree.history.listFiles(tree.head()), "\n"),
    diff: await briefing.diff(),
    hasApp: await testbeds.head.installer.hasApp(),
    asked: run.record.questions,
    revising: purpose === "revision",
    // An earlier plan and the builders' summaries may repeat a lesson.
    ...(!takesLessons && { plan: undefined, results: [] }),
    stagePrompt: planning?.prompt,
    mayTeach: takesLessons && task.feedback.length + task.instructions.length > 0,
    standingChecks: standing.map(({ id, criterion, steps }) => {
      return { id, criterion, steps: JSON.stringify(steps).slice(0, STANDING_STEPS_CHARACTERS) };
    }),
    earlierCriteria: earlierCriteria(run.record).map(({ criterion, steps }, index) => {
      return { number: index + 1, criterion, steps: JSON.stringify(steps).slice(0, STEPS_CHARACTERS) };
    }),
  };
  return agents.ask({
    profile,
    label: takesLessons ? undefined : `${profile.name} without lessons`,
    prompt: await briefing.prompt("plan", values),
    pictures: await briefing.taskPictures(),
    answer: planAnswer,
    takesLessons,
    verify(answer) {
      const stray = answer.retired_checks.find(({ id }) => !standing.some((check) => check.id === id));
      return stray ? `There is no standing check ${stray.id}.` : gapIn(answer, run.record, builds);
    },
  });
}

/** The criteria of the branch's earlier runs, which the planner may declare outdated. */
function earlierCriteria(record: ReadonlyRun): ReadonlyDeep<Pick<CriterionResult, "criterion" | "steps">[]> {
  const checked = record.earlierChecks?.criteria ?? [];
  const unchecked = record.earlierUnproved?.filter(({ text }) => !checked.some(({ criterion }) => criterion === text));
  return [...checked, ...(unchecked ?? []).map(({ text }) => ({ criterion: text, steps: [] }))];
}

function staysIn(criteria: PlanAnswer["criteria"]): string[] {
  return criteria.flatMap((one) => (typeof one !== "string" && one.stays ? one.text : []));
}

function gapIn(answer: PlanAnswer, record: ReadonlyRun, builds: boolean): string | undefined {
  if (answer.outcome === "talk")
    return record.task.mayBeTalk ? undefined : "This was asked of you, so it is not `talk`.";
  if (answer.outcome === "questions") return answer.questions.length > 0 ? undefined : "`questions` is empty.";
  if (answer.outcome === "answer") return answer.answer.trim() ? undefined : "`answer` is empty.";
  if (!answer.title.trim() || !answer.summary.trim()) return "A plan needs a `title` and a `summary`.";
  if (answer.criteria.length === 0) return "A plan needs at least one criterion.";
  if (
    answer.kind !== "chore" &&
    answer.size !== "trivial" &&
    staysIn(answer.criteria).length === answer.criteria.length
  ) {
    return `A ${answer.kind} needs a criterion that is false today. If no behaviour changes, its kind is \`chore\`.`;
  }
  const hasWork = [answer.backend, answer.frontend, answer.other].some((work) => work?.trim());
  if (builds && !hasWork) return "A plan needs work in `backend`, `frontend` or `other`.";
  const unknown = answer.outdated_criteria.find((number) => !earlierCriteria(record)[number - 1]);
  if (unknown !== undefined) return `There is no earlier criterion ${unknown}.`;
  const stray = answer.routes.find((route) => !route.startsWith("/"));
  return stray && `A route is a path that starts with a slash, which "${stray}" is not.`;
}

function planOf(record: ReadonlyRun, answer: PlanAnswer): Plan {
  const { title, summary, kind, size, views } = answer;
  const routes = [...new Set([...answer.routes, ...views.map(({ route }) => route)])];
  const outdated = answer.outdated_criteria.flatMap((number) => earlierCriteria(record)[number - 1]?.criterion ?? []);
  const inherited =
    size === "trivial" ? [] : (record.earlierUnproved ?? []).filter(({ text }) => !outdated.includes(text));
  const all = [...answer.criteria, ...inherited];
  const criteria = [...new Set(all.map((one) => (typeof one === "string" ? one : one.text)))];
  const trimmed = (text: string | null | undefined): string | undefined => text?.trim() || undefined;
  return {
    ...{ title, summary, kind, size, criteria, routes, views, looksTheSame: answer.looks_the_same },
    ...{ backend: trimmed(answer.backend), frontend: trimmed(answer.frontend), other: trimmed(answer.other) },
    stays: staysIn(all),
    mendsSetup: answer.mends_setup,
    testChanges: answer.test_changes,
    outdatedCriteria: outdated,
    retiredChecks: answer.retired_checks,
  };
}

function adopt(run: RunState, answer: PlanAnswer): void {
  const { outcome } = answer;
  run.setPlanningResult({
    plan: outcome === "plan" ? planOf(run.record, answer) : undefined,
    questions: outcome === "questions" ? answer.questions : [],
    answer: outcome === "answer" ? answer.answer : undefined,
    replies: [],
    ...(outcome === "talk" && { wasTalk: true, answer: TALK }),
  });
  for (const { id, text } of answer.replies) run.reply({ id, text });
}

/** Stops the run before any coding when the task needs an install or an app that is already broken. */
async function requireWorkingSetup(
  { run, testbeds }: Uses<"run" | "testbeds">,
  appTrial: Promise<Fault | undefined>,
): Promise<void> {
  const { plan } = run.record;
  if (!plan || plan.mendsSetup || plan.size === "trivial") return;
  const needsApp = plan.frontend !== undefined || plan.routes.length > 0;
  const fault = await (needsApp ? appTrial : testbeds.head.installer.install());
  if (!fault) return;
  const message = `Nothing was built, because the repository does not work as it is. ${fault.message}`;
  throw new Fault(fault.code, message, fault.remedy, { log: fault.log, cause: fault });
}
