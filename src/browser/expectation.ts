import type { Locator } from "playwright";
import { singleSpaced } from "../core/single-spaced.ts";
import type { BrowserStep } from "../core/step.ts";
import type { StepResult } from "./browser.ts";
import { shareInViewport } from "./in-page/main-world.ts";
import type { Tab } from "./tab.ts";
import { waitFor } from "./wait.ts";

type Expectation = Extract<BrowserStep, { action: "expect" }>;

interface Observation {
  holds: boolean;
  found: string;
}

const NEEDS_VALUE = new Set(["text", "value", "count", "url"]);

/** Polls the page until the expectation holds or the time is up. */
export async function checkExpectation(tab: Tab, step: Expectation, timeoutMs: number): Promise<StepResult> {
  const flaw = flawIn(step);
  if (flaw) return { ok: false, message: flaw };
  const deadline = Date.now() + timeoutMs;
  let seen: Observation = { holds: false, found: "" };
  const holds = async (): Promise<boolean> => {
    seen = await tab.guard(
      observe(tab, step, timeoutMs).catch((error: Error) => {
        if (!/context was destroyed|Timeout \d+ms/.test(error.message)) throw error;
        return { holds: false, found: "the page was changing" };
      }),
    );
    return seen.holds;
  };
  // The time is tripled for a page that is still waiting for its server.
  const leftMs = (): number => deadline + (tab.requests.isBusy(3 * timeoutMs) ? 2 * timeoutMs : 0) - Date.now();
  return (await waitFor(tab, holds, leftMs))
    ? { ok: true, message: `As expected: ${claimOf(step)}.` }
    : { ok: false, message: `Expected that ${claimOf(step)}, but ${seen.found}.` };
}

/** Why the expectation is invalid, if it is: one without its target or value could never fail. */
function flawIn({ that, target, value }: Expectation): string | undefined {
  if (!target && that !== "url" && that !== "text") return `Expecting "${that}" needs a target.`;
  if (NEEDS_VALUE.has(that) && (value === undefined || (that !== "value" && value.trim() === ""))) {
    return `Expecting "${that}" needs a value.`;
  }
  if (that === "count" && !/^\d+$/.test(value?.trim() ?? "")) return 'Expecting "count" needs a whole number.';
  return undefined;
}

function claimOf({ that, target = "the page", value }: Expectation): string {
  if (that === "url") return `the address matches ${JSON.stringify(value)}`;
  if (that === "text") return `${target} shows ${JSON.stringify(value)}`;
  if (that === "value") return `${target} has the value ${JSON.stringify(value)}`;
  if (that === "count") return `${target} is shown ${value} times`;
  return `${target} is ${that === "in-viewport" ? "within the viewport" : that}`;
}

async function observe(tab: Tab, { that, target, value = "" }: Expectation, timeout: number): Promise<Observation> {
  if (that === "url") return observeUrl(new URL(tab.page.url()), value.trim());
  const all = tab.page.locator(target ?? ":root");
  const shown = target ? all.filter({ visible: true }) : all;
  const count = await shown.count();
  if (that === "hidden") return { holds: count === 0, found: "it is visible" };
  if (that === "count") return { holds: count === Number(value), found: `it is shown ${count} times` };
  const total = await all.count();
  if (total === 0) return { holds: false, found: "nothing matches" };
  // A styled checkbox hides the input that holds its state.
  if (count === 0 && !that.endsWith("checked")) return { holds: false, found: "it is hidden" };
  if (that === "visible") return { holds: true, found: "" };
  if (that === "text") {
    const texts = (await shown.allInnerTexts()).map(singleSpaced);
    const found = `it shows ${JSON.stringify(texts.join(" | ").slice(0, 400))}`;
    return { holds: texts.some((text) => text.includes(singleSpaced(value))), found };
  }
  if ((count || total) > 1) return { holds: false, found: `${count || total} elements match` };
  return observeControl(count > 0 ? shown : all, that, value, timeout);
}

async function observeControl(control: Locator, that: string, value: string, timeout: number): Promise<Observation> {
  if (that === "in-viewport") {
    const share = await control.evaluate(shareInViewport, undefined, { timeout });
    return {
      holds: share >= 0.99,
      found: `${share > 0 ? `only ${Math.floor(share * 100)}% of it is` : "it is out of view"}`,
    };
  }
  if (that === "value") {
    const actual = await control.inputValue({ timeout });
    return { holds: actual === value, found: `its value is ${JSON.stringify(actual.slice(0, 400))}` };
  }
  const state = that.endsWith("checked")
    ? ["unchecked", "checked"][Number(await control.isChecked({ timeout }))]
    : ["disabled", "enabled"][Number(await control.isEnabled({ timeout }))];
  return { holds: state === that, found: `it is ${state}` };
}

/** The host and port are left out, since a replay may meet the app on another port. */
function observeUrl(url: URL, value: string): Observation {
  const local = ({ pathname, search, hash }: URL): string => `${pathname}${search}${hash}`;
  const wanted = /^https?:/.test(value) && URL.canParse(value) ? local(new URL(value)) : value;
  const actual = local(url);
  const holds =
    wanted === "/" ? url.pathname.endsWith("/") : actual.includes(wanted) || actual.includes(encodeURI(wanted));
  return { holds, found: `it is ${actual}` };
}
