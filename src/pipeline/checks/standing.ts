import { Fault } from "../../core/fault.ts";
import type { FindingDraft } from "../../core/finding.ts";
import type { StandingResult } from "../../core/run-record.ts";
import type { CriterionResult } from "../../core/stage-record.ts";
import { isStandingFinding, nearestFirst, type StandingCheck, standingKey } from "../../core/team-memory.ts";
import type { Testbed } from "../../testbed/testbed.ts";
import type { Uses } from "../context.ts";
import { Walk } from "../stages/qa/walk.ts";

type Context = Uses<"run" | "report" | "team" | "testbeds" | "blobs">;

/** `isDown`: the commit does not install or start, so no step was tried. */
type Replay = CriterionResult & { isDown?: boolean };

interface Outcome {
  check: StandingCheck;
  outcome: StandingResult["outcome"];
  onHead?: Replay;
}

const GAPS = {
  "set-aside": "Standing checks that fail on the base too, and were set aside",
  flaky: "Standing checks that failed once and then passed",
  "not-run": "Standing checks that were not run",
};

/** Replays the checks of merged criteria, once for each commit, and reports those that the change breaks. */
export async function replayStandingChecks(context: Context): Promise<void> {
  const { run, report, team, testbeds } = context;
  if (!team.hasMemory) return;
  const retired = run.record.plan?.retiredChecks?.map(({ id }) => id) ?? [];
  const checks = team.standingChecks().filter(({ id }) => !retired.includes(id));
  let isFirst = false;
  const replay = (): Promise<Outcome[]> => {
    isFirst = true;
    return replayAll(context, checks);
  };
  const outcomes = checks.length > 0 ? await testbeds.head.once(`standing checks but ${retired}`, replay) : [];
  const broken = outcomes.filter(({ outcome }) => outcome === "broken").map((one) => findingOf(context, one));
  const unknown = outcomes.filter(({ outcome }) => outcome === "not-run").map(({ check }) => standingKey(check));
  const isSettled = (finding: { key: string }): boolean => isStandingFinding(finding) && !unknown.includes(finding.key);
  report.reconcile(broken, isSettled);
  const earlier = run.openEarlierFindings().filter(isSettled);
  const stillBroken = earlier.filter(({ key }) => broken.some((draft) => draft.key === key));
  run.dropEarlierFindings(stillBroken);
  for (const finding of earlier.filter((one) => !stillBroken.includes(one))) {
    const isKept = checks.some((check) => standingKey(check) === finding.key);
    const resolution = isKept ? "Checked again by code, and gone." : "Its standing check was retired or forgotten.";
    Object.assign(finding, { status: "fixed", resolution });
  }
  report.stage.notes = report.stage.notes.filter((note) => !Object.values(GAPS).some((gap) => note.startsWith(gap)));
  if (isFirst) record(context, outcomes);
}

function record({ report, team }: Context, outcomes: readonly Outcome[]): void {
  team.setStandingResults(
    outcomes.map(({ check: { id, criterion, source }, outcome }) => ({ id, criterion, source, outcome })),
  );
  for (const [wanted, title] of Object.entries(GAPS)) {
    const names = outcomes.filter(({ outcome }) => outcome === wanted).map(({ check }) => nameOf(check));
    if (names.length > 0) report.note(`${title}: ${names.join("; ")}.`);
  }
}

function nameOf({ id, criterion }: StandingCheck): string {
  return `${id}, "${criterion.slice(0, 100)}"`;
}

async function replayAll(context: Context, checks: readonly StandingCheck[]): Promise<Outcome[]> {
  const { run, report, testbeds } = context;
  const { files, stages, earlierFindings } = run.record;
  // A check that has been broken goes first, since nothing else can show that it was fixed.
  const raised = new Set([...stages.flatMap(({ findings }) => findings), ...earlierFindings].map(({ key }) => key));
  const wasRaised = (check: StandingCheck): number => Number(raised.has(standingKey(check)));
  const changed = files.map(({ path }) => path);
  const ordered = nearestFirst(checks, changed).sort((a, b) => wasRaised(b) - wasRaised(a));
  await testbeds.head.installer.install();
  let deadline = performance.now() + run.config.settings.tests.standingSeconds * 1000;
  const outcomes: Outcome[] = [];
  for (const check of ordered) {
    report.activity(`replaying standing check ${outcomes.length + 1} of ${ordered.length}`);
    const outcome: Outcome = performance.now() < deadline ? await judge(context, check) : { check, outcome: "not-run" };
    outcomes.push(outcome);
    // An app that does not start would fail every other check for the same reason.
    if (outcome.onHead?.isDown) deadline = 0;
  }
  return outcomes;
}

/** A check is broken when it fails on the head, passes on the base, and fails on the head again. */
async function judge(context: Context, check: StandingCheck): Promise<Outcome> {
  const { testbeds } = context;
  const first = await replayOn(context, testbeds.head, check);
  if (first.status === "passed") return { check, outcome: "holds" };
  const base = await testbeds.base();
  const onBase = await base.once(`standing check ${check.id}`, () => replayOn(context, base, check));
  if (onBase.status !== "passed") return { check, outcome: onBase.isDown ? "not-run" : "set-aside", onHead: first };
  const onHead = await replayOn(context, testbeds.head, check, true);
  return { check, outcome: onHead.status === "passed" ? "flaky" : "broken", onHead };
}

async function replayOn(context: Context, testbed: Testbed, check: StandingCheck, isFilmed = false): Promise<Replay> {
  const { run, testbeds, blobs } = context;
  const result: Replay = { criterion: check.criterion, status: "not-checked", note: "", steps: check.steps };
  try {
    const broken = await testbed.installer.install();
    if (broken) throw broken;
    const needsApp = check.steps.some((step) => step.action !== "command" || step.command.includes("APP_URL"));
    const withApp = needsApp && (await testbed.installer.hasApp());
    const filming = isFilmed ? { redact: run.redact, films: testbeds.films } : undefined;
    await testbed.apps.lease(async (lease) => {
      const walk = new Walk({ testbed, lease, withApp, blobs, filming });
      await walk.replay(result);
      await walk.filmsStored();
    });
    return result;
  } catch (error) {
    if (!(error instanceof Fault) || error.reach !== "stage") throw error;
    return { ...result, status: "failed", note: run.redact(error.message), isDown: true };
  }
}

function findingOf({ report }: Context, { check, onHead }: Outcome): FindingDraft {
  const steps = check.steps.map((step) => JSON.stringify(step)).join("\n");
  return {
    key: standingKey(check),
    source: "measurement",
    severity: "major",
    title: `This breaks "${check.criterion}", from ${check.source}`,
    problem: `Standing check ${check.id} passes on the base, and failed twice with this change. ${onHead?.note}`,
    evidence: `Steps:\n${steps}`,
    fix: "Make these steps pass again. If the change in behaviour is meant, a person can dismiss this finding, which retires the check at the merge.",
    location: {},
    fixAgent: report.defaultFixer(),
    picture: onHead?.picture,
    film: onHead?.film,
  };
}
