import type { Browser, Driver } from "../../../browser/browser.ts";
import { Replay } from "../../../browser/replay.ts";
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

  async open(view: ViewToOpen): Promise<{ browser: Browser; url: string; replay: Replay }> {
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
    return { browser, url: await lease.address(view.route), replay };
  }
}
