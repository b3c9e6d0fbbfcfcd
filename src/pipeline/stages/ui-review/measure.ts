import pLimit from "p-limit";
import picomatch from "picomatch";
import type { Arrival, Inspection, InspectOptions, Measurement } from "../../../browser/browser.ts";
import { Fault } from "../../../core/fault.ts";
import { type FindingDraft, isAtLeast, keyOf } from "../../../core/finding.ts";
import type { AppLease } from "../../../testbed/apps.ts";
import { loginWall, statusRemedy } from "../../../testbed/route-fault.ts";
import { excerpt } from "../../../toolchain/runner-output.ts";
import type { Uses } from "../../context.ts";
import { ROUTE_KEY } from "../../findings/routes.ts";

/** A fault counts as old while its range of widths has grown by no more than this. */
const DRIFT_PX = 8;
/** And while it is no more than this many times as large, give or take the drift. */
const GROWTH = 1.5;
const ON_THE_BASE = { status: "preexisting", resolution: "The base has it too." } as const;

/** The base's app, for one check. Work on it takes turns, and is remembered so that later checks do not start it again. */
export type OnBase = <T>(name: string, work: (lease: AppLease) => Promise<T>) => Promise<T | undefined>;

export async function withBase<T>(
  { report, testbeds }: Uses<"report" | "testbeds">,
  use: (onBase: OnBase) => Promise<T>,
): Promise<T> {
  const base = await testbeds.base();
  const oneAtATime = pLimit(1);
  return base.apps.lease((lease) => {
    const attempt = async <R>(work: (lease: AppLease) => Promise<R>): Promise<R | undefined> => {
      try {
        return (await base.installer.hasApp()) ? await work(lease) : undefined;
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        report.note(`The base could not be shown, so every fault counts as new. ${error.message}`);
        return undefined;
      }
    };
    return use((name, work) => base.once(name, () => oneAtATime(() => attempt(work))));
  });
}

/** Inspects one route, and brings its measured findings up to date. False when the route shows no page to review. */
export async function measureRoute(
  context: Uses<"run" | "report" | "tree" | "blobs">,
  lease: AppLease,
  onBase: OnBase,
  route: string,
): Promise<boolean> {
  const { report } = context;
  report.activity(`measuring ${route}`);
  const options = await inspectOptions(context, route);
  const inspect = async (on: AppLease): Promise<Inspection> =>
    (await on.browser()).inspect(await on.address(route), options);
  const { arrival, measurements, notes } = await inspect(lease);
  for (const text of notes) report.note(`${route}: ${text}`);
  if (arrival.loginWall) throw loginWall(route, arrival, (await lease.app()).log());

  const answerKey = keyOf(ROUTE_KEY, route);
  if (arrival.status >= 400) {
    const draft = {
      ...routeFinding(context, route, arrival),
      key: answerKey,
      evidence: excerpt((await lease.app()).log()),
      ...((await failsOnBaseToo(context, onBase, route, arrival.status)) && ON_THE_BASE),
    };
    report.reconcile([draft], () => false);
    return false;
  }
  const before = measurements.length > 0 ? await onBase(`inspect ${route}`, inspect) : undefined;
  const old = before && before.arrival.status < 400 ? before.measurements : [];
  const drafts = await Promise.all(measurements.map((found) => measuredFinding(context, route, found, old)));
  report.reconcile(drafts, ({ key, source, location }) => {
    return key === answerKey || (source === "measurement" && location.route === route);
  });
  return true;
}

/** True if the base gives the same error status, so no fix round would help. False for a route that the task adds or fixes. */
async function failsOnBaseToo({ run }: Uses<"run">, onBase: OnBase, route: string, status: number): Promise<boolean> {
  const { plan } = run.record;
  if (plan?.mendsSetup || (plan?.routes.includes(route) && (status === 404 || plan.kind === "bug"))) return false;
  const before = await onBase(`status ${route}`, async (base) =>
    (await base.browser()).capture(await base.address(route), { signal: run.signal, viewports: [] }),
  );
  return before?.arrival.status === status;
}

async function inspectOptions({ run, tree }: Uses<"run" | "tree">, route: string): Promise<InspectOptions> {
  const added = (await tree.diff()).flatMap((file) => (file.generated ? [] : (file.patch.match(/^\+.*$/gm) ?? [])));
  const applies = (glob: string | undefined): boolean => !glob || glob === route || picomatch.isMatch(route, glob);
  const ignore = run.config.settings.ui.ignore.filter((entry) => applies(entry.route));
  return { signal: run.signal, changedText: added.join("\n"), ignore };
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
  route: string,
  { rule, severity, message, selector, widths, picture, amount = 0 }: Measurement,
  old: readonly Measurement[],
): Promise<FindingDraft> {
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
        other.widths[0] - DRIFT_PX <= widths[0] &&
        widths[1] <= other.widths[1] + DRIFT_PX,
    );
  return {
    key: keyOf("page", rule, route, selector),
    source: "measurement",
    rule,
    severity,
    title: `${rule} on ${route}`,
    problem: message,
    evidence: `Measured from ${widths[0]} to ${widths[1]} px.`,
    fix: "Remove the cause, at every width in the range.",
    location: { route, selector, widths },
    fixAgent: report.defaultFixer(),
    picture: picture && (await blobs.put(picture)),
    ...(wasThere && ON_THE_BASE),
  };
}
