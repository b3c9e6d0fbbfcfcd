import { setTimeout as sleep } from "node:timers/promises";
import { activity, isPlaying } from "./in-page/idle.ts";
import { restsSince } from "./in-page/main-world.ts";
import type { Tab } from "./tab.ts";

const POLL_MS = 100;
/** A page is watched for this long, without our own polling, before it counts as being at rest. */
const REST_MS = 1000;
/** A page that uses more than this share of a core is computing something, perhaps on another thread. */
const IDLE_SHARE = 0.03;

/**
 * Polls until `holds` is true, or `leftMs` gives no more time. The wait ends sooner on a page at rest, since nothing
 * could change there in the time that is left.
 */
export async function waitFor(tab: Tab, holds: () => Promise<boolean>, leftMs: () => number): Promise<boolean> {
  for (let polls = 1; !(await holds()); polls++) {
    if (leftMs() <= 0) return false;
    // Most waits are over within a few polls.
    if (polls % 4 === 0 && (await staysAtRest(tab, leftMs))) return holds();
    await tab.guard(sleep(POLL_MS));
  }
  return true;
}

async function staysAtRest(tab: Tab, leftMs: () => number): Promise<boolean> {
  const before = leftMs() > REST_MS && (await restingState(tab, leftMs()));
  if (!before) return false;
  const usedMs = await tab.processorMs();
  await tab.guard(sleep(REST_MS));
  const isIdle = (await tab.processorMs()) - usedMs < IDLE_SHARE * REST_MS;
  return isIdle && before === (await restingState(tab, leftMs()));
}

/** A text that changes when the document does or a timer fires. Undefined while anything could still change the page. */
async function restingState(tab: Tab, leftMs: number): Promise<string | undefined> {
  const { page, requests } = tab;
  const hasWorker = page.workers().length + page.context().serviceWorkers().length > 0;
  if (requests.mayBringMore() || page.frames().length > 1 || hasWorker) return undefined;
  const since = await tab.guard(page.evaluate(restsSince, leftMs).catch(() => undefined));
  const { loading, version } = await tab.call(activity);
  return since === undefined || loading || (await tab.call(isPlaying)) ? undefined : `${since} ${version}`;
}
