import type { Browser as Chromium } from "playwright";
import type { Environment } from "../core/environment.ts";
import { Fault, messageOf } from "../core/fault.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { CHROMIUM_REMEDY } from "./find-chromium.ts";

/** The browser shows untrusted pages, so it is given none of the operator's secrets. */
const PASSED_ON = /^(PATH|HOME|TMPDIR|LANG|LC_\w+|TZ|FONTCONFIG_\w+|LD_LIBRARY_PATH|(https?|no|all)_proxy)$/i;

/** Chromium reads only the last such list, so this one also covers what matters in Playwright's own. */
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
  // Coloured fringes on text would differ with what lies behind it.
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
