import { constants } from "node:fs";
import { access, readFile, realpath, stat } from "node:fs/promises";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import type { Browser as Chromium } from "playwright";
import type { Environment } from "../core/environment.ts";
import { Fault, messageOf } from "../core/fault.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

/** The browser shows untrusted pages, so it is given none of the operator's secrets. */
const PASSED_ON = /^(PATH|HOME|TMPDIR|LANG|LC_\w+|TZ|FONTCONFIG_\w+|LD_LIBRARY_PATH|(https?|no|all)_proxy)$/i;

/** Chromium reads only the last `--disable-features`, so this list repeats the important ones of Playwright's. */
const DISABLED_FEATURES = [
  // Each window would load the address bar's popups in a renderer of their own: a third of an inspection's work.
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "SpareRendererForSitePerProcess",
  // These call Google's services.
  "AimEnabled",
  "LensOverlay",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PreconnectToSearch",
  "Translate",
  // These get in the way of automation.
  "AvoidCorsURLLoaderRestartOnRedirect",
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable",
  "HttpsUpgrades",
  "PaintHolding",
];

const FLAGS = [
  `--disable-features=${DISABLED_FEATURES.join(",")}`,
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-domain-reliability",
  "--no-pings",
  // These two services call home despite the flags above, unless their address is one that needs no network.
  "--component-updater=url-source=data:,",
  "--autofill-server-url=data:,",
  // Subpixel text rendering depends on the background, which would disturb pixel comparisons.
  "--disable-lcd-text",
];

export interface Launched {
  chromium: Chromium;
  /** No sandbox was given, and Chromium's own could not be used. */
  unconfined: boolean;
}

export async function launch(
  executable: string,
  hostEnv: Environment,
  sandbox: Sandbox | undefined,
): Promise<Launched> {
  const { chromium } = await import("playwright");
  const wrapper = await sandbox?.browserWrapper(executable);
  const start = (chromiumSandbox: boolean): Promise<Chromium> =>
    chromium.launch({
      executablePath: wrapper?.executablePath ?? executable,
      // Playwright's own `proxy` option would send loopback, and so the app, through the proxy too.
      args: wrapper?.proxy ? [...FLAGS, `--proxy-server=${wrapper.proxy}`] : FLAGS,
      env: Object.fromEntries(Object.entries(hostEnv).filter(([name]) => PASSED_ON.test(name))),
      chromiumSandbox,
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
      timeout: 120_000,
    });
  try {
    // Chromium's own sandbox starts neither as root, nor inside ours, nor where user namespaces are forbidden.
    const wrapped = wrapper !== undefined && wrapper.executablePath !== executable;
    const confined = wrapped || process.getuid?.() === 0 ? undefined : await start(true).catch(() => undefined);
    return { chromium: confined ?? (await start(false)), unconfined: !sandbox && !confined };
  } catch (error) {
    throw new Fault("browser-failed", `The browser ${executable} did not start.`, CHROMIUM_REMEDY, {
      log: messageOf(error).slice(-3000),
      cause: error,
    });
  }
}

/** The headless shell draws the same pages without a window round each, and so with less work. */
const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const MAC_APPS = [
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

const CHROMIUM_REMEDY =
  "Install Chromium (`apt-get install chromium`, or `npx playwright install chromium`), " +
  "or set ORCHESTRATE_BROWSER to its path.";

/** Finds the configured browser, else a Chromium on the PATH, else Playwright's own. A wrong setting is an error. */
export async function findChromium(setting: string | undefined, path: string | undefined): Promise<string> {
  const folders = (path ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const onPath = (name: string): string[] => folders.map((folder) => join(folder, name));
  if (setting) {
    const [named] = await programsAmong(setting.includes("/") ? [resolve(setting)] : onPath(setting));
    if (named) return named;
    throw new Fault("browser-missing", `The browser ${setting} is not a program that can be run.`, CHROMIUM_REMEDY);
  }
  const { chromium } = await import("playwright");
  const found = await programsAmong([...NAMES.flatMap(onPath), chromium.executablePath(), ...MAC_APPS]);
  for (const program of found) if (!(await isSnap(program))) return program;
  if (found[0]) return found[0];
  throw new Fault("browser-missing", "Chromium was not found.", CHROMIUM_REMEDY);
}

async function programsAmong(candidates: string[]): Promise<string[]> {
  const canRun = (path: string): Promise<boolean> =>
    access(path, constants.X_OK).then(async () => (await stat(path)).isFile());
  const verdicts = await Promise.all(candidates.map((path) => canRun(path).catch(() => false)));
  return candidates.filter((_, index) => verdicts[index]);
}

/** A snap cannot start in the sandbox, so it is the last choice. Ubuntu starts its snap through a small script. */
async function isSnap(program: string): Promise<boolean> {
  if ((await realpath(program)).split("/").includes("snap")) return true;
  return (await stat(program)).size < 20_000 && (await readFile(program, "utf8")).includes("/snap/");
}
