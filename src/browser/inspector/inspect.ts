import { SEVERITIES } from "../../core/finding.ts";
import { stableAddress } from "../address.ts";
import type { Arrival, Inspection, InspectOptions, Measurement } from "../browser.ts";
import { firstScreen } from "../capture.ts";
import { isIgnored, setIgnored } from "../in-page/dom/memory.ts";
import { brokenImageUrls, errorOverlay, hasContentInView, isEmpty } from "../in-page/rules/content.ts";
import { loadLazyAndFreeze, loadPage } from "../load.ts";
import { compress } from "../pictures.ts";
import type { Tab } from "../tab.ts";
import { measureAccessibility } from "./accessibility.ts";
import { isUniform } from "./confirm.ts";
import { logFindings, OutsideHosts } from "./log-findings.ts";
import { measureStates } from "./states.ts";
import { type Measured, Sweep } from "./sweep.ts";
import { NARROWEST, WIDEST } from "./widths.ts";

export async function inspect(
  tab: Tab,
  url: string,
  options: InspectOptions,
  blockedHosts: () => string[],
): Promise<Inspection> {
  const arrival = await loadPage(tab, url);
  const page = new URL(url);
  if (arrival.loginWall || arrival.status >= 400) {
    const notes = ["The page itself was not reached, so nothing else was measured."];
    return { arrival, measurements: [await responseFault(tab, page, arrival)], notes };
  }
  const notes = tab.requests
    .unanswered()
    .slice(0, 3)
    .map((address) => `The page was measured while ${stableAddress(address, page)} was still loading.`);
  const ignore = options.ignore ?? [];
  await loadLazyAndFreeze(tab);
  const blank = await blankPage(tab);
  if (blank) notes.push("The layout was not measured, since the page shows no content.");
  const onPage: Measured[] = blank ? [blank] : await measureContent(tab, url, options, notes);

  const { entries, dropped } = tab.log.take();
  if (dropped > 0) notes.push(`${dropped} further console errors and failed requests are not listed.`);
  const reach = new OutsideHosts(page, entries, blockedHosts());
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
    ...onPage.flatMap((measured) => discountOutsideHosts(measured, reach)),
    ...logged.map((finding) => ({ ...finding, picture })),
  ]
    .filter(({ rule, selector }) => !isIgnored(ignore, rule, selector))
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  return { arrival, measurements, notes };
}

async function measureContent(tab: Tab, url: string, options: InspectOptions, notes: string[]): Promise<Measured[]> {
  const reload = async (): Promise<void> => {
    await loadPage(tab, url);
    await loadLazyAndFreeze(tab);
    await tab.call(setIgnored, options.ignore ?? []);
  };
  await tab.call(setIgnored, options.ignore ?? []);
  const styles = await tab.styles();
  const accessibility = await measureAccessibility(tab, styles.mentionsDark, notes);
  const sweep = new Sweep(tab, reload, notes);
  const layout = oneFindingPerFault(await sweep.run(styles.queries));
  const states = await measureStates(tab, styles, options.changedText ?? "", notes);
  return [...layout, ...states, ...accessibility];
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
    duplicates.add(duplicate);
  }
  return found.filter((measured) => !duplicates.has(measured));
}

function discountOutsideHosts({ url, ...measurement }: Measured, reach: OutsideHosts): Measurement[] {
  if (url && reach.isBlocked(url)) return [];
  return [url && reach.isUnreachable(url) ? { ...measurement, severity: "minor" } : measurement];
}

async function wholePageFault(tab: Tab, rule: string, selector: string, message: string): Promise<Measurement> {
  const picture = await compress(await tab.screenshot());
  return { rule, severity: "critical", message, selector, widths: [NARROWEST, WIDEST], picture };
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
