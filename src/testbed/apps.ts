import pLimit from "p-limit";
import type { Browser, Driver } from "../browser/browser.ts";
import type { BrowserOptions } from "../browser/open.ts";
import type { Operator } from "../config/operator/operator.ts";
import { formatProblem } from "../config/parsing/problem.ts";
import { Fault } from "../core/fault.ts";
import { mapStrings } from "../core/json.ts";
import type { ScratchTree, Tree } from "../sandbox/sandbox.ts";
import type { Address, AppRecipe, RunningApp } from "./app/recipe.ts";
import { startApp, startDatabases } from "./app/start.ts";
import type { CommandRunner } from "./command-runner.ts";
import type { Installer, InstallerOptions } from "./installer.ts";
import { failedLookups } from "./route-fault.ts";

export interface AppsOptions extends Pick<InstallerOptions, "workspace" | "settings" | "warn" | "announce"> {
  operator: Pick<Operator, "browser" | "hostEnv">;
  /** What this testbed's browser shares with those of others. */
  browsing?: Pick<BrowserOptions, "wordings" | "pageResults">;
  signal: AbortSignal;
}

/**
 * The right to use a sandbox's ports, and what runs on them. Each part starts when it is first asked for, from the
 * tree as it is then, so that nothing shows stale code or an earlier user's data. Calls must not overlap.
 */
export interface AppLease {
  app(): Promise<RunningApp>;
  /** A throwaway tree with the project's databases, for commands that do not need the app. */
  tree(): Promise<Tree>;
  /** The browser, logged in to the running app. */
  browser(): Promise<Browser>;
  /** The lease's one page. */
  driver(): Promise<Driver>;
  /** A route's address. The route may or may not repeat the app's base path, and cannot lead to another host. */
  address(route: string): Promise<string>;
  closePage(): Promise<void>;
  /** Waits for `next`, and is released if another lease asks for the ports meanwhile. */
  idleUntil<T>(next: Promise<T>): Promise<T>;
  /** Stops everything and frees the ports. The lease can be used again, and then starts a fresh app. */
  release(): Promise<void>;
}

/** One checkout's app and browser. The app and the tests share the sandbox's ports, so they are leased in turn. */
export class Apps {
  readonly #options: AppsOptions;
  readonly #installer: Installer;
  readonly #runner: CommandRunner;
  readonly #ports = pLimit(1);
  #leases = 0;
  #onAsked: (() => void) | undefined;
  #lastStart: { commit: string; address: Address } | undefined;
  #browser: Promise<Browser> | undefined;

  constructor(options: AppsOptions, installer: Installer, runner: CommandRunner) {
    this.#options = options;
    this.#installer = installer;
    this.#runner = runner;
  }

  async lease<T>(work: (lease: AppLease) => Promise<T>, signal = this.#options.signal): Promise<T> {
    const lease = this.#newLease(signal);
    this.#leases += 1;
    try {
      return await work(lease);
    } finally {
      this.#leases -= 1;
      await lease.release();
    }
  }

  isLeased(): boolean {
    return this.#leases > 0;
  }

  hasEverStarted(): boolean {
    return this.#lastStart !== undefined;
  }

  /** Starts the app and stops it again. Returns the fault that kept it from starting, if any. */
  tryStart(signal?: AbortSignal): Promise<Fault | undefined> {
    return this.lease(startFaultOf, signal);
  }

  async browser(): Promise<Browser> {
    const { operator, workspace, browsing, signal } = this.#options;
    signal.throwIfAborted();
    this.#browser ??= import("../browser/open.ts").then(({ openBrowser }) =>
      openBrowser({ executable: operator.browser, hostEnv: operator.hostEnv, sandbox: workspace.sandbox, ...browsing }),
    );
    return this.#browser;
  }

  async close(): Promise<void> {
    await this.#browser?.then((browser) => browser.close()).catch(() => undefined);
  }

  #newLease(signal: AbortSignal): AppLease {
    let held: { freePorts?(): void; app?: RunningApp; scratch?: ScratchTree; loggedIn?: true; page?: Driver } = {};
    const holdPorts = async (): Promise<void> => {
      held.freePorts ??= await this.#waitForPorts(signal);
    };
    const lease: AppLease = {
      app: async () => {
        // The tree's databases hold the ports that the app's need.
        if (!held.app && held.scratch && (await this.#installer.databases()).length > 0) {
          await held.scratch.dispose();
          held.scratch = undefined;
        }
        held.app ??= await this.#start(holdPorts, signal);
        return held.app;
      },
      tree: () => holdPorts().then(async () => (held.scratch ??= await this.#scratch(Boolean(held.app), signal))),
      browser: async () => {
        // Both start together, and the app's fault is the one to report if both fail.
        const [app] = await Promise.all([lease.app(), this.browser().catch(() => undefined)]);
        held.loggedIn ??= await this.#logIn(app, signal);
        return this.browser();
      },
      driver: async () => {
        // The page may go to any route, so its inspections can use only the ignore settings that name none.
        const ignore = this.#options.settings.ui.ignore.filter(({ route }) => !route);
        held.page ??= await (await lease.browser()).drive((await lease.app()).url, signal, ignore);
        return held.page;
      },
      address: async (route) => addressOf(route, new URL((await lease.app()).url)),
      closePage: async () => {
        await held.page?.close();
        held.page = undefined;
      },
      idleUntil: async (next) => {
        if (!held.freePorts) return next;
        const asked = new Promise<true>((resolve) => {
          this.#onAsked = () => resolve(true);
        });
        if (this.#ports.pendingCount > 0 || (await Promise.race([asked, next.then(() => false)])))
          await lease.release();
        return next;
      },
      release: async () => {
        for (const text of failedLookups(held.app?.log() ?? "")) this.#options.warn(text);
        await Promise.allSettled([lease.closePage(), held.app?.stop(), held.scratch?.dispose()]);
        held.freePorts?.();
        held = {};
      },
    };
    return lease;
  }

  /** Resolves to the function that frees the ports again. Rejects as soon as the signal aborts. */
  #waitForPorts(signal: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const giveUp = (): void => reject(signal.reason);
      signal.addEventListener("abort", giveUp);
      this.#onAsked?.();
      void this.#ports(async () => {
        signal.removeEventListener("abort", giveUp);
        if (!signal.aborted) await new Promise<void>((free) => resolve(free));
      });
    });
  }

  async #start(holdPorts: () => Promise<void>, signal: AbortSignal): Promise<RunningApp> {
    const { workspace } = this.#options;
    if (!(await this.#installer.hasApp())) {
      const [warning] = (await this.#installer.commands()).warnings ?? [];
      const remedy = warning ? formatProblem(warning) : "Set `commands.dev` in .github/orchestrate.yml.";
      throw new Fault("no-app", "No command that starts an app was found in this repository.", remedy);
    }
    const broken = await this.#installer.install();
    if (broken) throw broken;
    const recipe = await this.#recipe();
    await holdPorts();
    const last = this.#lastStart;
    // The address of an API is not reused on a later commit, which may have added pages on another port.
    const lastAddress = last?.address.servesPages || last?.commit === workspace.head() ? last.address : undefined;
    const app = await startApp(workspace, { ...recipe, lastAddress }, signal);
    this.#lastStart = { commit: workspace.head(), address: app.address };
    return app;
  }

  async #recipe(): Promise<AppRecipe> {
    const { settings, announce, warn } = this.#options;
    const { dev, staticDir, setup = [], seed, proxy, databases: wanted = [] } = await this.#installer.commands();
    const { directory, services, url, startTimeoutSeconds } = settings.app;
    const databases = await this.#installer.databases();
    // The detected migrations would fail without their database, where the app itself may not need it.
    const filling =
      databases.length === wanted.length ? { setup: [...setup, ...settings.app.setup], seed } : settings.app;
    return {
      ...{
        directory,
        databases,
        services,
        setup: filling.setup,
        seed: filling.seed,
        dev,
        staticDir,
        proxy,
        url,
        announce,
        warn,
      },
      env: this.#runner.env(),
      startTimeoutMs: startTimeoutSeconds * 1000,
      commandTimeoutMs: settings.commandTimeoutSeconds * 1000,
    };
  }

  /** A throwaway tree, with the project's databases started and set up, unless a running app has started them. */
  async #scratch(besideApp: boolean, signal: AbortSignal): Promise<ScratchTree> {
    const recipe = await this.#recipe();
    if (besideApp || !recipe.databases?.length || (await this.#installer.install())) return this.#installer.scratch();
    return startDatabases(this.#options.workspace, recipe, signal);
  }

  async #logIn(app: RunningApp, signal: AbortSignal): Promise<true> {
    const { login } = this.#options.settings.app;
    const steps = mapStrings(login, (text) => this.#runner.expand(text));
    if (login.length > 0) await (await this.browser()).logIn(app.url, steps, signal);
    return true;
  }
}

function addressOf(route: string, root: URL): string {
  const path = `/${route.replace(/^\/+/, "")}`;
  const relative = `${path}/`.startsWith(root.pathname) ? path.slice(root.pathname.length) : path.slice(1);
  return new URL(`./${relative}`, root).href;
}

export const START_FAULTS = ["install-failed", "app-setup-failed", "app-not-started"];

/** True if the repository's code would not install or start, as opposed to a fault of ours or the operator's. */
export function isStartFault(error: unknown): error is Fault {
  return error instanceof Fault && START_FAULTS.includes(error.code);
}

/** Starts the lease's app. Returns the fault that kept it from starting, if any. */
export async function startFaultOf(lease: AppLease): Promise<Fault | undefined> {
  try {
    await lease.app();
    return undefined;
  } catch (error) {
    if (isStartFault(error)) return error;
    throw error;
  }
}
