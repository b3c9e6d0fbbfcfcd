import type { Environment } from "../core/environment.ts";
import { Fault } from "../core/fault.ts";
import type { BrowserStep } from "../core/step.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Browser, Inspection, InspectOptions } from "./browser.ts";
import { capture, pictureOf } from "./capture.ts";
import { PageDriver } from "./driver.ts";
import { asksForPassword } from "./in-page/rules/content.ts";
import { inspect } from "./inspector/inspect.ts";
import { measureLongValues, withLongValues } from "./inspector/long-values.ts";
import { findChromium, launch } from "./launch.ts";
import { Replay } from "./replay.ts";
import { type Session, Tab } from "./tab.ts";
import { PageView } from "./view.ts";

export interface BrowserOptions {
  /** Chromium's path or name. Without it, the PATH and Playwright's own download are searched. */
  executable?: string;
  hostEnv: Environment;
  sandbox?: Sandbox;
  /** How long a page may be unresponsive. A first answer may take three times as long, a step's target a third. */
  timeoutMs?: number;
  /** The text of each element that had a fault, by selector. A browser that pictures another's findings shares these. */
  wordings?: Map<string, string>;
  /** Measurements and screenshots of earlier pages. Browsers that share these do not repeat each other's work. */
  pageResults?: Map<string, unknown>;
}

const UNCONFINED = "Chromium ran without its own sandbox, which needs an ordinary user and user namespaces.";

export async function openBrowser(options: BrowserOptions): Promise<Browser> {
  const { hostEnv, sandbox, pageResults, timeoutMs = 30_000, wordings = new Map<string, string>() } = options;
  const executable = await findChromium(options.executable, hostEnv.PATH);
  const { chromium, unconfined } = await launch(executable, hostEnv, sandbox);
  let session: Session | undefined;

  const inTab = async <T>(signal: AbortSignal, work: (tab: Tab) => Promise<T>): Promise<T> => {
    const tab = await Tab.open(chromium, { signal, timeoutMs, session, pageResults, frozen: true });
    return work(tab).finally(() => tab.close());
  };

  const inspectPage = async (url: string, wanted: InspectOptions): Promise<Inspection> => {
    const { signal, replay } = wanted;
    const blockedHosts = (): string[] => sandbox?.blockedHosts() ?? [];
    const inspection = await inTab(signal, (tab) => inspect(tab, url, wanted, blockedHosts));
    const { measurements } = inspection;
    const steps = wanted.longValues && replay && !replay.stopped ? withLongValues(replay) : undefined;
    if (replay && steps) {
      const long = new Replay(replay.baseUrl, steps);
      measurements.push(
        ...(await inTab(signal, (tab) => measureLongValues(tab, url, { ...wanted, replay: long }, measurements))),
      );
    }
    for (const { selector, wording } of measurements) if (wording) wordings.set(selector, wording);
    if (unconfined) inspection.notes.push(UNCONFINED);
    return inspection;
  };
  const openDriver = async (
    baseUrl: string,
    signal: AbortSignal,
    ignore?: InspectOptions["ignore"],
  ): Promise<PageDriver> => {
    const openTab = (): Promise<Tab> => Tab.open(chromium, { signal, timeoutMs, session, frozen: false });
    const inspectState = (replay: Replay): Promise<Inspection> => inspectPage(baseUrl, { signal, replay, ignore });
    return new PageDriver(await openTab(), { baseUrl, openTab, inspect: inspectState });
  };

  return {
    async logIn(baseUrl, steps, signal) {
      session = undefined;
      const driver = await openDriver(baseUrl, signal);
      session = await logIn(driver, steps).finally(() => driver.close());
    },
    inspect: inspectPage,
    capture: (url, wanted) => inTab(wanted.signal, (tab) => capture(new PageView(tab, url, wanted), wanted)),
    picture: (url, selector, width, signal, replay) =>
      inTab(signal, (tab) =>
        pictureOf(new PageView(tab, url, { replay }), { selector, width, wording: wordings.get(selector) }),
      ),
    drive: openDriver,
    close: () => chromium.close(),
  };
}

async function logIn(driver: PageDriver, steps: BrowserStep[]): Promise<Session> {
  const fail = (reason: string): Fault =>
    new Fault("login-failed", `The log-in failed: ${reason}`, "Check `app.login` and the test account.", {
      log: driver.console().join("\n"),
    });
  if (steps[0]?.action !== "open") {
    const { ok, message } = await driver.perform({ action: "open", path: "/" });
    if (!ok) throw fail(message);
  }
  for (const [index, step] of steps.entries()) {
    // A dev server compiles the page behind the form at this first load, so a step gets more time than in QA.
    const { ok, message } = await driver.perform(step, driver.tab.options.timeoutMs);
    if (!ok) throw fail(`step ${index + 1} (${step.action}). ${message}`);
  }
  const { tab } = driver;
  if (steps.at(-1)?.action !== "expect" && (await tab.call(asksForPassword))) {
    throw fail(`after the last step, ${tab.page.url()} still asks for a password.`);
  }
  return {
    storageState: await tab.guard(tab.page.context().storageState({ indexedDB: true })),
    origin: new URL(tab.page.url()).origin,
    sessionStorage: await tab.evaluate("Object.entries(sessionStorage)"),
  };
}
