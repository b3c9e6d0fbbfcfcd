import pLimit from "p-limit";
import type { Browser, Driver } from "../../../browser/browser.ts";
import { Replay } from "../../../browser/replay.ts";
import { throwFirstFailure } from "../../../core/fault.ts";
import { mapStrings } from "../../../core/json.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { ReadonlyDeep } from "../../../core/run-record.ts";
import type { StageRecord } from "../../../core/stage-record.ts";
import { type CommandStep, type View, viewName } from "../../../core/step.ts";
import type { AppLease } from "../../../testbed/apps.ts";
import type { Testbed } from "../../../testbed/testbed.ts";
import type { Uses } from "../../context.ts";
import { routesOf } from "./routes.ts";

export interface ViewToOpen extends View {
  /** Probes that QA ran on its way to the state, which may have put data into the app. */
  commands?: CommandStep[];
  /** The steps come from the settings, so they may name test secrets. */
  trusted?: boolean;
}

export interface OpenView {
  view: ViewToOpen;
  browser: Browser;
  url: string;
  replay: Replay;
}

/** More tabs than this would slow each other down on a small machine. */
const TABS = 2;

/** The same for two views that reach their state in the same way, whatever they are called. */
export function stateKey({ route, steps, commands }: ViewToOpen): string {
  return JSON.stringify([route, steps, commands]);
}

/** The plain routes, then the views with steps. Of two views with one name, the reviewer's correction wins. */
export function viewsOf(
  context: Uses<"run" | "report">,
  stage: ReadonlyDeep<StageRecord> = context.report.stage,
): ViewToOpen[] {
  const { run, report } = context;
  const own = run.config.settings.app.views.map((view) => ({ ...view, trusted: true }));
  const proposed = structuredClone([
    ...(stage.views ?? []),
    ...(run.record.plan?.views ?? []),
    ...(run.record.earlierChecks?.views ?? []),
  ]) as View[];
  const byName = new Map<string, ViewToOpen>();
  for (const view of proposed) if (!byName.has(viewName(view))) byName.set(viewName(view), view);
  for (const view of own) byName.set(viewName(view), view);
  const views = [...byName.values()];
  const cut = views.slice(LIMITS.views).map(viewName);
  if (cut.length > 0) report.note(`Over the limit of ${LIMITS.views} views, and not looked at: ${cut.join("; ")}.`);
  const routes = routesOf(context).filter((route) => !byName.has(route));
  return [...routes.map((route) => ({ route, steps: [] })), ...views.slice(0, LIMITS.views)];
}

/** Opens views in one app, so that each finds the app's data as it is after a fresh start. */
export class Viewer {
  readonly testbed: Testbed;
  readonly lease: AppLease;
  readonly #isBase: boolean;
  readonly #replays = new Map<string, Replay>();
  /** The replay that last used the server, and whether anything else may have changed the server's data. */
  #last: Replay | undefined;
  #dirty = false;
  #lent = false;

  constructor(testbed: Testbed, lease: AppLease, isBase = false) {
    this.#isBase = isBase;
    this.testbed = testbed;
    this.lease = lease;
  }

  /** The page for an agent, which starts from the app's initial data and may then change it. */
  async driver(): Promise<Driver> {
    if (!this.#lent && (this.#dirty || this.#last?.wrote)) await this.lease.release();
    this.#lent = this.#dirty = true;
    this.#last = undefined;
    return this.lease.driver();
  }

  async endAgentsTurn(): Promise<void> {
    this.#lent = false;
    await this.lease.closePage();
  }

  /** Takes over the first run of a view's steps from another app of the same commit, as after a restart of this one. */
  adopt(view: ViewToOpen, replay: Replay): void {
    if (!this.#replays.has(stateKey(view))) this.#replays.set(stateKey(view), replay);
  }

  /** Works on each view. Views whose steps have run cannot change the app's data again, so they go side by side. */
  async each<T>(views: readonly ViewToOpen[], work: (opened: OpenView) => Promise<T>): Promise<T[]> {
    const hasRun = (view: ViewToOpen): boolean =>
      !view.commands && (view.steps.length === 0 || this.#replays.get(stateKey(view))?.size !== undefined);
    const together = views.every(hasRun);
    // If the app has to be started again for one of them, that comes before any is at work.
    if (together) for (const view of views) await this.open(view);
    const limit = pLimit(together ? TABS : 1);
    const results = views.map((view) => limit(async () => work(await this.open(view))));
    throwFirstFailure(await Promise.allSettled(results));
    return Promise.all(results);
  }

  async open(view: ViewToOpen): Promise<OpenView> {
    const { lease, testbed } = this;
    const key = stateKey(view);
    const expand = (text: string): string => (view.trusted ? testbed.runner.expand(text) : text);
    const replay = this.#replays.get(key) ?? new Replay("", mapStrings(view.steps, expand));
    replay.mayLackTargets = this.#isBase;
    this.#replays.set(key, replay);
    // A replay that wrote is answered from its recording, whatever the server holds by now.
    if (!replay.wrote && replay !== this.#last) {
      if (this.#dirty || this.#last?.wrote) await lease.release();
      this.#last = replay;
      this.#dirty = Boolean(view.commands?.length);
      for (const { command } of view.commands ?? []) {
        const { tree, url } = await lease.app();
        await testbed.runner.execute(tree, command, { env: { APP_URL: url.replace(/\/$/, "") } });
      }
    }
    const browser = await lease.browser();
    replay.baseUrl = (await lease.app()).url;
    return { view, browser, url: await lease.address(view.route), replay };
  }
}
