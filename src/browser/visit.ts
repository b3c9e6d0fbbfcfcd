import { setTimeout as sleep } from "node:timers/promises";
import type { Response } from "playwright";
import { Fault, messageOf } from "../core/fault.ts";
import { webUrl } from "./address.ts";
import type { Arrival } from "./browser.ts";
import { asksForPassword, isEmpty } from "./in-page/content.ts";
import { pendingTimers } from "./in-page/main-world.ts";
import { activity, freezeMotion, loadLazyContent } from "./in-page/stillness.ts";
import type { Tab } from "./tab.ts";

const LOGIN_PATH = /(^|[/#._-])(log[-_]?in|sign[-_]?in|sso|o?auth2?|authorize|sessions?\/new)($|[/?._-])/i;
const POLL_MS = 40;
/** A page that never stops changing, such as one with a clock, is taken as it is after this many looks. */
const RESTLESS_LOOKS = 30;
/** How many more looks a page with nothing on it gets. */
const EMPTY_LOOKS = 50;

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

/** Opens the address, and waits until the page has settled. */
export async function visit(tab: Tab, address: string): Promise<Arrival> {
  const asked = webUrl(address);
  const { page } = tab;
  let answer: Response | undefined;
  const onResponse = (response: Response): void => {
    if (response.request().isNavigationRequest() && response.frame() === page.mainFrame()) answer = response;
  };
  page.on("response", onResponse);
  try {
    await navigate(tab, asked, () => answer);
    await settle(tab, true);
  } finally {
    page.off("response", onResponse);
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
  const timeout = tab.options.patienceMs * 3;
  try {
    // Going to the address that is already open would only scroll, if it has a fragment.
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

/** Waits for requests, fonts, short timers and changes to the document to end. One that never ends is given up on. */
export async function settle(tab: Tab, expectContent = false): Promise<void> {
  const { patienceMs } = tab.options;
  const deadline = Date.now() + patienceMs;
  let seen = "";
  let [calm, restless, empty] = [0, 0, 0];
  while (Date.now() < deadline && restless < RESTLESS_LOOKS) {
    await tab.guard(sleep(POLL_MS));
    const { loading, version } = await tab.call(activity);
    const waiting = loading || tab.traffic.isBusy(patienceMs / 3);
    const changing = version !== seen || (await tab.guard(tab.page.evaluate(pendingTimers).catch(() => 0))) > 0;
    seen = version;
    if (changing && !waiting) restless++;
    calm = waiting || changing ? 0 : calm + 1;
    if (calm >= 2 && !(expectContent && empty++ < EMPTY_LOOKS && (await tab.call(isEmpty)))) return;
  }
}

/** Brings in what the page loads only once it is scrolled to, and stops what moves. */
export async function completePage(tab: Tab): Promise<void> {
  if (await tab.call(loadLazyContent)) await settle(tab);
  await tab.call(freezeMotion);
}
