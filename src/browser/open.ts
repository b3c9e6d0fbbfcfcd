import type { Environment } from "../core/environment.ts";
import { Fault } from "../core/fault.ts";
import type { BrowserStep } from "../core/step.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Browser } from "./browser.ts";
import { capture, pictureOf } from "./capture.ts";
import { PageDriver } from "./driver.ts";
import { asksForPassword } from "./in-page/rules/content.ts";
import { inspect } from "./inspector/inspect.ts";
import { findChromium, launch } from "./launch.ts";
import { type Session, Tab } from "./tab.ts";

export interface BrowserOptions {
  /** Chromium's path or name. Without it, the PATH and Playwright's own download are searched. */
  executable?: string;
  hostEnv: Environment;
  sandbox?: Sandbox;
  /** How long a page may be unresponsive. A first answer may take three times as long, a step's target a third. */
  timeoutMs?: number;
}

const UNCONFINED = "Chromium ran without its own sandbox, which needs an ordinary user and user namespaces.";

export async function openBrowser(options: BrowserOptions): Promise<Browser> {
  const { hostEnv, sandbox, timeoutMs = 30_000 } = options;
  const executable = await findChromium(options.executable, hostEnv.PATH);
  const { chromium, unconfined } = await launch(executable, hostEnv, sandbox);
  let session: Session | undefined;
  const wordings = new Map<string, string>();

  const openDriver = async (baseUrl: string, signal: AbortSignal): Promise<PageDriver> => {
    const openTab = (): Promise<Tab> => Tab.open(chromium, { signal, timeoutMs, session, frozen: false });
    return new PageDriver(await openTab(), baseUrl, openTab);
  };
  const inTab = async <T>(signal: AbortSignal, work: (tab: Tab) => Promise<T>): Promise<T> => {
    const tab = await Tab.open(chromium, { signal, timeoutMs, session, frozen: true });
    return work(tab).finally(() => tab.close());
  };

  return {
    async logIn(baseUrl, steps, signal) {
      session = undefined;
      const driver = await openDriver(baseUrl, signal);
      session = await logIn(driver, steps).finally(() => driver.close());
    },
    async inspect(url, wanted) {
      const blockedHosts = (): string[] => sandbox?.blockedHosts() ?? [];
      const inspection = await inTab(wanted.signal, (tab) => inspect(tab, url, wanted, blockedHosts));
      for (const { selector, wording } of inspection.measurements) if (wording) wordings.set(selector, wording);
      if (unconfined) inspection.notes.push(UNCONFINED);
      return inspection;
    },
    capture: (url, wanted) => inTab(wanted.signal, (tab) => capture(tab, url, wanted)),
    picture: (url, selector, width, signal) =>
      inTab(signal, (tab) => pictureOf(tab, url, { selector, width, wording: wordings.get(selector) })),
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
