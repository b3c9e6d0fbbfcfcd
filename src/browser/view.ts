import type { BrowserStep } from "../core/step.ts";
import {
  type Arrival,
  DESKTOP_WIDTH,
  type InspectOptions,
  PHONE_WIDTH,
  SHORT_HEIGHT,
  type StepResult,
  VIEWPORT_HEIGHT,
} from "./browser.ts";
import { setIgnored } from "./in-page/dom/memory.ts";
import { finishAnimations, freezeMotion } from "./in-page/idle.ts";
import { isRevealedGone, noteRevealed, popupState } from "./in-page/steps.ts";
import { loadLazyAndFreeze, loadPage, waitUntilIdle } from "./load.ts";
import { PageCache } from "./page-cache.ts";
import type { Replay } from "./replay.ts";
import { acceptingDialogs, performStep, targetAppears, visibleMatches } from "./steps.ts";
import type { Tab } from "./tab.ts";

/** The widest window that counts as a phone's. */
const WIDEST_PHONE = 500;

interface Run {
  arrival: Arrival;
  stopped?: Replay["stopped"];
}

/**
 * A tab that shows one state of the app: an address, and what a replay's steps reach from there. It keeps that state
 * through resizes, by loading the page and doing the steps again when a resize has undone them.
 */
export class PageView {
  readonly tab: Tab;
  readonly url: string;
  readonly replay: Replay | undefined;
  /** Widths at which a step failed, so that only the state before that step was there to see. */
  readonly incompleteAt = new Set<number>();
  /** Whether a dialog, drawer, menu or popover is open. */
  hasPopup = false;
  readonly #cache: PageCache | undefined;
  readonly #ignore: InspectOptions["ignore"];
  #loadedAt: number | undefined;
  #complete = true;

  constructor(tab: Tab, url: string, { replay, ignore }: Pick<InspectOptions, "replay" | "ignore">) {
    this.replay = replay?.steps.length ? replay : undefined;
    this.tab = this.replay ? acceptingDialogs(tab) : tab;
    this.url = url;
    this.#ignore = ignore;
    this.#cache = tab.options.pageResults && new PageCache(tab.page, tab.options.pageResults);
  }

  /** Does work on the loaded state, or takes its result from an identical page. `inputs` is all else that it depends on. */
  once<T>(inputs: unknown, work: () => Promise<T>): Promise<T> {
    const { tab, replay } = this;
    return this.#cache?.once(tab, [inputs, this.#ignore, replay?.steps, replay?.stopped], work) ?? work();
  }

  /** The width at which the steps reached their state. */
  get homeWidth(): number {
    return this.replay?.size?.width ?? DESKTOP_WIDTH;
  }

  /** Whether the page was loaded at the present width, as opposed to being resized to it. */
  get isFresh(): boolean {
    return this.#loadedAt === this.tab.size.width;
  }

  /** Reaches the state for the first time in this tab. */
  async load(): Promise<Arrival> {
    const { tab, replay } = this;
    if (replay?.size) await tab.resize(replay.size.width, replay.size.height);
    const isFirstRun = replay !== undefined && !replay.size;
    let run = await this.#run(isFirstRun);
    if (isFirstRun) {
      if (run.stopped && (await this.#showsOnPhone(replay.steps[run.stopped.index]))) run = await this.#run(true);
      Object.assign(replay, { stopped: run.stopped, size: tab.size });
    }
    this.#complete = isFirstRun || !run.stopped;
    this.hasPopup = (await tab.call(popupState)).open;
    // Steps may have logged in, or gone on from the login page on purpose.
    return replay && !run.stopped ? { ...run.arrival, loginWall: false } : run.arrival;
  }

  /** Loads the page and does the steps at the present size. */
  async reload(): Promise<void> {
    this.#complete = !(await this.#run(false)).stopped;
    if (!this.#complete) this.incompleteAt.add(this.tab.size.width);
  }

  async resize(width: number): Promise<void> {
    const { tab } = this;
    const height = this.hasPopup && width <= WIDEST_PHONE ? SHORT_HEIGHT : VIEWPORT_HEIGHT;
    if (width !== tab.size.width || height !== tab.size.height) this.#loadedAt = undefined;
    await tab.resize(width, height);
    if (this.replay && !this.isFresh && (!this.#complete || (await this.tab.call(isRevealedGone)))) await this.reload();
  }

  async #run(isFirst: boolean): Promise<Run> {
    const run = await this.#walk(isFirst);
    // Scrolling through the page for lazy content would close a menu, or move it away from its button.
    if (this.replay && (await this.tab.call(popupState)).open) await this.tab.call(freezeMotion);
    else await loadLazyAndFreeze(this.tab);
    await this.tab.call(setIgnored, this.#ignore ?? []);
    this.#loadedAt = this.tab.size.width;
    return run;
  }

  /**
   * The first run obeys `resize` steps, waits as long as QA does and is recorded. Later runs keep the window's size.
   */
  async #walk(isFirst: boolean): Promise<Run> {
    const { tab, replay } = this;
    let begun = 0;
    const context = tab.page.context();
    if (replay) await this.#reset(replay, () => begun);
    const stopRecording = isFirst ? replay?.record(context, () => begun) : undefined;
    try {
      const opensItself = replay?.steps[0]?.action === "open" && replay.stopped?.index !== 0;
      const arrival = opensItself
        ? { status: 200, finalUrl: this.url, loginWall: false }
        : await loadPage(tab, this.url);
      if (!replay || (arrival.status >= 400 && !arrival.loginWall)) return { arrival };
      if (!opensItself) await tab.call(noteRevealed, true);
      for (const [index, step] of replay.steps.slice(0, replay.stopped?.index).entries()) {
        begun = index + 1;
        if (!isFirst && step.action === "resize") continue;
        const { ok, message, fieldType: type = "" } = await this.#perform(replay, step, isFirst);
        if (/^(text|textarea|search)$/.test(type)) replay.freeText.add(index);
        if (!ok) return { arrival, stopped: { index, message } };
        if (step.action !== "expect") await tab.call(noteRevealed, step.action === "resize");
      }
      return { arrival };
    } finally {
      stopRecording?.();
      tab.options.frozen = true;
    }
  }

  async #perform({ baseUrl, mayLackTargets }: Replay, step: BrowserStep, isFirst: boolean): Promise<StepResult> {
    const { tab } = this;
    // A control may exist at some widths only. The page is idle and warm, so a short wait tells, at each such width.
    if ((!isFirst || mayLackTargets) && step.action !== "expect") {
      // The step itself meets any error again, and explains it.
      const appears = await targetAppears(tab, step, tab.options.timeoutMs / 15).catch(() => true);
      if (!appears) return { ok: false, message: "Nothing visible matches." };
    }
    const timeout = tab.options.timeoutMs / ((isFirst && !mayLackTargets) || step.action !== "expect" ? 3 : 15);
    let result = await performStep(tab, baseUrl, step, timeout);
    if (result.inconclusive) result = await performStep(tab, baseUrl, step, 3 * timeout);
    // An assertion that holds at one width need not hold at all of them.
    if (!isFirst && step.action === "expect") return { ...result, ok: true };
    // What a step sets in motion has to end before the state can be compared with the last.
    if (result.ok && step.action !== "expect" && (await tab.call(finishAnimations, false))) await waitUntilIdle(tab);
    return result;
  }

  /**
   * Whether a step that failed is for a control that only phones have, such as a menu button. If so, the tab stays
   * narrow.
   */
  async #showsOnPhone(step: BrowserStep | undefined): Promise<boolean> {
    const { tab } = this;
    const { width, height } = tab.size;
    if (width !== DESKTOP_WIDTH || !step || !("target" in step) || !step.target) return false;
    const count = (target: string): Promise<number> =>
      tab.guard(
        visibleMatches(tab, target)
          .count()
          .catch(() => 0),
      );
    if ((await count(step.target)) > 0) return false;
    await tab.resize(PHONE_WIDTH);
    await waitUntilIdle(tab);
    if ((await count(step.target)) > 0) return true;
    await tab.resize(width, height);
    return false;
  }

  /** Undoes what an earlier run left in the tab: storage, intercepts and the pointer's place. */
  async #reset(replay: Replay, begun: () => number): Promise<void> {
    const { page, options } = this.tab;
    if (page.url().startsWith("http")) {
      await this.tab.evaluate("sessionStorage.clear()");
      await this.tab.guard(page.mouse.move(-1, -1));
      await this.tab.guard(page.goto("about:blank"));
      await this.tab.guard(page.unrouteAll({ behavior: "ignoreErrors" }));
      await this.tab.guard(
        page.context().setStorageState(options.session?.storageState ?? { cookies: [], origins: [] }),
      );
    }
    await this.tab.guard(replay.playBack(page.context(), begun));
    // Scripts may wait for a transition to end, which never happens to one that takes no time.
    options.frozen = false;
  }
}
