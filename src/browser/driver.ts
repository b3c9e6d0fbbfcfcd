import { stripVTControlCharacters } from "node:util";
import type { Locator } from "playwright";
import { Fault, messageOf } from "../core/fault.ts";
import type { BrowserStep } from "../core/step.ts";
import { urlInApp } from "./address.ts";
import type { Driver, StepResult } from "./browser.ts";
import { accessibilityTreeOf } from "./capture.ts";
import { checkExpectation } from "./expectation.ts";
import { finishAnimations } from "./in-page/idle.ts";
import { loadPage, waitUntilIdle } from "./load.ts";
import { describeEntry } from "./page-log.ts";
import { compress } from "./pictures.ts";
import type { Tab } from "./tab.ts";

type OpenStep = Extract<BrowserStep, { action: "open" }>;
type ActionStep = Exclude<BrowserStep, { action: "open" | "expect" | "resize" }>;

const SIDES = { min: 200, max: 2000 };
const OBSTACLE = /intercepts pointer events|element is not (visible|enabled|editable|stable)|did not find some options/;

export class PageDriver implements Driver {
  #tab: Tab;
  #hung = false;
  readonly #baseUrl: string;
  readonly #openTab: () => Promise<Tab>;

  /** `openTab` gives a new tab when a page has hung the old one. */
  constructor(tab: Tab, baseUrl: string, openTab: () => Promise<Tab>) {
    this.#tab = acceptingDialogs(tab);
    this.#baseUrl = baseUrl;
    this.#openTab = openTab;
  }

  get tab(): Tab {
    return this.#tab;
  }

  async perform(step: BrowserStep, timeout = this.#tab.options.timeoutMs / 3): Promise<StepResult> {
    try {
      if (step.action === "open") return await this.#open(step);
      if (step.action === "resize") return await this.#resize(Math.round(step.width), Math.round(step.height));
      if (this.#hung || !this.#tab.page.url().startsWith("http")) {
        return { ok: false, message: "No page of the app is open. Open one first." };
      }
      if (step.action === "expect") return await checkExpectation(this.#tab, step, timeout);
      this.#tab.requests.forgetAnswered();
      const message = await this.#tab.guard(act(this.#tab, step, timeout), 3 * timeout);
      await waitUntilIdle(this.#tab);
      return { ok: true, message };
    } catch (error) {
      this.#tab.options.signal.throwIfAborted();
      // A dead browser says nothing about the app, so it must not pass for a failed step.
      if (error instanceof Fault && error.code === "browser-failed") throw error;
      if (error instanceof Fault) this.#hung = true;
      return { ok: false, message: error instanceof Fault ? error.message : explain(step, error) };
    }
  }

  async snapshot(): Promise<string> {
    return `${this.#tab.page.url()}\n${await accessibilityTreeOf(this.#tab)}`;
  }

  async screenshot(): Promise<Buffer> {
    await this.#tab.call(finishAnimations, false);
    return compress(await this.#tab.screenshot());
  }

  console(): string[] {
    const { entries, dropped } = this.#tab.log.take();
    return [...entries.map(describeEntry), ...(dropped > 0 ? [`${dropped} more were left out`] : [])];
  }

  close(): Promise<void> {
    return this.#tab.close();
  }

  async #open({ path, intercept }: OpenStep): Promise<StepResult> {
    const url = urlInApp(this.#baseUrl, path);
    if (!url) return { ok: false, message: `${JSON.stringify(path)} is outside the app. Give a path such as "/".` };
    if (this.#hung) {
      await this.#tab.close();
      this.#tab = acceptingDialogs(await this.#openTab());
      this.#hung = false;
    }
    const tab = this.#tab;
    await tab.guard(tab.page.unrouteAll({ behavior: "ignoreErrors" }));
    const caught = intercept && (await interceptRequests(tab, intercept));
    const { status, finalUrl, loginWall } = await loadPage(tab, url);
    if (loginWall) return { ok: true, message: `${path} leads to a login page, ${finalUrl}.` };
    const requests = caught ? ` Requests intercepted so far: ${caught.count}.` : "";
    if (status >= 400) return { ok: false, message: `${path} gives ${status}.` };
    return { ok: true, message: `Opened ${finalUrl}.${requests}` };
  }

  async #resize(width: number, height: number): Promise<StepResult> {
    if (![width, height].every((side) => side >= SIDES.min && side <= SIDES.max)) {
      return { ok: false, message: `Width and height must be from ${SIDES.min} to ${SIDES.max} px.` };
    }
    await this.#tab.resize(width, height);
    await waitUntilIdle(this.#tab);
    return { ok: true, message: `Resized to ${width} by ${height} px.` };
  }
}

/** Accepts `confirm` and `prompt` dialogs, since a step that clicks "Delete" is meant to delete. */
function acceptingDialogs(tab: Tab): Tab {
  tab.page.on("dialog", (dialog) => {
    tab.log.add({ kind: "console", level: `${dialog.type()}, accepted`, text: dialog.message().slice(0, 300) });
    dialog.accept(dialog.defaultValue()).catch(() => undefined);
  });
  return tab;
}

async function interceptRequests(tab: Tab, rule: NonNullable<OpenStep["intercept"]>): Promise<{ count: number }> {
  const caught = { count: 0 };
  const body = rule.body ?? "";
  const routing = tab.page.route(
    (url) => url.href.includes(rule.match),
    async (route, request) => {
      // "/todos" also matches the page itself and its modules, which have to load for the state to show.
      if (["document", "script", "stylesheet"].includes(request.resourceType())) return route.continue();
      caught.count++;
      if (rule.mode === "hang") return tab.requests.release(request);
      if (rule.mode === "fail") return route.abort();
      return route.fulfill({ body, contentType: /^\s*([[{]|null)/.test(body) ? "application/json" : "text/plain" });
    },
  );
  await tab.guard(routing);
  return caught;
}

/** Messages never repeat typed text, which may be a password. */
async function act({ page }: Tab, step: ActionStep, timeout: number): Promise<string> {
  const find = (target: string): Locator => page.locator(target).filter({ visible: true });
  switch (step.action) {
    case "click":
      await find(step.target).click({ timeout });
      return `Clicked ${step.target}.`;
    case "hover":
      await find(step.target).hover({ timeout });
      return `Hovering over ${step.target}.`;
    case "type":
      await find(step.target).fill(step.text, { timeout });
      return `Typed into ${step.target}.`;
    case "select":
      await find(step.target).selectOption(step.option, { timeout });
      return `Selected ${JSON.stringify(step.option)} in ${step.target}.`;
    case "press":
      await (step.target ? find(step.target).press(step.key, { timeout }) : page.keyboard.press(step.key));
      return `Pressed ${step.key}.`;
  }
}

function explain(step: BrowserStep, error: unknown): string {
  const [first = "", ...log] = stripVTControlCharacters(messageOf(error)).split("\n");
  const failed = `Could not ${step.action}${"target" in step && step.target ? ` ${step.target}` : ""}`;
  const several = /resolved to (\d+) elements/.exec(first);
  if (several) return `${failed}: ${several[1]} elements match. Narrow the target, or add ">> nth=0".`;
  if (!/Timeout \d+ms/.test(first)) return `${failed}: ${first.replace(/^[\w.]+: (Error: )?/, "").slice(0, 300)}`;
  const obstacle = log.findLast((line) => OBSTACLE.test(line))?.replace(/^[\s-]+/, "");
  const found = log.some((line) => line.includes("locator resolved to"));
  return `${failed}: ${obstacle?.slice(0, 300) ?? (found ? "the page did not respond" : "nothing visible matches")}.`;
}
