import { sha256 } from "../../core/digest.ts";
import type { Severity } from "../../core/finding.ts";
import type { BrowserStep } from "../../core/step.ts";
import { isLoopback, stableAddress, withoutVolatileParts } from "../address.ts";
import type { Measurement } from "../browser.ts";
import type { LogEntry } from "../page-log.ts";
import { ALL_WIDTHS } from "./widths.ts";

type FailedRequest = Extract<LogEntry, { kind: "request" }>;

/** Paths that the browser or the dev server requests, not the app. */
const INCIDENTAL_PATH =
  /(favicon|apple-touch-icon)[^/]*$|\.map$|^\/\.well-known\/|__webpack_hmr|webpack-hmr|\/_next\/hmr|__nextjs|sockjs-node|__vite_ping|hot-update|livereload|browser-sync/;
const DEV_SERVER_MESSAGE =
  /^WebSocket connection to |^\[vite\].*(websocket|connect)|WebSocket closed without opened|^\[(HMR|webpack-dev-server)\]|Download the React DevTools|ResizeObserver loop/i;
/** React reports its advice through `console.error`. */
const DEV_NOTICE =
  /^Warning: |react\.dev\/link\/|reactjs\.org\/link\/|unique "key" prop|two children with the same key|^React does not recognize|^Invalid DOM property|non-boolean attribute|^In HTML, .* cannot be|cannot contain a nested|^You provided a `|^Unknown event handler|^Unsupported style property|^An empty string \(""\) was passed|^Received NaN for the|^The tag <.*> is unrecognized|^`value` prop on/;
/** React words these like its notices, but they are crashes that an error boundary may have caught. */
const REACT_CRASH = /error occurred in the </;
const NETWORK_ERROR = /Failed to fetch|Network ?Error|Load failed/i;

/** Tells which failures come from outside hosts that this browser cannot reach, and so are not the app's fault. */
export class OutsideHosts {
  readonly #page: URL;
  readonly #blocked: Set<string>;
  readonly #unreachable: FailedRequest[];

  constructor(page: URL, entries: LogEntry[], blockedHosts: string[]) {
    this.#page = page;
    this.#blocked = new Set(blockedHosts.map((host) => host.replace(/:\d+$/, "")));
    this.#unreachable = entries
      .filter((entry) => entry.kind === "request")
      .filter(({ url, failure }) => this.#isOutside(url) && (this.isBlocked(url) || failure?.startsWith("net::")));
  }

  isBlocked(url: string): boolean {
    return this.#isOutside(url) && this.#blocked.has(new URL(url).hostname);
  }

  isUnreachable(url: string): boolean {
    return this.#unreachable.some((request) => request.url === url);
  }

  blockedHosts(): string[] {
    return [
      ...new Set(this.#unreachable.filter(({ url }) => this.isBlocked(url)).map(({ url }) => new URL(url).hostname)),
    ];
  }

  /** Whether an error is what one would expect from a script or data that could not be fetched from elsewhere. */
  explains(text: string): boolean {
    return this.#unreachable.some(
      ({ url, type }) =>
        text.includes(new URL(url).hostname) ||
        (type === "script" && /^ReferenceError/.test(text)) ||
        ((type === "fetch" || type === "xhr") && NETWORK_ERROR.test(text)),
    );
  }

  #isOutside(address: string): boolean {
    if (!/^https?:/.test(address) || !URL.canParse(address)) return false;
    const url = new URL(address);
    return url.hostname !== this.#page.hostname && !isLoopback(url);
  }
}

/** Console errors and failed requests. Their selector is their text or address, without what varies between loads. */
export function logFindings(entries: LogEntry[], page: URL, reach: OutsideHosts): Measurement[] {
  const found = new Map<string, Measurement>();
  for (const entry of entries) {
    const finding = entry.kind === "request" ? requestFinding(entry, page, reach) : errorFinding(entry, page, reach);
    if (finding && !found.has(finding.selector)) found.set(finding.selector, { ...finding, ...ALL_WIDTHS });
  }
  return [...found.values()];
}

export function isLogSelector(selector: string): boolean {
  return /^(console:|GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) /.test(selector);
}

function requestFinding(
  entry: FailedRequest,
  page: URL,
  reach: OutsideHosts,
): Omit<Measurement, "widths" | "ranges"> | undefined {
  const { method, url, status, failure, type } = entry;
  const address = stableAddress(url, page);
  if (reach.isBlocked(url) || INCIDENTAL_PATH.test(URL.canParse(url) ? new URL(url).pathname : url)) return undefined;
  // Vite answers 504 while it bundles a new dependency, and then reloads the page.
  if (status === 504 && url.includes("/.vite/deps/")) return undefined;
  // Many apps find out that nobody is logged in from a 401 or 403, so that is minor.
  const refused = (status === 401 || status === 403) && (type === "fetch" || type === "xhr");
  const shown = url.startsWith(`${page.origin}/`) ? url.slice(page.origin.length) : url;
  return {
    rule: "failed-request",
    severity: refused || reach.isUnreachable(url) ? "minor" : "major",
    selector: `${method} ${address}`,
    message: `${method} ${shown.slice(0, 200)} ${status ? `gives ${status}` : `fails with ${failure}`}.`,
  };
}

function errorFinding(
  entry: Exclude<LogEntry, FailedRequest>,
  page: URL,
  reach: OutsideHosts,
): Omit<Measurement, "widths" | "ranges"> | undefined {
  if ((entry.kind === "console" && entry.level !== "error") || DEV_SERVER_MESSAGE.test(entry.text)) return undefined;
  const text = entry.text
    .replace(/\n\s+at .*/g, "")
    .replace(/\s+/g, " ")
    .trim();
  const stable = withoutVolatileParts(
    text.replace(/\b(https?|wss?):\/\/[^\s'")]+/g, (url) => stableAddress(url.replace(/(:\d+){2}$/, ""), page)),
  );
  const isNotice = entry.kind === "console" && DEV_NOTICE.test(text) && !REACT_CRASH.test(text);
  const severity: Severity = isNotice || reach.explains(text) ? "minor" : "major";
  // Long errors often differ only near their end.
  const digest = stable.length > 120 ? ` #${sha256(stable, 6)}` : "";
  return {
    rule: "console-error",
    severity,
    selector: `console: ${stable.slice(0, 120)}${digest}`,
    message: `${entry.kind === "exception" ? "The page throws" : "The console shows"}: ${text.slice(0, 500)}`,
  };
}

/**
 * Steps often provoke errors on purpose, by intercepting a request or by typing what the server refuses. So after
 * steps only a crash of the page or of the server blocks, and an intercepted request is no finding at all.
 */
export function afterSteps(
  entries: LogEntry[],
  steps: readonly BrowserStep[],
): { faults: LogEntry[]; expected: LogEntry[] } {
  const intercepted = steps.flatMap((step) => (step.action === "open" && step.intercept ? step.intercept.match : []));
  const isCrash = (entry: LogEntry): boolean =>
    entry.kind === "exception" || (entry.kind === "request" && (entry.status ?? 0) >= 500);
  return {
    faults: entries.filter(isCrash),
    expected: intercepted.length > 0 ? [] : entries.filter((entry) => !isCrash(entry)),
  };
}
