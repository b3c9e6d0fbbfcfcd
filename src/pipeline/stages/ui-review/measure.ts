import pLimit from "p-limit";
import picomatch from "picomatch";
import type { Arrival, Inspection, InspectOptions, Measurement } from "../../../browser/browser.ts";
import type { Replay } from "../../../browser/replay.ts";
import { Fault } from "../../../core/fault.ts";
import { type Finding, type FindingDraft, isAtLeast, keyOf, SEVERITIES } from "../../../core/finding.ts";
import { stateName, type View, viewName } from "../../../core/step.ts";
import { loginWall, statusRemedy } from "../../../testbed/route-fault.ts";
import type { Testbed } from "../../../testbed/testbed.ts";
import { excerpt } from "../../../toolchain/runner-output.ts";
import type { Uses } from "../../context.ts";
import { ROUTE_KEY } from "../../findings/routes.ts";
import { stateKey, Viewer, type ViewToOpen } from "./views.ts";

/** A fault counts as old while its range of widths has grown by no more than this. */
const DRIFT_PX = 8;
/** And while it is no more than this many times as large, give or take the drift. */
const GROWTH = 1.5;
const ON_THE_BASE = { status: "preexisting", resolution: "The base has it too." } as const;

/**
 * The base's app, for one check. Work on it takes turns, and is remembered so that later checks do not start it again.
 */
export type OnBase = <T>(name: string, work: (viewer: Viewer) => Promise<T>) => Promise<T | undefined>;

export async function withBase<T>(
  { report, testbeds }: Uses<"testbeds"> & Partial<Uses<"report">>,
  use: (onBase: OnBase) => Promise<T>,
  onFault?: () => void,
): Promise<T> {
  const base = await testbeds.base();
  const oneAtATime = pLimit(1);
  return base.apps.lease((lease) => {
    const viewer = new Viewer(base, lease, true);
    return use(async (name, work) => {
      try {
        return (await base.installer.hasApp()) ? await base.once(name, () => oneAtATime(work, viewer)) : undefined;
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        onFault?.();
        report?.note(`The base could not be shown, so every fault counts as new. ${error.message}`);
        return undefined;
      }
    });
  });
}

export interface MeasuredView {
  view: ViewToOpen;
  /** False when the route answers with an error, so that there is no page to review. */
  hasPage: boolean;
  /** Why its steps ended early, if they did. The state before that step was measured. */
  failure: string | undefined;
  stepsDone: number;
  drafts: FindingDraft[];
}

type Context = Uses<"run" | "report" | "tree" | "testbeds" | "blobs">;
type ViewInspection = Inspection & { replay: Replay };

/** Of the states that a testbed has measured on its commit, with or without knowing the change. */
function measuredStates(testbed: Testbed, isEarly = false): Promise<Map<string, Inspection>> {
  return testbed.once(`measured states ${isEarly}`, async () => new Map());
}

async function inspectOn(on: Viewer, view: ViewToOpen, options: InspectOptions): Promise<ViewInspection> {
  const measured = options.measured ?? (await measuredStates(on.testbed));
  const { browser, url, replay } = await on.open(view);
  return { ...(await browser.inspect(url, { ...options, replay, measured, longValues: true })), replay };
}

const earlyKey = (view: ViewToOpen): string => `inspect early ${JSON.stringify(view)}`;

/** Inspects a view on the base before there is a change to compare with it. */
export function inspectBaseEarly(context: Uses<"run">, onBase: OnBase, view: ViewToOpen): Promise<unknown> {
  return onBase(earlyKey(view), async (on) => {
    const options = { ...routeOptions(context, view.route), measured: await measuredStates(on.testbed, true) };
    return inspectOn(on, view, options).catch(() => undefined);
  });
}

/** Has the spare testbed inspect views as they come, for `measureViews` to take. */
export function inspectAhead(context: Context, views: AsyncIterator<ViewToOpen, void>): void {
  context.testbeds.spare.start(({ testbed, offer }) =>
    testbed.apps.lease(async (lease) => {
      const viewer = new Viewer(testbed, lease);
      for (;;) {
        const { value: view } = await lease.idleUntil(views.next());
        if (!view) return;
        await offer(`inspect ${stateKey(view)}`, () => inspectForLater(context, viewer, view));
      }
    }),
  );
}

/** Inspects, from the last to the first, the views that the spare has not got to. */
export async function meetSpare(context: Context, viewer: Viewer, views: readonly ViewToOpen[]): Promise<void> {
  for (const view of context.testbeds.mayOverlap ? views.toReversed() : []) {
    context.report.activity(`measuring ${viewName(view)}`);
    await context.testbeds.spare.takeOver(`inspect ${stateKey(view)}`, () => inspectForLater(context, viewer, view));
  }
}

async function inspectForLater(context: Context, on: Viewer, view: ViewToOpen): Promise<ViewInspection | undefined> {
  const measured = await measuredStates(context.testbeds.head);
  const inspection = await inspectOn(on, view, { ...(await inspectOptions(context, view.route)), measured });
  // What went wrong is tried again by the check, which has the app's log to explain it.
  const { arrival, replay } = inspection;
  return arrival.loginWall || arrival.status >= 400 || replay.stopped ? undefined : inspection;
}

/**
 * Inspects each view, and compares what it finds with the base while the next is inspected. `skips` is asked about a
 * view that cannot be inspected.
 */
export async function measureViews(
  context: Context,
  viewer: Viewer,
  onBase: OnBase,
  views: readonly ViewToOpen[],
  skips?: (view: ViewToOpen, error: unknown) => boolean,
): Promise<MeasuredView[]> {
  const comparisons: Promise<MeasuredView>[] = [];
  try {
    for (const view of views) {
      const compare = await inspectView(context, viewer, view).catch((error: unknown) => {
        if (!skips?.(view, error)) throw error;
      });
      if (compare) comparisons.push(compare(onBase));
      comparisons.at(-1)?.catch(() => undefined);
    }
  } finally {
    await Promise.allSettled(comparisons);
  }
  return Promise.all(comparisons);
}

/** Inspects one view on the head, and gives the function that compares it with the base. */
async function inspectView(
  context: Context,
  viewer: Viewer,
  view: ViewToOpen,
): Promise<(onBase: OnBase) => Promise<MeasuredView>> {
  const { report, testbeds } = context;
  const { route } = view;
  report.activity(`measuring ${viewName(view)}`);
  const options = await inspectOptions(context, route);
  const inspect = (on: Viewer): Promise<ViewInspection> => inspectOn(on, view, options);
  const early = await testbeds.spare.take<ViewInspection>(`inspect ${stateKey(view)}`);
  if (early) viewer.adopt(view, early.replay);
  const { arrival, measurements, notes, replay } = early ?? (await inspect(viewer));
  const { failure } = replay;
  // What an earlier attempt could not measure no longer holds, as when the reviewer has corrected the steps.
  if (view.steps.length > 0)
    report.stage.notes = report.stage.notes.filter((note) => !note.startsWith(`${viewName(view)}: `));
  for (const text of [...notes, ...(failure ? [failure] : [])]) report.note(`${viewName(view)}: ${text}`);
  const log = async (): Promise<string> => (await viewer.lease.app()).log();
  if (arrival.loginWall) throw loginWall(route, arrival, await log());

  if (arrival.status >= 400) {
    const facts = { ...routeFinding(context, route, arrival), key: keyOf(ROUTE_KEY, route) };
    const evidence = excerpt(await log());
    return async (onBase) => {
      const isOld = await failsOnBaseToo(context, onBase, route, arrival.status);
      const draft = { ...facts, evidence, ...(isOld && ON_THE_BASE) };
      return { view, hasPage: false, failure, stepsDone: 0, drafts: [draft] };
    };
  }
  const stepsDone = replay.stopped?.index ?? view.steps.length;
  // A view without a name is called after its steps, and has to keep that name when only some of them are kept.
  const name = failure ? stateName(view) : view.name;
  const reached = { name, route, steps: view.steps.slice(0, stepsDone) };
  return async (onBase) => {
    const inspectBase = async (): Promise<Inspection | undefined> => {
      // Which controls are hovered and focused depends on the change, which an early inspection does not know.
      const needsChange = measurements.some(({ selector }) => /:(hover|focus)$/.test(selector));
      const early = needsChange
        ? undefined
        : await onBase<Inspection | undefined>(earlyKey(view), async () => undefined);
      return early ?? onBase(`inspect ${JSON.stringify(view)}`, inspect);
    };
    const before = measurements.length > 0 ? await inspectBase() : undefined;
    const old = before && before.arrival.status < 400 ? before.measurements : [];
    const drafts = await Promise.all(measurements.map((found) => measuredFinding(context, reached, found, old)));
    return { view, hasPage: true, failure, stepsDone, drafts };
  };
}

/**
 * Brings the measured findings up to date. A fault that several views of a route show is one finding. It is fixed when
 * no view shows it, and the view that it was found in has been measured again.
 */
export function reportMeasured({ run, report }: Uses<"run" | "report">, results: readonly MeasuredView[]): void {
  const rank = ({ status, severity }: FindingDraft): number =>
    (status ? SEVERITIES.length : 0) + SEVERITIES.indexOf(severity);
  const others = run.record.stages.filter(({ name }) => name !== report.stage.name).flatMap((stage) => stage.findings);
  const excused = new Set(
    others.filter(({ status }) => status === "dismissed" || status === "waived").map(({ key }) => key),
  );
  const worst = new Map<string, FindingDraft>();
  for (const draft of results.flatMap(({ drafts }) => drafts)) {
    const known = worst.get(draft.key);
    if (!excused.has(draft.key) && (!known || rank(draft) < rank(known))) worst.set(draft.key, draft);
  }
  const wasMeasured = (
    { key, source, location }: Finding,
    { view, hasPage, failure, stepsDone }: MeasuredView,
  ): boolean => {
    if (!hasPage || location.route !== view.route) return false;
    if (source !== "measurement") return key === keyOf(ROUTE_KEY, view.route);
    if (!location.view) return stepsDone === 0;
    return viewName(location.view) === viewName(view) && (!failure || stepsDone >= location.view.steps.length);
  };
  report.reconcile([...worst.values()], (finding) => results.some((result) => wasMeasured(finding, result)));
}

/**
 * True if the base gives the same error status, so no fix round would help. False for a route that the task adds or
 * fixes.
 */
async function failsOnBaseToo({ run }: Uses<"run">, onBase: OnBase, route: string, status: number): Promise<boolean> {
  const { plan } = run.record;
  if (plan?.mendsSetup || (plan?.routes.includes(route) && (status === 404 || plan.kind === "bug"))) return false;
  const before = await onBase(`status ${route}`, async (base) => {
    const { browser, url } = await base.open({ route, steps: [] });
    return browser.capture(url, { signal: run.signal, viewports: [] });
  });
  return before?.arrival.status === status;
}

function routeOptions({ run }: Uses<"run">, route: string): InspectOptions {
  const applies = (glob: string | undefined): boolean => !glob || glob === route || picomatch.isMatch(route, glob);
  return { signal: run.signal, ignore: run.config.settings.ui.ignore.filter((entry) => applies(entry.route)) };
}

async function inspectOptions({ run, tree }: Uses<"run" | "tree">, route: string): Promise<InspectOptions> {
  const added = (await tree.diff()).flatMap((file) => (file.generated ? [] : (file.patch.match(/^\+.*$/gm) ?? [])));
  return { ...routeOptions({ run }, route), changedText: added.join("\n") };
}

function routeFinding(
  { report }: Uses<"report">,
  route: string,
  { status }: Arrival,
): Omit<FindingDraft, "key" | "evidence"> {
  return {
    source: "command",
    severity: "critical",
    title: `The route ${route} gives ${status}`,
    problem: `The route ${route} gives ${status}, so there is no page to review.`,
    fix: "Make the route answer. If the code is right and the app lacks a setting, decline and say which.",
    remedy: statusRemedy(status),
    location: { route },
    fixAgent: report.defaultFixer(),
  };
}

async function measuredFinding(
  { run, report, blobs }: Uses<"run" | "report" | "blobs">,
  view: View,
  { rule, severity, message, selector, widths, ranges, picture, amount = 0 }: Measurement,
  old: readonly Measurement[],
): Promise<FindingDraft> {
  const { route, steps } = view;
  const how = steps.length > 0 ? `\nOpen ${route}, then:\n${steps.map((step) => JSON.stringify(step)).join("\n")}` : "";
  // A route that the change adds to a single-page app is blank on the base too.
  const isNewPage = rule === "blank-page" && run.record.plan?.routes.includes(route);
  const wasThere =
    !isNewPage &&
    old.some(
      (other) =>
        other.rule === rule &&
        isAtLeast(other.severity, severity) &&
        other.selector === selector &&
        amount <= (other.amount ?? amount) * GROWTH + DRIFT_PX &&
        ranges.every(([from, to]) => other.ranges.some((was) => was[0] - DRIFT_PX <= from && to <= was[1] + DRIFT_PX)),
    );
  return {
    key: keyOf("page", rule, route, selector),
    source: "measurement",
    rule,
    severity,
    title: `${rule} on ${view.name ? viewName(view) : route}`,
    problem: message,
    evidence: `Measured ${ranges.map(([from, to]) => (from === to ? `at ${from}` : `from ${from} to ${to}`)).join(" and ")} px.${how}`,
    fix: "Remove the cause, at every width in the range.",
    location: { route, selector, widths, ranges, view: steps.length > 0 ? view : undefined },
    fixAgent: report.defaultFixer(),
    picture: picture && (await blobs.put(picture)),
    ...(wasThere && ON_THE_BASE),
  };
}
