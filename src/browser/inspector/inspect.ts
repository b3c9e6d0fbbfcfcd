import { SEVERITIES } from "../../core/finding.ts";
import { stableAddress } from "../address.ts";
import type { Arrival, Inspection, InspectOptions, Measurement } from "../browser.ts";
import { firstScreen } from "../capture.ts";
import { brokenImageUrls, errorOverlay, hasContentInView, isEmpty } from "../in-page/content.ts";
import { isIgnored, setIgnored } from "../in-page/measure.ts";
import { compress } from "../pictures.ts";
import type { Tab } from "../tab.ts";
import { completePage, visit } from "../visit.ts";
import { measureAccessibility } from "./accessibility.ts";
import { isUniform } from "./confirm.ts";
import { logFindings, Reach } from "./log-findings.ts";
import { measureStates } from "./states.ts";
import { readStyles } from "./styles.ts";
import { type Measured, Sweep } from "./sweep.ts";
import { NARROWEST, WIDEST } from "./widths.ts";

export async function inspect(
  tab: Tab,
  url: string,
  options: InspectOptions,
  blockedHosts: () => string[],
): Promise<Inspection> {
  const arrival = await visit(tab, url);
  const page = new URL(url);
  if (arrival.loginWall || arrival.status >= 400) {
    const notes = ["The page itself was not reached, so nothing else was measured."];
    return { arrival, measurements: [await wrongArrival(tab, page, arrival)], notes };
  }
  const notes = tab.traffic
    .unanswered()
    .slice(0, 3)
    .map((address) => `The page was measured while ${stableAddress(address, page)} was still loading.`);
  const ignore = options.ignore ?? [];
  await completePage(tab);
  const blank = await blankPage(tab);
  if (blank) notes.push("The layout was not measured, since the page shows no content.");
  const onPage: Measured[] = blank ? [blank] : await measureContent(tab, url, options, notes);

  const { entries, dropped } = tab.log.take();
  if (dropped > 0) notes.push(`${dropped} further console errors and failed requests are not listed.`);
  const reach = new Reach(page, entries, blockedHosts());
  const blocked = reach.blockedHosts();
  if (blocked.length > 0) notes.push(`The sandbox blocked ${blocked.join(", ")}, so the page may look different.`);
  const images = new Set([...onPage.map((measured) => measured.url), ...(await tab.call(brokenImageUrls))]);
  const logged = logFindings(
    entries.filter((entry) => entry.kind !== "request" || !images.has(entry.url)),
    page,
    reach,
  );
  const picture = logged.length > 0 ? await firstScreen(tab) : undefined;
  const measurements = [
    ...onPage.flatMap((measured) => withinReach(measured, reach)),
    ...logged.map((finding) => ({ ...finding, picture })),
  ]
    .filter(({ rule, selector }) => !isIgnored(ignore, rule, selector))
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return { arrival, measurements, notes };
}

async function measureContent(tab: Tab, url: string, options: InspectOptions, notes: string[]): Promise<Measured[]> {
  const reload = async (): Promise<void> => {
    await visit(tab, url);
    await completePage(tab);
    await tab.call(setIgnored, options.ignore ?? []);
  };
  await tab.call(setIgnored, options.ignore ?? []);
  const styles = await readStyles(tab);
  const accessibility = await measureAccessibility(tab, styles.mentionsDark, notes);
  const sweep = new Sweep(tab, reload, notes);
  const layout = oneFindingPerFault(await sweep.run(styles.queries));
  const states = await measureStates(tab, styles, options.changedText ?? "", notes);
  return [...layout, ...states, ...accessibility];
}

/** What is too wide for its card is, in a narrow window, too wide for the viewport as well. */
function oneFindingPerFault(found: Measured[]): Measured[] {
  const echoes = new Set<Measured>();
  for (const protrusion of found.filter(({ rule }) => rule === "protrusion")) {
    const overflow = found.find(
      ({ rule, selector, wording }) =>
        rule === "viewport-overflow" && selector === protrusion.selector && wording === protrusion.wording,
    );
    if (!overflow) continue;
    const standsAlone = protrusion.widths[1] - overflow.widths[1] > 100;
    const [kept, echo] = standsAlone ? [protrusion, overflow] : [overflow, protrusion];
    if (echo.severity === "major") kept.severity = "major";
    echoes.add(echo);
  }
  return found.filter((measured) => !echoes.has(measured));
}

function withinReach({ url, ...measurement }: Measured, reach: Reach): Measurement[] {
  if (url && reach.isBlocked(url)) return [];
  return [url && reach.isLost(url) ? { ...measurement, severity: "minor" } : measurement];
}

async function wholePageFault(tab: Tab, rule: string, selector: string, message: string): Promise<Measurement> {
  const picture = await compress(await tab.screenshot());
  return { rule, severity: "critical", message, selector, widths: [NARROWEST, WIDEST], picture };
}

function wrongArrival(tab: Tab, page: URL, { status, finalUrl, loginWall }: Arrival): Promise<Measurement> {
  const redirected = loginWall && status !== 401;
  const outcome = redirected ? `redirects to a login page, ${new URL(finalUrl).pathname}` : `gives ${status}`;
  return wholePageFault(tab, "failed-request", `GET ${stableAddress(page.href, page)}`, `${page.pathname} ${outcome}.`);
}

async function blankPage(tab: Tab): Promise<Measurement | undefined> {
  const overlay = await tab.call(errorOverlay);
  if (overlay) {
    return wholePageFault(tab, "blank-page", "body", `An error screen is shown instead of the page: ${overlay}`);
  }
  if (await tab.call(isEmpty)) {
    return wholePageFault(tab, "blank-page", "body", "The page is blank: it shows no text, picture or control.");
  }
  if (!(await isUniform(await tab.screenshot())) || !(await tab.call(hasContentInView))) return undefined;
  return wholePageFault(
    tab,
    "blank-page",
    "body",
    "The page is blank: its text is covered, or has the background's colour.",
  );
}
