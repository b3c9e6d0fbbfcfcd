import type { BrowserContext, BrowserContextOptions, CDPSession, Browser as Chromium, Page } from "playwright";
import { Fault, messageOf } from "../core/fault.ts";
import { withTimeout } from "../core/time.ts";
import { DESKTOP_WIDTH, VIEWPORT_HEIGHT } from "./browser.ts";
import { pageScript } from "./in-page/bundle.ts";
import type { Rect } from "./in-page/dom/rect.ts";
import { ownFrameSelector } from "./in-page/dom/scrolling.ts";
import { freezeMotion, nextFrame } from "./in-page/idle.ts";
import { installPageHooks, restoreSessionStorage, scriptedQueries } from "./in-page/main-world.ts";
import { readSheets, type SheetFacts } from "./in-page/sheets.ts";
import { PageLog } from "./page-log.ts";
import { PendingRequests } from "./pending-requests.ts";

export interface Styles extends Pick<SheetFacts, "reactive" | "containerQueries"> {
  /** Every media query of the page's style sheets and scripts. */
  queries: string[];
  mentionsDark: boolean;
}

/** The cookies and storage of a logged-in user, with which later pages start. */
export interface Session {
  storageState: BrowserContextOptions["storageState"];
  origin: string;
  sessionStorage: [string, string][];
}

export interface TabOptions {
  signal: AbortSignal;
  /** The timeout of each single call to the page. */
  timeoutMs: number;
  session: Session | undefined;
  /** Whether animations and transitions jump to their end. */
  frozen: boolean;
  /** What a `PageCache` has kept of earlier pages. */
  pageResults?: Map<string, unknown>;
}

/** A document that can be measured: a page, or a frame in it. */
export type Surface = Pick<Tab, "call" | "evaluate" | "screenshot">;

const DOCUMENT_CHANGED = /context with specified id|context was destroyed|target navigated|No frame for given id/i;

/** One page in a context of its own. Every wait ends at the timeout or at the signal. */
export class Tab {
  readonly page: Page;
  readonly log: PageLog;
  readonly requests: PendingRequests;
  readonly options: TabOptions;
  size = { width: 0, height: 0 };
  readonly #cdp: CDPSession;
  /** The isolated worlds by the selector of their frame, which is empty for the page itself. */
  readonly #worlds = new Map<string, number>();

  private constructor(page: Page, cdp: CDPSession, options: TabOptions) {
    this.page = page;
    this.#cdp = cdp;
    this.options = options;
    this.log = new PageLog(page);
    this.requests = new PendingRequests(page);
    page.on("domcontentloaded", () => this.#worlds.clear());
    page.on("popup", (popup) => {
      this.log.add({ kind: "console", level: "new tab, closed again", text: popup.url().slice(0, 300) });
      popup.close().catch(() => undefined);
    });
  }

  static async open(chromium: Chromium, options: TabOptions): Promise<Tab> {
    options.signal.throwIfAborted();
    const { session } = options;
    // Size and pictures both go through our own protocol session: Chromium keeps the emulated size per session.
    const opening = chromium.newContext({
      viewport: null,
      acceptDownloads: false,
      locale: "en-US",
      storageState: session?.storageState,
    });
    const prepare = async (context: BrowserContext): Promise<Tab> => {
      context.setDefaultTimeout(options.timeoutMs);
      await context.addInitScript(installPageHooks);
      if (session) {
        await context.addInitScript(restoreSessionStorage, { origin: session.origin, items: session.sessionStorage });
      }
      const page = await context.newPage();
      const tab = new Tab(page, await context.newCDPSession(page), options);
      await tab.#setSize(DESKTOP_WIDTH, VIEWPORT_HEIGHT);
      return tab;
    };
    try {
      return await withTimeout(opening.then(prepare), {
        ms: 120_000,
        signal: options.signal,
        error: () => browserGone(undefined),
      });
    } catch (error) {
      opening.then((context) => context.close()).catch(() => undefined);
      options.signal.throwIfAborted();
      throw chromium.isConnected() ? error : browserGone(error);
    }
  }

  async guard<T>(work: Promise<T>, timeoutMs = this.options.timeoutMs): Promise<T> {
    const fault = (what: string): Fault =>
      new Fault(
        "page-unreachable",
        `The page at ${this.page.url()} ${what}.`,
        "Look for a script that loops without end or takes up all memory.",
      );
    try {
      const error = (): Fault => fault(`stopped responding for ${Math.round(timeoutMs / 1000)} s`);
      return await withTimeout(work, { ms: timeoutMs, signal: this.options.signal, error });
    } catch (error) {
      this.options.signal.throwIfAborted();
      if (!this.page.context().browser()?.isConnected()) throw browserGone(error);
      throw /(Target|Page) crashed/.test(messageOf(error)) ? fault("crashed the browser's tab") : error;
    }
  }

  /**
   * Calls a function of `in-page/` in an isolated world, which shares the page's document but not its scripts. The
   * page cannot tamper with the function, and its content security policy does not apply.
   */
  call<A extends unknown[], R>(inPage: (...args: A) => R, ...args: A): Promise<Awaited<R>> {
    return this.evaluate(`${inPage.name}(...${JSON.stringify(args)})`);
  }

  async evaluate<R>(expression: string, timeoutMs?: number, frame = ""): Promise<R> {
    for (let attempt = 1; ; attempt++) {
      try {
        const world = this.#worlds.get(frame) ?? (await this.guard(this.#enterWorld(frame)));
        return (await this.guard(this.#run(expression, world), timeoutMs)) as R;
      } catch (error) {
        if (!DOCUMENT_CHANGED.test(messageOf(error))) throw error;
        if (attempt === 5) {
          throw new Fault("page-unreachable", `${this.page.url()} keeps reloading.`, "Look for a redirect loop.");
        }
        this.#worlds.delete(frame);
        await this.guard(this.page.waitForLoadState("domcontentloaded", { timeout: 0 }));
      }
    }
  }

  async resize(width: number, height = VIEWPORT_HEIGHT): Promise<void> {
    if (width === this.size.width && height === this.size.height) return;
    await this.guard(this.#setSize(width, height));
    await this.call(nextFrame);
  }

  /** A PNG of the viewport, or of a part of the document. */
  async screenshot(part?: Rect): Promise<Buffer> {
    const clip = part && { x: part.left, y: part.top, width: part.right - part.left, height: part.bottom - part.top };
    const { data } = await this.guard(
      this.#cdp.send("Page.captureScreenshot", {
        optimizeForSpeed: true,
        ...(clip && { clip: { ...clip, scale: 1 }, captureBeyondViewport: true }),
      }),
    );
    return Buffer.from(data, "base64");
  }

  /** The processor time that the page's process has used on all of its threads. */
  async processorMs(): Promise<number> {
    await this.guard(this.#cdp.send("Performance.enable"));
    const { metrics } = await this.guard(this.#cdp.send("Performance.getMetrics"));
    return 1000 * (metrics.find(({ name }) => name === "ProcessTime")?.value ?? Number.NaN);
  }

  async styles(): Promise<Styles> {
    const { queries: own, containerQueries, reactive, incomplete, declaresDark } = await this.call(readSheets);
    const scripted = String(await this.guard(this.page.evaluate(scriptedQueries).catch(() => "")));
    const queries = [
      ...own,
      ...scripted.slice(0, 20_000).split("\n"),
      ...(incomplete ? await this.#mediaQueries() : []),
    ];
    const mentionsDark = declaresDark || queries.some((query) => /prefers-color-scheme/.test(query));
    return { queries, containerQueries, reactive, mentionsDark };
  }

  /** Asking Chromium is slower than reading the style sheets in the page, but also covers sheets of other origins. */
  async #mediaQueries(): Promise<string[]> {
    await this.guard(Promise.all([this.#cdp.send("DOM.enable"), this.#cdp.send("CSS.enable")]));
    const { medias } = await this.guard(this.#cdp.send("CSS.getMediaQueries"));
    await this.guard(Promise.all([this.#cdp.send("CSS.disable"), this.#cdp.send("DOM.disable")]));
    return medias.map((media) => media.text);
  }

  async close(): Promise<void> {
    await withTimeout(this.page.context().close(), { ms: 30_000 }).catch(() => undefined);
  }

  async #setSize(width: number, height: number): Promise<void> {
    await this.#cdp.send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
    this.size = { width, height };
  }

  async #enterWorld(frame: string): Promise<number> {
    const { frameTree } = await this.#cdp.send("Page.getFrameTree");
    for (const candidate of frame ? (frameTree.childFrames ?? []) : [frameTree]) {
      const { executionContextId: id } = await this.#cdp.send("Page.createIsolatedWorld", {
        frameId: candidate.frame.id,
      });
      await this.#run(pageScript(), id);
      if (frame && (await this.#run(`${ownFrameSelector.name}()`, id)) !== frame) continue;
      if (this.options.frozen) await this.#run(`${freezeMotion.name}()`, id);
      this.#worlds.set(frame, id);
      return id;
    }
    throw new Error(`The frame ${frame} is gone.`);
  }

  async #run(expression: string, contextId: number): Promise<unknown> {
    const { result, exceptionDetails } = await this.#cdp.send("Runtime.evaluate", {
      expression,
      contextId,
      returnByValue: true,
      awaitPromise: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    return result.value;
  }
}

function browserGone(cause: unknown): Fault {
  const remedy = "Check the machine's free memory, and ORCHESTRATE_MEMORY_MB.";
  return new Fault("browser-failed", "The browser has ended, or no longer answers.", remedy, { cause });
}
