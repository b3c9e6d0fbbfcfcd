import { stripVTControlCharacters } from "node:util";
import type { Locator } from "playwright";
import { Fault, messageOf } from "../core/fault.ts";
import type { BrowserStep } from "../core/step.ts";
import { urlInApp } from "./address.ts";
import type { StepResult } from "./browser.ts";
import { checkExpectation } from "./expectation.ts";
import { fieldType } from "./in-page/main-world.ts";
import { isEmpty } from "./in-page/rules/content.ts";
import { loadPage, waitUntilIdle } from "./load.ts";
import type { Tab } from "./tab.ts";
import { waitFor } from "./wait.ts";

type OpenStep = Extract<BrowserStep, { action: "open" }>;
type ActionStep = Exclude<BrowserStep, { action: "open" | "expect" | "resize" }>;

const SIDES = { min: 200, max: 2000 };
const OBSTACLE =
  /intercepts pointer events|element is not (visible|enabled|editable|stable)|outside of the viewport|did not find some options/;
const NO_MATCH = "nothing visible matches.";
export const NO_PAGE: StepResult = {
  ok: false,
  inconclusive: true,
  message: "No page of the app is open. Open one first.",
};

/** Performs one step, and waits until the page is idle. A page or browser that no longer answers throws a `Fault`. */
export async function performStep(tab: Tab, baseUrl: string, step: BrowserStep, timeout: number): Promise<StepResult> {
  try {
    if (step.action === "open") return await openPath(tab, baseUrl, step);
    if (step.action === "resize") return await resizeWindow(tab, Math.round(step.width), Math.round(step.height));
    if (!tab.page.url().startsWith("http")) return NO_PAGE;
    if (step.action === "expect") return await checkExpectation(tab, step, timeout);
    if (!(await targetAppears(tab, step, timeout))) return { ok: false, ...couldNot(step, NO_MATCH) };
    tab.requests.forgetAnswered();
    const done = await tab.guard(act(tab, step, timeout), 3 * tab.options.timeoutMs);
    await waitUntilIdle(tab);
    return { ok: true, ...done };
  } catch (error) {
    tab.options.signal.throwIfAborted();
    if (error instanceof Fault) throw error;
    return { ok: false, ...explain(step, error) };
  }
}

async function openPath(tab: Tab, baseUrl: string, { path, intercept }: OpenStep): Promise<StepResult> {
  const url = urlInApp(baseUrl, path);
  if (!url) return { ok: false, message: `${JSON.stringify(path)} is outside the app. Give a path such as "/".` };
  await tab.guard(tab.page.unrouteAll({ behavior: "ignoreErrors" }));
  const caught = intercept && (await interceptRequests(tab, intercept));
  const { status, finalUrl, loginWall } = await loadPage(tab, url);
  if (loginWall) return { ok: true, message: `${path} leads to a login page, ${finalUrl}.` };
  if (status >= 400) return { ok: false, message: `${path} gives ${status}.` };
  const requests = caught ? ` Requests intercepted so far: ${caught.count}.` : "";
  const empty = (await tab.call(isEmpty)) ? ", but the page is blank" : "";
  return { ok: true, message: `Opened ${finalUrl}${empty}.${requests}` };
}

async function resizeWindow(tab: Tab, width: number, height: number): Promise<StepResult> {
  if (![width, height].every((side) => side >= SIDES.min && side <= SIDES.max)) {
    return { ok: false, message: `Width and height must be from ${SIDES.min} to ${SIDES.max} px.` };
  }
  await tab.resize(width, height);
  await waitUntilIdle(tab);
  return { ok: true, message: `Resized to ${width} by ${height} px.` };
}

/** Accepts `confirm` and `prompt` dialogs, since a step that clicks "Delete" is meant to delete. */
export function acceptingDialogs(tab: Tab): Tab {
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
      if (["document", "script", "stylesheet"].includes(request.resourceType())) return route.fallback();
      caught.count++;
      if (rule.mode === "hang") return tab.requests.release(request);
      if (rule.mode === "fail") return route.abort();
      return route.fulfill({ body, contentType: /^\s*([[{]|null)/.test(body) ? "application/json" : "text/plain" });
    },
  );
  await tab.guard(routing);
  return caught;
}

export function visibleMatches({ page }: Tab, target: string): Locator {
  return page.locator(target).filter({ visible: true });
}

/** Waits for the target of a step that has one. */
export async function targetAppears(tab: Tab, step: BrowserStep, timeout: number): Promise<boolean> {
  if (!("target" in step) || !step.target) return true;
  const [matches, deadline] = [visibleMatches(tab, step.target), Date.now() + timeout];
  const isThere = async (): Promise<boolean> => (await matches.count().catch(ifNavigated)) > 0;
  return waitFor(
    tab,
    () => tab.guard(isThere()),
    () => deadline - Date.now(),
  );
}

function ifNavigated(error: Error): number {
  if (!error.message.includes("context was destroyed")) throw error;
  return 0;
}

/** Messages never repeat typed text, which may be a password. */
async function act(tab: Tab, step: ActionStep, timeout: number): Promise<Omit<StepResult, "ok">> {
  const find = (target: string): Locator => visibleMatches(tab, target);
  switch (step.action) {
    case "click":
      await find(step.target).click({ timeout });
      return { message: `Clicked ${step.target}.` };
    case "hover":
      await find(step.target).hover({ timeout });
      return { message: `Hovering over ${step.target}.` };
    case "type": {
      const type = await find(step.target).evaluate(fieldType, undefined, { timeout });
      await find(step.target).fill(step.text, { timeout });
      return { message: `Typed into ${step.target}.`, fieldType: type };
    }
    case "select":
      await find(step.target).selectOption(step.option, { timeout });
      return { message: `Selected ${JSON.stringify(step.option)} in ${step.target}.` };
    case "press":
      await (step.target ? find(step.target).press(step.key, { timeout }) : tab.page.keyboard.press(step.key));
      return { message: `Pressed ${step.key}.` };
  }
}

function couldNot(step: BrowserStep, reason: string): { message: string } {
  return { message: `Could not ${step.action}${"target" in step && step.target ? ` ${step.target}` : ""}: ${reason}` };
}

function explain(step: BrowserStep, error: unknown): Omit<StepResult, "ok"> {
  const [first = "", ...log] = stripVTControlCharacters(messageOf(error)).split("\n");
  const because = (reason: string): { message: string } => couldNot(step, reason);
  const several = /resolved to (\d+) elements/.exec(first);
  if (several) return because(`${several[1]} elements match. Narrow the target, or add ">> nth=0".`);
  if (!/Timeout \d+ms/.test(first)) return because(first.replace(/^[\w.]+: (Error: )?/, "").slice(0, 300));
  const obstacle = log.findLast((line) => OBSTACLE.test(line))?.replace(/^[\s-]+/, "");
  if (obstacle && !obstacle.includes("not stable")) return because(`${obstacle.slice(0, 300)}.`);
  if (!log.some((line) => line.includes("locator resolved to"))) return because(NO_MATCH);
  return { ...because(`${obstacle ?? "the page did not respond"}.`), inconclusive: true };
}
