import { DESKTOP, type Driver } from "../browser/browser.ts";
import { Fault } from "../core/fault.ts";
import { wait } from "../core/time.ts";
import type { AppLease } from "./apps.ts";
import { loginWall, statusRemedy } from "./route-fault.ts";

const LOADING_WAIT_MS = 10_000;
/** A node of the accessibility tree that says nothing but that the page is loading. */
const LOADING = /(?:: |- \w+ ")"?(Loading(?:[\w ]{0,30}(?:…|\.\.\.))?)"?(?: \[.*)?$/im;
/** A failed request to the app itself. 401 and 403 are how a page learns that nobody is logged in. */
const OWN_REQUEST = /^request: (\w+ http:\/\/(?:localhost|127\.0\.0\.1)\S*) (gave (?!40[13])\d+|failed.*)/;
/** Pictures, fonts and a dev server's own requests, without which the app still works. */
const DISPENSABLE =
  /\.(ico|png|jpe?g|gif|svg|webp|avif|woff2?|ttf|map|webmanifest)(\?|$)|\/\.well-known\/|\/\.vite\/deps\/|\/(_vercel|__\w+|_next\/image)\b|hmr|livereload/;
const DECORATION = /^request: \w+ \S*(\.(css|ico|png|jpe?g|gif|svg|webp|woff2?)\b|\/\/fonts\.)/;

export interface RouteTrial {
  screenshot: Buffer | undefined;
  fault?: Fault;
  note?: string;
}

/** Opens a route and says whether a visitor could use it. `isDefault` means that the settings did not name it. */
export async function tryRoute(
  lease: AppLease,
  route: string,
  { isDefault, signal }: { isDefault: boolean; signal: AbortSignal },
): Promise<RouteTrial> {
  const browser = await lease.browser();
  const capture = await browser.capture(await lease.address(route), { signal, viewports: [DESKTOP] });
  const { arrival, accessibilityTree, errorScreen } = capture;
  const screenshot = capture.screenshots[0]?.png;
  const failed = (what: string, remedy = statusRemedy(arrival.status)): RouteTrial => ({
    screenshot,
    fault: new Fault("route-failed", `The route ${route} ${what}.`, remedy),
  });
  if (arrival.loginWall) return { screenshot, fault: loginWall(route, arrival, "") };
  const isJson = /^- text: .{0,20}\{\\?"/.test(accessibilityTree);
  if (isDefault && isJson && arrival.status === 404) {
    return {
      screenshot,
      note: `The app is an API: ${route} gives 404 in JSON. Name a route that works in \`app.routes\`.`,
    };
  }
  if (arrival.status >= 400) return failed(`gives ${arrival.status}`);
  if (errorScreen) return failed(`shows an error screen: "${errorScreen}"`);
  if (isJson) return { screenshot };
  const isBlank = accessibilityTree.trim() === "";
  const problem = await problemOf(await lease.driver(), route, signal);
  const remedy =
    "If a server is missing, add it to `commands.dev` and route its paths with `app.proxy`. Otherwise see the log, `app.env` and any blocked host.";
  if (problem) return failed(problem, remedy);
  return { screenshot, note: isBlank ? `The route ${route} shows no text and no control.` : undefined };
}

/** What keeps a page that has answered from working. */
async function problemOf(driver: Driver, route: string, signal: AbortSignal): Promise<string | undefined> {
  await driver.perform({ action: "open", path: route });
  const deadline = Date.now() + LOADING_WAIT_MS;
  let page = await driver.snapshot();
  while (LOADING.test(page) && Date.now() < deadline) {
    await wait(500, signal);
    page = await driver.snapshot();
  }
  const log = driver.console();
  const [, request = "", outcome] =
    log.map((line) => OWN_REQUEST.exec(line)).find((match) => match && !DISPENSABLE.test(match[1] ?? "")) ?? [];
  if (outcome) return `depends on ${request}, which ${outcome}`;
  const error = tellingError(log);
  const because = error ? `. The console shows ${JSON.stringify(error.slice(0, 200))}` : "";
  const loading = LOADING.exec(page)?.[1];
  if (loading) return `still says "${loading}" after ${LOADING_WAIT_MS / 1000} s${because}`;
  return error && !page.trim().includes("\n") ? `is blank${because}` : undefined;
}

/** The console line most likely to be the cause. A blocked stylesheet or picture often fails first, and seldom is. */
export function tellingError(log: readonly string[]): string | undefined {
  const errors = log.filter((line) => /^(error|request): /.test(line));
  return (
    log.find((line) => line.startsWith("uncaught: ")) ?? errors.find((line) => !DECORATION.test(line)) ?? errors[0]
  );
}
