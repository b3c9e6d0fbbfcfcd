import type { Environment } from "../core/environment.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Browser } from "./browser.ts";
import { capture, pictureOf } from "./capture.ts";
import { PageDriver } from "./driver.ts";
import { findChromium } from "./find-chromium.ts";
import { inspect } from "./inspector/inspect.ts";
import { launch } from "./launch.ts";
import { logIn } from "./log-in.ts";
import { type Session, Tab } from "./tab.ts";

export interface BrowserOptions {
  /** Chromium's path or name. Without it, the PATH and Playwright's own download are searched. */
  executable?: string;
  hostEnv: Environment;
  sandbox?: Sandbox;
  /** How long a page may be unresponsive. A first answer may take three times as long, a step's target a third. */
  patienceMs?: number;
}

const UNCONFINED = "Chromium ran without its own sandbox, which needs an ordinary user and user namespaces.";

export async function openBrowser(options: BrowserOptions): Promise<Browser> {
  const { hostEnv, sandbox, patienceMs = 30_000 } = options;
  const executable = await findChromium(options.executable, hostEnv.PATH);
  const { chromium, unconfined } = await launch(executable, hostEnv, sandbox);
  let session: Session | undefined;
  const wordings = new Map<string, string>();

  const openDriver = async (baseUrl: string, signal: AbortSignal): Promise<PageDriver> => {
    const openTab = (): Promise<Tab> => Tab.open(chromium, { signal, patienceMs, session, still: false });
    return new PageDriver(await openTab(), baseUrl, openTab);
  };
  const inTab = async <T>(signal: AbortSignal, work: (tab: Tab) => Promise<T>): Promise<T> => {
    const tab = await Tab.open(chromium, { signal, patienceMs, session, still: true });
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
