import { setTimeout as sleep } from "node:timers/promises";
import type { Response } from "playwright";
import { Fault, messageOf } from "../core/fault.ts";
import { stableAddress, webUrl } from "./address.ts";
import type { Arrival } from "./browser.ts";
import { activity, freezeMotion, loadLazyContent } from "./in-page/idle.ts";
import { pendingTimers } from "./in-page/main-world.ts";
import { asksForPassword, isEmpty } from "./in-page/rules/content.ts";
import type { Tab } from "./tab.ts";

const LOGIN_PATH = /(^|[/#._-])(log[-_]?in|sign[-_]?in|sso|o?auth2?|authorize|sessions?\/new)($|[/?._-])/i;
const POLL_MS = 40;
/** A page that never stops changing, such as one with a clock, counts as idle after this many polls. */
const MAX_CHANGING_POLLS = 30;
/** How many more polls an empty page gets to show some content. */
const MAX_EMPTY_POLLS = 50;

const REASONS: [RegExp, string][] = [
  [/CONNECTION_REFUSED/, "nothing is listening there"],
  [/NAME_NOT_RESOLVED/, "the host name is unknown"],
  [/TOO_MANY_REDIRECTS/, "it redirects in a loop"],
  [/UNSAFE_PORT/, "browsers refuse that port"],
  [/UNSAFE_REDIRECT/, "it redirects to something that is not a web page"],
  [/ERR_CERT|ERR_SSL/, "its certificate or encryption is not accepted"],
  [/EMPTY_RESPONSE|CONNECTION_(RESET|CLOSED)/, "the server closed the connection without an answer"],
  [/TUNNEL_CONNECTION|PROXY_CONNECTION/, "the proxy refused that host"],
  [/Download is starting|ERR_ABORTED/, "it is a download or an empty answer, not a page"],
];

/** Opens the address, and waits until the page is idle. */
export async function loadPage(tab: Tab, address: string): Promise<Arrival> {
  const asked = webUrl(address);
  const { page } = tab;
  let answer: Response | undefined;
  const onResponse = (response: Response): void => {
    if (response.request().isNavigationRequest() && response.frame() === page.mainFrame()) answer = response;
  };
  page.on("response", onResponse);
  try {
    await navigate(tab, asked, () => answer);
    await waitUntilIdle(tab, true);
  } finally {
    page.off("response", onResponse);
  }
  const [unfinished] = tab.requests.ownCode();
  if (unfinished && (await tab.call(isEmpty))) {
    const message = `${asked.href} shows nothing yet: the server has not finished sending ${stableAddress(unfinished, asked)}.`;
    throw new Fault("page-unreachable", message, "Check the app's log, and whether the machine is overloaded.");
  }
  const status = answer?.status() ?? 200;
  const final = new URL(page.url().startsWith("http") ? page.url() : (answer?.url() ?? asked.href));
  const sentOn = routeOf(final) !== routeOf(asked) && !LOGIN_PATH.test(routeOf(asked));
  const loginWall =
    status === 401 || (sentOn && (LOGIN_PATH.test(routeOf(final)) || (await tab.call(asksForPassword))));
  return { status, finalUrl: final.href, loginWall };
}

function routeOf(url: URL): string {
  const hashRoute = /^#!?\/./.test(url.hash) ? url.hash : "";
  return `${url.pathname.replace(/(\/index)?\.html?$|\/$/, "")}${hashRoute}`;
}

async function navigate(tab: Tab, url: URL, lastAnswer: () => Response | undefined): Promise<void> {
  // A dev server may compile the page at the first request for it.
  const timeout = tab.options.timeoutMs * 3;
  try {
    // Leave the page first: navigating to a fragment of the open address would only scroll.
    if (url.hash && tab.page.url() !== "about:blank") await tab.guard(tab.page.goto("about:blank"));
    await tab.guard(tab.page.goto(url.href, { waitUntil: "commit", timeout }), timeout + 5000);
  } catch (error) {
    tab.options.signal.throwIfAborted();
    if (error instanceof Fault) throw error;
    const text = messageOf(error);
    const answer = lastAnswer();
    // Chromium treats an error status with an empty body, or with a challenge, as a failure to load.
    if (answer && answer.status() >= 400) return;
    const reason =
      REASONS.find(([pattern]) => pattern.test(text))?.[1] ??
      (/Timeout/.test(text) ? `no answer came within ${Math.round(timeout / 1000)} s` : text.split("\n")[0]);
    const target = answer?.headers().location;
    const redirect = target ? ` after a redirect to ${LOGIN_PATH.test(target) ? "the login page " : ""}${target}` : "";
    throw new Fault(
      "page-unreachable",
      `${url.href} cannot be reached${redirect}: ${reason}.`,
      "Check the address, and that the app is running.",
      { cause: error },
    );
  }
}

/**
 * Waits until requests, fonts, short timers and changes to the document have ended, or until the timeout. The page's
 * own scripts and style sheets get three times as long, since a dev server compiles them on demand.
 */
export async function waitUntilIdle(tab: Tab, expectContent = false): Promise<void> {
  const { timeoutMs } = tab.options;
  const started = Date.now();
  const hasTime = (): boolean => Date.now() - started < timeoutMs * (tab.requests.ownCode().length > 0 ? 3 : 1);
  let seen = (await tab.call(activity)).version;
  let [idlePolls, changingPolls, empty] = [0, 0, 0];
  while (hasTime() && changingPolls < MAX_CHANGING_POLLS) {
    await tab.guard(sleep(POLL_MS));
    const { loading, version } = await tab.call(activity);
    const waiting = loading || tab.requests.isBusy(timeoutMs / 3);
    const changing = version !== seen || (await tab.guard(tab.page.evaluate(pendingTimers).catch(() => 0))) > 0;
    seen = version;
    if (changing && !waiting) changingPolls++;
    idlePolls = waiting || changing ? 0 : idlePolls + 1;
    if (idlePolls >= 2 && !(expectContent && empty++ < MAX_EMPTY_POLLS && (await tab.call(isEmpty)))) return;
  }
}

/** Loads lazy content and ends animations, so that the page can be measured. */
export async function loadLazyAndFreeze(tab: Tab): Promise<void> {
  if (await tab.call(loadLazyContent)) await waitUntilIdle(tab);
  await tab.call(freezeMotion);
}
