import { setImmediate as nextTurn } from "node:timers/promises";

/** With nothing to do, each takes microseconds. */
const TURNS = 16;

/**
 * Lets the event loop turn several times, between steps that each hold this thread for milliseconds. Node accepts only
 * one new connection a turn, so a burst of deliveries would otherwise queue behind a chain of such steps.
 */
export async function yieldThread(): Promise<void> {
  for (let turn = 0; turn < TURNS; turn++) await nextTurn();
}
