import pLimit from "p-limit";
import picomatch from "picomatch";
import type { Arrival, Inspection, InspectOptions, Measurement } from "../../../browser/browser.ts";
import { Fault } from "../../../core/fault.ts";
import { type FindingDraft, isAtLeast } from "../../../core/finding.ts";
import type { AppSession } from "../../../testbed/apps.ts";
import { loginWall, statusRemedy } from "../../../testbed/route-fault.ts";
import { excerpt } from "../../../toolchain/runner-output.ts";
import { announce, changeOf, note, type StageRun } from "../../context.ts";
import { defaultFixer, keyOf, reconcile } from "../../findings/report.ts";
import { ROUTE_KEY } from "./route-findings.ts";

/** A fault counts as old while its range of widths has grown by no more than this. */
const DRIFT_PX = 8;
/** And while it is no more than this many times as large, give or take the drift. */
const GROWTH = 1.5;
const ON_THE_BASE = { status: "preexisting", resolution: "The base has it too." } as const;

/** The base's app, for one check. Work on it takes turns, and is remembered so that later checks do not start it again. */
export type OnBase = <T>(name: string, work: (session: AppSession) => Promise<T>) => Promise<T | undefined>;

export async function withBase<T>(at: StageRun, use: (onBase: OnBase) => Promise<T>): Promise<T> {
  const base = await at.run.baseTestbed();
  const inTurn = pLimit(1);
  return base.withSession((session) => {
    const attempt = async <R>(work: (session: AppSession) => Promise<R>): Promise<R | undefined> => {
      try {
        return (await base.hasApp()) ? await work(session) : undefined;
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        note(at.stage, `The base could not be shown, so every fault counts as new. ${error.message}`);
        return undefined;
      }
    };
    return use((name, work) => base.once(name, () => inTurn(() => attempt(work))));
  });
}

/** Inspects one route, and brings its measured findings up to date. False when the route shows no page to review. */
export async function measureRoute(at: StageRun, session: AppSession, onBase: OnBase, route: string): Promise<boolean> {
  announce(at, `measuring ${route}`);
  const options = await inspectOptions(at, route);
  const inspect = async (on: AppSession): Promise<Inspection> =>
    (await on.browser()).inspect(await on.address(route), options);
  const { arrival, measurements, notes } = await inspect(session);
  for (const text of notes) note(at.stage, `${route}: ${text}`);
  if (arrival.loginWall) throw loginWall(route, arrival, (await session.app()).log());

  const answerKey = keyOf(ROUTE_KEY, route);
  if (arrival.status >= 400) {
    const draft = {
      ...routeFinding(at, route, arrival),
      key: answerKey,
      evidence: excerpt((await session.app()).log()),
      ...((await failsOnBaseToo(at, onBase, route, arrival.status)) && ON_THE_BASE),
    };
    reconcile(at, [draft], () => false);
    return false;
  }
  const before = measurements.length > 0 ? await onBase(`inspect ${route}`, inspect) : undefined;
  const old = before && before.arrival.status < 400 ? before.measurements : [];
  const drafts = await Promise.all(measurements.map((found) => measuredFinding(at, route, found, old)));
  reconcile(at, drafts, ({ key, source, location }) => {
    return key === answerKey || (source === "measurement" && location.route === route);
  });
  return true;
}

/** Then a setting is missing or the fault is old, and no round would help. A route that the task adds or mends is its own. */
async function failsOnBaseToo({ run }: StageRun, onBase: OnBase, route: string, status: number): Promise<boolean> {
  const { plan } = run.record;
  if (plan?.mendsSetup || (plan?.routes.includes(route) && (status === 404 || plan.kind === "bug"))) return false;
  const before = await onBase(`status ${route}`, async (base) =>
    (await base.browser()).capture(await base.address(route), { signal: run.signal, viewports: [] }),
  );
  return before?.arrival.status === status;
}

async function inspectOptions({ run }: StageRun, route: string): Promise<InspectOptions> {
  const added = (await changeOf(run)).flatMap((file) => (file.generated ? [] : (file.patch.match(/^\+.*$/gm) ?? [])));
  const applies = (glob: string | undefined): boolean => !glob || glob === route || picomatch.isMatch(route, glob);
  const ignore = run.config.settings.ui.ignore.filter((entry) => applies(entry.route));
  return { signal: run.signal, changedText: added.join("\n"), ignore };
}

function routeFinding(at: StageRun, route: string, { status }: Arrival): Omit<FindingDraft, "key" | "evidence"> {
  return {
    source: "command",
    severity: "critical",
    title: `The route ${route} gives ${status}`,
    problem: `The route ${route} gives ${status}, so there is no page to review.`,
    fix: "Make the route answer. If the code is right and the app lacks a setting, decline and say which.",
    remedy: statusRemedy(status),
    location: { route },
    fixAgent: defaultFixer(at),
  };
}

async function measuredFinding(
  at: StageRun,
  route: string,
  { rule, severity, message, selector, widths, picture, amount = 0 }: Measurement,
  old: readonly Measurement[],
): Promise<FindingDraft> {
  // A route that the change adds to a single-page app is blank on the base too.
  const isNewPage = rule === "blank-page" && at.run.record.plan?.routes.includes(route);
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
    fixAgent: defaultFixer(at),
    picture: picture && (await at.run.host.blobs.put(picture)),
    ...(wasThere && ON_THE_BASE),
  };
}
