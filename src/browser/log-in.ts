import { Fault } from "../core/fault.ts";
import type { BrowserStep } from "../core/step.ts";
import type { PageDriver } from "./driver.ts";
import { asksForPassword, sessionItems } from "./in-page/content.ts";
import type { Session } from "./tab.ts";

export async function logIn(driver: PageDriver, steps: BrowserStep[]): Promise<Session> {
  const fail = (reason: string): Fault =>
    new Fault("login-failed", `The log-in failed: ${reason}`, "Check `app.login` and the test account.", {
      log: driver.console().join("\n"),
    });
  if (steps[0]?.action !== "open") {
    const { ok, message } = await driver.perform({ action: "open", path: "/" });
    if (!ok) throw fail(message);
  }
  for (const [index, step] of steps.entries()) {
    // A dev server compiles the page behind the form at this first visit, so a step gets longer than it does in QA.
    const { ok, message } = await driver.perform(step, driver.tab.options.patienceMs);
    if (!ok) throw fail(`step ${index + 1} (${step.action}). ${message}`);
  }
  const { tab } = driver;
  if (steps.at(-1)?.action !== "expect" && (await tab.call(asksForPassword))) {
    throw fail(`after the last step, ${tab.page.url()} still asks for a password.`);
  }
  return {
    storageState: await tab.guard(tab.page.context().storageState({ indexedDB: true })),
    origin: new URL(tab.page.url()).origin,
    sessionStorage: await tab.call(sessionItems),
  };
}
