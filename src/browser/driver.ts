import type { Locator } from "playwright";
import { Fault } from "../core/fault.ts";
import type { BrowserStep } from "../core/step.ts";
import type { Driver, Inspection, StepResult } from "./browser.ts";
import { accessibilityTreeOf } from "./capture.ts";
import { restoreScrollOffsets, saveScrollOffsets } from "./in-page/dom/scrolling.ts";
import { finishAnimations } from "./in-page/idle.ts";
import { shareInViewport } from "./in-page/main-world.ts";
import { describeEntry } from "./page-log.ts";
import { compress } from "./pictures.ts";
import { Replay } from "./replay.ts";
import { acceptingDialogs, NO_PAGE, performStep, visibleMatches } from "./steps.ts";
import type { Tab } from "./tab.ts";
import { WriteWatch } from "./writes.ts";

export interface DriverOptions {
  baseUrl: string;
  /** Gives a new tab when a page has hung the old one. */
  openTab(): Promise<Tab>;
  inspect(replay: Replay): Promise<Inspection>;
}

export class PageDriver implements Driver {
  #tab: Tab;
  #hung = false;
  /** The size that the steps asked for, which a new tab gets too. */
  #size: { width: number; height: number } | undefined;
  #replay: Replay;
  readonly #options: DriverOptions;
  readonly #writes = new WriteWatch();

  constructor(tab: Tab, options: DriverOptions) {
    this.#tab = tab;
    this.#options = options;
    this.#replay = this.#startRecording();
  }

  get tab(): Tab {
    return this.#tab;
  }

  async perform(step: BrowserStep, timeout = this.#tab.options.timeoutMs / 3): Promise<StepResult> {
    const result = await this.#attempt(step, timeout);
    // These two need nothing of a page that has hung, so they are tried again, in a new tab. A cold dev server may
    // be too busy for the first request and ready for the second.
    return (step.action === "open" || step.action === "resize") && result.inconclusive
      ? this.#attempt(step, timeout)
      : result;
  }

  async snapshot(): Promise<string> {
    if (this.#hung) return "The page does not respond. Open it again.";
    return `${this.#tab.page.url()}\n${await accessibilityTreeOf(this.#tab)}`;
  }

  async screenshot(target?: string): Promise<Buffer> {
    const tab = this.#tab;
    await tab.call(finishAnimations, false);
    const element = target ? visibleMatches(tab, target).first() : undefined;
    const scrolls = element && (await tab.guard(isOutOfView(element)));
    if (scrolls) {
      await tab.call(saveScrollOffsets);
      await tab.guard(element.scrollIntoViewIfNeeded({ timeout: 2000 }).catch(() => undefined));
    }
    const png = await tab.screenshot();
    // A later step may assert what is in the viewport.
    if (scrolls) await tab.call(restoreScrollOffsets);
    return compress(png);
  }

  inspect(): Promise<Inspection> {
    if (this.#hung || !this.#tab.page.url().startsWith("http")) throw new Fault("no-page", NO_PAGE.message, "");
    this.#replay.stopped = this.#replay.size = undefined;
    return this.#options.inspect(this.#replay);
  }

  console(): string[] {
    const { entries, dropped } = this.#tab.log.take();
    return [...entries.map(describeEntry), ...(dropped > 0 ? [`${dropped} more were left out`] : [])];
  }

  mayHaveWritten(): boolean {
    return this.#writes.mayHaveWritten;
  }

  close(): Promise<void> {
    return this.#tab.close();
  }

  async #attempt(step: BrowserStep, timeout: number): Promise<StepResult> {
    if (this.#hung && step.action !== "open" && step.action !== "resize") return NO_PAGE;
    try {
      if (this.#hung) await this.#replaceTab();
      const { steps, baseUrl } = this.#replay;
      steps.push(step);
      this.#writes.begin(step);
      const result = await performStep(this.#tab, baseUrl, step, timeout);
      if (!result.ok) steps.pop();
      else if (step.action === "resize") this.#size = this.#tab.size;
      return result;
    } catch (error) {
      // A dead browser says nothing about the app, so it must not pass for a failed step.
      if (!(error instanceof Fault) || error.code === "browser-failed") throw error;
      this.#hung = true;
      return { ok: false, inconclusive: true, message: error.message };
    }
  }

  async #replaceTab(): Promise<void> {
    await this.#tab.close();
    this.#tab = await this.#options.openTab();
    this.#replay = this.#startRecording();
    if (this.#size) await this.#tab.resize(this.#size.width, this.#size.height);
    this.#hung = false;
  }

  #startRecording(): Replay {
    this.#writes.watch(this.#tab.page);
    const replay = new Replay(this.#options.baseUrl, []);
    replay.record(acceptingDialogs(this.#tab).page.context(), () => replay.steps.length);
    return replay;
  }
}

async function isOutOfView(element: Locator): Promise<boolean> {
  return (
    (await element.count()) > 0 &&
    (await element.evaluate(shareInViewport, undefined, { timeout: 2000 }).catch(() => 1)) < 0.5
  );
}
