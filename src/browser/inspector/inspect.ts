import { sha256 } from "../../core/digest.ts";
import { SEVERITIES } from "../../core/finding.ts";
import { joinRanges } from "../../core/ranges.ts";
import { stableAddress } from "../address.ts";
import type { Arrival, Inspection, InspectOptions, Measurement } from "../browser.ts";
import { firstScreen } from "../capture.ts";
import { isIgnored } from "../in-page/dom/memory.ts";
import { brokenImageUrls, errorOverlay, hasContentInView, isEmpty } from "../in-page/rules/content.ts";
import { describeState } from "../in-page/steps.ts";
import { compress } from "../pictures.ts";
import type { Styles, Tab } from "../tab.ts";
import { PageView } from "../view.ts";
import { measureAccessibility } from "./accessibility.ts";
import { isUniform } from "./confirm.ts";
import { measureFrames } from "./frames.ts";
import { afterSteps, logFindings, OutsideHosts } from "./log-findings.ts";
import { measureHoverAndFocus } from "./states.ts";
import { type Measured, Sweep } from "./sweep.ts";
import { ALL_WIDTHS, breakpointSides, COARSE_WIDTHS, describeRanges, extent, rangesWhere } from "./widths.ts";

export async function inspect(
  tab: Tab,
  url: string,
  options: InspectOptions,
  blockedHosts: () => string[],
): Promise<Inspection> {
  const view = new PageView(tab, url, options);
  let arrival = await view.load();
  const page = new URL(url);
  if (arrival.loginWall || arrival.status >= 400) {
    const notes = ["The page itself was not reached, so nothing else was measured."];
    return { arrival, measurements: [await responseFault(tab, page, arrival)], notes };
  }
  let blank = await blankPage(tab);
  if (blank) {
    // A dev server that was still compiling shows the page at the second attempt. A broken page stays blank.
    tab.log.take();
    arrival = await view.load();
    blank = await blankPage(tab);
  }
  // While a request is made to hang, a spinner without text is a proper loading state.
  if (view.replay?.steps.some((step) => step.action === "open" && step.intercept?.mode === "hang")) blank = undefined;

  const state = options.measured && sha256(await tab.call(describeState), 24);
  const known = state ? options.measured?.get(state) : undefined;
  const { measurements, notes } = known ?? (await measureDocument(view, blank, options));
  if (state) options.measured?.set(state, { arrival, measurements, notes });
  return { arrival, ...(await withLog(view, { measurements, notes: [...notes] }, options, blockedHosts())) };
}

type Findings = { measurements: Measured[]; notes: string[] };

async function measureDocument(
  view: PageView,
  blank: Measurement | undefined,
  options: InspectOptions,
): Promise<Findings> {
  const { tab } = view;
  const notes = tab.requests
    .unanswered()
    .slice(0, 3)
    .map((address) => `The page was measured while ${stableAddress(address, new URL(view.url))} was still loading.`);
  if (blank)
    return {
      measurements: [blank],
      notes: [...notes, "The layout was not measured, since the page shows no content."],
    };
  const styles = await tab.styles();
  const { accessibility, layout, framed, ...other } = await view.once("document", async () => {
    const notes: string[] = [];
    return {
      accessibility: await measureAccessibility(view, tab, styles.mentionsDark, notes),
      layout: await measureLayout(view, styles, notes),
      framed: await measureFrames(view, styles, options.ignore ?? [], notes),
      incompleteAt: [...view.incompleteAt],
      notes,
    };
  });
  notes.push(...other.notes);
  for (const width of other.incompleteAt) view.incompleteAt.add(width);
  const states = await measureHoverAndFocus(view, styles, options.changedText ?? "", notes);
  if (view.incompleteAt.size > 0) {
    const ranges = rangesWhere([...new Set([...COARSE_WIDTHS, ...view.incompleteAt])], (width) =>
      view.incompleteAt.has(width),
    );
    notes.push(
      `At ${describeRanges(ranges)} the steps could not all be done, so the page was measured as far as they went.`,
    );
  }
  return { measurements: [...layout, ...framed, ...states, ...accessibility], notes };
}

export async function measureLayout(view: PageView, styles: Styles, notes: string[]): Promise<Measured[]> {
  const thresholds = { container: breakpointSides(styles.containerQueries, 0), frame: [] };
  return oneFindingPerFault(await new Sweep(view, view.tab, thresholds, notes).run(styles.queries));
}

/** Adds the console errors and failed requests, and applies the ignore settings. */
async function withLog(
  { tab, url, replay }: PageView,
  { measurements: onPage, notes }: Findings,
  { ignore = [] }: InspectOptions,
  blockedHosts: string[],
): Promise<Findings> {
  const page = new URL(url);
  const { entries, dropped } = tab.log.take();
  if (dropped > 0) notes.push(`${dropped} further console errors and failed requests are not listed.`);
  const outside = new OutsideHosts(page, entries, blockedHosts);
  const blocked = outside.blockedHosts();
  if (blocked.length > 0) notes.push(`The sandbox blocked ${blocked.join(", ")}, so the page may look different.`);
  const images = new Set([...onPage.map((measured) => measured.url), ...(await tab.call(brokenImageUrls))]);
  const others = entries.filter((entry) => entry.kind !== "request" || !images.has(entry.url));
  const { faults, expected } = replay ? afterSteps(others, replay.steps) : { faults: others, expected: [] };
  const logged = [
    ...logFindings(faults, page, outside),
    ...logFindings(expected, page, outside).map((finding) => ({ ...finding, severity: "minor" as const })),
  ];
  const picture = logged.length > 0 ? await firstScreen(tab) : undefined;
  const measurements = [
    ...onPage.flatMap((measured) => discountOutsideHosts(measured, outside)),
    ...logged.map((finding) => ({ ...finding, picture })),
  ]
    .filter(({ rule, selector }) => !isIgnored(ignore, rule, selector))
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return { measurements, notes };
}

/** Merges a protrusion with the viewport overflow that the same element causes in a narrow window. */
function oneFindingPerFault(found: Measured[]): Measured[] {
  const duplicates = new Set<Measured>();
  for (const protrusion of found.filter(({ rule }) => rule === "protrusion")) {
    const overflow = found.find(
      ({ rule, selector, wording }) =>
        rule === "viewport-overflow" && selector === protrusion.selector && wording === protrusion.wording,
    );
    if (!overflow) continue;
    const standsAlone = protrusion.widths[1] - overflow.widths[1] > 100;
    const [kept, duplicate] = standsAlone ? [protrusion, overflow] : [overflow, protrusion];
    if (duplicate.severity === "major") kept.severity = "major";
    if (standsAlone) {
      // The protrusion keeps its name, but must not hide the narrow widths at which the page overflows.
      Object.assign(protrusion, extent(joinRanges([...protrusion.ranges, ...overflow.ranges])));
      protrusion.message += ` At ${describeRanges(overflow.ranges)} it passes the edge of the viewport.`;
    }
    duplicates.add(duplicate);
  }
  return found.filter((measured) => !duplicates.has(measured));
}

function discountOutsideHosts({ url, ...measurement }: Measured, outside: OutsideHosts): Measurement[] {
  if (url && outside.isBlocked(url)) return [];
  return [url && outside.isUnreachable(url) ? { ...measurement, severity: "minor" } : measurement];
}

async function wholePageFault(tab: Tab, rule: string, selector: string, message: string): Promise<Measurement> {
  const picture = await compress(await tab.screenshot());
  return { rule, severity: "critical", message, selector, ...ALL_WIDTHS, picture };
}

function responseFault(tab: Tab, page: URL, { status, finalUrl, loginWall }: Arrival): Promise<Measurement> {
  const redirected = loginWall && status !== 401;
  const outcome = redirected ? `redirects to a login page, ${new URL(finalUrl).pathname}` : `gives ${status}`;
  return wholePageFault(tab, "failed-request", `GET ${stableAddress(page.href, page)}`, `${page.pathname} ${outcome}.`);
}

async function blankPage(tab: Tab): Promise<Measurement | undefined> {
  const blank = (message: string): Promise<Measurement> => wholePageFault(tab, "blank-page", "body", message);
  const overlay = await tab.call(errorOverlay);
  if (overlay) return blank(`An error screen is shown instead of the page: ${overlay}`);
  if (await tab.call(isEmpty)) return blank("The page is blank: it shows no text, picture or control.");
  if (!(await isUniform(await tab.screenshot())) || !(await tab.call(hasContentInView))) return undefined;
  return blank("The page is blank: its text is covered, or has the background's colour.");
}
