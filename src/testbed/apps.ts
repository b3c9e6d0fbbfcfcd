import type { Browser, Driver } from "../browser/browser.ts";
import { Fault } from "../core/fault.ts";
import type { BrowserStep } from "../core/step.ts";
import type { ScratchTree, Tree } from "../sandbox/sandbox.ts";
import type { RunningApp } from "./app/recipe.ts";
import { startApp } from "./app/start.ts";
import { failedLookups } from "./failed-lookups.ts";
import type { Testbed } from "./testbed.ts";

/**
 * One user's turn with the app. Everything starts when it is first asked for, from the tree as it is then, so that
 * nothing shows stale code or another user's data. Calls must not overlap.
 */
export class AppSession {
  readonly #testbed: Testbed;
  readonly #signal: AbortSignal;
  #endTurn: (() => void) | undefined;
  #app: RunningApp | undefined;
  #scratch: ScratchTree | undefined;
  #loggedIn = false;
  #driver: Driver | undefined;

  constructor(testbed: Testbed, signal: AbortSignal) {
    this.#testbed = testbed;
    this.#signal = signal;
  }

  async app(): Promise<RunningApp> {
    if (this.#app) return this.#app;
    const { workspace, settings, announce } = this.#testbed.options;
    if (!(await this.#testbed.hasApp())) {
      const remedy = "Set `commands.dev` in .github/orchestrate.yml.";
      throw new Fault("no-app", "No command that starts an app was found in this repository.", remedy);
    }
    const broken = await this.#testbed.install();
    if (broken) throw broken;
    const { dev, staticDir } = await this.#testbed.commands();
    const { directory, services, setup, url, startTimeoutSeconds } = settings.app;
    const timeouts = {
      startTimeoutMs: startTimeoutSeconds * 1000,
      commandTimeoutMs: settings.commandTimeoutSeconds * 1000,
    };
    const recipe = { directory, services, setup, dev, staticDir, url, env: this.#testbed.env(), ...timeouts };
    this.#endTurn ??= await this.#testbed.takeTurn();
    const last = this.#testbed.lastStart;
    // A later commit may have put pages beside what was only an API.
    const lastAddress = last?.address.servesPages || last?.commit === workspace.head() ? last.address : undefined;
    this.#app = await startApp(workspace, { ...recipe, announce, lastAddress }, this.#signal);
    this.#testbed.lastStart = { commit: workspace.head(), address: this.#app.address };
    return this.#app;
  }

  /** A throwaway tree, for commands that do not need the app. */
  async tree(): Promise<Tree> {
    this.#endTurn ??= await this.#testbed.takeTurn();
    this.#scratch ??= await this.#testbed.scratch();
    return this.#scratch;
  }

  /** The browser, logged in to the running app. */
  async browser(): Promise<Browser> {
    const [app, browser] = await Promise.all([this.app(), this.#testbed.browser().catch((error: Error) => error)]);
    if ("message" in browser) throw browser;
    const { login } = this.#testbed.options.settings.app;
    if (login.length > 0 && !this.#loggedIn) {
      const withSecrets = (step: BrowserStep): BrowserStep =>
        JSON.parse(JSON.stringify(step), (_, value: unknown) =>
          typeof value === "string" ? this.#testbed.expand(value) : value,
        );
      await browser.logIn(app.url, login.map(withSecrets), this.#signal);
      this.#loggedIn = true;
    }
    return browser;
  }

  async driver(): Promise<Driver> {
    this.#driver ??= await (await this.browser()).drive((await this.app()).url, this.#signal);
    return this.#driver;
  }

  /** A route's address. The route may or may not repeat the app's base path, and cannot lead to another host. */
  async address(route: string): Promise<string> {
    const root = new URL((await this.app()).url);
    const path = `/${route.replace(/^\/+/, "")}`;
    const relative = `${path}/`.startsWith(root.pathname) ? path.slice(root.pathname.length) : path.slice(1);
    return new URL(`./${relative}`, root).href;
  }

  async closePage(): Promise<void> {
    await this.#driver?.close();
    this.#driver = undefined;
  }

  /** Stops everything and lets others have a turn. The session can be used again, and starts afresh. */
  async release(): Promise<void> {
    for (const text of failedLookups(this.#app?.log() ?? "")) this.#testbed.options.warn(text);
    await Promise.allSettled([this.closePage(), this.#app?.stop(), this.#scratch?.dispose()]);
    this.#endTurn?.();
    this.#endTurn = this.#app = this.#scratch = this.#driver = undefined;
    this.#loggedIn = false;
  }
}

/** The repository's code would not install or start, as opposed to a fault of ours or the operator's. */
export function isStartFault(error: unknown): error is Fault {
  return error instanceof Fault && ["install-failed", "app-setup-failed", "app-not-started"].includes(error.code);
}
